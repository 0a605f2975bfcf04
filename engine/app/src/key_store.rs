//! The keys that `clawtrail auth add` stores: one JSON file that only its owner can read.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use clawtrail_schemas::ProfileId;
use clawtrail_schemas::config::{AuthMode, Secret};
use indexmap::IndexMap;
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize, Serializer};

use crate::error::AtPath;
use crate::settings::{create_private_dir, write_private};
use crate::{Error, StateDir};

const FILE_BYTES_MAX: u64 = 8 * 1024 * 1024;
const GROUP_AND_OTHERS: u32 = 0o077;

/// An unknown field is refused, because writing the file again would lose it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredKeys {
    /// In the order in which they were added.
    pub profiles: IndexMap<ProfileId, StoredKey>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredKey {
    pub provider: String,
    #[serde(default)]
    pub mode: AuthMode,
    #[serde(serialize_with = "in_the_clear")]
    pub key: Secret,
}

/// None of these quotes the file, as a parser's own message would.
#[derive(Debug, thiserror::Error)]
pub enum KeyStoreError {
    #[error(
        "other users have access to the keys in {0} (mode {1:03o}), so the file was neither used \
         nor changed. Run `chmod 600` on it, and replace any key that they may have read"
    )]
    Exposed(PathBuf, u32),
    #[error(
        "{0} is damaged at line {1}, so it was neither used nor changed. Mend it, or move it \
         away and add the keys again with `clawtrail auth add`"
    )]
    Damaged(PathBuf, usize),
    #[error("cannot read the keys in {0}: {1}. Nothing was changed. Check the file and its owner")]
    Unreadable(PathBuf, io::Error),
}

impl StoredKeys {
    /// With no file, there are none.
    pub fn read(state_dir: &StateDir) -> Result<Self, KeyStoreError> {
        let path = state_dir.keys();
        let (bytes, mode) = match read_with_mode(&path) {
            Ok(read) => read,
            Err(error) if is_absence(&error) => return Ok(Self::default()),
            Err(error) => return Err(KeyStoreError::Unreadable(path, error)),
        };
        if mode & GROUP_AND_OTHERS != 0 {
            return Err(KeyStoreError::Exposed(path, mode));
        }
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        serde_json::from_slice(json).map_err(|error| KeyStoreError::Damaged(path, error.line()))
    }

    /// Reads, changes and replaces the file under a lock, so that no other change is lost.
    pub fn update<T>(
        state_dir: &StateDir,
        change: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        create_private_dir(state_dir.path())?;
        // The file itself cannot hold the lock, since it is replaced.
        let lock_path = state_dir.keys().with_extension("lock");
        let lock = File::options().create(true).append(true).mode(0o600).open(&lock_path);
        let _lock = lock.and_then(|file| file.lock().map(|()| file)).at(&lock_path)?;

        let mut keys = Self::read(state_dir)?;
        let outcome = change(&mut keys)?;
        let json = serde_json::to_string_pretty(&keys).expect("keys are plain data");
        // If it is a link, it stays one.
        let path = state_dir.keys().canonicalize().unwrap_or_else(|_| state_dir.keys());
        write_private(&path, &(json + "\n"))?;
        Ok(outcome)
    }
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn read_with_mode(path: &Path) -> io::Result<(Vec<u8>, u32)> {
    // Opening a pipe would otherwise wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > FILE_BYTES_MAX {
        return Err(io::Error::other("it is not a regular file of at most 8 MiB"));
    }
    let mut bytes = Vec::new();
    file.take(FILE_BYTES_MAX).read_to_end(&mut bytes)?;
    Ok((bytes, metadata.permissions().mode() & 0o777))
}

fn in_the_clear<S: Serializer>(key: &Secret, output: S) -> Result<S::Ok, S::Error> {
    output.serialize_str(key.expose())
}
