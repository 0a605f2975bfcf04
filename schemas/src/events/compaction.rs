//! Making room in a model's context. Only the model's view changes: the history stays in the log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FallbackSummaryError;
use crate::config::IdentifierPolicy;
use crate::json::is_default;
use crate::{Origin, Passage, Seq, SessionKey};

/// It waits in the session's queue for a turn of its own. Content: what to focus on, if anything.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CompactionRequested {
    pub origin: Origin,
}

/// The checkpoint: the transcript as it stands here can be restored. Content: the summariser's prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CompactionStarted {
    pub trigger: CompactionTrigger,
    pub window: u32,
    /// The projected size of the request.
    pub tokens_before: u32,
    pub cut: Cut,
    pub identifier_policy: IdentifierPolicy,
    /// The `compaction.requested` that it serves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Seq>,
    pub config: Seq,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CompactionTrigger {
    Budget,
    Overflow,
    Request,
}

/// What a summary is to replace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cut {
    /// How many entries, from the first. Those that the running turn is answering stay even so.
    pub entries: u32,
    /// The summariser is shown at most this much of them.
    pub read_tokens_max: u32,
    pub summary_tokens_max: u32,
    /// The summariser cannot read all that is due at once, so another round follows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partial: bool,
}

/// Content: the summary, which takes the place of the first `entries`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CompactionCompleted {
    pub checkpoint: Seq,
    pub entries: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_kept: Option<Seq>,
    /// Estimates: of what is replaced, and of the summary.
    pub replaced_tokens: u32,
    pub summary_tokens: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identifiers: Option<IdentifierCheck>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IdentifierCheck {
    pub found: u32,
    /// The summary had them wrong, and they were put right in place.
    pub mended: u32,
    /// The summary lacked them, and they are listed after it.
    pub appended: u32,
    /// The summary lacked them, and there was no room.
    pub left_out: u32,
}

/// The rollback: the transcript is as it was at the checkpoint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CompactionFailed {
    pub checkpoint: Seq,
    pub reason: CompactionFailure,
    pub will_retry: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<FallbackSummaryError>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error,
)]
#[serde(rename_all = "snake_case")]
pub enum CompactionFailure {
    #[error("no model could write the summary")]
    ModelFailed,
    #[error("the history was too long for the summariser")]
    Overflow,
    #[error("the summary was empty")]
    Empty,
    #[error("the summariser ran out of tokens early in the summary")]
    CutShort,
    #[error("the summary was no shorter than the history")]
    NoShrink,
    #[error("a restart cut the summary off")]
    Interrupted,
    #[error("the turn ended first")]
    TurnEnded,
}

/// The transcript is again what it was at `checkpoint`. This event is a checkpoint too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CompactionRestored {
    pub checkpoint: Seq,
    pub transcript: Vec<Passage>,
}

/// A new session begins with what the transcript of `from` was at `checkpoint`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CompactionBranched {
    pub from: SessionKey,
    pub checkpoint: Seq,
    pub transcript: Vec<Passage>,
}

/// From now on, models see only the start and the end of these entries, with a mark between.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContextShortened {
    pub entries: Vec<Seq>,
    /// Of each.
    pub tokens: u32,
}
