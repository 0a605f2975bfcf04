//! Model calls, cooldowns and compactions, as sentences.

use clawtrail_schemas::Timestamp;
use clawtrail_schemas::events::{
    Attempt, CompactionCompleted, CompactionStarted, CompactionTrigger, CooldownEnd,
    CooldownStarted, FailureReason, IdentifierCheck, ModelFailed, ModelRequested, ModelResponded,
    Rejected, StopReason, code,
};

use super::{count, duration};

pub(super) fn requested(requested: &ModelRequested) -> String {
    let ModelRequested { model, profile, attempt, summary, passed_over, .. } = requested;
    let purpose = if *summary { " for a summary" } else { "" };
    let attempt = if *attempt > 1 { format!(", attempt {attempt}") } else { String::new() };
    let passed = match passed_over.len() as u64 {
        0 => String::new(),
        keys => format!(", passing over {}", count(keys, "other choice", "other choices")),
    };
    format!("{model} is asked{purpose} with key {profile}{attempt}{passed}")
}

pub(crate) fn passed_over(attempt: &Attempt, at: Timestamp) -> String {
    let Attempt { model, profile, reason, resting_until, .. } = attempt;
    let Some(profile) = profile else { return format!("{model}: it has no key") };
    let left = resting_until.map(|until| format!(" for {} more", duration(until.since(at))));
    format!("{model} with key {profile}: it rests{} ({})", left.unwrap_or_default(), code(reason))
}

pub(super) fn responded(responded: &ModelResponded) -> String {
    let what = if responded.summary { "writes a summary" } else { "answers" };
    let cut = match responded.stop {
        StopReason::Length => ", up to its length limit",
        StopReason::Filtered => ", until a content filter stops it",
        StopReason::End | StopReason::ToolCalls => "",
    };
    match responded.calls {
        0 => format!("the model {what}{cut}"),
        calls => format!("the model calls {}", count(calls.into(), "tool", "tools")),
    }
}

pub(super) fn failed(failed: &ModelFailed, at: Timestamp) -> String {
    let status = failed.status.map(|status| format!(", HTTP {status}")).unwrap_or_default();
    let next = match (failed.rejected, failed.retry_at) {
        (Some(Rejected::Images), _) => " and is asked again without the images".to_owned(),
        (Some(Rejected::Reasoning), _) => {
            " and is asked again without the earlier reasoning".to_owned()
        }
        (None, Some(time)) => format!(" and is asked again in {}", duration(time.since(at))),
        (None, None) if failed.reason == FailureReason::ContextOverflow => {
            " and needs a shorter history".to_owned()
        }
        (None, None) => String::new(),
    };
    let ModelFailed { model, profile, reason, .. } = failed;
    format!("{model} fails with key {profile} ({}{status}){next}", code(reason))
}

pub(super) fn rests(started: &CooldownStarted, at: Timestamp) -> String {
    let stats = &started.stats;
    let scope = stats.cooldown_model.as_ref().filter(|_| stats.until() == stats.cooldown_until);
    let scope = scope.map(|model| format!(", for the model {model} only")).unwrap_or_default();
    let (profile, length) = (&started.profile, duration(started.until.since(at)));
    format!("key {profile} rests for {length} ({}){scope}", code(&started.reason))
}

pub(super) fn compacting(started: &CompactionStarted) -> String {
    let why = match started.trigger {
        CompactionTrigger::Budget => "as the context is nearly full",
        CompactionTrigger::Overflow => "as the context is too long for the model",
        CompactionTrigger::Request => "on request",
    };
    format!("a compaction begins {why} ({} of {} tokens)", started.tokens_before, started.window)
}

pub(super) fn cooldown_end(by: CooldownEnd) -> &'static str {
    match by {
        CooldownEnd::Expiry => "its time is up",
        CooldownEnd::Success => "a call worked",
        CooldownEnd::Operator => "an operator said so",
        CooldownEnd::KeyChanged => "its key has changed",
    }
}

pub(super) fn compacted(completed: &CompactionCompleted) -> String {
    let CompactionCompleted { entries, replaced_tokens, summary_tokens, .. } = completed;
    let entries = count((*entries).into(), "entry", "entries");
    let counts = identifier_counts(completed.identifiers);
    format!(
        "a summary of {summary_tokens} tokens replaces {entries} ({replaced_tokens} tokens){counts}"
    )
}

/// To follow a sentence. Empty if none was found.
pub(crate) fn identifier_counts(check: Option<IdentifierCheck>) -> String {
    let IdentifierCheck { found, mended, appended, left_out } = check.unwrap_or_default();
    if found == 0 {
        return String::new();
    }
    let found = count(found.into(), "identifier", "identifiers");
    format!("; {found}, {mended} mended, {appended} appended, {left_out} left out")
}
