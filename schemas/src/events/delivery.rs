//! Replies on their way out. A delivery is known by the position of its plan.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{
    AccountId, Address, ApprovalId, ChannelId, EventId, ExternalId, IdError, OnceKey, PeerKind,
    Seq, Timestamp,
};

/// The id of this event is the idempotency key of every attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeliveryPlanned {
    pub address: Address,
    #[serde(default, skip_serializing_if = "is_default")]
    pub chat: PeerKind,
    /// The event whose content is to be sent.
    pub text: Seq,
    pub dispatch: Dispatch,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split: Option<Split>,
    /// For a message that is no reply: what its address was worked out from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<PlanRequest>>,
    /// The caller's idempotency key, when code asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<ExternalId>,
    /// The request that it asks about, for which a platform may show buttons.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalId>,
}

/// A text that is too long for its channel goes in parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Split {
    pub limit: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub entities: bool,
    pub parts: u32,
}

/// In UTF-16 units, which are never fewer than any platform counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TextLimit {
    pub units: u32,
    /// `&`, `<` and `>` count as the entities that stand for them.
    pub entities: bool,
}

impl From<Split> for TextLimit {
    fn from(Split { limit, entities, .. }: Split) -> Self {
        Self { units: limit, entities }
    }
}

impl From<u32> for TextLimit {
    fn from(units: u32) -> Self {
        Self { units, entities: false }
    }
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanRequest {
    pub overrides: Overrides,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_route: Option<Overrides>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn_source: Option<Overrides>,
}

/// Any part of an address.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overrides {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<ChannelId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<ExternalId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account_id: Option<AccountId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<ExternalId>,
}

impl Overrides {
    /// From text as people and models write it: trimmed, and absent if blank.
    pub fn parse([channel, to, account_id, thread_id]: [Option<&str>; 4]) -> Result<Self, IdError> {
        fn part<T: FromStr>(text: Option<&str>) -> Result<Option<T>, T::Err> {
            text.map(str::trim).filter(|text| !text.is_empty()).map(str::parse).transpose()
        }
        let account_id = part(account_id).unwrap_or(None);
        Ok(Self { channel: part(channel)?, to: part(to)?, account_id, thread_id: part(thread_id)? })
    }
}

impl From<Address> for Overrides {
    fn from(Address { channel, account_id, to, thread_id }: Address) -> Self {
        Self { channel: Some(channel), to: Some(to), account_id: Some(account_id), thread_id }
    }
}

/// A reply that is not to be sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliverySuppressed {
    pub address: Address,
    #[serde(default, skip_serializing_if = "is_default")]
    pub chat: PeerKind,
    pub reason: Suppression,
    /// For a message that is no reply: what its address was worked out from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<PlanRequest>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Suppression {
    /// It was empty, `NO_REPLY`, or a heartbeat's `HEARTBEAT_OK`.
    Silent,
    SendPolicy,
    /// It is the notice of a job's failure, for which there are alerts.
    JobFailed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dispatch {
    /// This event is also the start of the first attempt.
    Now,
    /// It waits behind an earlier delivery to the same address, or for its account.
    Queued,
    /// For RPC clients, who are told once it is committed and can always ask again.
    Internal,
}

/// An attempt that did not start with the plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeliveryStarted {
    pub delivery: Seq,
    pub attempt: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliverySent {
    pub delivery: Seq,
    pub attempt: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parts_left: u32,
    /// The id under which the platform will say what became of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tracking_id: Option<ExternalId>,
}

impl DeliverySent {
    pub fn once_key(tracking_id: &ExternalId) -> OnceKey {
        OnceKey::of(&["sent", tracking_id.as_str()])
    }
}

/// What the platform later said of a part that it had accepted. Content: why it failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryReported {
    pub delivery: Seq,
    pub tracking_id: ExternalId,
    pub status: DeliveryStatus,
    /// If it failed: the delivery, which is dead from this part on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undelivered: Option<Box<Undelivered>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    Delivered,
    Read,
    Failed,
}

impl DeliveryStatus {
    pub fn once_key(self, tracking_id: &ExternalId) -> OnceKey {
        OnceKey::of(&["reported", tracking_id.as_str(), &super::code(&self)])
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Undelivered {
    pub key: EventId,
    pub planned: DeliveryPlanned,
    /// From 0.
    pub part: u32,
}

/// Content: what the channel said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryFailed {
    pub delivery: Seq,
    pub attempt: u32,
    pub reason: SendFailure,
    /// Absent when the delivery is dead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SendFailure {
    /// It may work later.
    Unavailable,
    /// The platform has said how long to wait.
    RateLimited,
    /// The account's credentials are refused. The send waits until it works again.
    Unauthorized,
    /// It went out, and no answer came. It may have arrived.
    Unknown,
    /// It never will.
    Rejected,
}

/// The gateway went down in mid-send, so the outcome is unknown. It is sent again under its key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryInterrupted {
    pub delivery: Seq,
    pub attempt: u32,
    /// The platform cannot tell a repeat, so the person may get it twice.
    #[serde(default, skip_serializing_if = "is_default")]
    pub possible_duplicate: bool,
}

/// It waited too long, and is dead.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryExpired {
    pub delivery: Seq,
}

/// An operator revived a dead delivery. It goes on from the part that failed, under its key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryRetried {
    pub delivery: Seq,
}

/// A delivery leaves the list: it was dead and an operator said so or a week went by, or its
/// text is being erased.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryDismissed {
    pub delivery: Seq,
}
