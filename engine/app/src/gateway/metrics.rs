//! `/metrics`: what `status` knows, as gauges. They are made for each scrape, so the writer keeps none.

use std::sync::atomic::AtomicU64;

use clawtrail_schemas::events::{ChannelState, LiveWork, code};
use clawtrail_schemas::rpc::{ChannelView, CooldownView, LaneView, Status, Workload};
use prometheus_client::encoding::text;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;

/// What the writer cannot say while its log is down is left out, since 0 would be a lie.
pub(super) fn encode(status: &Status) -> String {
    let mut gauges = Gauges(Registry::with_prefix("clawtrail"));
    let version = vec![("version", env!("CARGO_PKG_VERSION").to_owned())];
    gauges.family("build", "Always 1", [(version, 1)]);
    gauges.one("ready", "Whether it accepts messages", status.health.ok.into());
    gauges.one("standby", "Whether it waits to take over", status.standby.into());
    gauges.one("log_head", "The position of the last event", status.head.0);
    if let Some(signed) = &status.signed {
        gauges.one("log_signed_head", "The position of the last event signed", signed.head.0);
    }
    if let Some(relay) = &status.relay {
        gauges.one("relay_up", "Whether events reach NATS", relay.problem.is_none().into());
        gauges.one("relay_lag_events", "Events that the stream has yet to get", relay.lag);
    }
    if let Some(live) = status.live {
        gauges.family("live_work", "Work that has not ended", live_work(live));
    }
    if let Some(dead) = status.dead_deliveries {
        gauges.one("dead_deliveries", "Replies that were given up and wait for an operator", dead);
    }
    status.workload.iter().for_each(|workload| gauges.workload(workload));
    if let Some(runners) = &status.runners {
        gauges.one("runners", "Runners that are alive", runners.alive);
        gauges.one("queued_steps", "Steps that wait for a runner", runners.queued);
        gauges.one("claimed_steps", "Steps that are with a runner", runners.claimed);
    }
    let keys = status.resting.iter().map(rest);
    gauges.family("key_rest_seconds", "What is left of a key's rest; 0 for a rejected key", keys);
    gauges.accounts(&status.channels);

    let mut text = String::new();
    text::encode(&mut text, &gauges.0).expect("a string takes any text");
    text
}

struct Gauges(Registry);

impl Gauges {
    fn one(&mut self, name: &str, help: &str, value: u64) {
        self.0.register(name, help, ConstGauge::new(value));
    }

    fn family(&mut self, name: &str, help: &str, series: impl IntoIterator<Item = (Labels, u64)>) {
        let family = Family::<Labels, Gauge<u64, AtomicU64>>::default();
        for (labels, value) in series {
            family.get_or_create(&labels).set(value);
        }
        self.0.register(name, help, family);
    }

    fn workload(&mut self, workload: &Workload) {
        self.one("paused", "Whether it waits for `resume`", workload.paused_since.is_some().into());
        self.one("unresolved", "Parked turns and unknown outcomes", workload.unresolved);
        self.one(
            "longest_wait_seconds",
            "Of any input that no turn has read",
            workload.longest_wait_ms / 1000,
        );
        let by_lane = |value: fn(&LaneView) -> u64| {
            workload.lanes.iter().map(move |it| (vec![("lane", code(&it.lane))], value(it)))
        };
        self.family("lane_running", "Turns that hold a slot", by_lane(|it| it.running.into()));
        self.family("lane_width", "Its slots", by_lane(|it| it.width.into()));
        self.family(
            "lane_still_seconds",
            "The longest that a turn in it has had no event",
            by_lane(|it| it.still_ms / 1000),
        );
    }

    fn accounts(&mut self, views: &[ChannelView]) {
        let states = views.iter().flat_map(states);
        self.family("channel_state", "1 for the state that an account is in", states);
        let since = views.iter().map(|it| (account(it), it.since.millis().unsigned_abs() / 1000));
        self.family("channel_state_since_seconds", "When it entered that state", since);
        let failures = views.iter().map(|it| (account(it), it.failures.into()));
        self.family("channel_failures", "Its failures since its last stable spell", failures);
    }
}

fn account(ChannelView { account, .. }: &ChannelView) -> Labels {
    vec![("channel", account.channel.to_string()), ("account", account.account_id.to_string())]
}

fn states(view: &ChannelView) -> [(Labels, u64); 5] {
    ChannelState::OF_A_RUNNING_GATEWAY.map(|state| {
        let mut labels = account(view);
        labels.push(("state", code(&state)));
        (labels, (state == view.state).into())
    })
}

fn rest(key: &CooldownView) -> (Labels, u64) {
    let labels = vec![("profile", key.profile.to_string()), ("reason", code(&key.reason))];
    (labels, key.remaining_ms.div_ceil(1000))
}

fn live_work(live: LiveWork) -> [(Labels, u64); 10] {
    let kinds = [
        ("queued_messages", live.queued_messages),
        ("turns", live.turns),
        ("model_calls", live.model_calls),
        ("tool_calls", live.tool_calls),
        ("approvals", live.approvals),
        ("pending_subagents", live.pending_subagents),
        ("running_subagents", live.running_subagents),
        ("unannounced_results", live.unannounced_results),
        ("waiting_deliveries", live.waiting_deliveries),
        ("sends", live.sends),
    ];
    kinds.map(|(kind, count)| (vec![("kind", kind.to_owned())], count))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_label_is_escaped_and_what_is_unknown_is_left_out() {
        let key = json!({
            "profile": r#"p:a"b\c"#, "resting": true, "reason": "rate_limit", "seq": 3,
            "until": "2027-01-01T00:00:00.000Z", "remainingMs": 1500, "failureCounts": {},
        });
        let status =
            json!({ "running": true, "health": { "ok": false }, "head": 7, "resting": [key] });
        let text = encode(&serde_json::from_str(&status.to_string()).unwrap());
        let series: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).skip(1).collect();
        let rest = r#"clawtrail_key_rest_seconds{profile="p:a\"b\\c",reason="rate_limit"} 2"#;
        assert_eq!(
            series,
            ["clawtrail_ready 0", "clawtrail_standby 0", "clawtrail_log_head 7", rest]
        );
    }
}
