//! Reaching a judged target one name at a time, by open folders, with no link followed.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat, mkdirat, open, openat, statat};
use rustix::io::Errno;

use super::target::Target;

/// A pipe is not waited for, and a terminal does not become ours.
const CAREFULLY: OFlags =
    OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);
const AS_FOLDER: OFlags = CAREFULLY.union(OFlags::DIRECTORY);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfMissing {
    Fail,
    Create,
}

pub(super) fn open_folder(target: &Target) -> io::Result<OwnedFd> {
    descend(target.workspace(), target.inner(), IfMissing::Fail)
}

fn descend(workspace: &Path, inner: &Path, if_missing: IfMissing) -> io::Result<OwnedFd> {
    let may_create = if_missing == IfMissing::Create;
    let mut folder = match open(workspace, AS_FOLDER, Mode::empty()) {
        Err(Errno::NOENT) if may_create => {
            fs::create_dir_all(workspace)?;
            open(workspace, AS_FOLDER, Mode::empty())?
        }
        opened => opened?,
    };
    for name in inner {
        if may_create {
            match mkdirat(&folder, name, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(error) => return Err(error.into()),
            }
        }
        folder = openat(&folder, name, AS_FOLDER, Mode::empty())?;
    }
    Ok(folder)
}

/// A name in an open folder, where a file is or will be.
pub(super) struct Entry<'a> {
    pub folder: OwnedFd,
    pub name: &'a OsStr,
}

impl<'a> Entry<'a> {
    pub fn of(target: &'a Target, if_missing: IfMissing) -> io::Result<Self> {
        let inner = target.inner();
        let (above, name) = inner.parent().zip(inner.file_name()).ok_or(Errno::ISDIR)?;
        Ok(Self { folder: descend(target.workspace(), above, if_missing)?, name })
    }

    /// `None` if nothing is there, and an error if it is anything but a regular file.
    pub fn existing(&self) -> io::Result<Option<Stat>> {
        match statat(&self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            found => regular(found?).map(Some),
        }
    }

    pub fn open(&self) -> io::Result<File> {
        // Before, since merely opening a device can set it off; and after, in case of a swap.
        self.existing()?;
        let opened = openat(&self.folder, self.name, CAREFULLY, Mode::empty())?;
        regular(rustix::fs::fstat(&opened)?)?;
        Ok(opened.into())
    }
}

fn regular(found: Stat) -> io::Result<Stat> {
    match FileType::from_raw_mode(found.st_mode) {
        FileType::RegularFile => Ok(found),
        FileType::Directory => Err(Errno::ISDIR.into()),
        FileType::Symlink => Err(Errno::LOOP.into()),
        _ => Err(io::Error::other("is a pipe, a socket or a device. Name a regular file")),
    }
}
