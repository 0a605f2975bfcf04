//! The crashes that a turn has met since it last got anywhere.

use clawtrail_schemas::events::ToolOutcome;
use clawtrail_schemas::{Event, Record, Seq};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Crashes {
    pub count: u32,
    /// How many of the latest met no other turn that had been in a crash.
    pub alone: u32,
    /// Its `turn.parked`, while it waits for an operator.
    pub parked: Option<Seq>,
    /// Then a reply is no progress, since it may only call the same tool again.
    in_tool: bool,
}

impl Crashes {
    pub(crate) fn meet(&mut self, is_alone: bool, in_tool: bool) {
        self.count += 1;
        self.alone = if is_alone { self.alone + 1 } else { 0 };
        self.in_tool |= in_tool;
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        let afresh = Self { parked: self.parked, ..Self::default() };
        match &record.event {
            Event::ModelResponded(_) | Event::ModelFailed(_) if !self.in_tool => *self = afresh,
            Event::ToolFinished(it) if it.outcome != ToolOutcome::Unknown => *self = afresh,
            Event::TurnParked(_) => self.parked = Some(record.seq),
            Event::TurnResumed(_) => *self = Self::default(),
            _ => {}
        }
    }
}
