//! Signing the head when that is due.

use clawtrail_core::{Command, Unsigned};
use clawtrail_schemas::{Entry, EventId, Seq, Timestamp};

use crate::log::{Head, Log, LogError};
use crate::proof::SigningKey;

pub(crate) struct Signer {
    key: SigningKey,
    /// `None` until the log has its first event.
    log: Option<EventId>,
    /// A start is always signed, so what an earlier writer left unsigned need not be known.
    unsigned: Unsigned,
}

impl Signer {
    pub async fn new(key: SigningKey, log: &Log) -> Result<Self, LogError> {
        let log = log.event(Seq(1)).await?.map(|first| first.record.id);
        Ok(Self { key, log, unsigned: Unsigned::default() })
    }

    pub(super) fn note(&mut self, entries: &[Entry]) {
        for Entry { record, .. } in entries {
            self.log.get_or_insert(record.id);
            self.unsigned.note(record.event.kind(), record.at);
        }
    }

    pub(super) fn sign_if_due(&self, head: Head, now: Timestamp) -> Option<Command> {
        let log = self.log.filter(|_| self.unsigned.is_due(now))?;
        Some(Command::Sign(self.key.sign(log, head)))
    }
}
