//! Model calls, cooldowns and compactions, as sentences.

use clawtrail_schemas::events::{
    Attempt, CompactionCompleted, CooldownEnd, CooldownStarted, FailureReason, IdentifierCheck,
    ModelFailed, ModelRequested, Rejected, code,
};

use super::{count, local_time};

pub(super) fn requested(requested: &ModelRequested) -> String {
    let ModelRequested { model, profile, attempt, summary, passed_over, .. } = requested;
    let purpose = if *summary { " for a summary" } else { "" };
    let passed: String =
        passed_over.iter().map(|it| format!("; passes over {}", passed(it))).collect();
    format!("asks {model}{purpose} with {profile}, attempt {attempt}{passed}")
}

fn passed(Attempt { model, profile, reason, .. }: &Attempt) -> String {
    match profile {
        Some(profile) => format!("{model} with {profile} ({})", code(reason)),
        None => format!("{model} (no key)"),
    }
}

pub(super) fn failed(failed: &ModelFailed) -> String {
    let status = failed.status.map(|status| format!(" ({status})")).unwrap_or_default();
    let next = match (failed.rejected, failed.retry_at) {
        (Some(Rejected::Images), _) => "; goes without the images".to_owned(),
        (Some(Rejected::Reasoning), _) => "; goes without the earlier reasoning".to_owned(),
        (None, Some(time)) => format!("; tries again at {}", local_time(time)),
        (None, None) if failed.reason == FailureReason::ContextOverflow => {
            "; needs room".to_owned()
        }
        (None, None) => String::new(),
    };
    format!("{} with {}: {}{status}{next}", failed.model, failed.profile, code(&failed.reason))
}

pub(super) fn rests(started: &CooldownStarted) -> String {
    let stats = &started.stats;
    let scope = stats.cooldown_model.as_ref().filter(|_| stats.until() == stats.cooldown_until);
    let scope = scope.map(|model| format!(" for {model}")).unwrap_or_default();
    let (profile, until) = (&started.profile, local_time(started.until));
    format!("{profile} rests{scope} until {until} ({})", code(&started.reason))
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
    format!("{entries} go from {replaced_tokens} to {summary_tokens} tokens{counts}")
}

/// To follow a sentence. Empty if none was found.
pub(in crate::cli) fn identifier_counts(check: Option<IdentifierCheck>) -> String {
    let IdentifierCheck { found, mended, appended, left_out } = check.unwrap_or_default();
    if found == 0 {
        return String::new();
    }
    let found = count(found.into(), "identifier", "identifiers");
    format!("; {found}, {mended} mended, {appended} appended, {left_out} left out")
}
