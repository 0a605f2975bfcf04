//! What a decision came to, in a form that can be compared.

use std::fmt;

use clawtrail_schemas::events::{
    DropReason, MatchedBy, PolicyLayer, Purpose, RouteDecided, RouteStep, SafetyRule, SpawnRefusal,
    Split, Stats, code,
};
use clawtrail_schemas::{Address, AgentId, Seq, SessionKey};
use serde::Serialize;

use crate::cron::Move;
use crate::route::Route;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "verdict", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Verdict {
    Admitted {
        purpose: Purpose,
        owner: bool,
    },
    Dropped {
        reason: DropReason,
    },
    Routed {
        agent: AgentId,
        session: SessionKey,
        matched_by: MatchedBy,
        steps: Vec<RouteStep>,
    },
    Granted,
    Refused {
        reason: SpawnRefusal,
    },
    Planned {
        address: Address,
        #[serde(skip_serializing_if = "Option::is_none")]
        split: Option<Split>,
    },
    Suppressed {
        address: Address,
    },
    /// There is no address that it could, or may, go to.
    Unsendable,
    Rests {
        stats: Stats,
    },
    Job(Move),
    Tool {
        tool: String,
        fate: Fate,
        #[serde(skip_serializing_if = "Option::is_none")]
        rule: Option<SafetyRule>,
        #[serde(skip_serializing_if = "Option::is_none")]
        layer: Option<PolicyLayer>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Fate {
    Runs,
    /// It would depend on a reading of the command that was never made.
    Examined,
    Asks,
    Refused,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    pub seq: Seq,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub recorded: Verdict,
    pub replayed: Verdict,
    /// The build that first decided, and the config that it went by.
    pub build: String,
    pub config: Seq,
    /// The same for all differences that one change brings about.
    pub cause: String,
}

impl Verdict {
    pub(super) fn routed(session: &SessionKey, reasons: &RouteDecided) -> Self {
        Self::Routed {
            agent: session.agent(),
            session: session.clone(),
            matched_by: reasons.matched_by,
            steps: reasons.steps.clone(),
        }
    }

    pub(super) fn of_route(route: Result<Route, DropReason>) -> Self {
        match route {
            Ok(Route { session, reasons }) => Self::routed(&session, &reasons),
            Err(reason) => Self::Dropped { reason },
        }
    }

    /// Another config may reach the same end by other rules, or by the same rule in another place.
    pub(super) fn has_same_effect(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Routed { session, .. }, Self::Routed { session: other, .. }) => session == other,
            (Self::Dropped { .. }, Self::Dropped { .. })
            | (Self::Refused { .. }, Self::Refused { .. }) => true,
            (Self::Tool { fate, .. }, Self::Tool { fate: other, .. }) => fate == other,
            _ => self == other,
        }
    }
}

/// Without the ids of people and chats, so that like decisions read alike.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Admitted { purpose, owner } => {
                let purpose = match purpose {
                    Purpose::Turn => "for a turn",
                    Purpose::NotMentioned => "as meant for no agent",
                    Purpose::Command => "as a command",
                };
                write!(f, "admitted {purpose}{}", if *owner { ", from an owner" } else { "" })
            }
            Self::Dropped { reason } => write!(f, "dropped ({})", code(reason)),
            Self::Routed { agent, session, matched_by, steps } => {
                let which = if session.is_main() { "the main" } else { "a separate" };
                write!(f, "routed to {which} session of {agent} by {}", code(matched_by))?;
                steps.iter().try_for_each(|step| match step {
                    RouteStep::Binding(index) | RouteStep::ConfiguredBinding(index) => {
                        write!(f, ", bindings[{index}]")
                    }
                    RouteStep::TopicAgent(_) => write!(f, ", the topic's agent"),
                    RouteStep::IdentityLink(_) => write!(f, ", an identity link"),
                    RouteStep::Scope(by) => write!(f, ", scope from {}", code(by)),
                    _ => Ok(()),
                })
            }
            Self::Granted => write!(f, "spawn granted"),
            Self::Refused { reason } => write!(f, "spawn refused ({})", code(reason)),
            Self::Planned { address, split } => {
                write!(f, "sent on {}/{}", address.channel, address.account_id)?;
                split.map_or(Ok(()), |split| write!(f, " in parts of {}", split.limit))
            }
            Self::Suppressed { .. } => write!(f, "held back by the send policy"),
            Self::Unsendable => write!(f, "not sent, for lack of an address"),
            Self::Tool { tool, fate, rule, layer } => {
                let fate = match fate {
                    Fate::Runs => "runs",
                    Fate::Examined => "is judged by its command line",
                    Fate::Asks => "waits for approval",
                    Fate::Refused => "is refused",
                };
                let ground = rule.iter().map(code).chain(layer.iter().map(code));
                match ground.collect::<Vec<_>>().join(", ") {
                    ground if ground.is_empty() => write!(f, "{tool} {fate}"),
                    ground => write!(f, "{tool} {fate} ({ground})"),
                }
            }
            Self::Job(Move::Wait) => write!(f, "a job does not fire"),
            Self::Job(Move::Fire { .. }) => write!(f, "a job fires"),
            Self::Job(Move::Disable { reason }) => {
                write!(f, "a job is disabled ({})", code(reason))
            }
            Self::Job(Move::Skip(skipped)) => {
                let then = if skipped.catch_up { ", and catches up" } else { "" };
                write!(f, "a job skips ({}){then}", code(&skipped.reason))
            }
            Self::Rests { stats } => {
                let length =
                    stats.until().zip(stats.last_failure_at).map(|(end, now)| end.since(now));
                write!(f, "a rest of {} s", length.unwrap_or_default().as_secs())
            }
        }
    }
}
