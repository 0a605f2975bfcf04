//! Where a runner notes the containers that it starts.

use std::fs::File;
use std::path::PathBuf;

use crate::StateDir;
use crate::error::{AtPath, FileError};
use crate::settings::create_private_dir;

/// The first that no live runner has, and the lock on it. So a runner clears away what a dead one
/// left, and neither it nor a gateway that starts beside it touches what is still running.
pub(super) fn take(state: &StateDir) -> Result<(PathBuf, File), FileError> {
    let mut number = 0;
    loop {
        number += 1;
        let folder = state.sandboxes().join(format!("runner-{number}"));
        create_private_dir(&folder)?;
        let lock = File::create(folder.join("lock")).at(&folder)?;
        match lock.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) => {}
            locked => return locked.map_err(Into::into).at(&folder).map(|()| (folder, lock)),
        }
    }
}
