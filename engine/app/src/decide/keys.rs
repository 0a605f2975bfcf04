//! The kinds `cooldown` and `order`, whose times are Unix milliseconds.

use std::collections::BTreeMap;

use clawtrail_core::Rules;
use clawtrail_core::cooldown::{self, Profile};
use clawtrail_schemas::config::AuthMode;
use clawtrail_schemas::events::{FailureReason, Stats};
use clawtrail_schemas::{Pattern, ProfileId, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub(super) struct CooldownInput {
    reason: FailureReason,
    now: i64,
    model: Option<String>,
    #[serde(default)]
    stats: StatsInMillis,
}

#[derive(Deserialize)]
pub(super) struct OrderInput {
    provider: String,
    now: i64,
    model: Option<String>,
    profiles: Vec<ProfileInput>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProfileInput {
    id: ProfileId,
    provider: String,
    #[serde(rename = "type")]
    mode: AuthMode,
    last_used: Option<i64>,
    #[serde(flatten)]
    stats: StatsInMillis,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StatsInMillis {
    error_count: u32,
    failure_counts: BTreeMap<FailureReason, u32>,
    last_failure_at: Option<i64>,
    cooldown_until: Option<i64>,
    cooldown_reason: Option<FailureReason>,
    cooldown_model: Option<Pattern>,
    disabled_until: Option<i64>,
    disabled_reason: Option<FailureReason>,
}

impl From<StatsInMillis> for Stats {
    fn from(stats: StatsInMillis) -> Self {
        Self {
            error_count: stats.error_count,
            failure_counts: stats.failure_counts,
            last_failure_at: stats.last_failure_at.map(Timestamp::from_millis),
            cooldown_until: stats.cooldown_until.map(Timestamp::from_millis),
            cooldown_reason: stats.cooldown_reason,
            cooldown_model: stats.cooldown_model,
            disabled_until: stats.disabled_until.map(Timestamp::from_millis),
            disabled_reason: stats.disabled_reason,
        }
    }
}

pub(super) fn decide_cooldown(CooldownInput { reason, now, model, stats }: CooldownInput) -> Value {
    let now = Timestamp::from_millis(now);
    let stats = cooldown::after_failure(&stats.into(), reason, model.as_deref(), None, now);
    let mut result = json!(stats);
    let times = [
        ("lastFailureAt", stats.last_failure_at),
        ("cooldownUntil", stats.cooldown_until),
        ("disabledUntil", stats.disabled_until),
    ];
    for (key, time) in times {
        if let Some(time) = time {
            result[key] = time.millis().into();
        }
    }
    result
}

pub(super) fn decide_order(rules: &Rules, input: &OrderInput) -> Value {
    let own = input.profiles.iter().filter(|profile| profile.provider == input.provider);
    let own: Vec<(_, Stats)> = own.map(|profile| (profile, profile.stats.clone().into())).collect();
    let profiles = own.iter().map(|(profile, stats)| Profile {
        id: &profile.id,
        mode: profile.mode,
        last_used: profile.last_used.map(Timestamp::from_millis),
        stats: Some(stats),
    });
    let (auth, now) = (&rules.config().auth, Timestamp::from_millis(input.now));
    let ranked =
        cooldown::order(auth, &input.provider, input.model.as_deref(), profiles.collect(), now);
    let order: Vec<_> = ranked.iter().map(|(profile, _)| profile.id).collect();
    let ready = ranked.iter().take_while(|(_, rest)| rest.is_none()).count();
    json!({ "order": order, "ready": order[..ready] })
}
