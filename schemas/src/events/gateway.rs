//! Events that belong to no session.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{ChannelId, Digest, Seq};

/// Always the first event. Its id is the id of the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogCreated {
    pub format: u32,
}

/// A config that the log had not seen. Its position is that config's version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigLoaded {
    /// Of the config together with `channels`.
    pub digest: Digest,
    /// What the channels' plugins said of themselves, which decisions go by too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub channels: BTreeMap<ChannelId, ChannelRule>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChannelRule {
    /// Ids that differ in case are different people.
    pub exact_ids: bool,
    /// The longest message that it takes, unless the config sets a limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chunk_limit: Option<u32>,
    /// Against that limit, `&`, `<` and `>` count as the entities that stand for them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counts_entities: bool,
    /// A send that is repeated under its key shows twice.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeats_show: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub shows_typing: bool,
    /// Unless the config sets one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub debounce_ms: Option<u32>,
}

/// A system prompt and tool definitions that the log had not seen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PromptDefined {
    pub digest: Digest,
}

/// A new writer took over. Earlier steps will bring no result, but for those that a runner has claimed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GatewayStarted {
    pub build: String,
    pub config: Seq,
    pub after: PreviousRun,
    /// The position of the snapshot that it began from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Seq>,
    /// How many events it folded on top of that.
    pub replayed: u64,
    pub found: LiveWork,
    /// The time since the last event, which is added to every turn's and run's deadline.
    pub downtime_ms: u64,
    /// It had been following the log, and began from there and not from a snapshot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub standby: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PreviousRun {
    None,
    Stop,
    Crash,
}

/// Unfinished work, counted.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LiveWork {
    pub queued_messages: u64,
    pub turns: u64,
    pub model_calls: u64,
    pub tool_calls: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub approvals: u64,
    pub pending_subagents: u64,
    pub running_subagents: u64,
    pub unannounced_results: u64,
    pub waiting_deliveries: u64,
    pub sends: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GatewayStopped {}

/// A running gateway took up an edited config.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigApplied {
    pub config: Seq,
}

/// An edit was refused, and `config` stays in force. Content: what is wrong with the edit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigRejected {
    pub config: Seq,
}
