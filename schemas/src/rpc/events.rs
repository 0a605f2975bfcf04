//! Events in a few words, as `events.list` and `recovery` give them.

use serde::{Deserialize, Serialize};

use super::Words;
use crate::{Seq, SessionKey, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EventSummary {
    pub seq: Seq,
    pub at: Timestamp,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionKey>,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub words: Option<Words>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EventPage {
    /// Newest first.
    pub items: Vec<EventSummary>,
    /// Where the log ended.
    pub head: Seq,
    /// The `until` that goes on from here. A page that has one may be short, or empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Seq>,
    /// It is from an export that leaves events out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub filtered: bool,
}
