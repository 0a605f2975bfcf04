//! Channels: how messages come in and replies go out.

use async_trait::async_trait;
use clawtrail_schemas::events::DropReason;
use clawtrail_schemas::step::SendError;
use clawtrail_schemas::upload::UploadError;
use clawtrail_schemas::{AccountId, Address, Inbound, Seq, TEXT_BYTES_MAX};
use serde::Serialize;

pub type HttpRequest = http::Request<bytes::Bytes>;
/// The body is JSON.
pub type HttpResponse = http::Response<String>;

#[async_trait]
pub trait Channel: Send + Sync {
    /// Whether ids that differ only in letter case belong to different people.
    fn has_exact_ids(&self) -> bool;

    /// The longest message that the platform takes, in UTF-16 units. Longer ones come in parts.
    fn text_limit(&self) -> Option<u32> {
        None
    }

    /// The refusal for a request that its headers rule out, so that its body is never read.
    fn screen(&self, account: &AccountId, headers: &http::HeaderMap) -> Option<HttpResponse>;

    /// Answers a `POST /channels/<channel>/<account>` that has passed [`Channel::screen`].
    async fn receive(
        &self,
        account: AccountId,
        request: HttpRequest,
        inbox: &dyn Inbox,
    ) -> HttpResponse;

    /// Makes one attempt. After a crash the same reply may come again, under the same key.
    async fn send(&self, outbound: Outbound<'_>) -> Result<(), SendError>;
}

#[derive(Debug, Clone, Copy)]
pub struct Outbound<'a> {
    pub idempotency_key: &'a str,
    pub address: &'a Address,
    pub text: &'a str,
}

/// The engine, as a channel sees it.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// Returns once the message is committed. Acknowledge it to the platform only after that.
    async fn submit(&self, account: AccountId, message: Inbound) -> Result<Accepted, SubmitError>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Accepted {
    /// The position of the message; for a duplicate, of the original.
    pub seq: Seq,
    pub duplicate: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SubmitError {
    #[error("the message was not accepted because it is blank; send some text")]
    Blank,
    #[error("the message was not accepted because it is over {TEXT_BYTES_MAX} bytes; split it up")]
    TooLong,
    #[error("the message was not accepted because {0}")]
    Upload(#[from] UploadError),
    #[error("the message was not accepted (event {seq}) because {reason}")]
    Dropped { seq: Seq, reason: DropReason },
    #[error(
        "the gateway cannot confirm the message because {0}; \
         send it again with the same id, which cannot record it twice"
    )]
    Unconfirmed(&'static str),
    /// Only a request made with a token is refused so; a channel's message is dropped.
    #[error("{0}")]
    Refused(String),
}

impl SubmitError {
    /// Whether the same message may be accepted later.
    pub fn is_retryable(&self) -> bool {
        matches!(self, Self::Unconfirmed(_) | Self::Dropped { reason: DropReason::QueueFull, .. })
    }
}

/// The token of an `Authorization: Bearer` header.
pub fn bearer_token(headers: &http::HeaderMap) -> Option<&str> {
    let (scheme, token) =
        headers.get(http::header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
