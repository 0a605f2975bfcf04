//! Checking a log or an export in one pass, a row at a time. `docs/log-format.md` lists the checks.

use clawtrail_schemas::events::PublicKey;
use clawtrail_schemas::{Digest, Envelope, Seq, Timestamp};
use serde::Serialize;

use super::erasures::Erasures;
use super::event::{check_content, first_wrong_column};
use super::signatures::Signatures;
use super::{Anchors, Fault};
use crate::history::{RawContent, RawEvent, Row};
use crate::log::Head;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    pub ok: bool,
    pub events: u64,
    pub first_bad: Option<Seq>,
    pub problem: Option<String>,
    /// The last position that the chain was followed to, and its hash.
    pub head: Seq,
    pub hash: Digest,
    /// It is a part of a log, and may leave out anything.
    pub filtered: bool,
    /// Events whose content a filtered export leaves out.
    pub withheld: u64,
    pub erased: u64,
    pub content_checked: bool,
    pub signed_through: Option<Seq>,
    pub signed_by: Vec<PublicKey>,
    pub key_checked: bool,
    pub anchors_matched: u64,
    pub anchors_outside: u64,
    pub anchored_through: Option<Seq>,
}

pub(crate) struct Verifier {
    head: Head,
    at: Timestamp,
    is_first_row: bool,
    /// Nothing but a later event can show a stand-in to be right.
    first_open_stand_in: Option<Seq>,
    signatures: Signatures,
    erasures: Erasures,
    anchors: Anchors,
    fault: Option<Fault>,
    report: Report,
}

impl Verifier {
    pub fn new(trusted: Vec<PublicKey>, anchors: Anchors) -> Self {
        Self {
            head: Head::default(),
            at: Timestamp::default(),
            is_first_row: true,
            first_open_stand_in: None,
            signatures: Signatures::new(trusted),
            erasures: Erasures::default(),
            anchors,
            fault: None,
            report: Report { content_checked: true, ..Report::default() },
        }
    }

    pub fn has_failed(&self) -> bool {
        self.fault.is_some()
    }

    pub fn take(&mut self, row: &Row) {
        self.report.events += u64::from(matches!(row, Row::Event(_)));
        if self.fault.is_none() {
            self.fault = self.check(row).err();
            self.is_first_row = false;
        }
        // Content that went missing before the fault is an earlier fault, unless it was erased.
        if self.fault.is_some()
            && self.erasures.is_waiting()
            && let Row::Event(event) = row
            && let Ok(facts) = Envelope::read(event.facts)
        {
            self.erasures.take(&facts);
        }
    }

    pub fn finish(mut self) -> Report {
        let fault = self.fault.take().or_else(|| self.check_end().err());
        let faults = fault.into_iter().chain(self.erasures.finish().err());
        let fault = faults.min_by_key(|fault| fault.seq);
        Report {
            ok: fault.is_none(),
            first_bad: fault.as_ref().map(|fault| fault.seq),
            problem: fault.map(|fault| fault.problem),
            head: self.head.seq,
            hash: self.head.hash,
            erased: self.erasures.explained,
            signed_through: self.signatures.signed_through,
            key_checked: self.signatures.has_trusted_keys(),
            signed_by: self.signatures.keys,
            anchors_matched: self.anchors.matched,
            anchors_outside: self.anchors.outside,
            anchored_through: self.anchors.matched_through,
            ..self.report
        }
    }

    fn check(&mut self, row: &Row) -> Result<(), Fault> {
        let seq = self.head.seq.next();
        match *row {
            Row::Damaged(ref problem) => return Err(Fault { seq, problem: problem.clone() }),
            Row::Start(head) if self.is_first_row => {
                (self.head, self.report.filtered) = (head, true)
            }
            Row::StandIn { seq: found, facts_digest } if self.report.filtered => {
                self.check_position(found)?;
                self.first_open_stand_in.get_or_insert(seq);
                self.head = Head { seq, hash: self.head.hash.chain_digest(facts_digest) };
            }
            Row::Start(_) | Row::StandIn { .. } => {
                return Err(self.fault("was replaced by a stand-in"));
            }
            Row::Event(ref event) => self.check_event(event)?,
        }
        self.anchors.take(self.head)
    }

    fn check_event(&mut self, event: &RawEvent) -> Result<(), Fault> {
        self.check_position(event.seq)?;
        if self.head.hash.chain(event.facts) != event.hash {
            return Err(self.broken_chain());
        }
        let facts = Envelope::read(event.facts);
        let facts = facts.map_err(|error| self.fault(&format!("cannot be read: {error}")))?;
        if facts.seq != event.seq || facts.at < self.at {
            return Err(self.fault("is out of order"));
        }
        if let Some(column) = event.columns.and_then(|it| first_wrong_column(&facts, it)) {
            return Err(
                self.fault(&format!("disagrees with its column `{column}`: that was edited"))
            );
        }
        check_content(&facts, event.content).map_err(|problem| self.fault(problem))?;
        self.erasures.take(&facts);
        match event.content {
            RawContent::Withheld if self.report.filtered => self.report.withheld += 1,
            RawContent::Withheld => return Err(self.fault("had its content taken out")),
            RawContent::Absent if facts.content_digest.is_some() => {
                self.erasures.note_missing(&facts)
            }
            RawContent::Unread => self.report.content_checked = false,
            RawContent::Absent | RawContent::Present { .. } => {}
        }
        self.signatures.take(&facts, self.head)?;
        self.head = Head { seq: event.seq, hash: event.hash };
        (self.at, self.first_open_stand_in) = (facts.at, None);
        Ok(())
    }

    fn check_position(&self, found: Seq) -> Result<(), Fault> {
        if found == self.head.seq.next() {
            return Ok(());
        }
        Err(self.fault(&format!("is missing or out of order: event {found} is in its place")))
    }

    fn check_end(&mut self) -> Result<(), Fault> {
        if let Some(seq) = self.first_open_stand_in {
            let problem =
                format!("no event follows the stand-in for event {seq}: it was cut short");
            return Err(Fault { seq, problem });
        }
        if self.report.events == 0 {
            return Err(Fault { seq: self.head.seq.next(), problem: "it holds no events".into() });
        }
        self.signatures.finish(self.head.seq)?;
        self.anchors.finish(self.head.seq, self.report.filtered)
    }

    fn broken_chain(&self) -> Fault {
        match self.first_open_stand_in {
            Some(seq) => Fault {
                seq,
                ..self.fault("does not match its hash: it, or a stand-in before it, was edited")
            },
            None => self.fault("does not match its hash: it was edited or moved"),
        }
    }

    /// Of the event that follows the head.
    fn fault(&self, what: &str) -> Fault {
        let seq = self.head.seq.next();
        Fault { seq, problem: format!("event {seq} {what}") }
    }
}
