//! Replies on their way out. A delivery is known by the position of its plan.

use serde::{Deserialize, Serialize};

use crate::{Address, Seq, Timestamp};

/// The id of this event is the idempotency key of every attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeliveryPlanned {
    pub address: Address,
    /// The event whose content is to be sent.
    pub text: Seq,
    pub dispatch: Dispatch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dispatch {
    /// This event is also the start of the first attempt.
    Now,
    /// It waits behind an earlier delivery to the same address.
    Queued,
    /// For RPC clients, who are told once it is committed and can always ask again.
    Internal,
}

/// An attempt that did not start with the plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeliveryStarted {
    pub delivery: Seq,
    pub attempt: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeliverySent {
    pub delivery: Seq,
    pub attempt: u32,
}

/// Content: what the channel said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryFailed {
    pub delivery: Seq,
    pub attempt: u32,
    pub reason: SendFailure,
    /// Absent when the delivery is given up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SendFailure {
    /// It may work later.
    Unavailable,
    /// It never will.
    Rejected,
}

/// The gateway went down in mid-send, so the outcome is unknown. It is sent again under its key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeliveryInterrupted {
    pub delivery: Seq,
    pub attempt: u32,
}
