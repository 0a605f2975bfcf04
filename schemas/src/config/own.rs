//! `clawtrail`: the keys that OpenClaw does not have.

use std::num::{NonZeroU16, NonZeroU32};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::count;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Own {
    /// How many model replies one turn may take.
    pub max_steps: NonZeroU32,
    /// How many subagents one message may lead to. Each result wakes a parent that can spawn again.
    pub max_spawns: u32,
    pub orphans: Orphans,
    /// How long a reply may wait to be sent before it is given up.
    pub delivery_expiry_seconds: NonZeroU32,
    /// How long a command may wait for a person's answer.
    pub approval_expiry_seconds: NonZeroU32,
    /// The first wait after an account loses its connection. It doubles, to 60 times this.
    pub channel_retry_ms: NonZeroU32,
    pub nats: Nats,
}

impl Default for Own {
    fn default() -> Self {
        Self {
            max_steps: count(50),
            max_spawns: 50,
            orphans: Orphans::Resume,
            delivery_expiry_seconds: count(24 * 60 * 60),
            approval_expiry_seconds: count(30 * 60),
            channel_retry_ms: count(5_000),
            nats: Nats::default(),
        }
    }
}

/// What becomes of a subagent that was running when the gateway went down.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Orphans {
    #[default]
    Resume,
    Fail,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Nats {
    pub stream: String,
    pub subject_prefix: String,
    /// For the private server. Unset, it takes a free one and keeps to it.
    pub port: Option<NonZeroU16>,
}

impl Default for Nats {
    fn default() -> Self {
        Self { stream: "CLAWTRAIL".into(), subject_prefix: "clawtrail".into(), port: None }
    }
}
