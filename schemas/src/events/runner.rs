//! A step that is queued for runners, between its record and its result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{ClaimId, RunnerId};

/// Recorded before the runner gets the input of the step that is its `cause`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepClaimed {
    pub runner: RunnerId,
    pub claim: ClaimId,
}

/// No result will come of the claim that is its `cause`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepLapsed {
    pub runner: RunnerId,
    /// The step was handed back with nothing done. Otherwise the runner fell silent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub declined: bool,
    /// No other step that lapsed with it was of a turn that had been in a crash.
    #[serde(default, skip_serializing_if = "is_default")]
    pub alone: bool,
}
