//! Keys that have failed, as lines for a person.

use std::io;

use clawtrail_schemas::events::code;
use clawtrail_schemas::rpc::{Cleared, CooldownView};

use super::field;
use crate::cli::terminal::say;
use crate::describe::{local_time, span};

/// Which key, why and for how long.
pub(in crate::cli) fn rest(key: &CooldownView) -> String {
    let scope = key.model.as_ref().map(|model| format!(" for {model}")).unwrap_or_default();
    let verb = if key.resting { "rests" } else { "rested" };
    format!("{} {verb}{scope} until {}: {}", key.profile, end(key), code(&key.reason))
}

pub(super) fn line(key: &CooldownView) -> String {
    let probe = key.last_probe_at.map(|time| format!("; last probed {}", local_time(time)));
    let probe = probe.unwrap_or_default();
    format!("{}; failures: {}{probe}; event {}", rest(key), failures(key), key.seq)
}

pub(super) fn show(key: &CooldownView) -> io::Result<()> {
    field("profile", Some(&key.profile))?;
    field("reason", Some(code(&key.reason)))?;
    field("for", Some(key.model.as_ref().map_or("every model", |model| model.as_str())))?;
    field("until", Some(end(key)))?;
    field("failures", Some(failures(key)))?;
    field("failed", key.last_failure_at.map(local_time))?;
    field("probed", key.last_probe_at.map(local_time))?;
    field("event", Some(key.seq))?;
    field("status", key.status)?;
    field("said", key.detail.as_ref())
}

pub(in crate::cli) fn show_cleared(Cleared { cleared, .. }: &Cleared) -> io::Result<()> {
    if cleared.is_empty() {
        return say("no key was resting");
    }
    cleared.iter().try_for_each(|key| say(format!("{key} is free, and its failures are forgotten")))
}

fn end(key: &CooldownView) -> String {
    let distance =
        if key.resting { format!("in {}", span(key.remaining_ms)) } else { "over".into() };
    format!("{} ({distance})", local_time(key.until))
}

fn failures(key: &CooldownView) -> String {
    let counts = key.failure_counts.iter();
    let counts: Vec<_> =
        counts.map(|(reason, count)| format!("{count} {}", code(reason))).collect();
    counts.join(", ")
}
