//! `clawtrail cooldowns`, and the methods `cooldowns.*`.

use clawtrail_core::cooldown;
use clawtrail_projections::{self as projections, Cooldown};
use clawtrail_schemas::events::{CooldownEnd, CooldownReset, FailureReason};
use clawtrail_schemas::rpc::{Cleared, CooldownView, Listing};
use clawtrail_schemas::{Event, ProfileId, Seq, Timestamp};
use serde::{Deserialize, Serialize};

use super::limit::Limit;
use super::{Noun, OperationError, Outcome, Plan, Report, text_of};
use crate::clock;
use crate::log::{Filter, Log, LogError};

#[derive(clap::Subcommand, Serialize, Deserialize)]
pub(crate) enum Cooldowns {
    /// List the keys that are resting after a failure, or that were rejected
    #[serde(rename = "cooldowns.list", alias = "models.authStatus")]
    List {
        /// Also the keys whose rest is over, but that have not worked since
        #[arg(long)]
        #[serde(default)]
        all: bool,
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Show why a key rests, with the provider's own words
    #[serde(rename = "cooldowns.get")]
    Show {
        /// As in `openai:default`
        profile: ProfileId,
    },
    /// End a key's rest, and forget its failures
    #[serde(rename = "cooldowns.clear")]
    Clear {
        /// As in `openai:default` [default: every key]
        profile: Option<ProfileId>,
    },
}

impl Noun for Cooldowns {
    const METHODS: &[&str] =
        &["cooldowns.list", "cooldowns.get", "cooldowns.clear", "models.authStatus"];

    fn plan(self) -> Plan {
        match self {
            Self::List { all, limit } => Plan::read(move |log| list(log, all, limit)),
            Self::Show { profile } => Plan::read(move |log| show(log, profile)),
            Self::Clear { profile } => Plan::ClearCooldowns(profile),
        }
    }
}

/// By the clock, since a gateway that is down records no expiry.
pub(crate) fn resting(cooldowns: &projections::Cooldowns) -> Vec<CooldownView> {
    failing(cooldowns).filter(needs_attention).collect()
}

/// A rejected key rests only briefly, and is no better afterwards.
fn needs_attention(key: &CooldownView) -> bool {
    key.resting || !key.reason.is_transient()
}

/// What an operator cleared after the event `after`, as far as `last`.
pub(crate) async fn cleared(log: &Log, after: Seq, last: Seq) -> Result<Cleared, LogError> {
    let mut between =
        Filter { until: last, type_prefix: Some("cooldown.".to_owned()), ..Filter::after(after) };
    let mut cleared = Vec::new();
    while let Some(events) = log.next_page(&mut between).await? {
        for stored in events {
            if let Event::CooldownEnded(ended) | Event::CooldownReset(CooldownReset(ended)) =
                stored.record.event
                && ended.by == CooldownEnd::Operator
            {
                cleared.push(ended.profile);
            }
        }
    }
    Ok(Cleared { cleared, seq: Some(last) })
}

async fn list(log: Log, all: bool, limit: Limit) -> Outcome<Report> {
    let cooldowns = log.rebuild().await?.state.cooldowns;
    let mut keys: Vec<_> = failing(&cooldowns).filter(|key| all || needs_attention(key)).collect();
    keys.sort_by_key(|key| !key.resting);
    Ok(Report::Cooldowns(Listing::first(limit.get(), keys)))
}

async fn show(log: Log, profile: ProfileId) -> Outcome<Report> {
    let cooldowns = log.rebuild().await?.state.cooldowns;
    let mut key =
        failing(&cooldowns).find(|key| key.profile == profile).ok_or(OperationError::NotFound {
            what: "key among those that have failed",
            noun: "cooldowns",
        })?;
    let counted = log.event(key.seq).await?.ok_or(LogError::Gap(key.seq))?.record;
    if let Some(failure) = counted.cause
        && let Some(stored) = log.event(failure).await?
        && let Event::ModelFailed(failed) = stored.record.event
    {
        key.status = failed.status;
        key.detail = text_of(&log, Some(failure)).await?;
    }
    Ok(Report::Cooldown(key))
}

fn failing(cooldowns: &projections::Cooldowns) -> impl Iterator<Item = CooldownView> {
    failing_at(cooldowns, clock::now())
}

pub(super) fn failing_at(
    cooldowns: &projections::Cooldowns,
    now: Timestamp,
) -> impl Iterator<Item = CooldownView> {
    cooldowns.iter().map(move |(profile, cooldown)| view(profile, cooldown, now))
}

fn view(profile: &ProfileId, cooldown: &Cooldown, now: Timestamp) -> CooldownView {
    let stats = &cooldown.stats;
    let until = stats.until().unwrap_or_default();
    // A rest that is over is described as it stood at its last moment.
    let moment = now.min(Timestamp::from_millis(until.millis() - 1));
    let rest = cooldown::rest(stats, None, moment);
    let is_disabled = stats.disabled_until.is_some_and(|until| until > moment);
    CooldownView {
        profile: profile.clone(),
        resting: until > now,
        reason: rest.map_or(FailureReason::Unknown, |rest| rest.reason),
        model: stats.cooldown_model.clone().filter(|_| !is_disabled),
        until,
        remaining_ms: until.since(now).as_millis() as u64,
        failure_counts: stats.failure_counts.clone(),
        last_failure_at: stats.last_failure_at,
        last_probe_at: cooldown.probe.as_ref().map(|probe| probe.at),
        seq: cooldown.counted,
        status: None,
        detail: None,
    }
}

#[cfg(test)]
mod tests {
    use clawtrail_schemas::events::Stats;

    use super::*;

    /// Of a key that hit a rate limit at time zero, and then these failures.
    fn seen_at(seconds: i64, failures: &[FailureReason]) -> CooldownView {
        let fail = |stats: Stats, reason: &FailureReason| {
            cooldown::after_failure(&stats, *reason, Some("small"), None, Timestamp::default())
        };
        let stats = [FailureReason::RateLimit].iter().chain(failures).fold(Stats::default(), fail);
        let cooldown =
            Cooldown { stats, counted: Seq(9), retry_after: None, probe: None, is_over: false };
        view(&ProfileId::default_for("local"), &cooldown, Timestamp::from_millis(seconds * 1000))
    }

    #[test]
    fn a_rest_is_over_by_the_clock_and_keeps_its_reason_and_scope() {
        let (during, after) = (seen_at(10, &[]), seen_at(30, &[]));
        assert_eq!((during.resting, during.remaining_ms), (true, 20_000));
        assert_eq!(
            (during.reason, &during.model),
            (FailureReason::RateLimit, &"small".parse().ok())
        );
        assert_eq!(after, CooldownView { resting: false, remaining_ms: 0, ..during });
    }

    #[test]
    fn a_disabled_key_rests_for_every_model() {
        let key = seen_at(10, &[FailureReason::Billing]);
        assert_eq!((key.reason, key.model), (FailureReason::Billing, None));
    }
}
