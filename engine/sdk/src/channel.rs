//! Channels: how messages come in and replies go out.
//!
//! A plugin speaks its platform's protocol and does nothing else. Admission, splitting, pacing,
//! retries, reconnecting and noticing a stall are the engine's.

use std::convert::Infallible;
use std::time::Duration;

use async_trait::async_trait;
use clawtrail_schemas::step::{ConnectionError, SendError, Sent};
use clawtrail_schemas::{Address, Digest, PeerKind};

use crate::{Inbox, Line, RemoteFile};

pub type HttpRequest = http::Request<bytes::Bytes>;
/// The body is JSON, unless a header says otherwise.
pub type HttpResponse = http::Response<String>;

/// One instance serves one account.
#[async_trait]
pub trait Channel: Send + Sync {
    fn platform(&self) -> Platform;

    /// Makes one attempt. After a crash the same reply may come again, under the same key.
    async fn send(&self, outbound: Outbound<'_>) -> Result<Sent, SendError>;

    /// For an account with a [`Platform::login`]: connects, and hands over what arrives until the
    /// connection is lost. The future is dropped to close it.
    async fn connect(&self, line: &dyn Line) -> Result<Infallible, ConnectionError> {
        Ok(line.rest().await)
    }

    /// The refusal for a request that its headers rule out, so that its body is never read.
    fn screen(&self, _head: &http::request::Parts) -> Option<HttpResponse> {
        Some(refusal(http::StatusCode::NOT_FOUND, "this account takes no requests"))
    }

    /// For a platform that sends several accounts' messages to one address: whom a request is for,
    /// if it is authentic. Each of them then receives it whole, checks it, and takes its own share.
    /// If there are none, this account receives it.
    fn addressees(&self, _request: &HttpRequest) -> Vec<Addressee> {
        Vec::new()
    }

    /// Answers a GET or POST to `/channels/<channel>/<account>` that has passed [`Channel::screen`].
    async fn receive(&self, _request: HttpRequest, _inbox: &dyn Inbox) -> HttpResponse {
        refusal(http::StatusCode::NOT_FOUND, "this account takes no requests")
    }

    /// Called only for senders who are admitted.
    async fn download(&self, _file: &RemoteFile) -> Result<Vec<u8>, SendError> {
        Err(SendError::rejected("this channel fetches no files"))
    }

    /// Called every [`Platform::typing_interval`] while an answer is being written.
    async fn show_typing(&self, _address: &Address, _chat: PeerKind) {}
}

/// What the engine must know of a platform.
#[derive(Debug, Default, Clone, Copy)]
pub struct Platform {
    /// Ids that differ only in letter case belong to the same person.
    pub ignores_case: bool,
    /// The longest message that it takes, in UTF-16 units. Longer ones come in parts.
    pub text_limit: Option<u32>,
    /// Against that limit, `&`, `<` and `>` count as the entities that stand for them.
    pub counts_entities: bool,
    /// A send that is repeated under its key shows only once.
    pub deduplicates: bool,
    /// The least time between any two sends of an account.
    pub send_interval: Duration,
    pub typing_interval: Option<Duration>,
    /// Its apps send a long message in pieces, this close together at most.
    pub debounce_ms: Option<u32>,
    /// Set if the account is to [connect](Channel::connect). No two accounts may have the same.
    pub login: Option<Digest>,
    /// The keys of the config that the plugin reads, so that others are listed as ignored.
    pub settings: Option<&'static [&'static str]>,
}

/// An account of the same channel, which may not be set up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Addressee {
    /// Its [`Platform::login`].
    pub login: Digest,
    /// What tells an operator which it is.
    pub name: String,
}

#[derive(Debug, Clone, Copy)]
pub struct Outbound<'a> {
    pub idempotency_key: &'a str,
    pub address: &'a Address,
    /// For an address that someone typed with no `channel:` or `group:` before it, this is a guess.
    pub chat: PeerKind,
    /// In Markdown.
    pub text: &'a str,
    /// The text says the same in words, for a platform that has none.
    pub buttons: &'a [Button],
}

/// A press is to arrive as a message from whoever pressed it, with `command` as its text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Button {
    pub label: &'static str,
    /// At most 64 bytes.
    pub command: String,
}

impl Button {
    /// Whether a press carries the command of one of ours. Any other is not to arrive.
    pub fn is_command(pressed: &str) -> bool {
        pressed.starts_with("/approve ")
    }
}

/// `{"error": …}`
pub fn refusal(status: http::StatusCode, error: &str) -> HttpResponse {
    let mut response = HttpResponse::new(serde_json::json!({ "error": error }).to_string());
    *response.status_mut() = status;
    response
}

/// The token of an `Authorization: Bearer` header.
pub fn bearer_token(headers: &http::HeaderMap) -> Option<&str> {
    let (scheme, token) =
        headers.get(http::header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
