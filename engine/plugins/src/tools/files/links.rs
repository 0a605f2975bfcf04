//! Where a path leads once its links are followed, whether or not anything is there yet.

use std::collections::HashMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use clawtrail_sdk::schemas::workspace::MOUNT;
use rustix::io::Errno;

use crate::tools::LINKS_MAX;

/// For a path of the gateway's own.
pub(super) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut walk = Walk { at: PathBuf::new(), links: 0, workspace: None };
    walk.along(&std::path::absolute(path)?)?;
    Ok(walk.at)
}

/// The same for many, most of which share a folder, so each folder is looked up once.
pub(super) fn real_paths(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let mut folders = HashMap::new();
    paths.iter().filter_map(move |path| {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else {
            return real_path(path).ok();
        };
        let real = || real_path(&Path::new(".").join(folder)).ok();
        let at = folders.entry(folder).or_insert_with(real).clone()?;
        let mut walk = Walk { at, links: 0, workspace: None };
        walk.along(Path::new(name)).ok().map(|()| walk.at)
    })
}

/// For a path from the top of a workspace, whose own path holds no link. It may lead out.
pub(super) fn real_path_in(workspace: &Path, relative: &Path) -> io::Result<PathBuf> {
    let mut walk = Walk { at: workspace.to_owned(), links: 0, workspace: Some(workspace) };
    walk.along(relative)?;
    Ok(walk.at)
}

struct Walk<'a> {
    at: PathBuf,
    links: usize,
    workspace: Option<&'a Path>,
}

impl Walk<'_> {
    fn along(&mut self, path: &Path) -> io::Result<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.at.pop(),
                Component::RootDir | Component::Prefix(_) => self.at.push(component),
                Component::Normal(name) => {
                    self.at.push(name);
                    if let Ok(destination) = self.at.read_link() {
                        self.follow(destination)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, destination: PathBuf) -> io::Result<()> {
        self.links += 1;
        if self.links > LINKS_MAX {
            return Err(Errno::LOOP.into());
        }
        self.at.pop();
        self.along(&self.seen_from_the_host(destination))
    }

    /// A link that a sandboxed command made may name the workspace by its mount point.
    fn seen_from_the_host(&self, destination: PathBuf) -> PathBuf {
        match (self.workspace, destination.strip_prefix(MOUNT)) {
            (Some(workspace), Ok(inner)) if !destination.starts_with(workspace) => {
                workspace.join(inner)
            }
            _ => destination,
        }
    }
}
