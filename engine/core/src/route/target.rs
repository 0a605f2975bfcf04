//! A session as a client names it.

use clawtrail_schemas::events::{DropReason, MatchedBy, NamedTarget, RouteDecided, RouteStep};
use clawtrail_schemas::{AgentId, SessionKey};

use crate::Rules;

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Target {
    /// Unset, it is the default agent.
    pub(super) agent: Option<AgentId>,
    /// What follows `agent:<agent>:` in the key. Unset, it is `main`.
    pub(super) session: Option<String>,
}

impl Target {
    /// `session` is a whole key, or a short name for one.
    pub fn parse(agent: Option<AgentId>, session: Option<&str>) -> Result<Self, String> {
        let Some(text) = session else { return Ok(Self { agent, session: None }) };
        let key = SessionKey::from_key_or_name(text, &AgentId::MAIN)
            .map_err(|error| format!("the session key is wrong: {error}"))?;
        let of_key = text.trim().to_lowercase().starts_with("agent:").then(|| key.agent());
        if agent.is_some() && of_key.is_some() && agent != of_key {
            return Err(
                "the session key belongs to another agent than the one named; leave one out"
                    .to_owned(),
            );
        }
        Ok(Self { agent: agent.or(of_key), session: Some(key.rest().to_owned()) })
    }

    /// As much as the client named, going by how its message was routed.
    pub(crate) fn behind(session: &SessionKey, route: &RouteDecided) -> Self {
        let is_by_default = matches!(route.steps[..], [RouteStep::Default(_)]);
        Self {
            agent: (!is_by_default).then(|| session.agent()),
            session: (route.matched_by == MatchedBy::Explicit).then(|| session.rest().to_owned()),
        }
    }

    pub fn resolve(&self, rules: &Rules) -> Result<SessionKey, DropReason> {
        let default = rules.routes.default_agent.as_ref().map(|(agent, _)| agent);
        let agent = self.agent.as_ref().or(default).ok_or(DropReason::NoDefaultAgent)?;
        let session = SessionKey::new(agent, self.session.as_deref().unwrap_or("main"));
        if rules.config.agents.has(agent) { Ok(session) } else { Err(DropReason::UnknownAgent) }
    }
}

impl From<NamedTarget> for Target {
    fn from(NamedTarget { agent, session }: NamedTarget) -> Self {
        Self { agent, session }
    }
}

impl From<Target> for NamedTarget {
    fn from(Target { agent, session }: Target) -> Self {
        Self { agent, session }
    }
}
