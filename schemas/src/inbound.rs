//! A message on its way in, in the one form that every channel produces.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{ExternalId, Image, Pattern};

/// The longest message that is accepted.
pub const TEXT_BYTES_MAX: usize = 1024 * 1024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Inbound {
    /// Unique within the account and peer. A repeat starts nothing.
    pub id: ExternalId,
    pub peer: Peer,
    /// Who wrote it. In a direct chat that is the peer, unless stated.
    pub sender_id: Option<ExternalId>,
    pub thread_id: Option<ExternalId>,
    pub context: RouteContext,
    /// The platform says that it mentions us, or replies to us.
    pub mentioned: bool,
    pub text: String,
    pub images: Vec<Image>,
}

impl Inbound {
    pub fn new(id: ExternalId, peer: Peer, text: String) -> Self {
        let (context, images) = Default::default();
        Self { id, peer, sender_id: None, thread_id: None, context, mentioned: false, text, images }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty() && self.images.is_empty()
    }

    /// How much it adds to the log.
    pub fn bytes(&self) -> usize {
        self.text.len() + self.images.iter().map(|image| image.data.len()).sum::<usize>()
    }

    /// The sender, where the model must be told which of several people it is.
    pub fn speaker(&self) -> Option<&ExternalId> {
        self.sender_id.as_ref().filter(|_| self.peer.kind != PeerKind::Direct)
    }

    pub fn sender(&self) -> Option<&ExternalId> {
        let direct_peer = (self.peer.kind == PeerKind::Direct).then_some(&self.peer.id);
        self.sender_id.as_ref().or(direct_peer)
    }
}

/// What a platform knows of a conversation beyond its peer, for bindings to match.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteContext {
    /// The chat that a thread or topic lives in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_peer: Option<Peer>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guild_id: Option<ExternalId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team_id: Option<ExternalId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub member_role_ids: Vec<Pattern>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amendment: Option<Box<Amendment>>,
}

/// A channel's changes to the generic route, as data, so that the decision stays pure.
///
/// With one, the key has a thread only if `key_thread` says so, and an account other than the
/// channel's default answers only where a binding or a topic tells it to.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Amendment {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<Topic>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_thread: Option<ExternalId>,
}

/// A part of a group that has settings, and perhaps an agent, of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Topic {
    pub group: ExternalId,
    pub id: ExternalId,
}

impl RouteContext {
    pub fn topic(&self) -> Option<&Topic> {
        self.amendment.as_ref()?.topic.as_ref()
    }
}

/// The other side of a conversation: a person, a group or a broadcast channel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Peer {
    pub kind: PeerKind,
    pub id: ExternalId,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PeerKind {
    #[default]
    #[serde(alias = "dm")]
    Direct,
    Group,
    Channel,
}

impl PeerKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Group => "group",
            Self::Channel => "channel",
        }
    }
}

impl fmt::Display for PeerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
