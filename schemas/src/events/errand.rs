//! An errand is a turn that no person has just asked for: a job's, a heartbeat's or a hook's.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{Digest, JobId, Origin};

/// Its `inputs` are the deferred errands that a heartbeat reads. Content: what the model is told.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ErrandQueued {
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<JobId>,
    /// It has no turn of its own, and waits for the next heartbeat's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deferred: bool,
}

/// A request to a hook was accepted. Its id is the id of the run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HookReceived {
    /// Of its path, its `Idempotency-Key` and its body together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Digest>,
    /// Its session begins with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fresh: bool,
}

/// A request that had the right token was turned away. Its text is not kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HookRefused {
    pub reason: HookRefusal,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error,
)]
#[serde(rename_all = "snake_case")]
pub enum HookRefusal {
    #[error("there is no such agent, or no default one; give the agentId of one in the config")]
    UnknownAgent,
    #[error("hooks may not reach that agent; add it to hooks.allowedAgentIds")]
    AgentNotAllowed,
    #[error(
        "a request may not choose that session; leave sessionKey out, or see \
         hooks.allowRequestSessionKey and hooks.allowedSessionKeyPrefixes"
    )]
    SessionNotAllowed,
    #[error("the config names no such model; leave model out")]
    UnknownModel,
    #[error("its reply could go nowhere; give a channel that is set up, together with `to`")]
    BadRecipient,
    #[error("too many hooks are waiting; send it again later")]
    QueueFull,
}
