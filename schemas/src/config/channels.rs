//! `channels`: who is admitted, and the settings that belong to each channel's plugin.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Serializer;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{REDACTED, ToolLists};
use crate::{AccountId, AgentId, ChannelId, ExternalId};

/// A channel, or one of its accounts. What an account sets overrides its channel.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ChannelConfig {
    pub enabled: Option<bool>,
    pub dm_policy: Option<DmPolicy>,
    /// Sender ids, `accessGroup:<name>`, or `*`.
    pub allow_from: Option<Vec<ExternalId>>,
    pub group_policy: Option<GroupPolicy>,
    /// Unset, it is `allowFrom`.
    pub group_allow_from: Option<Vec<ExternalId>>,
    /// By group id, or `*` for any other.
    pub groups: Option<BTreeMap<ExternalId, Group>>,
    /// Slack's form of `groups`, by channel id.
    pub channels: Option<BTreeMap<ExternalId, Group>>,
    /// Discord's form of `groups`, by guild id.
    pub guilds: Option<BTreeMap<ExternalId, Group>>,
    pub history_limit: Option<u32>,
    /// How long a connection may be silent before it is replaced. Unset, it is 60,000.
    pub polling_stall_threshold_ms: Option<NonZeroU32>,
    pub health_monitor: HealthMonitor,
    /// A longer reply is sent in parts.
    pub text_chunk_limit: Option<NonZeroU32>,
    pub default_account: Option<AccountId>,
    pub accounts: BTreeMap<AccountId, ChannelConfig>,
    /// Every other key. Only the plugin knows which are secret, so none of the values is logged.
    #[serde(flatten, serialize_with = "redact_values")]
    pub settings: BTreeMap<String, Value>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HealthMonitor {
    /// Whether an account that has run out of retries is revived. Unset, it is.
    pub enabled: Option<bool>,
}

impl ChannelConfig {
    /// Each map of groups that is set, with its key.
    pub fn group_maps(&self) -> impl Iterator<Item = (&'static str, &BTreeMap<ExternalId, Group>)> {
        let maps =
            [("groups", &self.groups), ("channels", &self.channels), ("guilds", &self.guilds)];
        maps.into_iter().filter_map(|(key, map)| Some((key, map.as_ref()?)))
    }

    /// The settings in force for an account, which has no `accounts` of its own.
    #[must_use]
    pub fn for_account(&self, account: &AccountId) -> Self {
        let own = self.accounts.get(account).cloned().unwrap_or_default();
        Self {
            enabled: self.enabled.filter(|enabled| !enabled).or(own.enabled),
            dm_policy: own.dm_policy.or(self.dm_policy),
            allow_from: own.allow_from.or_else(|| self.allow_from.clone()),
            group_policy: own.group_policy.or(self.group_policy),
            group_allow_from: own.group_allow_from.or_else(|| self.group_allow_from.clone()),
            groups: own.groups.or_else(|| self.groups.clone()),
            channels: own.channels.or_else(|| self.channels.clone()),
            guilds: own.guilds.or_else(|| self.guilds.clone()),
            polling_stall_threshold_ms: own
                .polling_stall_threshold_ms
                .or(self.polling_stall_threshold_ms),
            health_monitor: HealthMonitor {
                enabled: own.health_monitor.enabled.or(self.health_monitor.enabled),
            },
            history_limit: own.history_limit.or(self.history_limit),
            text_chunk_limit: own.text_chunk_limit.or(self.text_chunk_limit),
            default_account: None,
            accounts: BTreeMap::new(),
            settings: self.settings.clone().into_iter().chain(own.settings).collect(),
        }
    }
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DmPolicy {
    /// Those listed or approved are admitted; anyone else gets a code to show the operator.
    #[default]
    Pairing,
    Allowlist,
    Open,
    Disabled,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GroupPolicy {
    #[default]
    Allowlist,
    Open,
    Disabled,
}

/// A group, or one of its topics. A topic inherits all that its group sets.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Group {
    pub enabled: Option<bool>,
    /// Unset, it is true.
    pub require_mention: Option<bool>,
    pub group_policy: Option<GroupPolicy>,
    pub allow_from: Option<Vec<ExternalId>>,
    /// Slack's and Discord's name for `allowFrom`.
    pub users: Option<Vec<ExternalId>>,
    /// In a guild: whoever has one of these role ids is admitted too.
    pub roles: Option<Vec<ExternalId>>,
    /// In a guild, by channel id. If it lists any, no other is admitted.
    pub channels: BTreeMap<ExternalId, Group>,
    /// Further lists for work that comes from here.
    pub tools: Option<ToolLists>,
    /// Each entry's lists hold for every sender.
    pub tools_by_sender: BTreeMap<String, ToolLists>,
    /// On a topic: the agent that answers there.
    pub agent_id: Option<AgentId>,
    /// By topic id; `*` gives defaults to all.
    pub topics: BTreeMap<ExternalId, Group>,
}

impl Group {
    /// Its topics and channels, each with its key.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, &ExternalId, &Self)> {
        let topics = self.topics.iter().map(|(id, topic)| ("topics", id, topic));
        topics.chain(self.channels.iter().map(|(id, channel)| ("channels", id, channel)))
    }

    pub fn tool_lists(&self) -> Vec<ToolLists> {
        self.tools.iter().chain(self.tools_by_sender.values()).cloned().collect()
    }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AccessGroup {
    #[serde(rename = "type")]
    pub kind: AccessGroupKind,
    pub members: BTreeMap<ChannelId, Vec<ExternalId>>,
}

#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub enum AccessGroupKind {
    #[default]
    #[serde(rename = "message.senders")]
    MessageSenders,
}

fn redact_values<S: Serializer>(
    map: &BTreeMap<String, Value>,
    output: S,
) -> Result<S::Ok, S::Error> {
    output.collect_map(map.keys().map(|key| (key, REDACTED)))
}
