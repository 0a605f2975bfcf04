//! `messages` and `commands`: queueing, mentions, and who may give orders.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::count;
use crate::{ChannelId, ExternalId};

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Messages {
    pub queue: Queue,
    pub inbound: Debounce,
    pub group_chat: GroupChat,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Queue {
    pub mode: QueueMode,
    pub by_channel: BTreeMap<ChannelId, QueueMode>,
    /// How many messages may wait in one session.
    pub cap: NonZeroU32,
    /// How long `collect` waits for quiet. Unset, it is 500.
    pub debounce_ms_by_channel: BTreeMap<ChannelId, u32>,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            mode: QueueMode::Followup,
            by_channel: BTreeMap::new(),
            cap: count(20),
            debounce_ms_by_channel: BTreeMap::new(),
        }
    }
}

/// What becomes of a message that arrives during a turn.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum QueueMode {
    /// It gets a later turn of its own.
    #[default]
    #[serde(alias = "steer-backlog")]
    Followup,
    /// It joins the running turn at its next step.
    #[serde(alias = "queue")]
    Steer,
    /// It shares a later turn with the others that wait.
    Collect,
    /// It ends the running turn.
    Interrupt,
}

/// Messages from one sender that come this close together share a turn.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Debounce {
    pub debounce_ms: Option<u32>,
    pub by_channel: BTreeMap<ChannelId, u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GroupChat {
    /// How many messages that mention no agent are read along with the next one that does.
    pub history_limit: u32,
    /// Regular expressions, matched in any case.
    pub mention_patterns: Option<Vec<String>>,
}

impl Default for GroupChat {
    fn default() -> Self {
        Self { history_limit: 50, mention_patterns: None }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Commands {
    /// Whether a message such as `/stop` is a command.
    pub text: bool,
    /// The owners, each as `<channel>:<id>`.
    pub owner_allow_from: Vec<ExternalId>,
    /// Who may use commands, by channel or `*`. Unset, all who are admitted.
    pub allow_from: Option<BTreeMap<String, Vec<ExternalId>>>,
}

impl Default for Commands {
    fn default() -> Self {
        Self { text: true, owner_allow_from: Vec::new(), allow_from: None }
    }
}
