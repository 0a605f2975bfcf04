//! `tools`: what the built-in tools may do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tools {
    pub sessions_spawn: SpawnTool,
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
