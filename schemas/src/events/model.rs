//! Calls to a model. Streamed tokens are never events.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{ModelRef, ProfileId, Seq, ShortDigest, Timestamp};

/// Recorded before the call is made. The request is `prompt` and the transcript up to here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelRequested {
    pub model: ModelRef,
    pub profile: ProfileId,
    pub attempt: u32,
    pub prompt: Seq,
    /// Of the events whose content makes up the request, in order, and of how each is shown.
    pub digest: ShortDigest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u32>,
    /// A fallback with a smaller window is not shown so many entries, from the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted: u32,
    /// The config says that the model reads no images.
    #[serde(default, skip_serializing_if = "is_default")]
    pub text_only: bool,
    /// It asks for the summary of a compaction.
    #[serde(default, skip_serializing_if = "is_default")]
    pub summary: bool,
    /// The resting keys that would otherwise have been in the running.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passed_over: Vec<Attempt>,
    /// It waits for a runner to claim it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queued: bool,
}

/// Content: the reply and its tool calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelResponded {
    pub stop: StopReason,
    /// How many tool calls the reply holds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub calls: u32,
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "is_default")]
    pub summary: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    End,
    ToolCalls,
    Length,
    Filtered,
}

/// Tokens, as the provider counted them. `input` excludes those read from its cache or written to it.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cached: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        [self.output, self.cached, self.cache_write]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }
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
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelFailed {
    pub model: ModelRef,
    pub profile: ProfileId,
    pub reason: FailureReason,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Set if the same model and key are to be called again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Timestamp>,
    /// Later requests go without it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Rejected>,
    /// After an overflow: the window that the provider named, and the tokens of history to send next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room: Option<u32>,
    /// What an unusable reply cost.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
}

impl ModelFailed {
    pub fn attempt(&self) -> Attempt {
        Attempt {
            model: self.model.clone(),
            profile: Some(self.profile.clone()),
            reason: self.reason,
            status: self.status,
            resting_until: None,
        }
    }
}

/// A call that failed, or one that was not made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub model: ModelRef,
    /// Absent if the provider has no key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<ProfileId>,
    pub reason: FailureReason,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Set if the key was not tried, since it rested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resting_until: Option<Timestamp>,
}

/// No model of the chain gave a reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "name", rename_all = "camelCase")]
#[schemars(transform = Self::declare_name)]
pub struct FallbackSummaryError {
    pub attempts: Vec<Attempt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub soonest_cooldown_expiry: Option<Timestamp>,
}

impl FallbackSummaryError {
    /// Whether the same request may well work later, with nobody doing anything.
    pub fn may_pass(&self) -> bool {
        let mut reasons = self.attempts.iter().map(|attempt| attempt.reason);
        reasons.any(|it| it.is_transient() || it == FailureReason::BadResponse)
    }

    /// Whether each model that was called found fault with the request itself.
    pub fn is_refusal(&self) -> bool {
        let is_call =
            |attempt: &&Attempt| attempt.profile.is_some() && attempt.resting_until.is_none();
        let mut calls = self.attempts.iter().filter(is_call).peekable();
        calls.peek().is_some() && calls.all(|call| call.reason == FailureReason::Format)
    }
}

impl FallbackSummaryError {
    /// The derived schema leaves a struct's tag out.
    fn declare_name(schema: &mut schemars::Schema) {
        let properties = schema.get_mut("properties").and_then(|it| it.as_object_mut());
        if let Some(properties) = properties {
            properties
                .insert("name".to_owned(), serde_json::json!({ "const": "FallbackSummaryError" }));
        }
    }
}

/// A session's answer came from another model than its first choice, as the one before had not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FallbackStarted {
    pub primary: ModelRef,
    pub model: ModelRef,
}

/// Its first choice has answered again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FallbackEnded {
    pub model: ModelRef,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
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

impl FailureReason {
    /// It may pass by itself, so that the same call is worth making later.
    pub fn is_transient(self) -> bool {
        use FailureReason::*;
        matches!(self, RateLimit | Timeout | Overloaded | ServerError | Network)
    }
}

/// A part of a request that a provider refused, and that the request can do without.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rejected {
    Reasoning,
    Images,
}

/// The gateway went down while the call was in flight. It is made again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelInterrupted {}
