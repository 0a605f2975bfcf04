//! What a plugin reports when a step is over.

use crate::ToolCall;
use crate::events::{FailureReason, SendFailure, StopReason, Usage};

#[derive(Debug, Clone, PartialEq)]
pub struct ModelReply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: StopReason,
    pub usage: Usage,
}

impl ModelReply {
    /// A finished answer with no tool calls and no token counts.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            calls: Vec::new(),
            stop: StopReason::End,
            usage: Usage::default(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.calls.iter().map(ToolCall::bytes).sum::<usize>()
    }

    /// A reply that is one tool call.
    pub fn call(tool: &str, arguments: String) -> Self {
        let call = ToolCall { name: tool.to_owned(), arguments, ..ToolCall::default() };
        Self { calls: vec![call], stop: StopReason::ToolCalls, ..Self::text("") }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelError {
    pub reason: FailureReason,
    pub status: Option<u16>,
    /// Logged as content, so it must hold no secret.
    pub detail: String,
}

impl ModelError {
    pub fn new(reason: FailureReason, detail: impl Into<String>) -> Self {
        Self { reason, status: None, detail: detail.into() }
    }
}

/// Either way the text goes to the model, so a failure should say what to try instead.
pub type ToolOutput = Result<String, String>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SendError {
    pub reason: SendFailure,
    /// Logged as content, so it must hold no secret.
    pub detail: String,
}

impl SendError {
    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self { reason: SendFailure::Unavailable, detail: detail.into() }
    }

    pub fn rejected(detail: impl Into<String>) -> Self {
        Self { reason: SendFailure::Rejected, detail: detail.into() }
    }
}
