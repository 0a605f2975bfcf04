//! A row of the log or a line of an export, borrowed and not yet decoded.

use clawtrail_schemas::{Content, Digest, Record, Seq};

use crate::log::{Head, LogError, Stored};

#[derive(Debug)]
pub enum Row<'a> {
    Event(RawEvent<'a>),
    /// Stands for all events up to this one, which a filtered export leaves out.
    Start(Head),
    /// Stands for one event that a filtered export leaves out.
    StandIn {
        seq: Seq,
        facts_digest: Digest,
    },
    /// Where it is, and what is wrong with it.
    Damaged(String),
}

#[derive(Debug, Clone, Copy)]
pub struct RawEvent<'a> {
    pub seq: Seq,
    /// The bytes that were hashed.
    pub facts: &'a str,
    pub hash: Digest,
    pub content: RawContent<'a>,
    /// An export has none.
    pub columns: Option<Columns<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RawContent<'a> {
    /// It never had any, or it was erased.
    Absent,
    Present {
        salt: &'a [u8],
        json: &'a str,
    },
    /// A filtered export leaves it out.
    Withheld,
    /// The scan did not ask for content, or the role may not read it.
    Unread,
}

/// What the table derives from the facts, for lookups.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Columns<'a> {
    /// Since the Unix epoch.
    pub at_micros: i64,
    pub kind: &'a str,
    pub session_hash: Option<i64>,
    pub once_key: Option<&'a [u8]>,
}

impl Row<'_> {
    pub fn seq(&self) -> Option<Seq> {
        match self {
            Self::Event(RawEvent { seq, .. })
            | Self::Start(Head { seq, .. })
            | Self::StandIn { seq, .. } => Some(*seq),
            Self::Damaged(_) => None,
        }
    }
}

impl RawEvent<'_> {
    pub fn record(&self) -> Result<Record, LogError> {
        Record::decode(self.facts).map_err(|error| self.unreadable(error.to_string()))
    }

    pub fn stored(&self) -> Result<Stored, LogError> {
        Ok(Stored { record: self.record()?, facts: self.facts.to_owned(), hash: self.hash })
    }

    pub fn decode_content(&self) -> Result<Option<Content>, LogError> {
        let RawContent::Present { json, .. } = self.content else { return Ok(None) };
        serde_json::from_str(json).map_err(|error| {
            self.unreadable(format!("its content is in an unknown form ({error})"))
        })
    }

    fn unreadable(&self, problem: String) -> LogError {
        LogError::Unreadable { seq: self.seq, problem }
    }
}
