//! Following work from the messages that set it off, as the log streams past.

use clawtrail_schemas::{Event, Record, Seq, SessionKey};
use foldhash::HashSet;

use crate::operations::approvals::request_of;

/// The events of some messages' own work. It remembers those alone.
#[derive(Debug, Default)]
pub(crate) struct Descent {
    /// Ascending.
    events: Vec<Seq>,
    /// The sessions in which it has a turn, and a subagent's run, that has not ended.
    turns: HashSet<SessionKey>,
    runs: HashSet<SessionKey>,
}

impl Descent {
    pub fn contains(&self, seq: Seq) -> bool {
        self.events.binary_search(&seq).is_ok()
    }

    pub fn is_in_a_turn(&self) -> bool {
        !self.turns.is_empty()
    }

    /// Whether this is the same work going on. Ending someone else's turn or run is not.
    pub fn goes_on_with(&self, record: &Record) -> bool {
        let is_caused = record.cause.is_some_and(|cause| self.contains(cause));
        let reads_it = || is_caused || record.inputs.iter().any(|input| self.contains(*input));
        let is_in =
            |open: &HashSet<_>| record.session.as_ref().is_some_and(|key| open.contains(key));
        let is_subagent = record.session.as_ref().is_some_and(SessionKey::is_subagent);
        match &record.event {
            Event::TurnStarted(_) => reads_it(),
            Event::TurnSteered(_) => reads_it() || is_in(&self.turns),
            // Its cause may be what the call did to someone else's subagent.
            Event::ToolFinished(_) => is_caused || is_in(&self.turns),
            Event::SessionStopped(_) if is_subagent => is_in(&self.runs),
            Event::SubagentEnded(_) => is_in(&self.runs),
            // An operator's action has no cause, so the delivery would be lost from sight.
            Event::DeliveryRetried(retried) => self.contains(retried.delivery),
            Event::DeliveryDismissed(dismissed) => self.contains(dismissed.delivery),
            // The work is the asker's, and not that of whoever answers.
            Event::ApprovalResolved(_) | Event::ApprovalRevoked(_) => {
                request_of(record).is_some_and(|request| self.contains(request))
            }
            _ => is_caused,
        }
    }

    /// In the order of the log.
    pub fn add(&mut self, record: &Record) {
        self.events.push(record.seq);
        let Some(session) = &record.session else { return };
        match record.event {
            Event::TurnStarted(_) | Event::TurnSteered(_) | Event::ModelRequested(_) => {
                self.turns.insert(session.clone())
            }
            Event::TurnEnded(_) => self.turns.remove(session),
            Event::SubagentRegistered(_) => self.runs.insert(session.clone()),
            Event::SubagentEnded(_) => self.runs.remove(session),
            _ => false,
        };
    }
}
