//! What a start finds amiss, and what an operator does about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Seq, Timestamp};

/// Events were committed that this log lacks, as after a restore from a backup. Their positions
/// are used again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogRestored {
    /// The last position that the lost events are known to have reached.
    pub lost_through: Seq,
    /// A consumer that is past this one has read lost events.
    pub shared_through: Seq,
    /// Set if the stream holds lost events. This event is its next message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream: Option<StreamEnd>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StreamEnd {
    /// Tells it from a later stream of the same name.
    pub created: Timestamp,
    pub sequence: u64,
}

/// Input is recorded, and nothing is done about it until `gateway.resumed`, also across restarts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GatewayPaused {}

/// The length of the pause is added to every turn's and run's deadline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GatewayResumed {}

/// It seems to bring down the process that works on it, so it waits for an operator.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnParked {
    /// Since it last got anywhere.
    pub crashes: u32,
    /// How many of the latest met no other turn that had been in a crash.
    pub alone: u32,
}

/// An operator lets a parked turn try again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnResumed {}

/// An operator has dealt with an unknown outcome, or gives a parked turn up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecoveryResolved {
    pub item: Seq,
}
