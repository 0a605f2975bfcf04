//! `tools`: which tools there are for whom. It stands at the top, and in each agent.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Config, Exec};
use crate::AgentId;

/// A call must pass both the top-level lists and its agent's.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Tools {
    /// The set that the lists then narrow. An agent's wins.
    pub profile: Option<ToolProfile>,
    /// Names, `group:<name>`, or patterns with `*`. If it lists any, no other tool passes.
    pub allow: Vec<String>,
    /// Added to the profile.
    pub also_allow: Vec<String>,
    pub deny: Vec<String>,
    /// Each entry's lists hold for every provider.
    pub by_provider: BTreeMap<String, ToolLists>,
    /// Each entry's lists hold for every sender.
    pub tools_by_sender: BTreeMap<String, ToolLists>,
    /// Further lists for subagents.
    pub subagents: Narrowed,
    /// Further lists for sessions whose commands run in a sandbox.
    pub sandbox: Narrowed,
    pub fs: FileTools,
    pub exec: Exec,
    /// An agent's wins.
    #[serde(rename = "sessions_spawn")]
    pub sessions_spawn: Option<SpawnTool>,
}

impl Config {
    /// The agent's own `tools`, if it has an entry, and then the top-level ones.
    pub fn tools_of(&self, agent: &AgentId) -> impl Iterator<Item = &Tools> + Clone {
        let own = self.agents.entries.get(agent).map(|entry| &entry.tools);
        own.into_iter().chain([&self.tools])
    }

    pub fn attachments(&self, agent: &AgentId) -> Attachments {
        let chosen = self.tools_of(agent).find_map(|tools| tools.sessions_spawn.as_ref());
        chosen.map(|spawn| spawn.attachments.clone()).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ToolProfile {
    Minimal,
    Coding,
    Messaging,
    Full,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolLists {
    pub profile: Option<ToolProfile>,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Narrowed {
    pub tools: ToolLists,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FileTools {
    /// File tools never leave the workspace, so `false` gets a warning.
    pub workspace_only: Option<bool>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SpawnTool {
    pub attachments: Attachments,
}

/// Files that a parent hands to a subagent.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Attachments {
    pub enabled: bool,
    pub max_files: u32,
    pub max_file_bytes: u32,
    pub max_total_bytes: u32,
}

impl Default for Attachments {
    fn default() -> Self {
        Self { enabled: false, max_files: 50, max_file_bytes: 1 << 20, max_total_bytes: 5 << 20 }
    }
}
