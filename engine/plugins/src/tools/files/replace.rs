//! Giving a file new contents: whole or not at all, and one call at a time.

use std::ffi::OsStr;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clawtrail_sdk::schemas::workspace::PathKind;
use rustix::fs::{AtFlags, Mode, OFlags, Stat, fchmod, openat, renameat, unlinkat};

use super::folder::Entry;
use super::target::Target;

const FILE_MIB_MAX: usize = 8;
pub(super) const FILE_BYTES_MAX: usize = FILE_MIB_MAX * 1024 * 1024;
const DRAFT_PREFIX: &str = ".clawtrail-draft-";

/// Not `flock`, which a sandboxed command could take and keep. Files that share one only wait.
static LOCKS: [Mutex<()>; 64] = [const { Mutex::new(()) }; 64];

pub(super) fn lock(target: &Target) -> MutexGuard<'static, ()> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(target.real());
    LOCKS[hash as usize % LOCKS.len()].lock().unwrap_or_else(PoisonError::into_inner)
}

/// A draft may be about to become the owner's memory, so no call may see or touch one.
pub(super) fn is_draft(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes())
}

pub(super) fn check_size(bytes: usize) -> io::Result<()> {
    if bytes <= FILE_BYTES_MAX {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "is or would be over {FILE_MIB_MAX} MiB, the most that write and edit take. Use smaller files"
    )))
}

pub(super) fn replace(entry: &Entry, contents: &[u8]) -> io::Result<()> {
    let old = entry.existing()?;
    let mode = Mode::from_raw_mode(old.map_or(0o666, |old| old.st_mode & 0o777));
    // A rename would not ask.
    if !mode.contains(Mode::WUSR) {
        return Err(io::Error::other("is marked read-only. Write to another file"));
    }
    let name = format!("{DRAFT_PREFIX}{:016x}", rand::random::<u64>());
    let as_new = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut draft = File::from(openat(&entry.folder, &name, as_new, mode)?);

    let mut finish = || {
        draft.write_all(contents)?;
        if let Some(old) = &old {
            prepare_to_succeed(&draft, old, mode)?;
        }
        if old.is_some() && PathKind::of(Path::new(entry.name)) != PathKind::Ordinary {
            overwrite(entry, contents)?;
            return Ok(unlinkat(&entry.folder, &name, AtFlags::empty())?);
        }
        Ok(renameat(&entry.folder, &name, &entry.folder, entry.name)?)
    };
    finish().inspect_err(|_| _ = unlinkat(&entry.folder, &name, AtFlags::empty()))
}

/// A rename would lift the mount that hides a prompt file from a guest's running command. Should
/// the power fail meanwhile, the draft has the contents.
fn overwrite(entry: &Entry, contents: &[u8]) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = File::from(openat(&entry.folder, entry.name, flags, Mode::empty())?);
    file.write_all(contents)?;
    file.set_len(contents.len() as u64)?;
    file.sync_data()
}

fn prepare_to_succeed(draft: &File, old: &Stat, mode: Mode) -> io::Result<()> {
    // Only root may give a file away, and some file systems have no modes. The umask can only
    // have left the draft more private than the old file.
    let _ = std::os::unix::fs::fchown(draft, Some(old.st_uid), Some(old.st_gid));
    let _ = fchmod(draft, mode);
    // Without this, a power cut could take the old contents and the new. A new file has nothing
    // to lose, and is spared the wait.
    draft.sync_data()
}
