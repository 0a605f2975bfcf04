//! Deliveries, as sentences.

use clawtrail_schemas::events::{
    DeliveryFailed, DeliveryPlanned, DeliverySent, DeliverySuppressed, Dispatch, SendFailure,
    Suppression,
};
use clawtrail_schemas::{Record, Timestamp};

use super::{address, count, duration};

pub(super) fn planned(record: &Record, planned: &DeliveryPlanned) -> String {
    let what = match planned.text {
        own if own == record.seq && planned.request.is_some() => "a message".to_owned(),
        own if own == record.seq => "a notice".to_owned(),
        text => format!("the reply in event {text}"),
    };
    let how = match planned.dispatch {
        Dispatch::Now | Dispatch::Internal => "goes",
        Dispatch::Queued => "waits its turn to go",
    };
    let parts =
        planned.split.map(|split| format!(", in {}", count(split.parts.into(), "part", "parts")));
    format!("{what} {how} to {}{}", address(&planned.address), parts.unwrap_or_default())
}

pub(super) fn suppressed(suppressed: &DeliverySuppressed) -> String {
    let why = match suppressed.reason {
        Suppression::Silent => "the agent chose to stay silent",
        Suppression::JobFailed => "the run has failed",
        Suppression::SendPolicy => "the send policy denies it",
    };
    format!("nothing goes to {}, as {why}", address(&suppressed.address))
}

pub(super) fn sent(DeliverySent { delivery, parts_left, .. }: &DeliverySent) -> String {
    match parts_left {
        0 => format!("delivery {delivery} has arrived"),
        left => format!("a part of delivery {delivery} has arrived, with {left} to go"),
    }
}

pub(super) fn failed(failed: &DeliveryFailed, at: Timestamp) -> String {
    let what = match failed.reason {
        SendFailure::RateLimited => "meets a rate limit",
        SendFailure::Unauthorized => "is refused for its credentials",
        SendFailure::Unknown => "gets no answer, and may have arrived",
        SendFailure::Unavailable => "finds the channel unavailable",
        SendFailure::Rejected => "is rejected by the channel",
    };
    let next = match failed.retry_at {
        Some(time) => format!("is tried again in {}", duration(time.since(at))),
        None => "is given up".to_owned(),
    };
    format!("delivery {} {what}, and {next}", failed.delivery)
}
