//! Jobs, hooks and errands, as sentences.

use std::time::Duration;

use clawtrail_schemas::events::{
    CronAdded, CronFinished, CronFired, CronSkipped, ErrandQueued, JobStatus, Schedule, SkipReason,
    Trigger,
};
use clawtrail_schemas::{Actor, ChannelId, ErrandKind, Record, Span, visible};

use super::{address, count, duration};

pub(crate) fn schedule(schedule: &Schedule) -> String {
    match schedule {
        Schedule::At { at } => format!("once, at {at}"),
        Schedule::Every { every_ms, .. } => {
            format!("every {}", Span(Duration::from_millis(*every_ms)))
        }
        Schedule::Cron { expr, tz, stagger_ms: 0 } => format!("{expr} in {tz}"),
        Schedule::Cron { expr, tz, stagger_ms } => {
            format!(
                "{expr} in {tz}, up to {} later",
                Span(Duration::from_millis((*stagger_ms).into()))
            )
        }
    }
}

pub(super) fn defined(defined: &CronAdded, verb: &str) -> String {
    let off = if defined.enabled { "" } else { ", and is disabled" };
    format!("job {} is {verb}, to fire {}{off}", defined.job, schedule(&defined.spec.schedule))
}

pub(super) fn fired(fired: &CronFired) -> String {
    let why = match (fired.trigger, fired.slot) {
        (Trigger::CatchUp, _) => "to catch up".to_owned(),
        (_, Some(slot)) => format!("for its slot at {slot}"),
        (_, None) => "on request".to_owned(),
    };
    format!("job {} fires {why}", fired.job)
}

pub(super) fn skipped(skipped: &CronSkipped) -> String {
    let (slots, why) = (count(skipped.slots, "slot", "slots"), skip_reason(skipped.reason));
    format!("job {} skips {slots} from {}, as {why}", skipped.job, skipped.first)
}

pub(crate) fn skip_reason(reason: SkipReason) -> &'static str {
    match reason {
        SkipReason::Missed => "the gateway was not there in time",
        SkipReason::StillRunning => "the run before had not ended",
        SkipReason::Backoff => "it was backing off after a failure",
        SkipReason::QuietHours => "it was outside its active hours",
    }
}

pub(super) fn finished(finished: &CronFinished) -> String {
    let how = match finished.status {
        JobStatus::Ok => "is done".to_owned(),
        JobStatus::Skipped => "is stopped".to_owned(),
        JobStatus::Error => format!("has failed ({} in a row)", finished.failures),
    };
    let alert = if finished.alert { ", and an alert goes out" } else { "" };
    let took = duration(Duration::from_millis(finished.duration_ms));
    format!("run {} of job {} {how} after {took}{alert}", finished.run, finished.job)
}

pub(super) fn hook(record: &Record) -> String {
    match &record.actor {
        Some(Actor::Hook(name)) => format!("the hook {}", visible(name.as_str())),
        _ => "a hook".to_owned(),
    }
}

pub(super) fn errand(ErrandQueued { origin, deferred, .. }: &ErrandQueued) -> String {
    let what = match origin.errand_kind() {
        Some(ErrandKind::Heartbeat) => "a heartbeat",
        Some(ErrandKind::Hook) => "the hook's text",
        Some(ErrandKind::Job) | None => "the job's text",
    };
    let rights = if origin.owner { "an owner's rights" } else { "no owner's rights" };
    match &origin.answered().reply_to {
        _ if *deferred => format!("{what} waits for the next heartbeat"),
        to if to.channel == ChannelId::WEBCHAT => format!("{what} joins the queue, with {rights}"),
        to => format!("{what} joins the queue, with {rights}, to answer {}", address(to)),
    }
}
