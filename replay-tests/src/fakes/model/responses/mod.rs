//! `/v1/responses`

mod request;
mod stream;

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::Dialect;
use super::completions::Completions;
use super::wire::{Refusal, Reply, Request, Wire, event, fingerprint};

pub(super) struct Responses;

impl Wire for Responses {
    fn read(&self, _: &HeaderMap, body: &[u8], _: Dialect) -> Result<Request, Refusal> {
        request::read(body)
    }

    fn stream(&self, reply: &Reply) -> String {
        stream::write(reply)
    }

    fn error_body(&self, refusal: &Refusal) -> Value {
        Completions.error_body(refusal)
    }

    fn error_event(&self, refusal: &Refusal) -> String {
        let code = match refusal.status {
            429 => "rate_limit_exceeded",
            500.. => "server_error",
            _ => "invalid_prompt",
        };
        event(&json!({ "type": "response.failed", "response": {
            "id": "resp_1",
            "object": "response",
            "status": "failed",
            "output": [],
            "error": { "code": code, "message": refusal.message },
        } }))
    }

    /// The real one names no number either.
    fn overflow(&self, _tokens: u64, _window: u64) -> Refusal {
        Refusal::invalid("Your input exceeds the context window of this model.")
            .with_code("context_length_exceeded")
    }
}

fn encrypt(thought: &str, seal: u64) -> String {
    format!("{:x}.{thought}", fingerprint((thought, seal)))
}

fn decrypt(sealed: &str, seal: u64) -> Option<&str> {
    sealed
        .split_once('.')
        .map(|(_, thought)| thought)
        .filter(|thought| encrypt(thought, seal) == sealed)
}
