//! Where each event is in an export, with just enough about it to filter without reading it.

use std::io::Read;

use clawtrail_schemas::{Envelope, Seq};
use foldhash::HashSet;
use indexmap::IndexSet;

use super::lines::Span;
use super::{Lines, Row};
use crate::log::{Filter, Head, LogError};

type Names = IndexSet<String, foldhash::fast::RandomState>;

#[derive(Default)]
pub(super) struct Index {
    entries: Vec<Entry>,
    kinds: Names,
    agents: Names,
    pub head: Head,
}

pub(super) struct Entry {
    pub seq: Seq,
    pub span: Span,
    /// Zero for no session.
    session_hash: i64,
    kind: u32,
    agent: u32,
}

impl Index {
    pub fn build(mut lines: Lines<impl Read>) -> Result<Self, LogError> {
        let mut index = Self::default();
        while let Some((row, span)) = lines.next_with_span()? {
            let event = match row {
                Row::Event(event) => event,
                Row::Start(_) | Row::StandIn { .. } => continue,
                Row::Damaged(problem) => return Err(LogError::Damaged(problem)),
            };
            let seq = event.seq;
            if seq <= index.head.seq {
                return Err(LogError::Damaged(format!("event {seq} is out of order")));
            }
            let envelope = Envelope::read(event.facts)
                .map_err(|error| LogError::Unreadable { seq, problem: error.to_string() })?;
            let kind = number_in(&mut index.kinds, envelope.kind);
            let agent = number_in(&mut index.agents, envelope.agent.unwrap_or_default());
            let session_hash = envelope.session_hash().unwrap_or_default();
            index.entries.push(Entry { seq, span, session_hash, kind, agent });
            index.head = Head { seq, hash: event.hash };
        }
        Ok(index)
    }

    pub fn from(&self, seq: Seq) -> &[Entry] {
        &self.entries[self.entries.partition_point(|entry| entry.seq < seq)..]
    }

    pub fn matching(&self, filter: &Filter) -> impl DoubleEndedIterator<Item = &Entry> {
        let session_hash = filter.session.as_ref().map(|session| session.index_hash());
        let session_hash = session_hash.or(filter.sessionless.then_some(0));
        let prefix = filter.type_prefix.as_deref().unwrap_or_default();
        let is_wanted: Vec<_> = self.kinds.iter().map(|kind| kind.starts_with(prefix)).collect();
        let agent = filter.agent.as_ref().map(|agent| self.agents.get_index_of(agent.as_str()));
        let rest = self.from(filter.after.next());
        rest[..rest.partition_point(|entry| entry.seq <= filter.until)]
            .iter()
            .filter(move |entry| is_wanted[entry.kind as usize])
            .filter(move |entry| agent.is_none_or(|known| known == Some(entry.agent as usize)))
            .filter(move |entry| session_hash.is_none_or(|hash| hash == entry.session_hash))
    }

    pub fn has_gaps(&self) -> bool {
        self.entries.len() as u64 != self.head.seq.0
    }

    /// Newest first.
    pub fn last_of_each_session(&self) -> impl Iterator<Item = &Entry> {
        let mut seen = HashSet::from_iter([0]);
        self.entries.iter().rev().filter(move |entry| seen.insert(entry.session_hash))
    }
}

fn number_in(names: &mut Names, name: &str) -> u32 {
    names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.to_owned()).0) as u32
}
