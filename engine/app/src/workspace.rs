//! Each agent's workspace: where it is, and the files in it that go into the system prompt.

mod file;
mod folder;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clawtrail_core::WorkspaceFile;
use clawtrail_core::route::default_agent;
use clawtrail_schemas::AgentId;

use self::folder::Folder;
use crate::StateDir;
use crate::config::{LoadedConfig, Problem, in_home};

/// So that an idle gateway costs the same with any number of agents.
const FOLDERS_A_POLL_MAX: usize = 32;

pub(crate) struct Workspaces {
    folders: Vec<(AgentId, Folder)>,
    next_to_poll: usize,
}

impl Workspaces {
    /// It cannot fail: a file that cannot be used is left out, and is among the problems.
    pub fn read(loaded: &LoadedConfig, state_dir: &StateDir) -> Self {
        let chars_max = loaded.config.agents.defaults.bootstrap_max_chars.get() as usize;
        let folders = locations(loaded, state_dir)
            .map(|(agent, path)| (agent, Folder::read(path, chars_max)));
        Self { folders: folders.collect(), next_to_poll: 0 }
    }

    pub fn by_agent(&self) -> impl Iterator<Item = (&AgentId, &Path, &[WorkspaceFile])> {
        self.folders.iter().map(|(agent, folder)| (agent, folder.path(), folder.files()))
    }

    /// Of the agents that have any.
    pub fn files(&self) -> BTreeMap<AgentId, Vec<WorkspaceFile>> {
        let with_files = self.by_agent().filter(|(_, _, files)| !files.is_empty());
        with_files.map(|(agent, _, files)| (agent.clone(), files.to_vec())).collect()
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.folders.iter().flat_map(|(_, folder)| folder.problems()).cloned()
    }

    /// Looks at the folders whose turn it is. Returns whether any now has other contents.
    pub fn poll(&mut self) -> bool {
        let due = self.next_to_poll..self.next_to_poll + FOLDERS_A_POLL_MAX;
        self.next_to_poll = if due.end < self.folders.len() { due.end } else { 0 };
        let mut has_changed = false;
        for (index, (_, folder)) in self.folders.iter_mut().enumerate() {
            if due.contains(&index) || folder.is_unsettled() {
                has_changed |= folder.poll();
            }
        }
        has_changed
    }
}

pub(crate) fn locations(
    loaded: &LoadedConfig,
    state_dir: &StateDir,
) -> impl Iterator<Item = (AgentId, PathBuf)> {
    // With no default, `main` keeps the folder that it had as the only agent.
    let default = default_agent(&loaded.config).map_or(AgentId::MAIN, |(agent, _)| agent);
    loaded.config.agents.roster().map(move |agent| {
        let path = locate(&agent, agent == default, loaded, state_dir);
        (agent, std::path::absolute(&path).unwrap_or(path))
    })
}

/// Agents share a folder only if each names it, since one's memory is not another's business.
fn locate(agent: &AgentId, is_default: bool, loaded: &LoadedConfig, state: &StateDir) -> PathBuf {
    let agents = &loaded.config.agents;
    let resolve = |written: &Option<String>| {
        let written = written.as_deref().map(str::trim).filter(|path| !path.is_empty())?;
        Some(loaded.folder().join(in_home(written)))
    };
    let own = agents.entries.get(agent).and_then(|entry| resolve(&entry.workspace));
    own.unwrap_or_else(|| match (resolve(&agents.defaults.workspace), is_default) {
        (Some(shared), true) => shared,
        (Some(shared), false) => shared.join(agent.as_str()),
        (None, true) => state.workspace(),
        (None, false) => state.path().join(format!("workspace-{agent}")),
    })
}
