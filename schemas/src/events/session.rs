//! Stopping a session, and starting it afresh.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ModelRef, Seq};

/// Its queue is emptied. Its turn and its subagents have ended just before, each with an event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionStopped {
    /// The messages that will now get no further answer.
    pub messages: Vec<Seq>,
    /// How many subagents were killed, at any depth.
    pub killed: u32,
}

/// The model's context is emptied. The history stays in the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionReset {
    pub trigger: ResetTrigger,
    /// The model to use from now on, in place of the agent's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResetTrigger {
    Request,
    Daily,
    Idle,
    /// Each run in a job's own session begins afresh.
    Job,
}
