use std::sync::Arc;

use clawtrail_core::replay::{Replayer, Verdict};
use clawtrail_schemas::events::FailureReason;
use clawtrail_schemas::step::ModelError;
use clawtrail_schemas::{Content, Entry, Event, Inbound};
use serde_json::{Value, json};

use crate::world::{World, calls, in_group, text};

/// Returns how many decisions were checked and skipped, and each difference's type and cause.
pub fn replay(log: &[Entry], what_if: Option<Value>) -> (u64, u64, Vec<String>) {
    let what_if =
        what_if.map(|changes| Arc::new(serde_json::from_value(World::config(changes)).unwrap()));
    let mut replayer =
        Replayer::new(|content: &Arc<Content>| Some(Content::clone(content)), what_if);
    let mut differences = Vec::new();
    for Entry { record, content } in log.iter().cloned() {
        replayer.take(record, content, &mut differences);
    }
    let causes = differences.iter().map(|it| format!("{}: {}", it.kind, it.cause));
    (replayer.checked, replayer.skipped, causes.collect())
}

/// A delegation, a stranger in a group, and a key that fails.
fn busy_world() -> World {
    let mut world = World::new(json!({}));
    world.say("a", "hi");
    world.reply(calls(&[("sessions_spawn", "task")]));
    world.answer("accepted", text("It has started, and I will tell you."));
    world.receive(Inbound { mentioned: false, ..in_group("b", "Claw?") });
    world.reply(Err(ModelError::new(FailureReason::Billing, "")));
    world
}

#[test]
fn a_log_replays_to_the_same_decisions_by_its_own_config_or_an_equal_one() {
    let log = busy_world().log;
    assert_eq!(replay(&log, None), (8, 0, vec![]));
    let same_effect =
        json!({ "bindings": [{ "agentId": "main", "match": { "channel": "webhook" } }] });
    assert_eq!(replay(&log, Some(same_effect)), (8, 0, vec![]));
}

#[test]
fn another_config_changes_only_the_decisions_that_it_bears_on() {
    let log = busy_world().log;
    let to_desk = json!({
        "agents": { "entries": { "main": { "default": true }, "desk": {} } },
        "bindings": [{ "agentId": "desk", "match": { "channel": "webhook", "peer": { "kind": "direct", "id": "a" } } }],
    });
    let cases = [
        (
            to_desk,
            "route.decided: routed to a separate session of desk by binding.peer, bindings[0]",
        ),
        (
            json!({ "channels": { "webhook": { "dmPolicy": "disabled" } } }),
            "message.received: dropped (dm_disabled)",
        ),
        (
            json!({ "channels": { "webhook": { "groupPolicy": "open" } } }),
            "message.dropped: admitted",
        ),
        (
            json!({ "commands": { "ownerAllowFrom": ["webhook:a"] }, "session": { "dmScope": "per-account-channel-peer" } }),
            "message.received: admitted for a turn, from an owner",
        ),
        (
            json!({ "agents": { "defaults": { "subagents": { "maxSpawnDepth": 0 } } } }),
            "spawn.granted: spawn refused (max_depth)",
        ),
    ];
    for (changes, expected) in cases {
        let (_, _, differences) = replay(&log, Some(changes));
        assert!(
            matches!(&differences[..], [only] if only.starts_with(expected)),
            "{differences:?}"
        );
    }
    let cases = [
        (
            json!({ "session": { "sendPolicy": { "default": "deny" } } }),
            "held back by the send policy",
        ),
        (json!({ "channels": { "webhook": { "textChunkLimit": 20 } } }), "in parts of 20"),
    ];
    for (changes, expected) in cases {
        let (_, _, differences) = replay(&log, Some(changes));
        let is_expected = |it: &String| it.starts_with("delivery.planned") && it.contains(expected);
        assert!(!differences.is_empty() && differences.iter().all(is_expected), "{differences:?}");
    }
}

#[test]
fn a_decision_that_its_inputs_do_not_bear_out_is_a_difference_that_names_the_build() {
    let spoilers: [fn(&mut Event); 3] = [
        |event| {
            if let Event::CooldownStarted(it) = event {
                it.stats.error_count = 9
            }
        },
        |event| {
            if let Event::DeliveryPlanned(it) = event {
                it.address.to = "z".parse().unwrap()
            }
        },
        |event| {
            if let Event::RouteDecided(it) = event {
                it.steps.clear()
            }
        },
    ];
    for spoil in spoilers {
        let mut replayer =
            Replayer::new(|content: &Arc<Content>| Some(Content::clone(content)), None);
        let mut differences = Vec::new();
        for Entry { mut record, content } in busy_world().log {
            spoil(&mut record.event);
            replayer.take(record, content, &mut differences);
        }
        assert_eq!(differences[0].build, "test");
        assert!(!matches!(differences[0].replayed, Verdict::Unsendable));
    }
}

#[test]
fn only_what_needs_erased_words_is_skipped() {
    let mut log = busy_world().log;
    log.iter_mut()
        .filter(|entry| entry.record.session.is_some())
        .for_each(|entry| entry.content = None);
    assert_eq!(replay(&log, None), (7, 1, vec![]));
}
