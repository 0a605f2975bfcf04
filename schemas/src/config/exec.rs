//! `tools.exec` and `approvals`: which commands run at once, and who is asked about the rest.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Config;
use crate::{AccountId, AgentId, ChannelId, ExternalId};

const TIMEOUT_SECONDS: u32 = 30 * 60;

/// What an agent sets overrides the top level. The two allowlists add up.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Exec {
    /// Unset, it is `ask`.
    pub mode: Option<ExecMode>,
    /// With `ask`, the older way to write `mode`.
    pub security: Option<ExecSecurity>,
    pub ask: Option<ExecAsk>,
    pub host: Option<ExecHost>,
    pub allowlist: Vec<AllowedProgram>,
    /// Filters that pass while they read only their input. Unset: cut, uniq, head, tail, tr, wc.
    pub safe_bins: Option<Vec<String>>,
    /// The longest that a command may run. Unset, it is 1800.
    pub timeout_seconds: Option<NonZeroU32>,
}

impl Config {
    /// One setting of `tools.exec`, as it holds for an agent.
    pub fn exec<'a, T>(
        &'a self,
        agent: &AgentId,
        key: impl Fn(&'a Exec) -> Option<T>,
    ) -> Option<T> {
        self.tools_of(agent).find_map(|tools| key(&tools.exec))
    }

    pub fn exec_timeout_seconds(&self, agent: &AgentId) -> u32 {
        self.exec(agent, |exec| exec.timeout_seconds).map_or(TIMEOUT_SECONDS, u32::from)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ExecMode {
    Deny,
    /// What is listed runs, and the rest is refused.
    Allowlist,
    /// What is listed runs, and a person is asked about the rest.
    Ask,
    /// The same as `ask`: no model reviews a command.
    Auto,
    Full,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ExecSecurity {
    Deny,
    Allowlist,
    Full,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ExecAsk {
    Off,
    OnMiss,
    Always,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ExecHost {
    /// As `sandbox.mode` says.
    Auto,
    Sandbox,
    /// On the gateway's own machine, unless `sandbox.mode` is set and covers the session.
    Gateway,
    /// There are no nodes, so this is the sandbox.
    Node,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AllowedProgram {
    /// A name that is found through `PATH`, or a glob on the program's whole path.
    pub pattern: String,
    /// A regular expression that the arguments, joined by spaces, must match.
    #[serde(default)]
    pub arg_pattern: Option<String>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Approvals {
    pub exec: ApprovalChats,
}

/// The chats that are told of a request. Operators' clients always are.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ApprovalChats {
    pub enabled: bool,
    pub mode: ApprovalChatMode,
    /// If it lists any, only these agents' requests are sent.
    pub agent_filter: Vec<AgentId>,
    /// If it lists any, only the requests of sessions whose key holds or matches one are sent.
    pub session_filter: Vec<String>,
    /// Whoever is named here may answer in a direct chat, as an owner may in any.
    pub targets: Vec<ApprovalTarget>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalChatMode {
    /// The chat that the work came from.
    #[default]
    Session,
    Targets,
    Both,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalTarget {
    pub channel: ChannelId,
    pub to: ExternalId,
    #[serde(default)]
    pub account_id: Option<AccountId>,
    #[serde(default)]
    pub thread_id: Option<ExternalId>,
}
