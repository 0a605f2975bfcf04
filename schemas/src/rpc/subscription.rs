//! What `events.subscribe` answers and pushes, beside the events themselves.

use serde::{Deserialize, Serialize};

use crate::Seq;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Subscribed {
    /// The pushes begin with the first match after this position.
    pub after: Seq,
    /// The end of the log at that moment. Later events are live.
    pub head: Seq,
}

/// The payload of `events.failed`, which ends a subscription.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SubscriptionFailed {
    pub error: String,
    pub retryable: bool,
    /// Every match as far as this position has been pushed.
    pub after: Seq,
}
