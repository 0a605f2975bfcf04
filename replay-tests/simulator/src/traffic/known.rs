//! Names that the outside world has learnt from the log. Some are out of date, as they would be.

use clawtrail_core::route::Target;
use clawtrail_schemas::events::PairingRequested;
use clawtrail_schemas::{ApprovalId, Event, JobId, Record, Seq, SessionKey, TokenName};

use crate::config::AGENTS;
use crate::dice::Dice;

/// Older names are mostly of work that is over.
const RECENT: usize = 4;

#[derive(Default)]
pub struct Known {
    pub sessions: Vec<SessionKey>,
    /// Each is a parent and its child.
    pub runs: Vec<(SessionKey, SessionKey)>,
    pub troubled_deliveries: Vec<Seq>,
    pub checkpoints: Vec<(SessionKey, Seq)>,
    pub pairings: Vec<PairingRequested>,
    pub approvals: Vec<ApprovalId>,
    /// Each is a send and its plan.
    pub tracked: Vec<(Seq, Seq)>,
    pub tokens: Vec<TokenName>,
    pub jobs: Vec<JobId>,
    /// Parked turns, and outcomes that may be unknown.
    pub unresolved: Vec<Seq>,
}

impl Known {
    pub fn notice(&mut self, record: &Record) {
        match (&record.event, record.session.clone()) {
            (Event::CronAdded(added), _) => self.jobs.push(added.job.clone()),
            (Event::MessageReceived(_) | Event::ErrandQueued(_), Some(session)) => {
                self.sessions.push(session)
            }
            (Event::SubagentRegistered(registered), Some(child)) => {
                self.sessions.push(child.clone());
                self.runs.push((registered.parent.clone(), child));
            }
            (Event::CompactionStarted(_), Some(session)) => {
                self.checkpoints.push((session, record.seq))
            }
            (Event::DeliveryFailed(failed), _) => self.troubled_deliveries.push(failed.delivery),
            (Event::DeliveryExpired(expired), _) => self.troubled_deliveries.push(expired.delivery),
            (Event::PairingRequested(requested), _) => self.pairings.push(requested.clone()),
            (Event::ApprovalRequested(requested), _) => self.approvals.push(requested.id.clone()),
            (Event::DeliverySent(sent), _) if sent.tracking_id.is_some() => {
                self.tracked.push((record.seq, sent.delivery))
            }
            (Event::TurnParked(_) | Event::LogRestored(_) | Event::DeliveryInterrupted(_), _) => {
                self.unresolved.push(record.seq)
            }
            (Event::TokenIssued(issued), _) => self.tokens.push(issued.name.clone()),
            _ => {}
        }
    }

    pub fn token(&self, dice: &mut Dice) -> TokenName {
        dice.maybe(30, &self.tokens).unwrap_or(TokenName::OPERATOR)
    }

    pub fn target(&self, dice: &mut Dice) -> Target {
        let sessions = if dice.percent(70) { recent(&self.sessions) } else { &self.sessions };
        let target = match dice.maybe(75, sessions) {
            Some(session) => Target::parse(None, Some(session.as_str())),
            None => {
                let agent = dice.maybe(30, &AGENTS).map(|agent| agent.parse().unwrap());
                Target::parse(agent, dice.maybe(50, &["desk"]))
            }
        };
        target.expect("a client can name any session")
    }

    pub fn child_of(&self, dice: &mut Dice, session: &SessionKey) -> Option<SessionKey> {
        let runs = self.runs.iter().rev().filter(|(parent, _)| parent == session);
        let children: Vec<_> = runs.map(|(_, child)| child).take(2).collect();
        dice.any(&children).cloned()
    }
}

pub fn recent<T>(all: &[T]) -> &[T] {
    &all[all.len().saturating_sub(RECENT)..]
}
