//! The answer to `content.erase`.

use serde::{Deserialize, Serialize};

use crate::{Seq, SessionKey};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct ErasureView {
    /// Those that go whole.
    pub sessions: Vec<ErasedSession>,
    /// Those that lose only what holds words from the others.
    pub copies: Vec<ErasedSession>,
    /// The last event that records it. Absent if nothing was erased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seq: Option<Seq>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ErasedSession {
    pub session_key: SessionKey,
    /// How many of its events lose their content.
    pub events: u64,
}

impl ErasureView {
    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty() && self.copies.is_empty()
    }
}
