//! A message on its way in, in the one form that every channel produces.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ExternalId;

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
    pub text: String,
}

impl Inbound {
    pub fn sender(&self) -> Option<&ExternalId> {
        let direct_peer = (self.peer.kind == PeerKind::Direct).then_some(&self.peer.id);
        self.sender_id.as_ref().or(direct_peer)
    }
}

/// The other side of a conversation: a person, a group or a broadcast channel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    pub kind: PeerKind,
    pub id: ExternalId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PeerKind {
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
