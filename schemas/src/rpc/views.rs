//! What the operator's methods answer, and what the same commands print with `--json`.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::events::{CompactionFailure, PairedSender, RunStatus};
use crate::{Address, ModelRef, RunId, Seq, SessionKey, Timestamp, ToolCall};

/// The answer to every action.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Done {
    /// The position of `event`. For `send`, it is also the id of the delivery.
    pub seq: Seq,
    /// An earlier request with the same key did it, and this one did nothing.
    pub duplicate: bool,
    /// Set by `subagents.spawn`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child_session_key: Option<SessionKey>,
    /// The event that says what was done, in its published form.
    pub event: Box<RawValue>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionSummary {
    pub session_key: SessionKey,
    /// The position and the time of its latest event.
    pub seq: Seq,
    pub updated_at: Timestamp,
    /// Whether it is in a turn.
    pub running: bool,
    pub queued: usize,
    pub active_subagents: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionView {
    #[serde(flatten)]
    pub summary: SessionSummary,
    /// In place of its agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_route: Option<Address>,
    pub context_tokens: u64,
    /// The entry of the model's context that stands in for the earlier history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary_seq: Option<Seq>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_compactions: Option<CompactionTrouble>,
    /// How many entries of the transcript come before `messages`.
    pub earlier_messages: usize,
    pub messages: Vec<TranscriptEntry>,
}

/// The compactions that were given up since one last worked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactionTrouble {
    pub count: u32,
    pub last_at: Timestamp,
    pub last_reason: CompactionFailure,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TranscriptEntry {
    pub seq: Seq,
    /// `erased` once its content is gone, and `withheld` for a reader who may not see it.
    pub role: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ImageSummary>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImageSummary {
    pub media_type: String,
    pub bytes: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunView {
    pub run_id: RunId,
    pub status: RunStatus,
    pub child_session_key: SessionKey,
    pub parent_session_key: SessionKey,
    pub depth: u32,
    pub model: ModelRef,
    pub registered_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// In a list, only its start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// Its last word. Lists leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

impl RunView {
    pub fn has_ended(&self) -> bool {
        !matches!(self.status, RunStatus::Pending | RunStatus::Running)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryView {
    /// The position of its `delivery.planned`.
    pub id: Seq,
    pub status: DeliveryStatus,
    /// Why it is dead: `rejected`, `unknown` or `expired`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the channel said, if the latest thing to happen was a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Once it is sent: the furthest that the platform says its last part has got.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported: Option<crate::events::DeliveryStatus>,
    pub address: Address,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_key: Option<SessionKey>,
    /// When it was planned or revived, or else when it died or ended.
    pub since: Timestamp,
    /// Until it is sent or dismissed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Timestamp>,
    /// Lists leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryStatus {
    Waiting,
    Sending,
    Dead,
    Sent,
    Dismissed,
    /// For RPC clients, who read it from the log.
    Internal,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PairingView {
    #[serde(flatten)]
    pub sender: PairedSender,
    #[serde(flatten)]
    pub status: PairingStatus,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum PairingStatus {
    Pending { code: String, expires_at: Timestamp },
    Approved,
}

/// The answer to a method that lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing<Item> {
    pub items: Vec<Item>,
    /// The limit left some out.
    pub more: bool,
}

impl<Item> Listing<Item> {
    pub fn first(limit: usize, items: impl IntoIterator<Item = Item>) -> Self {
        let mut rest = items.into_iter();
        let items = rest.by_ref().take(limit).collect();
        Self { items, more: rest.next().is_some() }
    }
}
