//! Who has a turn's step in flight.

use clawtrail_schemas::{ClaimId, Event, Record, RunnerId, Seq};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub enum Holder {
    #[default]
    Gateway,
    /// It waits for a runner.
    Queue,
    Runner(Box<Claim>),
    /// No result will come, as the event `by` has shown.
    Lost {
        by: Seq,
        may_have_begun: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// Of its `step.claimed`.
    pub seq: Seq,
    pub runner: RunnerId,
    pub id: ClaimId,
}

impl Holder {
    pub fn may_have_begun(&self) -> bool {
        !matches!(self, Self::Queue | Self::Lost { may_have_begun: false, .. })
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        let first = |queued| if queued { Self::Queue } else { Self::Gateway };
        let lost = |may_have_begun| Self::Lost { by: record.seq, may_have_begun };
        *self = match (&record.event, &*self) {
            (Event::ModelRequested(requested), _) => first(requested.queued),
            (Event::ToolProposed(proposed), _) => first(proposed.queued),
            (Event::ToolStarted(started), _) => first(started.queued),
            (Event::StepClaimed(claimed), _) => {
                let (runner, id) = (claimed.runner.clone(), claimed.claim.clone());
                Self::Runner(Box::new(Claim { seq: record.seq, runner, id }))
            }
            (Event::StepLapsed(lapsed), _) => lost(!lapsed.declined),
            (Event::LogRestored(_), _) | (Event::GatewayStarted(_), Self::Gateway) => lost(true),
            (Event::GatewayStarted(_), Self::Queue) => lost(false),
            _ => return,
        }
    }
}
