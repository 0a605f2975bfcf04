//! The config file, in the shape of `openclaw.json`. `docs/config.md` describes each key.
//!
//! Serialising a config gives the form that is logged, in which no secret appears.

mod agents;
mod auth;
mod automation;
mod bindings;
mod channels;
mod compaction;
mod compat;
mod exec;
mod gateway;
mod messages;
mod models;
mod own;
mod plugins;
mod sandbox;
mod secret;
mod session;
mod tools;

pub use agents::*;
pub use auth::*;
pub use automation::*;
pub use bindings::*;
pub use channels::*;
pub use compaction::*;
pub use compat::*;
pub use exec::*;
pub use gateway::*;
pub use messages::*;
pub use models::*;
pub use own::*;
pub use plugins::*;
pub use sandbox::*;
pub use secret::{REDACTED, Secret};
pub use session::*;
pub use tools::*;

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ChannelId, ModelRef};

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    pub agents: Agents,
    pub models: Models,
    pub auth: Auth,
    /// Which agent gets which messages. The most specific binding that fits wins.
    pub bindings: Vec<Binding>,
    /// By channel. The entry `defaults` is no channel: it gives all of them their `groupPolicy`.
    pub channels: BTreeMap<ChannelId, ChannelConfig>,
    /// Named lists of senders, for use as `accessGroup:<name>`.
    pub access_groups: BTreeMap<String, AccessGroup>,
    pub session: Session,
    pub messages: Messages,
    pub commands: Commands,
    pub tools: Tools,
    pub approvals: Approvals,
    pub cron: Cron,
    pub hooks: Hooks,
    pub plugins: PluginSwitches,
    pub gateway: Gateway,
    pub clawtrail: Own,
}

impl Config {
    /// Whether it is set up, and neither its own `enabled` nor `plugins` turns it off.
    pub fn loads_channel(&self, id: &ChannelId) -> bool {
        self.channels.get(id).is_some_and(|channel| channel.enabled != Some(false))
            && self.plugins.bar_to(id.as_str()).is_none()
    }

    /// Those that heartbeats and hooks name.
    pub fn errand_models(&self) -> impl Iterator<Item = &ModelRef> {
        let own = self.agents.entries.values().map(|agent| &agent.heartbeat);
        let heartbeats = own.chain([&self.agents.defaults.heartbeat]).flatten().map(|it| &it.model);
        heartbeats.chain(self.hooks.mappings.iter().map(|mapping| &mapping.model)).flatten()
    }
}

fn count(value: u32) -> NonZeroU32 {
    NonZeroU32::new(value).unwrap_or(NonZeroU32::MIN)
}
