//! The file system as a command sees it, and where the gateway finds the same files.

use std::fs;
use std::path::{Component, Path, PathBuf};

use clawtrail_sdk::schemas::Place;
use clawtrail_sdk::schemas::step::ToolError;
use clawtrail_sdk::schemas::workspace::MOUNT;

use crate::tools::{LINKS_MAX, PATH_BYTES_MAX};

/// All that bubblewrap shows of the host. Most of `/etc` is left out, since keys are kept there.
pub const SYSTEM_PATHS: [&str; 11] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/passwd",
    "/etc/group",
];

pub struct View {
    pub place: Place,
    /// On the host, with links resolved.
    pub folder: PathBuf,
}

impl View {
    /// Makes the folder if it is missing.
    pub fn open(folder: &Path, place: Place) -> Result<Self, ToolError> {
        match fs::create_dir_all(folder).and_then(|()| folder.canonicalize()) {
            Ok(folder) => Ok(Self { place, folder }),
            Err(error) => Err(ToolError::from(format!(
                "Nothing was run: the workspace cannot be opened ({error}). Tell its owner."
            ))),
        }
    }

    /// Where the command finds the folder.
    pub fn top(&self) -> &Path {
        if self.place == Place::Host { &self.folder } else { Path::new(MOUNT) }
    }

    pub fn holds(&self, seen: &Path) -> bool {
        seen.starts_with(self.top())
    }

    /// Whether a tool could change this file.
    pub fn is_changeable(&self, seen: &Path) -> bool {
        self.holds(seen) || (self.place == Place::Host && !is_system(seen))
    }

    /// `None` where the gateway cannot see what the command would, as in a container's image.
    pub fn on_host(&self, seen: &Path) -> Option<PathBuf> {
        if let Ok(inner) = seen.strip_prefix(self.top()) {
            return Some(self.folder.join(inner));
        }
        let is_shared = match self.place {
            Place::Host => true,
            Place::Bubblewrap => is_system(seen),
            Place::Docker | Place::Podman => false,
        };
        is_shared.then(|| seen.to_owned())
    }

    /// Follows the links in an absolute path. `None` if where it leads cannot be told.
    pub fn resolve(&self, seen: &Path) -> Option<PathBuf> {
        if seen.as_os_str().len() > PATH_BYTES_MAX {
            return None;
        }
        let mut links_left = LINKS_MAX;
        self.walk(PathBuf::new(), seen, &mut links_left)
    }

    fn walk(&self, mut reached: PathBuf, rest: &Path, links_left: &mut usize) -> Option<PathBuf> {
        for component in rest.components() {
            match component {
                Component::CurDir => continue,
                Component::ParentDir => {
                    reached.pop();
                    continue;
                }
                _ => reached.push(component),
            }
            // Links there lead somewhere else for each process.
            if reached == Path::new("/proc") {
                return None;
            }
            if let Some(target) = self.on_host(&reached).and_then(|path| path.read_link().ok()) {
                *links_left = links_left.checked_sub(1)?;
                reached.pop();
                reached = self.walk(reached, &target, links_left)?;
            }
        }
        Some(reached)
    }
}

pub fn is_system(path: &Path) -> bool {
    SYSTEM_PATHS.iter().any(|system| path.starts_with(system))
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// Opens a regular file. A link swapped in is not followed, and a named pipe is not waited for.
pub fn open_regular(path: &Path) -> Option<fs::File> {
    use rustix::fs::{Mode, OFlags};

    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = fs::File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    file.metadata().ok()?.is_file().then_some(file)
}
