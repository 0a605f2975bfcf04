//! From an error response to all that the engine can learn from it.

use std::time::SystemTime;

use clawtrail_sdk::schemas::events::{FailureReason, Rejected};
use clawtrail_sdk::schemas::request::Message;
use clawtrail_sdk::schemas::step::ModelError;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::retry_after;
use crate::providers::failure::{Wording, classify, status_named};

/// Each comes just before the size of the context, in some server's overflow.
const BEFORE_WINDOW: &[&str] = &[
    "\"n_ctx\":",
    "context length is ",
    "context length of ",
    "prompt length is ",
    "tokens allowed (",
    "token limit: ",
    "configured limit of ",
    "for model with ",
    "(tpm): limit ",
    " > ",
];
const ABOUT_REASONING: &[&str] = &[
    "bound to a different conversation",
    "thinking block",
    "`thinking` block",
    "redacted_thinking",
    "encrypted content",
    "encrypted_content",
    "thought signature",
    "thought_signature",
    "reasoning_content",
    "reasoning_details",
    "'reasoning'",
];
/// Narrow, because a missing model may well have "image" in its name.
const BLIND: &[&str] = &["image input", "support image", "process image", "multimodal"];
/// A server that reads only text may just say that content has to be a string.
const ABOUT_IMAGES: &[&str] = &["image", "multimodal", "support vision", "must be a string"];

pub(super) struct Refusal {
    status: u16,
    headers: HeaderMap,
    body: String,
}

/// Gemini wraps its errors in an array.
pub(super) fn unwrapped(body: &Value) -> &Value {
    body.get(0).unwrap_or(body)
}

impl Refusal {
    pub fn new(status: u16, headers: HeaderMap, body: String) -> Self {
        // Written out again, so that no escape can hide a phrase, or a key from scrubbing.
        let body = serde_json::from_str::<Value>(&body).map_or(body, |json| json.to_string());
        Self { status, headers, body }
    }

    /// Once a stream has begun, the real status can only be told from what is inside it.
    pub fn under_success(report: &Value) -> Self {
        let outer = unwrapped(report);
        let error = outer.get("error").unwrap_or(outer);
        let status = [&error["code"], &error["type"]].into_iter().find_map(|name| match name {
            Value::String(name) => status_named(name),
            other => status_named(&other.to_string()),
        });
        Self { status: status.unwrap_or(500), headers: HeaderMap::new(), body: report.to_string() }
    }

    pub fn explain(self, dialect: &str, sent: &[Message<'_>]) -> ModelError {
        let wording = Wording::of(&self.body);
        let retry_after = retry_after::find(&self.headers, &wording, SystemTime::now());
        let invites_retry = self.headers.get("x-should-retry").is_some_and(|value| value == "true");
        let reason = match classify(dialect, self.status, &self.body) {
            Some(FailureReason::Billing) if self.status == 402 && retry_after.is_some() => {
                FailureReason::RateLimit
            }
            None | Some(FailureReason::Format) if invites_retry => FailureReason::ServerError,
            reason => reason.unwrap_or(FailureReason::Unknown),
        };
        let rejected = rejected(reason, &wording, sent);
        ModelError {
            // Whatever the status was, neither the key nor the server is at fault.
            reason: if rejected.is_some() { FailureReason::Format } else { reason },
            status: Some(self.status),
            retry_after,
            window: window(&wording).filter(|_| reason == FailureReason::ContextOverflow),
            rejected,
            detail: match self.body.trim() {
                "" => format!("HTTP {} with no body", self.status),
                _ => self.body,
            },
        }
    }
}

fn window(wording: &Wording) -> Option<u32> {
    BEFORE_WINDOW.iter().flat_map(|phrase| wording.after(phrase)).find_map(|rest| {
        let number = rest.split(|letter: char| !letter.is_ascii_digit() && letter != ',').next()?;
        number.replace(',', "").parse().ok().filter(|tokens| *tokens > 0)
    })
}

fn rejected(reason: FailureReason, wording: &Wording, sent: &[Message<'_>]) -> Option<Rejected> {
    let (blames_reasoning, blames_images) = match reason {
        FailureReason::Format => (wording.has(ABOUT_REASONING), wording.has(ABOUT_IMAGES)),
        // OpenRouter says 404 to images that no model of its can read, and llama.cpp says 500.
        FailureReason::ModelNotFound | FailureReason::ServerError => (false, wording.has(BLIND)),
        _ => (false, false),
    };
    if blames_reasoning && sent.iter().any(has_reasoning) {
        Some(Rejected::Reasoning)
    } else {
        (blames_images && sent.iter().any(has_images)).then_some(Rejected::Images)
    }
}

fn has_reasoning(message: &Message<'_>) -> bool {
    let Message::Assistant { reasoning, calls, .. } = message else { return false };
    !reasoning.is_empty() || calls.iter().any(|call| call.extra.is_some())
}

fn has_images(message: &Message<'_>) -> bool {
    matches!(message, Message::User { images, .. } if !images.is_empty())
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    fn explained(status: u16, body: String) -> ModelError {
        Refusal::new(status, HeaderMap::new(), body).explain("", &[])
    }

    #[test]
    fn an_error_means_the_same_however_its_json_is_written() {
        let phrases =
            ["maximum context length is ", "8,192", "credit balance", "overloaded", " > "];
        cases(300, |dice| {
            let error = serde_json::json!({ "error": { "message": dice.text(&phrases) } });
            let respelt = format!("{error:#}").replace('x', "\\u0078").replace('\n', "\r\n");
            let status = dice.pick(&[400, 402, 403, 429, 500]);
            assert_eq!(explained(status, respelt), explained(status, error.to_string()));
        });
    }

    #[test]
    fn the_size_of_the_context_is_found_among_any_other_words() {
        cases(300, |dice| {
            let (before, after, tokens) = (dice.text(&[]), dice.text(&[]), dice.within(1..1 << 24));
            let body = format!("{before} Maximum context length is {tokens} tokens{after}");
            assert_eq!(explained(400, body).window, Some(tokens as u32));
        });
    }
}
