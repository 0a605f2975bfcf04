//! What a plugin reports when a step is over.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::content::json_bytes;
use crate::events::{
    ConnectionFailure, FailureReason, Rejected, SafetyRule, SendFailure, StopReason, Usage,
};
use crate::{ExternalId, ToolCall};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelReply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Whatever the provider wants back unchanged with this reply.
    pub reasoning: Vec<Value>,
    pub stop: StopReason,
    pub usage: Usage,
}

impl ModelReply {
    /// A finished answer with no tool calls and no token counts.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            calls: Vec::new(),
            reasoning: Vec::new(),
            stop: StopReason::End,
            usage: Usage::default(),
        }
    }

    pub fn bytes(&self) -> usize {
        let calls = self.calls.iter().map(ToolCall::bytes);
        self.text.len() + calls.sum::<usize>() + json_bytes(&self.reasoning)
    }

    /// A reply that is one tool call.
    pub fn call(tool: &str, arguments: String) -> Self {
        let call = ToolCall { name: tool.to_owned(), arguments, ..ToolCall::default() };
        Self { calls: vec![call], stop: StopReason::ToolCalls, ..Self::text("") }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelError {
    pub reason: FailureReason,
    pub status: Option<u16>,
    /// How long the provider asked us to wait.
    pub retry_after: Option<Duration>,
    /// The size of the model's context, if an overflow names it.
    pub window: Option<u32>,
    /// What the request would have been accepted without.
    pub rejected: Option<Rejected>,
    /// Logged as content, so it must hold no secret.
    pub detail: String,
}

impl ModelError {
    pub fn new(reason: FailureReason, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self { reason, status: None, retry_after: None, window: None, rejected: None, detail }
    }
}

/// Either way the text goes to the model, so a failure should say what to try instead.
pub type ToolOutput = Result<String, ToolError>;

/// Any text converts into one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolError {
    pub text: String,
    /// Set if the tool did nothing, because of a rule that only it could check.
    pub refused: Option<SafetyRule>,
}

impl ToolError {
    pub fn refused(rule: SafetyRule) -> Self {
        Self::refused_because(rule, rule.explain())
    }

    pub fn refused_because(rule: SafetyRule, why: &str) -> Self {
        Self { text: format!("Refused, and nothing was done: {why}"), refused: Some(rule) }
    }
}

impl<Text: Into<String>> From<Text> for ToolError {
    fn from(text: Text) -> Self {
        Self { text: text.into(), refused: None }
    }
}

/// A send that the platform has accepted.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Sent {
    /// Only if the platform will later report on the message under this id.
    pub tracking_id: Option<ExternalId>,
    /// How long the next send to the same chat must wait.
    pub pause: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SendError {
    pub reason: SendFailure,
    /// Logged as content, so it must hold no secret.
    pub detail: String,
    pub retry_after: Option<Duration>,
    /// The wait holds for all of the account's chats.
    pub is_account_wide: bool,
}

impl SendError {
    pub fn new(reason: SendFailure, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), retry_after: None, is_account_wide: false }
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(SendFailure::Unavailable, detail)
    }

    pub fn rejected(detail: impl Into<String>) -> Self {
        Self::new(SendFailure::Rejected, detail)
    }

    pub fn rate_limited(retry_after: Duration, detail: impl Into<String>) -> Self {
        Self { retry_after: Some(retry_after), ..Self::new(SendFailure::RateLimited, detail) }
    }
}

/// Why a connection to a platform has ended, or never began.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConnectionError {
    pub reason: ConnectionFailure,
    /// What an operator should know and do. Logged as content, so it must hold no secret.
    pub detail: String,
    pub retry_after: Option<Duration>,
}

impl ConnectionError {
    pub fn new(reason: ConnectionFailure, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), retry_after: None }
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(ConnectionFailure::Unavailable, detail)
    }
}

/// For the calls that a connection makes to the same API as a send.
impl From<SendError> for ConnectionError {
    fn from(SendError { reason, detail, retry_after, .. }: SendError) -> Self {
        let reason = match reason {
            SendFailure::Unauthorized => ConnectionFailure::Credentials,
            _ => ConnectionFailure::Unavailable,
        };
        Self { reason, detail, retry_after }
    }
}
