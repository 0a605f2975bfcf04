//! What particular servers of this protocol demand.

use super::request::{Body, Message};
use crate::fakes::model::pairing::is_name;
use crate::fakes::model::wire::{Refusal, fingerprint, require};

pub(super) const GEMINI_SIGNATURE: &str = "c2lnbmVkIGJ5IEdlbWluaQ==";

/// Whose server `/v1/chat/completions` is.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Demands only what all do, and thinks in `reasoning_content`.
    #[default]
    Plain,
    /// Refuses `max_tokens`, and tools unless `reasoning_effort` is `none`.
    OpenAi,
    /// Sends calls whole, with no index and a finish of `stop`. Wants a signature on the first.
    Gemini,
    /// Wants `reasoning_content` with every call, as Kimi does too.
    DeepSeek,
    /// Wants short ids, named results, no `stream_options`, and no user straight after a result.
    Mistral,
    /// Thinks in `reasoning`.
    Ollama,
    /// Thinks in signed fragments of `reasoning_details`, and wants them back joined.
    OpenRouter,
}

pub(super) fn signature(thought: &str) -> String {
    format!("{:x}", fingerprint(thought))
}

impl Dialect {
    pub(super) fn is_valid_id(self, id: &str) -> bool {
        match self {
            Self::Mistral => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            _ => is_name(id, 40),
        }
    }

    pub(super) fn check(self, body: &Body<'_>) -> Result<(), Refusal> {
        match self {
            Self::Plain | Self::Ollama => Ok(()),
            Self::OpenAi => check_openai(body),
            Self::Gemini => body.messages.iter().try_for_each(check_gemini),
            Self::DeepSeek => body.messages.iter().try_for_each(check_deepseek),
            Self::Mistral => check_mistral(body),
            Self::OpenRouter => body.messages.iter().try_for_each(check_openrouter),
        }
    }
}

fn check_openai(body: &Body<'_>) -> Result<(), Refusal> {
    require(body.max_tokens.is_none(), || {
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.".into()
    })?;
    require(body.tools.is_none() || body.reasoning_effort.as_deref() == Some("none"), || {
        "Function tools with reasoning_effort are not supported in /v1/chat/completions.".into()
    })
}

fn check_gemini(message: &Message) -> Result<(), Refusal> {
    let Some(first) = message.tool_calls.first() else { return Ok(()) };
    let extra = first.extra_content.as_ref();
    match extra.and_then(|extra| extra["google"]["thought_signature"].as_str()) {
        Some(GEMINI_SIGNATURE | "skip_thought_signature_validator") => Ok(()),
        Some(_) => Err(Refusal::invalid("Corrupted thought signature.")),
        None => Err(Refusal::invalid("Function call is missing a thought_signature.")),
    }
}

fn check_deepseek(message: &Message) -> Result<(), Refusal> {
    let has_thought = message.reasoning_content.as_ref().is_some_and(|text| !text.is_empty());
    require(message.tool_calls.is_empty() || has_thought, || {
        "The `reasoning_content` in the thinking mode must be passed back to the API.".into()
    })
}

fn check_mistral(body: &Body<'_>) -> Result<(), Refusal> {
    let has_reasoning = body.messages.iter().any(|message| message.reasoning_content.is_some());
    if body.stream_options.is_some() || has_reasoning {
        return Err(Refusal::new(422, "Extra inputs are not permitted"));
    }
    let is_unnamed = |message: &Message| message.role == "tool" && message.name.is_none();
    require(!body.messages.iter().any(is_unnamed), || "A tool message needs a name.".into())?;
    let is_abrupt = |pair: &[Message]| pair[0].role == "tool" && pair[1].role == "user";
    require(!body.messages.windows(2).any(is_abrupt), || {
        "Unexpected role 'user' after role 'tool'".into()
    })
}

fn check_openrouter(message: &Message) -> Result<(), Refusal> {
    for detail in &message.reasoning_details {
        let is_intact = match detail["text"].as_str() {
            Some(thought) => detail["signature"] == signature(thought),
            None => message.tool_calls.iter().any(|call| detail["id"] == call.id),
        };
        require(is_intact, || "Invalid `signature` in `thinking` block".into())?;
    }
    Ok(())
}
