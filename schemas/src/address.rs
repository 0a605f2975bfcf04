//! Where work came from, and so where its replies go.

use serde::{Deserialize, Serialize};

use crate::{AccountId, ChannelId, ExternalId, Seq};

/// One conversation on one channel.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    pub channel: ChannelId,
    pub account_id: AccountId,
    pub to: ExternalId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<ExternalId>,
}

/// The message that set a piece of work off. Subagents inherit it, so results find their way back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub message: Seq,
    pub reply_to: Address,
}
