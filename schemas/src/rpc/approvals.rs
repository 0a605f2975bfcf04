//! A request for approval, as it is listed, shown and pushed.

use serde::{Deserialize, Serialize};

use crate::events::{ApprovalOutcome, ToolVerdict};
use crate::{
    Actor, Address, AgentId, ApprovalId, ChannelId, CommandLine, ExternalId, PeerKind, Place, Seq,
    SessionKey, Timestamp, visible,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalView {
    pub id: ApprovalId,
    /// The position of its `approval.requested`.
    pub seq: Seq,
    pub status: ApprovalStatus,
    pub tool: String,
    #[serde(flatten)]
    pub command: ShownCommand,
    pub agent_id: AgentId,
    pub session_key: SessionKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_by: Option<Requester>,
    /// The rule that made it ask.
    pub verdict: ToolVerdict,
    pub requested_at: Timestamp,
    pub expires_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved: Option<Resolution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked: Option<Deed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalStatus {
    Pending,
    Allowed,
    Denied,
    Expired,
    Withdrawn,
    Revoked,
}

impl From<ApprovalOutcome> for ApprovalStatus {
    fn from(outcome: ApprovalOutcome) -> Self {
        match outcome {
            ApprovalOutcome::AllowOnce | ApprovalOutcome::AllowAlways => Self::Allowed,
            ApprovalOutcome::Deny => Self::Denied,
            ApprovalOutcome::Expired => Self::Expired,
            ApprovalOutcome::Withdrawn => Self::Withdrawn,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ShownCommand {
    Shown(CommandPreview),
    Hidden { hidden: Hidden },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hidden {
    Erased,
    /// This reader may not see content.
    Withheld,
}

/// Whole, and with its invisible characters escaped, so that a client can print it as it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandPreview {
    pub command: String,
    pub workdir: String,
    pub place: Place,
}

impl From<&CommandLine> for CommandPreview {
    fn from(line: &CommandLine) -> Self {
        Self { command: visible(&line.text), workdir: visible(&line.workdir), place: line.place }
    }
}

/// Whoever set the work off, however many subagents lie between.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requester {
    pub message: Seq,
    /// An id on the channel; on `webchat`, the name of a token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender: Option<ExternalId>,
    #[serde(flatten)]
    pub address: Address,
    pub chat: PeerKind,
    /// Whether the turn has an owner's rights.
    pub owner: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    pub outcome: ApprovalOutcome,
    #[serde(flatten)]
    pub deed: Deed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deed {
    pub seq: Seq,
    pub at: Timestamp,
    /// Absent if nobody decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Actor>,
    /// Where `/approve` was said, if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<ChannelId>,
}
