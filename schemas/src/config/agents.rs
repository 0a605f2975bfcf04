//! `agents`: who they are, their models, and the limits on turns and subagents.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Serialize};
use serde::{Deserializer, de};

use super::{Compaction, Heartbeat, Sandbox, Tools, count};
use crate::{AgentId, ModelRef, Pattern};

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Agents {
    pub ownership: Option<Ownership>,
    pub defaults: AgentDefaults,
    /// The roster. With none, there is one agent, `main`.
    pub entries: BTreeMap<AgentId, Agent>,
}

impl Agents {
    pub fn roster(&self) -> impl Iterator<Item = AgentId> {
        self.entries.keys().cloned().chain(self.entries.is_empty().then_some(AgentId::MAIN))
    }

    pub fn has(&self, agent: &AgentId) -> bool {
        self.entries.contains_key(agent) || (self.entries.is_empty() && *agent == AgentId::MAIN)
    }

    pub fn choice(&self, agent: &AgentId) -> Option<&ModelChoice> {
        let own = self.entries.get(agent).and_then(|entry| entry.model.as_ref());
        own.or(self.defaults.model.as_ref())
    }

    /// If any agent has a block of its own, only such agents have a heartbeat.
    pub fn heartbeat(&self, agent: &AgentId) -> Option<Heartbeat> {
        let shared = self.defaults.heartbeat.as_ref();
        if self.entries.values().all(|entry| entry.heartbeat.is_none()) {
            return shared.filter(|_| self.has(agent)).cloned();
        }
        let own = self.entries.get(agent)?.heartbeat.as_ref()?;
        Some(own.over(shared.unwrap_or(own)))
    }

    pub fn model(&self, agent: &AgentId) -> Option<&ModelRef> {
        self.choice(agent).map(|choice| &choice.primary)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ownership {
    /// Unbound messages go to `defaults.systemAgent`, or to nobody.
    Explicit,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentDefaults {
    pub model: Option<ModelChoice>,
    pub workspace: Option<String>,
    /// How much of each workspace file goes into the system prompt.
    pub bootstrap_max_chars: NonZeroU32,
    /// An IANA name, for the time that models are told. Unset, it is the host's.
    pub user_timezone: Option<String>,
    pub compaction: Compaction,
    pub system_agent: SystemAgent,
    /// Top-level turns at once.
    pub max_concurrent: NonZeroU32,
    /// A turn's deadline.
    pub timeout_seconds: NonZeroU32,
    pub subagents: Subagents,
    pub sandbox: Sandbox,
    pub heartbeat: Option<Heartbeat>,
}

impl Default for AgentDefaults {
    fn default() -> Self {
        Self {
            model: None,
            workspace: None,
            bootstrap_max_chars: count(20_000),
            user_timezone: None,
            compaction: Compaction::default(),
            system_agent: SystemAgent::default(),
            max_concurrent: count(8),
            timeout_seconds: count(3600),
            subagents: Subagents::default(),
            sandbox: Sandbox::default(),
            heartbeat: None,
        }
    }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SystemAgent {
    pub agent_id: Option<AgentId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Subagents {
    pub max_concurrent: NonZeroU32,
    pub max_spawn_depth: u32,
    pub max_children_per_agent: u32,
    /// A run's deadline; 0 is none.
    pub run_timeout_seconds: u32,
    /// The agents that may be spawned, or `*`. Unset, an agent may spawn only itself.
    pub allow_agents: Option<Vec<Pattern>>,
    pub require_agent_id: bool,
    pub model: Option<ModelChoice>,
}

impl Default for Subagents {
    fn default() -> Self {
        Self {
            max_concurrent: count(8),
            max_spawn_depth: 5,
            max_children_per_agent: 5,
            run_timeout_seconds: 3600,
            allow_agents: None,
            require_agent_id: false,
            model: None,
        }
    }
}

/// One agent. What it sets overrides `agents.defaults`.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Agent {
    /// It gets the messages that no binding claims.
    pub default: bool,
    pub name: Option<String>,
    pub identity: Identity,
    pub model: Option<ModelChoice>,
    pub workspace: Option<String>,
    pub group_chat: AgentGroupChat,
    pub subagents: AgentSubagents,
    pub tools: Tools,
    pub sandbox: Sandbox,
    pub heartbeat: Option<Heartbeat>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    /// In a group, this name counts as a mention unless there are `mentionPatterns`.
    pub name: Option<String>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentGroupChat {
    pub mention_patterns: Option<Vec<String>>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentSubagents {
    pub allow_agents: Option<Vec<Pattern>>,
    pub require_agent_id: Option<bool>,
    pub model: Option<ModelChoice>,
}

/// `"provider/model"`, or `{ primary: "provider/model", fallbacks: [...] }`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(extend("type" = ["string", "object"]))]
pub struct ModelChoice {
    pub primary: ModelRef,
    /// Unset, they are those that `models.providers` gives the primary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallbacks: Option<Vec<ModelRef>>,
}

impl<'de> Deserialize<'de> for ModelChoice {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Long {
            primary: ModelRef,
            fallbacks: Option<Vec<ModelRef>>,
        }

        /// An untagged enum would hide unknown keys, and where a mistake is.
        struct Either;

        impl<'de> de::Visitor<'de> for Either {
            type Value = ModelChoice;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(r#""provider/model" or { primary: "provider/model" }"#)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<ModelChoice, E> {
                Ok(ModelChoice { primary: text.parse().map_err(E::custom)?, fallbacks: None })
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<ModelChoice, A::Error> {
                let Long { primary, fallbacks } =
                    Long::deserialize(MapAccessDeserializer::new(map))?;
                Ok(ModelChoice { primary, fallbacks })
            }
        }

        input.deserialize_any(Either)
    }
}
