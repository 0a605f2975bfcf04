//! What the server needs from each protocol.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::http::HeaderMap;
use clawtrail::schemas::Image;
use clawtrail::sdk::bearer_token;
use serde::Deserialize;
use serde_json::Value;

use super::meter::{CacheMarks, Tokens};
use super::{Chat, Dialect, Ending, Part};

pub(super) trait Wire: Sync {
    fn key<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        bearer_token(headers)
    }

    fn read(&self, headers: &HeaderMap, body: &[u8], dialect: Dialect) -> Result<Request, Refusal>;

    /// All the events of a reply, but for an error that ends it.
    fn stream(&self, reply: &Reply) -> String;

    fn error_body(&self, refusal: &Refusal) -> Value;

    fn error_event(&self, refusal: &Refusal) -> String;

    fn overflow(&self, tokens: u64, window: u64) -> Refusal;
}

#[derive(Default)]
pub(super) struct Request {
    pub chat: Chat,
    /// None where the server caches without being told to.
    pub marks: Option<CacheMarks>,
    /// What thoughts in the reply are signed with.
    pub seal: u64,
    /// Whether what a protocol sends only if asked was asked for: usage, or encrypted reasoning.
    pub wants_extras: bool,
}

pub(super) struct Reply {
    pub model: String,
    pub dialect: Dialect,
    pub seal: u64,
    pub wants_extras: bool,
    pub parts: Vec<Part>,
    pub ending: Ending,
    pub tokens: Tokens,
}

/// A part as it is streamed.
pub(super) struct Streaming<'a> {
    pub index: usize,
    pub part: &'a Part,
    /// Two, as a rule, so that the client has to join them.
    pub pieces: Vec<&'a str>,
    /// False if the stream breaks off inside it.
    pub is_closed: bool,
}

impl Reply {
    pub fn is_finished(&self) -> bool {
        matches!(self.ending, Ending::Complete | Ending::Length)
    }

    pub fn has_calls(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Call(..)))
    }

    pub fn streaming(&self) -> impl Iterator<Item = Streaming<'_>> {
        self.parts.iter().enumerate().map(|(index, part)| {
            let is_closed = self.is_finished() || index + 1 < self.parts.len();
            let text = part.text();
            let mut pieces =
                Vec::from(<[_; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2))));
            if !is_closed && matches!(part, Part::Call(..)) {
                pieces.pop();
            }
            Streaming { index, part, pieces, is_closed }
        })
    }
}

#[derive(Debug)]
pub(super) struct Refusal {
    pub status: u16,
    /// OpenAI's `code`.
    pub code: Option<&'static str>,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, code: None, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, message)
    }

    pub fn with_code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }
}

pub(super) fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::invalid(message())) }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Refusal> {
    serde_json::from_slice(body).map_err(|error| Refusal::invalid(error.to_string()))
}

/// An event that is named after its `type`.
pub(super) fn event(data: &Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap())
}

pub(super) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub(super) fn image_at(url: &str) -> Result<Image, Refusal> {
    let parts = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    let (media_type, data) = parts.ok_or_else(|| Refusal::invalid("Invalid base64 image_url."))?;
    Ok(Image { media_type: media_type.to_owned(), data: data.to_owned() })
}
