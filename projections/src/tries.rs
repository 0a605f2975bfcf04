//! The calls that have been made for one reply, or for one summary.

use std::time::Duration;

use clawtrail_schemas::events::{Attempt, FailureReason};
use clawtrail_schemas::{Event, Record, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tries {
    pub calls: u32,
    /// An overflow is not among them, since it says nothing against the model or the key.
    pub failed: Vec<Attempt>,
    pub first_failed_at: Option<Timestamp>,
    pub last_failed_at: Option<Timestamp>,
    /// The last of them is to be made again, as it was.
    pub repeats_last: bool,
}

impl Tries {
    pub(crate) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::ModelRequested(requested) => self.calls = requested.attempt,
            Event::ModelFailed(failed) if failed.reason != FailureReason::ContextOverflow => {
                self.failed.push(failed.attempt());
                self.first_failed_at.get_or_insert(record.at);
                self.last_failed_at = Some(record.at);
                self.repeats_last = failed.retry_at.is_some();
            }
            Event::ModelResponded(_) => *self = Self::default(),
            _ => {}
        }
    }

    pub(crate) fn extend_patience(&mut self, by: Duration) {
        self.first_failed_at = self.first_failed_at.map(|time| time + by);
    }
}
