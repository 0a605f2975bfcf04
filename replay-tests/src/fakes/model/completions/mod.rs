//! `/v1/chat/completions`

mod dialect;
mod request;
mod stream;

use axum::http::HeaderMap;
use serde_json::{Value, json};

pub use self::dialect::Dialect;
use super::wire::{Refusal, Reply, Request, Wire};

pub(super) struct Completions;

impl Wire for Completions {
    fn read(&self, _: &HeaderMap, body: &[u8], dialect: Dialect) -> Result<Request, Refusal> {
        request::read(body, dialect)
    }

    fn stream(&self, reply: &Reply) -> String {
        stream::write(reply)
    }

    fn error_body(&self, refusal: &Refusal) -> Value {
        let kind = match refusal.status {
            429 => "requests",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let code = refusal.code.or(match refusal.status {
            401 => Some("invalid_api_key"),
            404 => Some("model_not_found"),
            429 => Some("rate_limit_exceeded"),
            _ => None,
        });
        json!({ "error": { "message": refusal.message, "type": kind, "param": null, "code": code } })
    }

    /// As OpenRouter and llama.cpp send it, with the status for a code.
    fn error_event(&self, refusal: &Refusal) -> String {
        let error = json!({ "error": { "code": refusal.status, "message": refusal.message } });
        format!("data: {error}\n\n")
    }

    fn overflow(&self, tokens: u64, window: u64) -> Refusal {
        let message = format!(
            "This model's maximum context length is {window} tokens. \
             However, your messages resulted in {tokens} tokens."
        );
        Refusal::invalid(message).with_code("context_length_exceeded")
    }
}
