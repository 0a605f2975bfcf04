//! `/v1/messages`

mod request;
mod stream;
mod thinking;

use axum::http::HeaderMap;
use clawtrail::sdk::bearer_token;
use serde_json::{Value, json};

use super::Dialect;
use super::wire::{Refusal, Reply, Request, Wire, event, require};

pub(super) struct Messages;

impl Wire for Messages {
    fn key<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        headers.get("x-api-key").and_then(|key| key.to_str().ok()).or(bearer_token(headers))
    }

    fn read(&self, headers: &HeaderMap, body: &[u8], _: Dialect) -> Result<Request, Refusal> {
        let version = headers.get("anthropic-version");
        require(version.is_some_and(|version| version == "2023-06-01"), || {
            "anthropic-version: header is required".into()
        })?;
        request::read(body)
    }

    fn stream(&self, reply: &Reply) -> String {
        stream::write(reply)
    }

    fn error_body(&self, refusal: &Refusal) -> Value {
        let kind = match refusal.status {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            504 => "timeout_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let error = json!({ "type": kind, "message": refusal.message });
        json!({ "type": "error", "error": error, "request_id": "req_1" })
    }

    fn error_event(&self, refusal: &Refusal) -> String {
        event(&self.error_body(refusal))
    }

    fn overflow(&self, tokens: u64, window: u64) -> Refusal {
        Refusal::invalid(format!("prompt is too long: {tokens} tokens > {window} maximum"))
    }
}
