//! How a gateway stands: the answers to `health` and `status`, and its pulse on NATS.

use serde::{Deserialize, Serialize};

use super::{ChannelView, CooldownView, TurnView};
use crate::events::{Lane, LiveWork, LogSigned};
use crate::{ExternalId, Seq, SessionKey, Timestamp};

/// The answer to `health`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// It accepts messages.
    pub ok: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// The answer to `status`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub health: Health,
    /// The position of the last event.
    pub head: Seq,
    /// The running gateway's Postgres, without any password.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relay: Option<RelayStatus>,
    /// Absent while the gateway cannot reach the log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live: Option<LiveWork>,
    /// The keys that are resting after a failure. Empty whenever `live` is absent.
    #[serde(default)]
    pub resting: Vec<CooldownView>,
    /// The accounts that keep a connection. Empty whenever `live` is absent.
    #[serde(default)]
    pub channels: Vec<ChannelView>,
    /// How many wait for an operator. Absent whenever `live` is.
    #[serde(default, rename = "deadDeliveries", skip_serializing_if = "Option::is_none")]
    pub dead_deliveries: Option<u64>,
    /// The latest signed head. Absent whenever `live` is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed: Option<LogSigned>,
    /// It follows the log, and waits to take over.
    #[serde(default)]
    pub standby: bool,
    /// What Postgres last said, while it takes no writes.
    #[serde(default, rename = "databaseProblem", skip_serializing_if = "Option::is_none")]
    pub database_problem: Option<String>,
    /// Absent whenever `live` is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload: Option<Workload>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runners: Option<RunnersStatus>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RelayStatus {
    /// Without credentials.
    pub server: String,
    pub stream: String,
    /// The wildcard that matches every event.
    pub subjects: String,
    /// How many events the stream has yet to get.
    pub lag: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused_since: Option<Timestamp>,
    /// Parked turns and unknown outcomes.
    pub unresolved: u64,
    /// Of any input that no turn has read.
    pub longest_wait_ms: u64,
    /// Empty while no gateway runs.
    pub lanes: Vec<LaneView>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LaneView {
    pub lane: Lane,
    pub running: u32,
    pub width: u32,
    /// The longest that a turn in it has gone with no event, and that turn.
    pub still_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_key: Option<SessionKey>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnView>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunnersStatus {
    pub alive: u64,
    /// Steps that wait for one, and steps that are with one.
    pub queued: u64,
    pub claimed: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// Each gateway publishes one on `<prefix>.status` every five seconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pulse {
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<ExternalId>,
    pub address: String,
    pub build: String,
    pub ready: bool,
    pub standby: bool,
    pub paused: bool,
    pub head: Seq,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relay_lag: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unresolved: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live: Option<LiveWork>,
}
