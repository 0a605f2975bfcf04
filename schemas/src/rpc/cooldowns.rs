//! The answers to `cooldowns.*`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::events::FailureReason;
use crate::{Pattern, ProfileId, Seq, Timestamp};

/// A key that has failed since it last worked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CooldownView {
    pub profile: ProfileId,
    /// False once `until` has passed.
    pub resting: bool,
    pub reason: FailureReason,
    /// Set if it rests for this model alone, which is written without its provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Pattern>,
    pub until: Timestamp,
    pub remaining_ms: u64,
    pub failure_counts: BTreeMap<FailureReason, u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_failure_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_probe_at: Option<Timestamp>,
    /// The event that last counted a failure.
    pub seq: Seq,
    /// The provider's HTTP status and words at that failure. Lists leave them out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cleared {
    /// The keys whose failures are now forgotten.
    pub cleared: Vec<ProfileId>,
    /// The last event of it. Absent if there was nothing to clear.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<Seq>,
}
