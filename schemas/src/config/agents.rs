//! `agents`: the model, and the limits on turns and subagents.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::count;
use crate::ModelRef;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Agents {
    pub defaults: AgentDefaults,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentDefaults {
    pub model: ModelRef,
    #[serde(default = "eight")]
    pub max_concurrent: NonZeroU32,
    #[serde(default = "one_hour")]
    pub timeout_seconds: NonZeroU32,
    #[serde(default)]
    pub subagents: Subagents,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subagents {
    pub max_concurrent: NonZeroU32,
    pub max_spawn_depth: u32,
    pub max_children_per_agent: u32,
    pub run_timeout_seconds: NonZeroU32,
}

impl Default for Subagents {
    fn default() -> Self {
        Self {
            max_concurrent: eight(),
            max_spawn_depth: 5,
            max_children_per_agent: 5,
            run_timeout_seconds: one_hour(),
        }
    }
}

fn eight() -> NonZeroU32 {
    count(8)
}

fn one_hour() -> NonZeroU32 {
    count(3600)
}
