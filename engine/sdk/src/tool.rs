//! Tools that a model can call.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use clawtrail_schemas::config::Sandbox;
use clawtrail_schemas::events::Reach;
use clawtrail_schemas::step::{ToolError, ToolOutput};
use clawtrail_schemas::workspace::{FileRights, PathKind};
use clawtrail_schemas::{CommandLine, SessionKey, ToolDefinition, parse_arguments};
use serde::de::DeserializeOwned;

#[async_trait]
pub trait Tool: Send + Sync {
    fn definition(&self) -> ToolDefinition;

    /// A call that a crash cuts off is run again if this is false. If it is true the call is
    /// never repeated, and the model is told that its outcome is unknown.
    fn has_side_effects(&self) -> bool {
        true
    }

    fn is_owner_only(&self) -> bool {
        false
    }

    fn reach(&self) -> Reach {
        Reach::Own
    }

    /// For [`Reach::Command`]: says what would run, for the gateway to judge, and runs nothing.
    async fn examine(&self, _call: ToolInvocation<'_>) -> Result<CommandLine, ToolError> {
        Err("This tool cannot say what it would run.".into())
    }

    /// The future is dropped if the turn is stopped, and must then leave nothing running.
    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput;

    /// Called as a runner starts or a gateway takes over, to clear away what a crash left behind.
    async fn recover(&self) {}
}

#[derive(Debug, Clone, Copy)]
pub struct ToolInvocation<'a> {
    pub session: &'a SessionKey,
    /// The same each time this call is run, and different for every other call.
    pub idempotency_key: &'a str,
    /// As the model wrote them, so perhaps not valid JSON.
    pub arguments: &'a str,
    pub bounds: &'a Bounds,
}

impl ToolInvocation<'_> {
    /// The error tells the model what to mend.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        Ok(parse_arguments(self.arguments)?)
    }
}

/// What the defences have granted one call. A tool that touches files or runs commands keeps to it.
#[derive(Debug, Clone)]
pub struct Bounds {
    /// The workspace, or the scratch folder that stands in for it. It may not exist yet.
    pub folder: PathBuf,
    pub rights: FileRights,
    /// The gateway's own files and folders, whether or not they exist. One that holds `folder`
    /// does not count against what is in `folder`.
    pub off_limits: Vec<PathBuf>,
    /// The names in `folder` under which other agents have their workspaces.
    pub neighbours: Vec<OsString>,
    /// Absent if commands are to run on the host.
    pub sandbox: Option<Sandbox>,
    /// The longest that a command may run.
    pub timeout: Duration,
}

impl Bounds {
    /// Of a path from the top of the folder.
    pub fn kind_of(&self, relative: &Path) -> PathKind {
        let is_anothers = self.neighbours.iter().any(|name| relative.starts_with(name));
        if is_anothers { PathKind::Private } else { PathKind::of(relative) }
    }
}
