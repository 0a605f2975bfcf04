//! Telling that a file has changed without reading it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    inode: u64,
    bytes: u64,
    /// Unlike the time of modification, no copy or restore can set it back, and `chmod` moves it.
    changed_at: (i64, i64),
}

impl Stamp {
    /// `None` if there is nothing at the path. Take it before reading, so that no edit is missed.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let changed_at = (metadata.ctime(), metadata.ctime_nsec());
        Some(Self { inode: metadata.ino(), bytes: metadata.len(), changed_at })
    }
}
