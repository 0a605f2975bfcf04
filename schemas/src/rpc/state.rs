//! The answer to `state.get`: all live work, as it stood at a moment.

use serde::{Deserialize, Serialize};

use super::{
    ApprovalView, ChannelView, CooldownView, DeliveryView, JobView, Listing, PairingView, RunView,
    SessionView,
};
use crate::events::Lane;
use crate::{Address, ModelRef, Seq, SessionKey, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StateView {
    /// The last event that it takes in; 0 before the first.
    pub seq: Seq,
    /// The moment by which rests and pairing codes are judged.
    pub at: Timestamp,
    /// The position of the snapshot that it was built on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Seq>,
    /// Those with a turn or a queue, the longest at work first.
    pub sessions: Listing<SessionWork>,
    /// Each run until its parent has read the result, and before the runs below it.
    pub subagents: Listing<RunView>,
    /// The commands that waited for a person.
    pub approvals: Listing<ApprovalView>,
    pub deliveries: Listing<DeliveryView>,
    pub channels: Listing<ChannelView>,
    pub jobs: Listing<JobView>,
    pub cooldowns: Listing<CooldownView>,
    pub pairings: Listing<PairingView>,
    pub conversations: Listing<ConversationView>,
    /// The one that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionView>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionWork {
    pub session_key: SessionKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnView>,
    pub queue: Vec<QueuedInput>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnView {
    /// The position of its `turn.started`.
    pub id: Seq,
    /// The message that set it off, however indirectly.
    pub message: Seq,
    pub lane: Lane,
    pub started_at: Timestamp,
    pub deadline: Timestamp,
    pub step: TurnStep,
    /// Its latest event.
    pub seq: Seq,
    /// The last that it called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
    pub compacting: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnStep {
    NeedsModel,
    CallingModel,
    NeedsTool,
    RunningTool,
    AwaitingApproval,
    AwaitingRunner,
    Parked,
    Answered,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueuedInput {
    pub seq: Seq,
    pub kind: QueuedKind,
    pub at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueuedKind {
    Message,
    Task,
    Report,
    Compaction,
    Errand,
}

/// A conversation whose messages go to a subagent's session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConversationView {
    pub address: Address,
    pub session_key: SessionKey,
    /// The position of its `conversation.bound`.
    pub seq: Seq,
    pub bound_at: Timestamp,
    pub used_at: Timestamp,
}
