//! Where a caller's tools work, and what they may touch there.

use clawtrail_schemas::AgentId;
use clawtrail_schemas::config::{Config, ExecHost, SandboxMode, WorkspaceAccess};
use clawtrail_schemas::workspace::FileRights;
use serde::{Deserialize, Serialize};

use super::Caller;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leeway {
    pub sandboxed: bool,
    /// A scratch folder stands in for the workspace.
    pub in_scratch: bool,
    pub rights: FileRights,
}

impl Leeway {
    pub(super) fn of(config: &Config, caller: &Caller) -> Self {
        let agents = [&caller.agent].into_iter().chain(caller.bound_by());
        let access = agents.filter_map(|agent| access(config, agent, caller.is_main)).min();
        // In a group even an owner's turn has read what others wrote.
        let is_trusted = caller.is_owner && caller.is_direct;
        let in_scratch = access == Some(WorkspaceAccess::None);
        let rights = FileRights {
            may_write: access != Some(WorkspaceAccess::Ro),
            may_instruct: is_trusted,
            // The main session has the memory in its prompt.
            may_read_private: is_trusted || caller.is_main,
        };
        let rights = if in_scratch { FileRights::ALL } else { rights };
        Self { sandboxed: access.is_some(), in_scratch, rights }
    }
}

/// `None` if the session has no sandbox.
fn access(config: &Config, agent: &AgentId, is_main: bool) -> Option<WorkspaceAccess> {
    let (own, shared) = (config.agents.entries.get(agent), &config.agents.defaults.sandbox);
    let mode = own.and_then(|entry| entry.sandbox.mode).or(shared.mode);
    let access = own.and_then(|entry| entry.sandbox.workspace_access).or(shared.workspace_access);
    let is_sandboxed = match (config.exec(agent, |exec| exec.host), mode) {
        (Some(ExecHost::Sandbox | ExecHost::Node), _) | (_, Some(SandboxMode::All)) => true,
        (_, Some(SandboxMode::NonMain)) => !is_main,
        (_, Some(SandboxMode::Off)) => false,
        (host, None) => host != Some(ExecHost::Gateway),
    };
    // A config that turns the sandbox on was written for OpenClaw, where that hides the workspace.
    let usual = if mode.is_some() { WorkspaceAccess::None } else { WorkspaceAccess::Rw };
    is_sandboxed.then_some(access.unwrap_or(usual))
}
