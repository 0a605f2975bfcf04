//! Read-only mounts over the owner's files, for a command that has no right to them.
//!
//! What is mounted is always a copy or an empty stand-in in a private folder. Mounting the
//! workspace's own file would follow a link swapped in for it, and show any file of the host.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clawtrail_sdk::Bounds;
use clawtrail_sdk::schemas::workspace::{NOTES, PROMPT_FILES, Touch};
use tempfile::TempDir;

use crate::tools::exec::view::{View, open_regular};

/// Far more than a prompt takes of one file.
const COPY_BYTES_MAX: u64 = 4 << 20;
const WATCH_INTERVAL: Duration = Duration::from_millis(5);
const COVERS_MAX: usize = 256;

pub struct Covers {
    pub is_folder_writable: bool,
    pub mounts: Vec<Cover>,
    stand_ins: Option<TempDir>,
}

pub struct Cover {
    pub source: PathBuf,
    /// As the command sees it.
    pub target: PathBuf,
    /// What it hides on the host, and which file that was.
    original: (PathBuf, Option<u64>),
}

impl Covers {
    pub fn make(view: &View, bounds: &Bounds, private_folder: &Path) -> io::Result<Self> {
        let rights = bounds.rights;
        let mut covers =
            Self { is_folder_writable: rights.may_write, mounts: Vec::new(), stand_ins: None };
        if rights.may_instruct && rights.may_read_private {
            return Ok(covers);
        }

        if rights.may_write && !reserve_names(&view.folder, &bounds.neighbours)? {
            covers.is_folder_writable = false;
        }

        let mut wanted = Vec::new();
        for entry in fs::read_dir(&view.folder)? {
            let entry = entry?;
            let kind = bounds.kind_of(Path::new(&entry.file_name()));
            let is_hidden = rights.check(kind, Touch::Read).is_err();
            let is_frozen = rights.may_write && rights.check(kind, Touch::Write).is_err();
            if !is_hidden && !is_frozen {
                continue;
            }
            let mut target = view.top().join(entry.file_name());
            if entry.file_type()?.is_symlink() {
                // Nothing can be mounted on a link to keep it from being replaced.
                covers.is_folder_writable = false;
                let behind = entry.path().canonicalize().unwrap_or_default();
                match behind.strip_prefix(&view.folder) {
                    Ok(inner) if is_hidden => target = view.top().join(inner),
                    _ => continue,
                }
            }
            wanted.push((target, is_hidden));
        }

        wanted.sort_by_key(|(target, is_hidden)| (target.clone(), !is_hidden));
        wanted.dedup_by(|(later, _), (earlier, _)| later.starts_with(earlier));
        if wanted.len() > COVERS_MAX {
            return Err(io::Error::other(
                "too many files are named like the prompt's; remove some",
            ));
        }
        for (target, is_hidden) in wanted {
            let source = covers.next_source(private_folder)?;
            let original = view.on_host(&target).ok_or(io::ErrorKind::NotFound)?;
            make_stand_in(&source, &original, is_hidden)?;
            let inode = inode_of(&original);
            covers.mounts.push(Cover { source, target, original: (original, inode) });
        }
        Ok(covers)
    }

    /// Linux takes a mount away if the file under it is replaced, as an editor does to save it.
    pub async fn lifted(&self) {
        let is_in_place = |Cover { original: (path, inode), .. }: &Cover| inode_of(path) == *inode;
        while self.mounts.iter().all(is_in_place) {
            if self.mounts.is_empty() {
                std::future::pending::<()>().await;
            }
            tokio::time::sleep(WATCH_INTERVAL).await;
        }
    }

    fn next_source(&mut self, private_folder: &Path) -> io::Result<PathBuf> {
        let folder = match self.stand_ins.take() {
            Some(folder) => folder,
            None => {
                fs::create_dir_all(private_folder).and_then(|()| TempDir::new_in(private_folder))?
            }
        };
        Ok(self.stand_ins.insert(folder).path().join(self.mounts.len().to_string()))
    }
}

fn inode_of(path: &Path) -> Option<u64> {
    path.symlink_metadata().ok().map(|found| found.ino())
}

/// Only what exists can be covered, so the missing files are made, empty. Returns false if one is
/// there in another letter case, since a file in the usual case would take its place in the prompt.
fn reserve_names(folder: &Path, neighbours: &[OsString]) -> io::Result<bool> {
    let present: Vec<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name()).collect();
    let unless_raced = |made: io::Result<()>| match made {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    };
    let mut is_whole = true;
    for (name, _) in PROMPT_FILES.into_iter().filter(|(name, _)| !present.contains(&name.into())) {
        if present.iter().any(|found| found.eq_ignore_ascii_case(name)) {
            is_whole = false;
        } else {
            unless_raced(File::create_new(folder.join(name)).map(drop))?;
        }
    }
    for name in neighbours.iter().chain([&NOTES.into()]) {
        unless_raced(fs::create_dir(folder.join(name)))?;
    }
    Ok(is_whole)
}

/// A folder is not copied, so it looks empty even where it might be read.
fn make_stand_in(stand_in: &Path, original: &Path, is_hidden: bool) -> io::Result<()> {
    if original.symlink_metadata()?.is_dir() {
        return fs::create_dir(stand_in);
    }
    let mut copy = File::create_new(stand_in)?;
    if !is_hidden && let Some(original) = open_regular(original) {
        io::copy(&mut original.take(COPY_BYTES_MAX), &mut copy)?;
    }
    Ok(())
}
