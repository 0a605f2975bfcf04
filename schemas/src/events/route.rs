//! Which agent and session a message goes to.

use serde::{Deserialize, Serialize};

use crate::Seq;
use crate::config::DmScope;

/// The outcome is the record's `agent` and `session`; the inputs are the facts of its cause.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteDecided {
    pub matched_by: MatchedBy,
    /// The scope that shaped the key of a direct chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dm_scope: Option<DmScope>,
    pub config: Seq,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MatchedBy {
    /// An RPC client named the session.
    Explicit,
    Default,
}
