//! Whether a subagent may start.

use clawtrail_schemas::AgentId;
use clawtrail_schemas::config::Config;
use clawtrail_schemas::events::{SpawnRefusal, SpawnRequest};

/// An agent's `allowAgents`, read once.
pub struct Allowance<'a> {
    config: &'a Config,
    requester: &'a AgentId,
    /// `None` if there is no list.
    named: Option<Vec<AgentId>>,
    has_wildcard: bool,
}

impl<'a> Allowance<'a> {
    pub fn of(config: &'a Config, requester: &'a AgentId) -> Self {
        let own = config
            .agents
            .entries
            .get(requester)
            .and_then(|entry| entry.subagents.allow_agents.as_ref());
        let list = own.or(config.agents.defaults.subagents.allow_agents.as_ref());
        let entries = || {
            list.into_iter()
                .flatten()
                .map(|entry| entry.as_str().trim())
                .filter(|entry| !entry.is_empty())
        };
        let named = entries().filter(|entry| *entry != "*").filter_map(|entry| entry.parse().ok());
        Self {
            config,
            requester,
            named: list.map(|_| named.collect()),
            has_wildcard: entries().any(|entry| entry == "*"),
        }
    }

    /// Sorted, and with no repeats.
    pub fn agents(&self) -> Vec<AgentId> {
        match &self.named {
            None => vec![self.requester.clone()],
            Some(_) => self.config.agents.roster().filter(|agent| self.covers(agent)).collect(),
        }
    }

    /// A name that the config does not have is a model's own words, and stays out of the facts.
    pub fn request(
        &self,
        target: Option<AgentId>,
        depth: u32,
        active_children: u32,
        earlier_spawns: u32,
    ) -> SpawnRequest {
        let is_known = |agent: &AgentId| {
            agent == self.requester
                || self.config.agents.has(agent)
                || self.named.iter().flatten().any(|named| named == agent)
        };
        SpawnRequest {
            target_is_unknown: target.as_ref().is_some_and(|target| !is_known(target)),
            target_agent_id: target.filter(is_known),
            depth,
            active_children,
            earlier_spawns,
        }
    }

    /// The first rule that applies decides.
    pub fn decide(&self, request: &SpawnRequest) -> Result<(), SpawnRefusal> {
        let limits = &self.config.agents.defaults.subagents;
        let own = self
            .config
            .agents
            .entries
            .get(self.requester)
            .and_then(|entry| entry.subagents.require_agent_id);
        Err(match &request.target_agent_id {
            _ if request.depth >= limits.max_spawn_depth => SpawnRefusal::MaxDepth,
            _ if request.active_children >= limits.max_children_per_agent => {
                SpawnRefusal::MaxChildren
            }
            _ if request.earlier_spawns >= self.config.clawtrail.max_spawns => {
                SpawnRefusal::MaxSpawns
            }
            _ if request.target_is_unknown && self.has_wildcard => SpawnRefusal::NotRegistered,
            _ if request.target_is_unknown => SpawnRefusal::NotAllowed,
            None if own.unwrap_or(limits.require_agent_id) => SpawnRefusal::AgentIdRequired,
            None => return Ok(()),
            Some(target) if self.agents().contains(target) => return Ok(()),
            Some(target) if self.covers(target) => SpawnRefusal::NotRegistered,
            Some(_) => SpawnRefusal::NotAllowed,
        })
    }

    fn covers(&self, agent: &AgentId) -> bool {
        self.has_wildcard || self.named.iter().flatten().any(|named| named == agent)
    }
}

pub(super) fn explain(reason: SpawnRefusal) -> &'static str {
    match reason {
        SpawnRefusal::MaxDepth => "Subagents may not nest any deeper. Do the task yourself.",
        SpawnRefusal::MaxChildren => {
            "Too many of your subagents are running. Let one report first."
        }
        SpawnRefusal::MaxSpawns => {
            "This request has had all the subagents it may. Answer with what you have."
        }
        SpawnRefusal::AgentIdRequired => "agentId is required. Name one of allowedAgentIds.",
        SpawnRefusal::NotRegistered => "No such agent is configured. Name one of allowedAgentIds.",
        SpawnRefusal::NotAllowed => {
            "You may not start that agent. Name one of allowedAgentIds, or none."
        }
    }
}
