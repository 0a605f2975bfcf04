//! The rules by which a tool call runs, waits for a person, or is refused.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::workspace::{PathKind, Touch};
use crate::{AgentId, Seq};

/// The rule that decided a call, and enough to decide it again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolVerdict {
    pub rule: SafetyRule,
    /// Where the rule stands, if it can stand in several places.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer: Option<PolicyLayer>,
    pub config: Seq,
    #[serde(default, skip_serializing_if = "is_default")]
    pub given: ToolFacts,
}

/// What was known of a call, besides its turn and its tool's name.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolFacts {
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner_only: bool,
    /// The other agents that the work has passed through.
    #[serde(default, skip_serializing_if = "is_default")]
    pub above: Vec<AgentId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<FileFacts>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_command: bool,
    /// The earlier requests for approval that were for this very command.
    #[serde(default, skip_serializing_if = "is_default")]
    pub same_as: Vec<Seq>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileFacts {
    pub kind: PathKind,
    pub touch: Touch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PolicyLayer {
    /// The top-level `tools`.
    Global,
    Agent,
    Group,
    Sandbox,
    Subagent,
    /// An agent that the work has passed through.
    Parent,
}

/// What a tool's arguments can reach, and so which defences judge them.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Nothing that the gateway guards.
    #[default]
    Own,
    /// The file or folder in the argument `path`.
    Path(Touch),
    Command,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SafetyRule {
    /// No list keeps the tool out.
    Permitted,
    /// The agent has been taken out of the config.
    UnknownAgent,
    OwnerOnly,
    NotInProfile,
    DenyList,
    NotInAllowList,

    InsideWorkspace,
    OutsideWorkspace,
    /// The system prompt's files and the owner's memory.
    OwnersFile,
    /// The gateway's config, keys and state.
    GatewayFile,
    ReadOnly,

    ExecDenied,
    ExecFull,
    /// Each of its programs is on the allowlist, or a safe filter.
    Listed,
    NotListed,
    AlwaysAsk,
    AllowedOnce,
    AllowedAlways,
    Denied,
    Expired,
    /// It was allowed for good, and that was taken back before it started.
    Revoked,
    /// What would run is no longer what was approved.
    Changed,

    NoSandbox,
}

impl SafetyRule {
    /// What a model is told when this rule refuses its call.
    pub fn explain(self) -> &'static str {
        match self {
            Self::UnknownAgent => "this agent is no longer in the config.",
            Self::OwnerOnly => "only an owner may use this tool (commands.ownerAllowFrom).",
            Self::NotInProfile | Self::DenyList | Self::NotInAllowList => {
                "the tool policy does not allow this tool here. Do without it."
            }
            Self::OutsideWorkspace => {
                "that path leads outside the workspace. Use one inside it, such as notes/today.md."
            }
            Self::OwnersFile => {
                "that file is for an owner's direct messages alone (commands.ownerAllowFrom)."
            }
            Self::GatewayFile => "that is one of the gateway's own files, which no tool may touch.",
            Self::ReadOnly => "the workspace is read-only here (sandbox.workspaceAccess).",
            Self::ExecDenied => "commands are turned off (tools.exec.mode).",
            Self::NotListed => {
                "the command is not on the allowlist. Only listed programs with plain arguments \
                 run, with no redirection, substitution or variable."
            }
            Self::Denied => "a person denied this command. Do not try to get round that.",
            Self::Expired => "the request for approval expired with no answer.",
            Self::Revoked => "its approval was taken back.",
            Self::Changed => {
                "the command, its folder or a program in it changed after approval was asked for."
            }
            Self::NoSandbox => "there is no sandbox to run it in.",
            Self::Permitted
            | Self::InsideWorkspace
            | Self::ExecFull
            | Self::Listed
            | Self::AlwaysAsk
            | Self::AllowedOnce
            | Self::AllowedAlways => "it is not allowed.",
        }
    }
}
