//! `agents.defaults.compaction`: how a long conversation is summarised.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::count;
use crate::ModelRef;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Compaction {
    /// Off, a session is still compacted when the provider refuses its size, and on request.
    pub enabled: bool,
    pub mode: CompactionMode,
    pub identifier_policy: IdentifierPolicy,
    /// What the policy `custom` tells the summariser.
    pub identifier_instructions: Option<String>,
    /// It has no fallback. Unset, the session's own models write the summary.
    pub model: Option<ModelRef>,
    /// How much of the end stays word for word, up to a quarter of the window.
    pub keep_recent_tokens: u32,
    /// In `safeguard` mode these stay too, if they fit in that quarter.
    pub recent_turns_preserve: u32,
    /// For each call to the summariser.
    pub timeout_seconds: NonZeroU32,
    /// Tell the chat each time.
    pub notify_user: bool,
    pub quality_guard: QualityGuard,
}

impl Default for Compaction {
    fn default() -> Self {
        Self {
            enabled: true,
            mode: CompactionMode::Safeguard,
            identifier_policy: IdentifierPolicy::Strict,
            identifier_instructions: None,
            model: None,
            keep_recent_tokens: 20_000,
            recent_turns_preserve: 3,
            timeout_seconds: count(180),
            notify_user: false,
            quality_guard: QualityGuard::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CompactionMode {
    Default,
    Safeguard,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum IdentifierPolicy {
    /// The summariser is told to copy identifiers, and code repairs those that it did not.
    Strict,
    Off,
    Custom,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct QualityGuard {
    /// Off, an unusable summary is not asked for again.
    pub enabled: bool,
    pub max_retries: u8,
}

impl Default for QualityGuard {
    fn default() -> Self {
        Self { enabled: true, max_retries: 1 }
    }
}
