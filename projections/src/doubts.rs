//! The outcomes that a crash or a restore has left unknown, until an operator has dealt with them.

use std::collections::BTreeSet;

use clawtrail_schemas::events::ToolOutcome;
use clawtrail_schemas::{Event, Record, Seq};
use serde::{Deserialize, Serialize};

/// Each is the position of the event that recorded it.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Doubts(BTreeSet<Seq>);

impl Doubts {
    pub fn contains(&self, item: Seq) -> bool {
        self.0.contains(&item)
    }

    /// Oldest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Seq> {
        self.0.iter().copied()
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        let seq = record.seq;
        match &record.event {
            // With no input, it was cut off by someone who asked for that.
            Event::ToolFinished(_) if record.inputs.is_empty() => {}
            Event::ToolFinished(it) if it.outcome == ToolOutcome::Unknown => _ = self.0.insert(seq),
            Event::DeliveryInterrupted(cut) if cut.possible_duplicate => _ = self.0.insert(seq),
            Event::LogRestored(_) => _ = self.0.insert(seq),
            Event::RecoveryResolved(resolved) => _ = self.0.remove(&resolved.item),
            _ => {}
        }
    }
}
