//! `session`: how conversations map to sessions, and when those start afresh.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ChannelId, Pattern, PeerKind};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Session {
    /// Unset, a sole owner uses the main session and everyone else is kept apart.
    pub dm_scope: Option<DmScope>,
    pub group_scope: GroupScope,
    /// One name for a person's ids on several channels, each as `<channel>:<id>`. The first wins.
    pub identity_links: IndexMap<String, Vec<Pattern>>,
    pub reset: Option<Reset>,
    pub reset_by_type: ResetByType,
    pub reset_by_channel: BTreeMap<ChannelId, Reset>,
    pub reset_triggers: Vec<String>,
    pub thread_bindings: ThreadBindings,
    pub send_policy: SendPolicy,
}

impl Default for Session {
    fn default() -> Self {
        Self {
            dm_scope: None,
            group_scope: GroupScope::PerGroup,
            identity_links: IndexMap::new(),
            reset: None,
            reset_by_type: ResetByType::default(),
            reset_by_channel: BTreeMap::new(),
            reset_triggers: vec!["/new".into(), "/reset".into()],
            thread_bindings: ThreadBindings::default(),
            send_policy: SendPolicy::default(),
        }
    }
}

/// Which direct chats share a session.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DmScope {
    Main,
    PerPeer,
    PerChannelPeer,
    #[default]
    PerAccountChannelPeer,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GroupScope {
    #[default]
    PerGroup,
    Main,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Reset {
    pub mode: ResetMode,
    /// The hour of a daily reset, in the host's time. Unset, it is 4.
    pub at_hour: Option<u8>,
    pub idle_minutes: Option<u32>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ResetMode {
    None,
    #[default]
    Daily,
    Idle,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ResetByType {
    #[serde(alias = "dm")]
    pub direct: Option<Reset>,
    pub group: Option<Reset>,
    pub thread: Option<Reset>,
}

/// A conversation that was bound to a subagent when it was spawned.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ThreadBindings {
    pub enabled: bool,
    /// 0 is never.
    #[serde(alias = "ttlHours")]
    pub idle_hours: f64,
    /// 0 is never.
    pub max_age_hours: f64,
}

impl Default for ThreadBindings {
    fn default() -> Self {
        Self { enabled: true, idle_hours: 24.0, max_age_hours: 0.0 }
    }
}

/// A matching `deny` wins, then a matching `allow`, then the default.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SendPolicy {
    pub default: SendAction,
    pub rules: Vec<SendRule>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SendAction {
    #[default]
    Allow,
    Deny,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SendRule {
    pub action: SendAction,
    #[serde(default, rename = "match")]
    pub matches: SendMatch,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SendMatch {
    pub channel: Option<ChannelId>,
    pub chat_type: Option<PeerKind>,
    /// The start of the session's key, with or without `agent:<id>:`.
    pub key_prefix: Option<String>,
    /// The start of the whole key.
    pub raw_key_prefix: Option<String>,
}
