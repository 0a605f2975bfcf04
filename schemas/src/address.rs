//! Where work came from, and so where its replies go.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{AccountId, ChannelId, ExternalId, PeerKind, Seq};

/// One conversation on one channel.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    pub channel: ChannelId,
    pub account_id: AccountId,
    pub to: ExternalId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<ExternalId>,
}

/// One bot, app or number on one channel.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub channel: ChannelId,
    pub account_id: AccountId,
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.channel, self.account_id)
    }
}

impl Address {
    pub fn account(&self) -> Account {
        Account { channel: self.channel.clone(), account_id: self.account_id.clone() }
    }

    /// Where the RPC clients that hold this token read their replies.
    pub fn of_token(name: impl Into<ExternalId>) -> Self {
        let (channel, account_id) = (ChannelId::WEBCHAT, AccountId::DEFAULT);
        Self { channel, account_id, to: name.into(), thread_id: None }
    }
}

/// The message that set a piece of work off. Subagents inherit it, so results find their way back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub message: Seq,
    pub reply_to: Address,
    #[serde(default, skip_serializing_if = "is_default")]
    pub chat: PeerKind,
    /// Whether an owner sent it. No work has more rights than the message that set it off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub within: GroupPlace,
}

/// Besides the chat's own id, what a group's settings are looked up by.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GroupPlace {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<ExternalId>,
    /// The chat that a thread lives in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<ExternalId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guild: Option<ExternalId>,
}
