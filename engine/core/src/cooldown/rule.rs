//! How long a key rests after a failure, and for which models.

use std::time::Duration;

use clawtrail_schemas::Timestamp;
use clawtrail_schemas::events::{FailureReason, Stats};

const MEMORY: Duration = Duration::from_hours(24);
const REST_MAX: Duration = Duration::from_hours(24);

/// `model` is without its provider. An end that has not passed is never moved.
pub fn after_failure(
    before: &Stats,
    reason: FailureReason,
    model: Option<&str>,
    retry_after: Option<Timestamp>,
    now: Timestamp,
) -> Stats {
    let is_active = |until: Option<Timestamp>| until.is_some_and(|until| until > now);
    let mut stats = before.clone();
    let is_stale = before.last_failure_at.is_some_and(|time| now.since(time) > MEMORY);
    if is_stale || before.until().is_some_and(|until| until <= now) {
        stats.error_count = 0;
        stats.failure_counts.retain(|reason, _| *reason == FailureReason::RateLimit);
    }
    stats.error_count = stats.error_count.saturating_add(1);
    let count = stats.failure_counts.entry(reason).or_default();
    *count = count.saturating_add(1);
    let until = Some(now + length(reason, *count, stats.error_count)).max(retry_after);
    stats.last_failure_at = Some(now);

    if disables(reason) {
        stats.disabled_reason = Some(reason);
        if !is_active(before.disabled_until) {
            stats.disabled_until = until;
        }
        return stats;
    }
    let was_cooling = is_active(before.cooldown_until);
    let is_same_model = before.cooldown_model.as_ref().map(|model| model.as_str()) == model;
    let scope = model.filter(|_| is_model_scoped(reason) && (!was_cooling || is_same_model));
    stats.cooldown_reason = Some(reason);
    stats.cooldown_model = scope.and_then(|model| model.parse().ok());
    if !was_cooling {
        stats.cooldown_until = until;
    }
    stats
}

fn length(reason: FailureReason, of_this_reason: u32, of_all: u32) -> Duration {
    let doubling = |first: Duration| first.saturating_mul(2u32.saturating_pow(of_this_reason - 1));
    match (reason, of_all) {
        (FailureReason::Billing, _) => doubling(Duration::from_mins(10)).min(REST_MAX),
        (FailureReason::AuthPermanent, _) => {
            doubling(Duration::from_mins(10)).min(Duration::from_hours(1))
        }
        (FailureReason::RateLimit, _) => doubling(Duration::from_secs(30)).min(REST_MAX),
        (_, 1) => Duration::from_secs(30),
        (_, 2) => Duration::from_secs(60),
        _ => Duration::from_mins(5),
    }
}

fn disables(reason: FailureReason) -> bool {
    matches!(reason, FailureReason::Billing | FailureReason::AuthPermanent)
}

fn is_model_scoped(reason: FailureReason) -> bool {
    use FailureReason::*;
    matches!(reason, RateLimit | Timeout | ModelNotFound)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rest {
    pub until: Timestamp,
    pub reason: FailureReason,
}

/// What keeps a key from being used for this model, if anything does.
pub fn rest(stats: &Stats, model: Option<&str>, now: Timestamp) -> Option<Rest> {
    let cooling = stats.cooldown_until.filter(|until| *until > now && concerns(stats, model));
    let disabled = stats.disabled_until.filter(|until| *until > now);
    let reason = if disabled.is_some() { stats.disabled_reason } else { stats.cooldown_reason };
    Some(Rest { until: cooling.max(disabled)?, reason: reason.unwrap_or(FailureReason::Unknown) })
}

/// False if the cooldown is another model's alone.
pub(super) fn concerns(stats: &Stats, model: Option<&str>) -> bool {
    let scope = stats.cooldown_model.as_ref();
    let scope = scope.filter(|_| stats.cooldown_reason.is_some_and(is_model_scoped));
    scope.zip(model).is_none_or(|(cooling, asked)| cooling.as_str() == asked)
}
