//! Spawning a subagent, its run, and the announcement of its result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Usage;
use crate::json::is_default;
use crate::{AgentId, ExternalId, ModelRef, Origin, Passage, RunId, Seq, SessionKey, Timestamp};

/// The inputs of a spawn decision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SpawnRequest {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_agent_id: Option<AgentId>,
    /// The call named an agent that the config does not. The name is the model's, and so content.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub target_is_unknown: bool,
    /// The requester's; a top-level session is 0.
    pub depth: u32,
    pub active_children: u32,
    /// How many subagents the same message has led to so far, at any depth.
    pub earlier_spawns: u32,
}

/// In the parent's session. The id of this event is the id of the run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SpawnGranted {
    pub request: SpawnRequest,
    pub child: SessionKey,
    /// The caller's idempotency key, when code asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<ExternalId>,
    pub config: Seq,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SpawnRefused {
    pub request: SpawnRequest,
    pub reason: SpawnRefusal,
    pub allowed_agent_ids: Vec<AgentId>,
    pub config: Seq,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpawnRefusal {
    MaxDepth,
    MaxChildren,
    MaxSpawns,
    AgentIdRequired,
    /// The allow list covers the target, but the roster does not have it.
    NotRegistered,
    NotAllowed,
}

/// The first event of the child's session. Content: the task, copied from `source`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubagentRegistered {
    pub run: RunId,
    pub parent: SessionKey,
    pub depth: u32,
    pub origin: Origin,
    /// The other agents that the work has passed through.
    #[serde(default, skip_serializing_if = "is_default")]
    pub above: Vec<AgentId>,
    pub model: ModelRef,
    pub model_by: ModelBy,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Timestamp>,
    /// The entries of the parent's transcript that the child begins with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forked: Vec<Passage>,
    /// Nobody is to be told when it ends.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quiet: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Seq>,
}

/// Where a child's model came from, in order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelBy {
    Argument,
    AgentSubagents,
    DefaultSubagents,
    Parent,
    TargetAgent,
}

/// In the child's session, once its last turn and all of its own children have ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubagentEnded {
    pub run: RunId,
    pub status: RunStatus,
    /// The event whose content is its last word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Seq>,
    pub duration_ms: u64,
    /// The last that it called, and what its own turns used.
    pub model: ModelRef,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum RunStatus {
    Pending,
    Running,
    Complete,
    Error,
    Killed,
}

/// In the parent's session, where a later turn reads it. Content: the result, from `source`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AnnounceQueued {
    pub child: SessionKey,
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Seq>,
}

/// In the parent's session: the run was quiet, or its reply was `ANNOUNCE_SKIP`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AnnounceSkipped {
    pub child: SessionKey,
    pub message: Seq,
    /// It was the last that would come of that message.
    pub settled: bool,
}
