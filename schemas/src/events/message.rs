//! Messages at the door.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PairedSender;
use crate::config::QueueMode;
use crate::json::is_default;
use crate::{
    AccountId, Actor, Address, AgentId, ChannelId, ExternalId, GroupPlace, OnceKey, Origin, Peer,
    RouteContext, Seq, Timestamp,
};

/// A message was admitted. Content: its text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageReceived {
    pub channel: ChannelId,
    pub account_id: AccountId,
    pub peer: Peer,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<ExternalId>,
    pub message_id: ExternalId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub context: RouteContext,
    /// The platform says that it mentions us, or replies to us.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mentioned: bool,
    /// The platform names no sender, so the `actor` is the chat itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub anonymous: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub handling: Handling,
}

/// What was decided about a message at the door.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Handling {
    #[serde(default, skip_serializing_if = "is_default")]
    pub purpose: Purpose,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: QueueMode,
    /// Its turn waits until then, for more to arrive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quiet_until: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner: bool,
    /// It does not become the session's last route.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keeps_last_route: bool,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    #[default]
    Turn,
    /// Said in a group, to no agent. It starts no turn, and the next one reads it.
    NotMentioned,
    Command,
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

    pub fn origin(&self, message: Seq, actor: Option<&Actor>) -> Origin {
        let reply_to = self.reply_to();
        let sender = match actor {
            Some(Actor::Sender(id)) if self.handling.owner && *id != reply_to.to => {
                Some(id.clone())
            }
            _ => None,
        };
        Origin {
            message,
            reply_to,
            sender,
            errand: None,
            chat: self.peer.kind,
            owner: self.handling.owner,
            within: self.within(),
        }
    }

    pub fn within(&self) -> GroupPlace {
        GroupPlace {
            topic: self.context.topic().map(|topic| topic.id.clone()),
            parent: self.context.parent_peer.as_ref().map(|parent| parent.id.clone()),
            guild: self.context.guild_id.clone(),
        }
    }

    pub fn paired_sender(&self, sender: Option<&ExternalId>) -> Option<PairedSender> {
        let (channel, account_id) = (self.channel.clone(), self.account_id.clone());
        Some(PairedSender { channel, account_id, sender_id: sender?.clone() })
    }

    pub fn reply_to(&self) -> Address {
        Address {
            channel: self.channel.clone(),
            account_id: self.account_id.clone(),
            to: self.context.topic().map_or(&self.peer.id, |topic| &topic.group).clone(),
            thread_id: self.thread_id.clone(),
        }
    }
}

/// A message was turned away. Its text is not kept, and its id may be sent again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MessageDropped {
    pub message: MessageReceived,
    /// Set if it came from an RPC client.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<NamedTarget>,
    pub reason: DropReason,
    pub config: Seq,
}

/// As much of a session as a client named.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NamedTarget {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentId>,
    /// What follows `agent:<agent>:` in its key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error,
)]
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
    #[error("the sender is not paired; they have been sent a code for `clawtrail pairing approve`")]
    PairingRequired,
    #[error("the sender is not paired, and too many others wait; see `clawtrail pairing list`")]
    PairingQueueFull,
    #[error("the sender may not use commands; add their id to commands.allowFrom")]
    CommandNotAllowed,
    #[error(
        "no binding fits and there is no default agent; `clawtrail route` shows the near misses"
    )]
    NoDefaultAgent,
    #[error(
        "this account is not the channel's default, and no binding gives it this group; add one"
    )]
    UnboundAccount,
    #[error("there is no such agent; leave agentId out to reach the default one")]
    UnknownAgent,
    #[error("a subagent takes work only from its parent; write to the parent's session")]
    SubagentSession,
    #[error("the session's queue is full; send it again once an earlier message is answered")]
    QueueFull,
}

/// Words from `source` join this session's queue: what followed `/new`, or a parent's message to
/// its child. Content: those words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageForwarded {
    pub origin: Origin,
    pub source: Seq,
}

/// Its cause is the message that held the command. Content: the reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandHandled {
    pub command: ChatCommand,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChatCommand {
    Reset,
    Stop,
    Status,
    Unbind,
    Compact,
    Approve,
}
