//! The config file, in the shape of `openclaw.json`. `docs/config.md` describes each key.
//!
//! Serialising a config gives the form that is logged, in which no secret appears.

mod agents;
mod channels;
mod gateway;
mod models;
mod secret;

pub use agents::{AgentDefaults, Agents, Subagents};
pub use channels::{ChannelConfig, DmPolicy, GroupPolicy};
pub use gateway::{Bind, Gateway};
pub use models::{ModelConfig, Models, ProviderConfig};
pub use secret::{REDACTED, Secret};

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};

use serde::{Deserialize, Serialize};

use crate::ChannelId;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Config {
    pub agents: Agents,
    #[serde(default)]
    pub models: Models,
    #[serde(default)]
    pub channels: BTreeMap<ChannelId, ChannelConfig>,
    #[serde(default)]
    pub session: Session,
    #[serde(default)]
    pub messages: Messages,
    #[serde(default)]
    pub gateway: Gateway,
    #[serde(default)]
    pub clawtrail: Own,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Session {
    pub dm_scope: DmScope,
}

/// Which direct chats share a session.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DmScope {
    Main,
    PerPeer,
    PerChannelPeer,
    #[default]
    PerAccountChannelPeer,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Messages {
    pub queue: Queue,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Queue {
    /// How many messages may wait in one session.
    pub cap: NonZeroU32,
}

impl Default for Queue {
    fn default() -> Self {
        Self { cap: count(20) }
    }
}

/// The keys that OpenClaw does not have.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Own {
    /// How many model replies one turn may take.
    pub max_steps: NonZeroU32,
    /// How many subagents one message may lead to. Each result wakes a parent that can spawn again.
    pub max_spawns: u32,
    pub nats: Nats,
}

impl Default for Own {
    fn default() -> Self {
        Self { max_steps: count(50), max_spawns: 50, nats: Nats::default() }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Nats {
    pub stream: String,
    pub subject_prefix: String,
    /// For the private server. Unset, it takes a free one and keeps to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<NonZeroU16>,
}

impl Default for Nats {
    fn default() -> Self {
        Self { stream: "CLAWTRAIL".into(), subject_prefix: "clawtrail".into(), port: None }
    }
}

fn count(value: u32) -> NonZeroU32 {
    NonZeroU32::new(value).unwrap_or(NonZeroU32::MIN)
}
