//! The answer to `sessions.compaction.list`.

use serde::{Deserialize, Serialize};

use crate::events::{CompactionFailure, CompactionTrigger, IdentifierCheck};
use crate::{Seq, Timestamp};

/// A moment just before a session's context was rewritten, to which it can go back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointView {
    /// The position of its `compaction.started` or `compaction.restored`.
    pub checkpoint: Seq,
    pub at: Timestamp,
    /// A restore has neither this nor `tokens_before`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<CompactionTrigger>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_before: Option<u32>,
    #[serde(flatten)]
    pub outcome: CheckpointOutcome,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum CheckpointOutcome {
    Running,
    Completed {
        /// The position of its `compaction.completed`.
        summary_seq: Seq,
        replaced_tokens: u32,
        summary_tokens: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        identifiers: Option<IdentifierCheck>,
        /// Absent once it is erased.
        #[serde(skip_serializing_if = "Option::is_none")]
        summary: Option<String>,
    },
    Failed {
        reason: CompactionFailure,
    },
    Restored {
        restored_to: Seq,
    },
}
