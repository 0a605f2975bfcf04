//! The answer to `sessions.trace`: a session's turns, each with its words and its steps in time.

use serde::{Deserialize, Serialize};

use super::TranscriptEntry;
use crate::{Seq, SessionKey, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TraceView {
    pub session_key: SessionKey,
    /// Oldest first. What is done from outside between two turns counts as one.
    pub turns: Vec<TurnTrace>,
    /// The `until` that shows the turns before these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Seq>,
}

/// A turn, and all that it set off.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct TurnTrace {
    pub messages: Vec<TranscriptEntry>,
    pub spans: Vec<TraceSpan>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TraceSpan {
    /// The event that began it; for an outage, the start that ended it.
    pub seq: Seq,
    pub at: Timestamp,
    pub kind: SpanKind,
    pub label: String,
    /// Absent while it goes on, or if an export leaves its end out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<SpanEnd>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child_session_key: Option<SessionKey>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpanEnd {
    pub seq: Seq,
    pub at: Timestamp,
    /// The code that its last event gives, such as `completed` or `rate_limit`.
    pub outcome: String,
    pub ok: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SpanKind {
    Turn,
    Model,
    Tool,
    Approval,
    Subagent,
    Delivery,
    Compaction,
    /// The context was emptied, or put back.
    Reset,
    /// No gateway was at work.
    Outage,
}
