//! The health of each account that keeps a connection to its platform.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{Account, ExternalId, Timestamp};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ChannelState {
    Connecting,
    Connected,
    BackingOff,
    PermanentlyFailed,
    Stopped,
    /// In a report only: it would connect, but no gateway is running.
    Offline,
}

impl ChannelState {
    pub const OF_A_RUNNING_GATEWAY: [Self; 5] = [
        Self::Connecting,
        Self::Connected,
        Self::BackingOff,
        Self::PermanentlyFailed,
        Self::Stopped,
    ];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConnectionFailure {
    /// The platform cannot be reached, hung up, or has trouble of its own.
    Unavailable,
    /// Nothing has been heard for too long.
    Stalled,
    /// Another program uses the same account.
    Conflict,
    Credentials,
    /// The platform refuses how the account is set up.
    Settings,
}

impl ConnectionFailure {
    /// Whether trying again could help.
    pub fn may_pass(self) -> bool {
        !matches!(self, Self::Credentials | Self::Settings)
    }
}

/// The account begins with a clean record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChannelStarted {
    #[serde(flatten)]
    pub account: Account,
    pub by: ChannelStart,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChannelStart {
    /// It is new, or its settings have changed.
    Config,
    /// It had failed, and what made it fail may have been mended while the gateway was down.
    Restart,
    Operator,
}

/// Recorded before the attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChannelConnecting {
    #[serde(flatten)]
    pub account: Account,
    pub attempt: u32,
    /// The account stays failed unless this succeeds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub probe: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChannelConnected {
    #[serde(flatten)]
    pub account: Account,
    /// The platform's id for the bot.
    pub identity: ExternalId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub revived: bool,
}

/// Content: what went wrong.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChannelDisconnected {
    #[serde(flatten)]
    pub account: Account,
    pub reason: ConnectionFailure,
    /// Since its last stable spell, this one among them.
    pub failures: u32,
    pub retry_at: Timestamp,
}

/// It is now `PERMANENTLY_FAILED`. Content: what went wrong.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChannelFailed {
    #[serde(flatten)]
    pub account: Account,
    pub reason: ConnectionFailure,
    pub failures: u32,
    /// When the monitor looks again. Absent if only a person can help.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChannelStopped {
    #[serde(flatten)]
    pub account: Account,
    /// It has left the config, and is forgotten. Otherwise an operator stopped it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removed: bool,
}

/// Where the next connection may take up the platform's stream, in the plugin's own notation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OffsetSaved {
    #[serde(flatten)]
    pub account: Account,
    pub offset: String,
}

/// The account is now another bot, so nothing that was known of the old one's stream holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OffsetReset {
    #[serde(flatten)]
    pub account: Account,
    pub previous: ExternalId,
    pub identity: ExternalId,
}
