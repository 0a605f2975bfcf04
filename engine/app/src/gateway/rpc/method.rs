//! The methods by name. Each comes with the permission that it takes, so none can lack one.

use clawtrail_core::Permission;

use super::{Call, Failure, operate};
use crate::operations::Plan;

/// Those that the connection answers itself.
#[derive(Clone, Copy)]
pub(super) enum Own {
    Agent,
    AgentWait,
    Health,
    Status,
    ListModels,
    LinkToConsole,
    SubscribeToSessions,
    SubscribeToEvents,
    UnsubscribeFromEvents,
}

const OWN: [(&str, Own, Permission); 9] = [
    ("agent", Own::Agent, Permission::OPERATE),
    ("agent.wait", Own::AgentWait, Permission::READ),
    ("health", Own::Health, Permission::READ),
    ("status", Own::Status, Permission::READ),
    ("models.list", Own::ListModels, Permission::READ),
    ("console.link", Own::LinkToConsole, Permission::READ),
    ("sessions.subscribe", Own::SubscribeToSessions, Permission::READ),
    ("events.subscribe", Own::SubscribeToEvents, Permission::READ),
    ("events.unsubscribe", Own::UnsubscribeFromEvents, Permission::READ),
];

pub(super) const CONNECT: &str = "connect";

pub(super) enum Method {
    Own(Own),
    Planned(Box<Plan>),
}

impl Method {
    pub fn waits_for_news(&self) -> bool {
        match self {
            Self::Own(own) => matches!(own, Own::AgentWait | Own::SubscribeToSessions),
            Self::Planned(plan) => matches!(**plan, Plan::Wait { .. }),
        }
    }
}

pub(super) fn find(call: &Call) -> Result<(Method, Permission), Failure> {
    if let Some((_, own, permission)) = OWN.into_iter().find(|(name, ..)| *name == call.method) {
        return Ok((Method::Own(own), permission));
    }
    if call.method == CONNECT {
        return Err(Failure::invalid(
            "this connection is open already; to use another token, open a new one",
        ));
    }
    let plan = operate::plan(call).ok_or_else(|| {
        Failure::invalid(format!("there is no such method; use one of {}", names().join(", ")))
    })??;
    let permission = plan.permission();
    Ok((Method::Planned(Box::new(plan)), permission))
}

pub(super) fn names() -> Vec<String> {
    let own = OWN.into_iter().map(|(name, ..)| name);
    [CONNECT].into_iter().chain(own).chain(operate::methods()).map(String::from).collect()
}
