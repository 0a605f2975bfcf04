//! Tool calls. A reply's calls run one after another, and each gets exactly one result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ToolVerdict;
use crate::json::is_default;
use crate::{Place, SessionKey};

/// A command goes to its tool to be read, so that it can be judged. Nothing runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolProposed {
    pub tool: String,
    pub call: u32,
    /// It waits for a runner to claim it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queued: bool,
}

/// Recorded before a plugin's tool runs. A tool that acts only on the log needs no start.
/// Content, for a command: the command line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolStarted {
    pub tool: String,
    /// The index of the call in the model's reply.
    pub call: u32,
    pub side_effects: bool,
    pub verdict: ToolVerdict,
    /// Where a command runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// The session whose words its result will hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SessionKey>,
    /// It waits for a runner to claim it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queued: bool,
}

/// The call's result follows. Content, for a command that was read: the command line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolRefused {
    pub tool: String,
    pub call: u32,
    pub verdict: ToolVerdict,
    /// It rests on what the tool found on the machine, such as where a link leads.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_tool: bool,
}

/// Content: the result that the model reads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolFinished {
    pub call: u32,
    pub outcome: ToolOutcome,
    /// For a tool that needs no start: what let it act.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted: Option<Box<ToolGranted>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolGranted {
    pub tool: String,
    pub verdict: ToolVerdict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolOutcome {
    Ok,
    Error,
    Refused,
    /// The turn is to end, and leave the rest to its subagents.
    Yielded,
    /// It was cut off, and may or may not have had its effect.
    Unknown,
    /// The turn ended, or was steered, before it could start.
    Skipped,
}
