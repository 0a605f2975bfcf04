//! How a stranger comes to be admitted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AccountId, ChannelId, ExternalId, Timestamp};

/// Approval covers one sender's direct messages to one account, and never makes an owner.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PairedSender {
    pub channel: ChannelId,
    pub account_id: AccountId,
    pub sender_id: ExternalId,
}

/// Content: the message that tells the stranger their code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PairingRequested {
    pub code: String,
    pub sender: PairedSender,
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PairingResolved {
    pub sender: PairedSender,
    pub outcome: PairingOutcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PairingOutcome {
    Approved,
    /// It is no ban: their next message asks again.
    Dismissed,
    /// An earlier approval is taken back.
    Revoked,
}
