//! Keeps the gateway's own files out of what a sandbox shows.

use std::path::{Path, PathBuf};

use clawtrail_sdk::schemas::events::SafetyRule;
use clawtrail_sdk::schemas::step::ToolError;

use crate::tools::exec::view::is_system;

/// `folder` has its links resolved.
pub fn check<'a>(
    folder: &Path,
    mut off_limits: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), ToolError> {
    let Some(path) = off_limits.find(|path| is_reached_through(folder, path)) else {
        return Ok(());
    };
    let cure = format!(
        "the workspace holds {}, which is the gateway's own, so a command could reach it. Its \
         owner must move that out, or give the agent a folder of its own (`workspace`).",
        path.display()
    );
    Err(ToolError::refused_because(SafetyRule::GatewayFile, &cure))
}

/// A file that is not there yet counts, and so does a link in the folder that leads out of it:
/// a command could put its own in the place of either.
fn is_reached_through(folder: &Path, path: &Path) -> bool {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut steps = path.ancestors().filter_map(|step| step.canonicalize().ok());
    steps.any(|step| step.starts_with(folder))
}

/// Those that would show through the system folders, leaving out any that another holds.
pub fn among_system_paths<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    let resolved = paths.filter_map(|path| path.canonicalize().ok());
    let mut showing: Vec<_> = resolved.filter(|path| is_system(path)).collect();
    showing.sort();
    showing.dedup_by(|later, earlier| later.starts_with(earlier));
    showing
}
