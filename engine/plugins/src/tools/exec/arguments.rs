//! What a model may ask of `exec`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clawtrail_sdk::schemas::events::SafetyRule;
use clawtrail_sdk::schemas::step::ToolError;
use clawtrail_sdk::schemas::workspace;
use serde::Deserialize;

use super::view::View;

const COMMAND_BYTES_MAX: usize = 64 * 1024;

#[derive(Deserialize)]
pub struct Arguments {
    pub command: String,
    workdir: Option<String>,
    timeout: Option<f64>,
}

impl Arguments {
    pub fn check(&self) -> Result<(), ToolError> {
        let fault = if self.command.trim().is_empty() {
            "is blank. Give a command line"
        } else if self.command.contains('\0') {
            "holds a NUL character, which no shell accepts. Leave it out"
        } else if self.command.len() > COMMAND_BYTES_MAX {
            "is longer than 64 KiB. Write it to a file and run that"
        } else {
            return Ok(());
        };
        Err(format!("Nothing was run: `command` {fault}.").into())
    }

    /// Models send zero to mean that they have no wish.
    pub fn timeout(&self, longest: Duration) -> Duration {
        let seconds = self.timeout.filter(|seconds| *seconds > 0.0);
        let wished = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        wished.map_or(longest, |wished| wished.min(longest))
    }

    /// As the command would see it, with links resolved.
    pub fn workdir(&self, view: &View, folder: &Path) -> Result<PathBuf, ToolError> {
        let written = self.workdir.as_deref().unwrap_or_default();
        let outside = || ToolError::refused(SafetyRule::OutsideWorkspace);
        let relative = workspace::relative(written, folder).ok_or_else(outside)?;
        let resolved = view.resolve(&view.top().join(relative));
        let workdir = resolved.filter(|path| view.holds(path)).ok_or_else(outside)?;
        if !view.on_host(&workdir).is_some_and(|path| path.is_dir()) {
            let advice = "Make it first, or leave `workdir` out";
            return Err(format!("Nothing was run: `workdir` is not a folder. {advice}.").into());
        }
        Ok(workdir)
    }
}
