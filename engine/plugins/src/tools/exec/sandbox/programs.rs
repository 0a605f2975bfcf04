//! Finds the sandbox programs, and keeps the gateway's keys out of their environment.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::tools::exec::view::is_executable;

/// What a container engine's client needs to find its settings and its engine.
const NAMES: [&str; 6] =
    ["PATH", "HOME", "USER", "TMPDIR", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK"];
const PREFIXES: [&str; 4] = ["DOCKER_", "CONTAINER_", "CONTAINERS_", "XDG_"];

pub struct Programs {
    pub variables: Vec<(OsString, OsString)>,
}

impl Programs {
    pub fn new(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let is_needed = |name: &str| {
            NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        };
        let needed = variables.into_iter().filter(|(name, _)| name.to_str().is_some_and(is_needed));
        Self { variables: needed.collect() }
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        let (_, path) = self.variables.iter().find(|(name, _)| name == "PATH")?;
        let mut candidates = std::env::split_paths(path).map(|entry| entry.join(program));
        candidates.find(|file| file.is_absolute() && is_executable(file))
    }
}
