//! Commands that wait for a person, and those that a person has allowed for good.

use std::collections::BTreeMap;

use clawtrail_schemas::events::ApprovalOutcome;
use clawtrail_schemas::{AgentId, ApprovalId, Event, Record, Seq, SessionKey, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Approvals {
    pub pending: BTreeMap<ApprovalId, PendingApproval>,
    pub standing: BTreeMap<ApprovalId, StandingApproval>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PendingApproval {
    /// The event whose content is the command.
    pub request: Seq,
    pub session: SessionKey,
    pub expires_at: Timestamp,
    pub owner: bool,
}

/// It holds for every session of the agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StandingApproval {
    pub request: Seq,
    pub session: SessionKey,
    pub is_for_owners: bool,
}

impl Approvals {
    /// The requests whose commands this agent may run without asking.
    pub fn standing_for(&self, agent: &AgentId, is_owner: bool) -> impl Iterator<Item = Seq> {
        let of_agent = self.standing.values().filter(move |it| it.session.agent() == *agent);
        of_agent.filter(move |it| is_owner || !it.is_for_owners).map(|standing| standing.request)
    }

    pub(crate) fn apply(&mut self, session: &SessionKey, record: &Record) {
        match &record.event {
            Event::ApprovalRequested(requested) => {
                let pending = PendingApproval {
                    request: record.seq,
                    session: session.clone(),
                    expires_at: requested.expires_at,
                    owner: requested.owner,
                };
                self.pending.insert(requested.id.clone(), pending);
            }
            Event::ApprovalResolved(resolved) => {
                if let Some(PendingApproval { request, session, owner, .. }) =
                    self.pending.remove(&resolved.id)
                    && resolved.outcome == ApprovalOutcome::AllowAlways
                {
                    let standing = StandingApproval { request, session, is_for_owners: owner };
                    self.standing.insert(resolved.id.clone(), standing);
                }
            }
            Event::ApprovalRevoked(revoked) => drop(self.standing.remove(&revoked.id)),
            // With its words gone, no command can be found to be the same.
            Event::SessionErased(_) => self.standing.retain(|_, it| it.session != *session),
            Event::ContentErased(erased) => {
                self.standing.retain(|_, it| !erased.events.contains(&it.request))
            }
            _ => {}
        }
    }
}
