//! `clawtrail`: the keys that OpenClaw does not have.

use std::num::{NonZeroU8, NonZeroU16, NonZeroU32};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Config, count};
use crate::events::Lane;
use crate::{AgentId, Span};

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
    /// How many messages may wait for a turn, and how many replies for any one account.
    pub max_queued: NonZeroU32,
    /// HTTP and WebSocket together.
    pub max_connections: NonZeroU32,
    pub runners: Runners,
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
            max_queued: count(20_000),
            max_connections: count(10_000),
            runners: Runners::default(),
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

/// The steps that `clawtrail runner` processes take. The gateway carries out all others itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Runners {
    /// Every model call.
    pub models: bool,
    /// The agents whose file tools and commands run on a runner that has their workspace.
    pub tools: Vec<AgentId>,
    /// How long a runner may be silent before its steps are taken from it.
    pub claim_seconds: NonZeroU32,
}

impl Default for Runners {
    fn default() -> Self {
        Self { models: false, tools: Vec::new(), claim_seconds: count(10) }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Nats {
    pub stream: String,
    pub subject_prefix: String,
    /// For the private server. Unset, it takes a free one and keeps to it.
    pub port: Option<NonZeroU16>,
    /// Past this the stream drops its oldest events. 0 is no limit.
    pub max_bytes: u64,
    /// The same by age, such as `30d`.
    pub max_age: Option<Span>,
    /// How many servers of a cluster keep each stream.
    pub replicas: NonZeroU8,
}

impl Default for Nats {
    fn default() -> Self {
        Self {
            stream: "CLAWTRAIL".into(),
            subject_prefix: "clawtrail".into(),
            port: None,
            max_bytes: 1 << 30,
            max_age: None,
            replicas: NonZeroU8::MIN,
        }
    }
}

impl Config {
    /// How many turns may run in it at once.
    pub fn lane_width(&self, lane: Lane) -> u32 {
        let defaults = &self.agents.defaults;
        match lane {
            Lane::Main | Lane::Hook => defaults.max_concurrent.get(),
            Lane::Subagent => defaults.subagents.max_concurrent.get(),
            Lane::Cron => self.cron.max_concurrent_runs.get(),
        }
    }
}
