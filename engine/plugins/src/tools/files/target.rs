//! The place that a call's path really leads to, and whether the call may touch it.

use std::io;
use std::path::{Path, PathBuf};

use clawtrail_sdk::Bounds;
use clawtrail_sdk::schemas::events::SafetyRule;
use clawtrail_sdk::schemas::step::ToolError;
use clawtrail_sdk::schemas::workspace::{FileRights, PathKind, Touch, relative};
use rustix::io::Errno;

use super::links::{real_path, real_path_in, real_paths};
use super::replace::is_draft;
use crate::tools::PATH_BYTES_MAX;

/// Only [`Target::judge`] makes one, so to hold one is to be allowed.
pub(super) struct Target {
    workspace: PathBuf,
    /// From the top of the workspace: plain names, none of which was a link when it was judged.
    inner: PathBuf,
    written: String,
}

impl Target {
    pub fn judge(written: &str, bounds: &Bounds, touch: Touch) -> Result<Self, ToolError> {
        if written.len() > PATH_BYTES_MAX || written.contains('\0') {
            let rule = format!("a path has at most {PATH_BYTES_MAX} bytes, and no NUL");
            return Err(format!("Nothing was done: {rule}.").into());
        }
        let outside = || ToolError::refused(SafetyRule::OutsideWorkspace);
        let failed = |error| explain(written, &error);
        let check = |kind| bounds.rights.check(kind, touch).map_err(ToolError::refused);

        let spelt = relative(written, &bounds.folder).ok_or_else(outside)?;
        check(bounds.kind_of(&spelt))?;
        let workspace = real_path(&bounds.folder).map_err(failed)?;
        let real = real_path_in(&workspace, &spelt).map_err(failed)?;
        let inner = real.strip_prefix(&workspace).map_err(|_| outside())?.to_owned();
        check(bounds.kind_of(&inner))?;

        let target = Self { workspace, inner, written: written.to_owned() };
        if target.is_the_gateways(&bounds.off_limits) {
            return Err(ToolError::refused(SafetyRule::GatewayFile));
        }
        target.check_links_to_it(bounds.rights, touch)?;
        Ok(target)
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    pub fn inner(&self) -> &Path {
        &self.inner
    }

    pub fn real(&self) -> PathBuf {
        self.workspace.join(&self.inner)
    }

    pub fn failed(&self, error: io::Error) -> ToolError {
        explain(&self.written, &error)
    }

    fn is_the_gateways(&self, off_limits: &[PathBuf]) -> bool {
        let real = self.real();
        let mut limits = real_paths(off_limits);
        self.inner.iter().any(is_draft)
            || limits.any(|limit| real.starts_with(&limit) && !self.workspace.starts_with(&limit))
    }

    /// With `MEMORY.md -> notes.txt`, `notes.txt` is the memory. A prompt file counts only if it
    /// stays in its workspace, so such a link can lie only in a folder above the target.
    fn check_links_to_it(&self, rights: FileRights, touch: Touch) -> Result<(), ToolError> {
        let may_touch_anything = rights.check(PathKind::Private, touch).is_ok();
        if may_touch_anything {
            return Ok(());
        }
        let real = self.real();
        let leads_here = |link: &Path| {
            real_path_in(&self.workspace, link).is_ok_and(|place| real.starts_with(place))
        };
        for link in self.inner.ancestors().skip(1).flat_map(|folder| self.links_in(folder)) {
            if let Err(rule) = rights.check(PathKind::of(&link), touch)
                && leads_here(&link)
            {
                return Err(ToolError::refused(rule));
            }
        }
        Ok(())
    }

    fn links_in(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let entries = self.workspace.join(folder).read_dir().into_iter().flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        links.map(move |link| folder.join(link.file_name()))
    }
}

fn explain(written: &str, error: &io::Error) -> ToolError {
    let why = match Errno::from_io_error(error) {
        Some(Errno::NOENT) => "does not exist. Use ls to see what does",
        Some(Errno::ISDIR) => "is a folder. Use ls to see its files, and name one",
        Some(Errno::NOTDIR) => "treats a file as a folder. Use ls on the folder above it",
        Some(Errno::LOOP) => "is a link that goes round in circles, or has just changed",
        Some(_) => &format!("cannot be used: {error}"),
        None => &error.to_string(),
    };
    format!("Nothing was done: {written:?} {why}.").into()
}
