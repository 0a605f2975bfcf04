//! The answer to `recovery.get`: what the last start found and did, and what still waits for an operator.

use serde::{Deserialize, Serialize};

use super::{ApprovalView, EventSummary, Listing};
use crate::events::GatewayStarted;
use crate::{Seq, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecoveryView {
    pub seq: Seq,
    pub at: Timestamp,
    #[serde(flatten)]
    pub start: GatewayStarted,
    /// What was done about each step that had been in flight.
    pub interrupted: Vec<EventSummary>,
    /// The claims of the steps that runners went on with.
    pub kept: Vec<EventSummary>,
    /// The commands that went on waiting for a person.
    pub approvals: Vec<ApprovalView>,
    /// These two are as things stand now, from any start.
    pub paused: bool,
    pub unresolved: Listing<EventSummary>,
}
