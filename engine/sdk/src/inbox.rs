//! The engine, as one account of a channel sees it.

use std::convert::Infallible;
use std::time::Duration;

use async_trait::async_trait;
use clawtrail_schemas::events::{DeliveryStatus, DropReason};
use clawtrail_schemas::upload::UploadError;
use clawtrail_schemas::{AccountId, ExternalId, Inbound, Seq, TEXT_BYTES_MAX};
use serde::Serialize;

/// For what comes by HTTP. Each method returns after the commit; acknowledge only then.
#[async_trait]
pub trait Inbox: Send + Sync {
    fn account(&self) -> &AccountId;

    /// For a sender that can be told why its message is refused.
    async fn submit(&self, message: Inbound) -> Result<Accepted, SubmitError>;

    /// For a chat platform. A message that is refused or repeated is dealt with too, so an error
    /// always means that the platform should send it again.
    async fn take(&self, arrival: Arrival) -> Result<(), SubmitError>;

    /// What became of a message that was sent. An error means the same as for [`Inbox::take`].
    async fn report(&self, report: StatusReport) -> Result<(), SubmitError>;
}

/// For a connection.
#[async_trait]
pub trait Line: Send + Sync {
    /// The platform has accepted the credentials, and knows the account by this id.
    fn connected(&self, identity: ExternalId);

    /// Something has been heard from the platform. Without that, the connection is dropped.
    fn alive(&self);

    fn stall_limit(&self) -> Duration;

    /// Returns once the message is dealt with for good, however long that takes. Acknowledge it to
    /// the platform only then.
    async fn take(&self, arrival: Arrival);

    /// The last that was saved, also by an earlier gateway.
    fn offset(&self) -> Option<&str>;

    /// Each that differs from the last is an event, so save one sparingly. It is no place for a secret.
    fn save_offset(&self, offset: String);

    /// For an account whose messages come by HTTP, so that silence is no stall.
    async fn rest(&self) -> Infallible;
}

/// A chat's message, with the files that the engine is to [download](crate::Channel::download).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Arrival {
    pub message: Inbound,
    pub files: Vec<RemoteFile>,
}

impl From<Inbound> for Arrival {
    fn from(message: Inbound) -> Self {
        Self { message, files: Vec::new() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RemoteFile {
    pub name: Option<String>,
    /// The platform's id or address for it.
    pub locator: String,
    /// If the platform says.
    pub bytes: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StatusReport {
    pub tracking_id: ExternalId,
    pub status: DeliveryStatus,
    /// Why it failed, and what to do.
    pub detail: Option<String>,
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
    #[error("nothing was accepted, because too much is waiting; send it again in a few seconds")]
    Busy,
    /// A request that cannot be done, or a line overheard in a chat that is not admitted.
    #[error("{0}")]
    Refused(String),
}

impl SubmitError {
    /// Whether the same message may be accepted later.
    pub fn is_retryable(&self) -> bool {
        matches!(
            self,
            Self::Unconfirmed(_) | Self::Busy | Self::Dropped { reason: DropReason::QueueFull, .. }
        )
    }
}
