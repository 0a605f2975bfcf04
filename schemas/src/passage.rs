//! One entry of a transcript, as facts: where its words are, and how much room they take.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Seq;
use crate::json::is_default;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Passage {
    pub seq: Seq,
    pub kind: PassageKind,
    /// An estimate.
    pub tokens: u32,
    /// Models are shown only `tokens` of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shortened: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PassageKind {
    /// What the agent is asked, which is never shortened.
    Input,
    /// A subagent's report, or something said in a group to no agent.
    Aside,
    /// When and where a turn began. Its words are made of facts, so it has no content.
    Heartbeat(Arc<str>),
    Reply,
    Result,
    Summary,
}

impl Passage {
    pub fn new(seq: Seq, kind: PassageKind, tokens: u32) -> Self {
        Self { seq, kind, tokens, shortened: false }
    }

    pub fn has_content(&self) -> bool {
        !matches!(self.kind, PassageKind::Heartbeat(_))
    }

    pub fn total(passages: &[Self]) -> u32 {
        passages.iter().fold(0, |total, passage| total.saturating_add(passage.tokens))
    }
}
