//! Jobs and their runs, as lines.

use std::io;
use std::time::Duration;

use chrono::Local;
use clawtrail_core::cron::schedule::zone;
use clawtrail_schemas::events::{JobDelivery, Overrides, Schedule, Trigger, code};
use clawtrail_schemas::rpc::{CronStatus, DeliveryStatus, JobRunView, JobView};
use clawtrail_schemas::{Actor, ChannelId, Timestamp};

use super::{field, start_of};
use crate::cli::terminal::say;
use crate::describe::{self, count, duration, local_time};

const FIRING: &str = "%a %Y-%m-%d %H:%M:%S %:z";

pub(super) fn line(job: &JobView) -> String {
    let standing = match job.next_firings.first() {
        _ if job.running_since.is_some() => "running".to_owned(),
        Some(next) => firing(job, *next),
        None => "disabled".to_owned(),
    };
    let failed = (job.failures > 0).then(|| format!(", failed {} in a row", job.failures));
    let (schedule, name) = (describe::schedule(&job.spec.schedule), start_of(job.name.as_ref()));
    format!("{:<12}  {standing:<30}  {schedule}{}{name}", job.id, failed.unwrap_or_default())
}

pub(in crate::cli) fn show(job: &JobView) -> io::Result<()> {
    let (spec, is_isolated) = (&job.spec, job.spec.session_key == job.id.session(&job.agent_id));
    field("job", Some(&job.id))?;
    field("name", job.name.as_ref())?;
    field("schedule", Some(describe::schedule(&spec.schedule)))?;
    field(
        "hours",
        spec.active_hours.as_ref().map(|it| format!("{} to {} in {}", it.start, it.end, it.tz)),
    )?;
    let afresh = if is_isolated { ", afresh each time" } else { "" };
    field("session", Some(format!("{}{afresh}", spec.session_key)))?;
    field("model", spec.model.as_ref())?;
    field("reply", Some(recipient(job)))?;
    field("rights", Some(maker(job)))?;
    field("message", job.message.as_ref())?;
    field("running", job.running_since.map(|since| format!("since {}", local_time(since))))?;
    field("last run", job.last_status.as_ref().map(code))?;
    field("failures", (job.failures > 0).then(|| format!("{} in a row", job.failures)))?;
    let firings: Vec<_> = job.next_firings.iter().map(|time| firing(job, *time)).collect();
    field(
        "next",
        Some(match job.disabled_by {
            Some(reason) => format!("never: it is disabled, as {reason}"),
            None if !firings.is_empty() => firings.join("\n"),
            None if job.running_since.is_some() => "none".to_owned(),
            None => "none while cron.enabled is false".to_owned(),
        }),
    )
}

/// In the zone that its schedule is written in.
fn firing(job: &JobView, time: Timestamp) -> String {
    match &job.spec.schedule {
        Schedule::Cron { tz, .. } if let Ok(zone) = zone(tz) => {
            time.to_utc().with_timezone(&zone).format(FIRING).to_string()
        }
        _ => time.to_utc().with_timezone(&Local).format(FIRING).to_string(),
    }
}

fn recipient(job: &JobView) -> String {
    let makers_chat = Some(&job.spec.maker.address).filter(|it| it.channel != ChannelId::WEBCHAT);
    match (&job.spec.delivery, makers_chat) {
        (JobDelivery::None, _) => "is not sent".to_owned(),
        (JobDelivery::Owner, _) => "to an owner's direct chat".to_owned(),
        (JobDelivery::Webhook, _) => {
            format!("posted to {}", job.webhook.as_deref().unwrap_or("a webhook"))
        }
        (JobDelivery::Announce(Overrides { channel: Some(channel), to: Some(to), .. }), _) => {
            format!("to {to} on {channel}")
        }
        (JobDelivery::Announce(Overrides { channel: None, .. }), Some(chat)) => {
            format!("to {}", describe::address(chat))
        }
        (JobDelivery::Announce(Overrides { channel: Some(channel), .. }), _)
            if !channel.is_last() =>
        {
            format!("to the chat that last wrote, if that is on {channel}; --to names one")
        }
        (JobDelivery::Announce(_), _) => {
            "to the chat that last wrote; until one has, it is only in `cron runs`".to_owned()
        }
    }
}

fn maker(job: &JobView) -> String {
    match &job.spec.maker.by {
        Actor::Token(name) => format!("those of the token {name}"),
        Actor::Sender(id) => {
            format!("those of {id}, writing as {}", describe::address(&job.spec.maker.address))
        }
        _ => "an owner's, from the config".to_owned(),
    }
}

pub(super) fn run_line(run: &JobRunView) -> String {
    let status = match run.status {
        Some(status) => code(&status),
        None if run.running => "running".to_owned(),
        None => "removed".to_owned(),
    };
    let trigger = match run.trigger {
        Some(Trigger::CatchUp) => Some("to catch up".to_owned()),
        Some(Trigger::Request) => Some("on request".to_owned()),
        Some(Trigger::Schedule) | None => None,
    };
    let skipped = run.slots.zip(run.reason).map(|(slots, reason)| {
        format!("{}, as {}", count(slots, "slot", "slots"), describe::skip_reason(reason))
    });
    let took = run.duration_ms.map(|millis| duration(Duration::from_millis(millis)));
    let delivery = run.delivery.zip(run.delivery_status).map(|(id, status)| match status {
        DeliveryStatus::Internal => "sent to no chat".to_owned(),
        status => format!("delivery {id} {}", code(&status)),
    });
    let details: Vec<_> = [trigger, skipped, took, delivery].into_iter().flatten().collect();
    let (at, summary) = (local_time(run.at), start_of(run.summary.as_ref()));
    format!("{:>6}  {at}  {status:<7}  {}{summary}", run.seq, details.join(", "))
}

pub(super) fn show_status(status: &CronStatus) -> io::Result<()> {
    let CronStatus { enabled, jobs, running, disabled, next_at } = *status;
    say(format!("{}: {running} running, {disabled} disabled", count(jobs, "job", "jobs")))?;
    match next_at {
        Some(time) => say(format!("the next fires at {}", local_time(time))),
        None if enabled => Ok(()),
        None => say("none fires, as cron.enabled is false"),
    }
}
