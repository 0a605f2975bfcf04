//! A turn's efforts to fit its next request into the model's window. A reply ends them.

use clawtrail_schemas::config::IdentifierPolicy;
use clawtrail_schemas::events::{CompactionFailure, CompactionTrigger, Cut, FailureReason};
use clawtrail_schemas::{Event, Record, Seq};
use serde::{Deserialize, Serialize};

use crate::Tries;

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Squeeze {
    pub compacting: Option<Box<Compacting>>,
    /// How often a provider has found a request too long, the summariser's among them.
    pub overflows: u32,
    /// The transcript is still the one that was found too long.
    pub is_refused: bool,
    /// What those overflows leave for the transcript, and for the summariser to read.
    pub room: Option<u32>,
    pub read_tokens_max: Option<u32>,
    /// How many summaries were unusable or lost.
    pub failures: u32,
    /// How many entries the summaries have replaced.
    pub summarised: u32,
    /// Set when there is to be no further compaction, short of another overflow.
    pub outcome: Option<Result<(), CompactionFailure>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Compacting {
    pub checkpoint: Seq,
    pub trigger: CompactionTrigger,
    pub cut: Cut,
    pub identifier_policy: IdentifierPolicy,
    pub tries: Tries,
}

impl Squeeze {
    pub(crate) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::ModelFailed(failed) if failed.reason == FailureReason::ContextOverflow => {
                self.overflows += 1;
                if self.compacting.is_some() {
                    self.read_tokens_max = failed.room;
                } else {
                    (self.is_refused, self.room, self.outcome) = (true, failed.room, None);
                }
            }
            Event::ModelResponded(responded) if !responded.summary => *self = Self::default(),
            Event::ContextShortened(_) => self.is_refused = false,
            Event::CompactionStarted(started) => {
                self.compacting = Some(Box::new(Compacting {
                    checkpoint: record.seq,
                    trigger: started.trigger,
                    cut: started.cut,
                    identifier_policy: started.identifier_policy,
                    tries: Tries::default(),
                }));
            }
            Event::CompactionCompleted(completed) => {
                let is_partial = self.compacting.take().is_some_and(|round| round.cut.partial);
                self.outcome = (!is_partial).then_some(Ok(()));
                self.summarised += completed.entries;
                self.is_refused = false;
            }
            Event::CompactionFailed(failed) => {
                self.compacting = None;
                self.failures += u32::from(failed.reason != CompactionFailure::Overflow);
                self.outcome = (!failed.will_retry).then_some(Err(failed.reason));
            }
            _ => {}
        }
    }
}
