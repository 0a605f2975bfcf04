//! What the operator should hear of without having to ask. The details are content, and stay there.

use clawtrail_schemas::events::{
    CooldownContinued, CronDisabled, CronFinished, Disabling, JobStatus, code,
};
use clawtrail_schemas::{Event, Record};

use crate::describe;

pub(super) fn warn_of(record: &Record) {
    let seq = record.seq;
    let (what, reason) = match &record.event {
        Event::TurnEnded(ended) if ended.error.is_some() => {
            let attempts = ended.error.iter().flat_map(|error| &error.attempts);
            let mut each: Vec<_> =
                attempts.map(|it| format!("{}: {}", it.model, code(&it.reason))).collect();
            each.dedup();
            ("a model call", each.join(", "))
        }
        Event::CompactionFailed(failed) if !failed.will_retry => {
            ("a compaction", failed.reason.to_string())
        }
        Event::DeliveryFailed(failed) if failed.retry_at.is_none() => {
            ("a reply", code(&failed.reason))
        }
        Event::DeliveryExpired(_) => ("a reply", "expired".to_owned()),
        Event::CooldownStarted(rest) | Event::CooldownContinued(CooldownContinued(rest))
            if !rest.reason.is_transient() =>
        {
            let (profile, reason, until) = (&rest.profile, code(&rest.reason), rest.until);
            return tracing::warn!(
                "the key {profile} is set aside until {until} ({reason}); see `clawtrail cooldowns list`"
            );
        }
        Event::ChannelConnected(connected) => {
            return tracing::info!("{} is connected", connected.account);
        }
        Event::ChannelDisconnected(lost) => {
            let (account, reason, time) = (&lost.account, code(&lost.reason), lost.retry_at);
            return tracing::warn!(
                "{account} is disconnected ({reason}), and tries again at {time}"
            );
        }
        Event::ChannelFailed(failed) => {
            let (account, reason) = (&failed.account, code(&failed.reason));
            return tracing::warn!(
                "{account} is PERMANENTLY_FAILED ({reason}); see `clawtrail channels list`"
            );
        }
        Event::DeliveryReported(it) if it.undelivered.is_some() => {
            ("a reply", "undelivered".into())
        }
        Event::CronFinished(CronFinished { job, status: JobStatus::Error, failures, .. }) => {
            return tracing::warn!(
                "job {job} has failed ({failures} in a row); see `clawtrail cron runs {job}`"
            );
        }
        Event::CronDisabled(CronDisabled { job, reason }) if *reason != Disabling::Done => {
            return tracing::warn!(
                "job {job} is disabled, as {reason}; see `clawtrail cron show {job}`"
            );
        }
        Event::LogRestored(_) | Event::TurnParked(_) => {
            return tracing::warn!("{}; see `clawtrail recovery`", describe::event(record));
        }
        Event::ApprovalRequested(requested) => {
            let id = &requested.id;
            return tracing::info!(
                "a command waits for approval; see `clawtrail approvals show {id}`"
            );
        }
        _ => return,
    };
    tracing::warn!(
        "gave up on {what} ({reason}); see `clawtrail events --since {seq} --until {seq}`"
    );
}
