//! Messages at the door.

use serde::{Deserialize, Serialize};

use crate::{AccountId, Address, ChannelId, ExternalId, OnceKey, Peer, Seq};

/// A message was admitted, and waits in its session's lane. Content: its text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MessageReceived {
    pub channel: ChannelId,
    pub account_id: AccountId,
    pub peer: Peer,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<ExternalId>,
    pub message_id: ExternalId,
}

impl MessageReceived {
    pub fn once_key(&self) -> OnceKey {
        OnceKey::of(&[
            "message",
            self.channel.as_str(),
            self.account_id.as_str(),
            self.peer.kind.as_str(),
            self.peer.id.as_str(),
            self.message_id.as_str(),
        ])
    }

    pub fn reply_to(&self) -> Address {
        Address {
            channel: self.channel.clone(),
            account_id: self.account_id.clone(),
            to: self.peer.id.clone(),
            thread_id: self.thread_id.clone(),
        }
    }
}

/// A message was turned away. Its text is not kept, and its id may be sent again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MessageDropped {
    pub message: MessageReceived,
    pub reason: DropReason,
    pub config: Seq,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    #[error("direct messages are turned off; change the channel's dmPolicy to admit them")]
    DmDisabled,
    #[error("group messages are turned off; change the channel's groupPolicy to admit them")]
    GroupsDisabled,
    #[error("the sender is not listed; add their id to the channel's allowFrom")]
    SenderNotAllowed,
    #[error("the group is not listed; add its id to the channel's groups")]
    GroupNotAllowed,
    #[error("there is no such agent; leave agentId out to reach the default one")]
    UnknownAgent,
    #[error("a subagent takes work only from its parent; write to the parent's session")]
    SubagentSession,
    #[error("the session's queue is full; send it again once an earlier message is answered")]
    QueueFull,
}
