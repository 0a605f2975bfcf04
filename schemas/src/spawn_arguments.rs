//! What a spawn asks for.

use serde::{Deserialize, Serialize};

/// The same for the `sessions_spawn` tool and for the RPC method `subagents.spawn`.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpawnArguments {
    pub task: String,
    pub agent_id: Option<String>,
    pub label: Option<String>,
    pub model: Option<String>,
    pub run_timeout_seconds: Option<u32>,
    pub context: Option<SpawnContext>,
    /// Binds the conversation to the child, so that later messages there go to it.
    pub thread: Option<bool>,
    pub attachments: Option<Vec<Attachment>>,
    pub expects_completion_message: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpawnContext {
    Isolated,
    /// The child begins with the parent's transcript.
    Fork,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub content: String,
}
