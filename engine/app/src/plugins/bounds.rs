//! Turning the leeway that a call was granted into folders and limits on this machine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_core::ToolRun;
use clawtrail_schemas::config::{Config, SandboxScope};
use clawtrail_schemas::{AgentId, Digest};
use clawtrail_sdk::Bounds;

use crate::config::LoadedConfig;
use crate::{Settings, workspace};

pub(crate) struct Premises {
    config: Arc<Config>,
    pub workspaces: BTreeMap<AgentId, PathBuf>,
    scratch: PathBuf,
    off_limits: Vec<PathBuf>,
}

impl Premises {
    pub fn new(loaded: &LoadedConfig, settings: &Settings) -> Self {
        let state = &settings.state_dir;
        let of_config = loaded.source.iter().flat_map(|source| source.files.paths());
        // The state directory may hold a workspace, or be one, so what is in it is listed too.
        let own = state.own_paths().into_iter().chain([settings.signing_key()]);
        let off_limits = of_config.cloned().chain(own).flat_map(std::path::absolute);
        Self {
            config: loaded.config.clone(),
            workspaces: workspace::locations(loaded, state).collect(),
            scratch: state.scratch(),
            off_limits: off_limits.collect(),
        }
    }

    /// `None` if the agent has left the config.
    pub fn bounds(&self, ToolRun { session, leeway, bound_by, .. }: &ToolRun) -> Option<Bounds> {
        let agent = session.agent();
        let mut sandbox = self.config.agents.sandbox(&agent);
        let mut seconds = self.config.exec_timeout_seconds(&agent);
        for above in bound_by {
            sandbox.docker = sandbox.docker.within(&self.config.agents.sandbox(above).docker);
            seconds = seconds.min(self.config.exec_timeout_seconds(above));
        }
        let folder = match sandbox.scope.unwrap_or_default() {
            _ if !leeway.in_scratch => self.workspaces.get(&agent)?.clone(),
            SandboxScope::Shared => self.scratch.join("shared"),
            SandboxScope::Agent => self.scratch.join(format!("agent-{agent}")),
            SandboxScope::Session => {
                let digest = Digest::of(session.as_str().as_bytes());
                self.scratch.join(format!("session-{digest:.32}"))
            }
        };
        let inside = self.workspaces.values().filter_map(|other| other.strip_prefix(&folder).ok());
        let neighbours = inside.filter_map(|inner| Some(inner.iter().next()?.to_owned())).collect();
        Some(Bounds {
            neighbours,
            folder,
            rights: leeway.rights,
            off_limits: self.off_limits.clone(),
            sandbox: leeway.sandboxed.then_some(sandbox),
            timeout: Duration::from_secs(seconds.into()),
        })
    }
}
