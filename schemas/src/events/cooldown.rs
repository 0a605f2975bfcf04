//! A key rests after it fails. Its end is a time in the log, so no restart can move it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FailureReason;
use crate::json::is_default;
use crate::{ModelRef, Pattern, ProfileId, Timestamp};

/// Its cause is the `model.failed`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CooldownStarted {
    pub profile: ProfileId,
    /// The one that failed. `stats` says whether others may still use the key.
    pub model: ModelRef,
    pub reason: FailureReason,
    pub until: Timestamp,
    /// The provider asked not to be called before then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub before: Stats,
    pub stats: Stats,
}

/// A key failed again while it rested. An end that was set stays where it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct CooldownContinued(pub CooldownStarted);

/// The next event is a real call with a resting key, to see whether it works again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CooldownProbed {
    pub profile: ProfileId,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CooldownEnded {
    pub profile: ProfileId,
    pub by: CooldownEnd,
}

/// After all but `Expiry`, the key's failures are forgotten.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CooldownEnd {
    Expiry,
    Success,
    Operator,
    /// The profile now has another key or address, or is gone.
    KeyChanged,
}

/// The failures of a key whose cooldown had expired are forgotten, so its next is the shortest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct CooldownReset(pub CooldownEnded);

/// A key's recent failures.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Stats {
    pub error_count: u32,
    pub failure_counts: BTreeMap<FailureReason, u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_failure_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cooldown_until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cooldown_reason: Option<FailureReason>,
    /// Set, the cooldown holds for this model alone. It is written without its provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cooldown_model: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disabled_until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disabled_reason: Option<FailureReason>,
}

impl Stats {
    /// When the key is free again for every model.
    pub fn until(&self) -> Option<Timestamp> {
        self.cooldown_until.max(self.disabled_until)
    }
}
