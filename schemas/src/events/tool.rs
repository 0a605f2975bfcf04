//! Tool calls. A reply's calls run one after another, and each gets exactly one result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SessionKey;

/// Recorded before a plugin's tool runs. A tool that acts only on the log needs no start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolStarted {
    pub tool: String,
    /// The index of the call in the model's reply.
    pub call: u32,
    pub side_effects: bool,
    /// The session whose words its result will hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SessionKey>,
}

/// Content: the result that the model reads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolFinished {
    pub call: u32,
    pub outcome: ToolOutcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolOutcome {
    Ok,
    Error,
    /// The turn is to end, and leave the rest to its subagents.
    Yielded,
    /// It was cut off, and may or may not have had its effect.
    Unknown,
    /// The turn ended, or was steered, before it could start.
    Skipped,
}
