//! Where work came from, and so where its replies go.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{AccountId, Actor, ChannelId, ExternalId, ModelRef, PeerKind, Seq};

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
    /// Which owner it was, where the chat's id is not theirs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sender: Option<ExternalId>,
    /// Set if no person has just asked. The rest then says whose rights it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub errand: Option<Box<Errand>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Errand {
    pub kind: ErrandKind,
    pub by: Actor,
    /// Where its replies go.
    pub address: Address,
    #[serde(default, skip_serializing_if = "is_default")]
    pub chat: PeerKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrandKind {
    Job,
    Heartbeat,
    Hook,
}

impl Origin {
    /// In a direct chat, and on no errand.
    pub fn direct(message: Seq, reply_to: Address, owner: bool) -> Self {
        let (chat, within, sender, errand) = Default::default();
        Self { message, reply_to, chat, owner, within, sender, errand }
    }

    /// For an owner's work: who that owner is.
    pub fn actor(&self) -> Actor {
        let Address { channel, to, .. } = &self.reply_to;
        match &self.errand {
            Some(errand) => errand.by.clone(),
            None if *channel == ChannelId::WEBCHAT => Actor::Token(to.clone()),
            None => Actor::Sender(self.sender.as_ref().unwrap_or(to).clone()),
        }
    }

    pub fn errand_kind(&self) -> Option<ErrandKind> {
        self.errand.as_ref().map(|errand| errand.kind)
    }

    /// The same, with the chat that gets the answer as its own.
    pub fn answered(&self) -> Cow<'_, Self> {
        match self.errand.as_deref() {
            Some(Errand { address, chat, .. }) => {
                Cow::Owned(Self { reply_to: address.clone(), chat: *chat, ..self.clone() })
            }
            None => Cow::Borrowed(self),
        }
    }

    /// The chat in which a person waits for it, unless that is an RPC client or nobody does.
    pub fn waiting_chat(&self) -> Option<&Address> {
        (self.errand.is_none() && self.reply_to.channel != ChannelId::WEBCHAT)
            .then_some(&self.reply_to)
    }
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
