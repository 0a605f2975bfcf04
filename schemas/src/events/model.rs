//! Calls to a model. Streamed tokens are never events.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{ModelRef, Seq, Timestamp};

/// Recorded before the call is made. The request is `prompt` and the transcript up to here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelRequested {
    pub model: ModelRef,
    pub attempt: u32,
    pub prompt: Seq,
}

/// Content: the reply and its tool calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelResponded {
    pub stop: StopReason,
    /// How many tool calls the reply holds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub calls: u32,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    End,
    ToolCalls,
    Length,
    Filtered,
}

/// Tokens, as the provider counted them. `input` excludes those read from its cache or written to it.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cached: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cached = self.cached.saturating_add(other.cached);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
    }
}

/// Content: what the provider said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelFailed {
    pub reason: FailureReason,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Absent when the turn gives up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureReason {
    Auth,
    /// The key or its account is disabled.
    AuthPermanent,
    Billing,
    RateLimit,
    ModelNotFound,
    ContextOverflow,
    Format,
    Timeout,
    Overloaded,
    ServerError,
    /// No connection, or one that broke.
    Network,
    /// The answer was empty, cut off or malformed.
    BadResponse,
    /// A status that means nothing in particular.
    Unknown,
}

/// A part of a request that a provider refused, and that the request can do without.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rejected {
    Reasoning,
    Images,
}

/// The gateway went down while the call was in flight. It is made again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelInterrupted {}
