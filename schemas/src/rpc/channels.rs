//! The answer to `channels.status`.

use serde::{Deserialize, Serialize};

use crate::events::{ChannelState, ConnectionFailure};
use crate::{Account, ExternalId, Seq, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChannelView {
    #[serde(flatten)]
    pub account: Account,
    pub state: ChannelState,
    pub since: Timestamp,
    /// Its latest change.
    pub seq: Seq,
    pub failures: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<ExternalId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<ConnectionFailure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_try_at: Option<Timestamp>,
}
