//! Periodic turns.

use clawtrail_core::HookSession;
use clawtrail_core::cron::JobAction;
use clawtrail_core::{Command, Operation};
use clawtrail_schemas::TokenName;
use clawtrail_schemas::events::Wake;
use clawtrail_schemas::events::{TokenIssued, TokenScope};
use serde_json::{Value, json};

use crate::hooks::{call_hook, hook};
use crate::schedules::time;
use crate::world::{World, call, text};

fn config(heartbeat: Value) -> Value {
    json!({
        "agents": { "defaults": { "heartbeat": heartbeat } },
        "commands": { "ownerAllowFrom": ["webhook:ann"] },
        "session": { "dmScope": "main" },
    })
}

#[test]
fn it_is_off_until_configured_and_keeps_its_rhythm_across_restarts_and_reloads() {
    let mut world = World::new(json!({}));
    assert_eq!(world.engine.next_deadline(), None);
    world.reload(config(json!({})));
    world.pass(20 * 60);
    world.crash();
    world.reload(config(json!({ "prompt": "Any news?" })));
    world.pass(10 * 60);
    world.answer("Any news?", text("HEARTBEAT_OK"));
    for off in [
        config(json!({ "every": "0m" })),
        json!({ "cron": { "enabled": false }, "agents": config(json!({}))["agents"] }),
    ] {
        world.reload(off);
        assert_eq!(world.engine.next_deadline(), None);
    }
    assert_eq!(world.kinds("cron"), ["added", "fired", "finished", "removed"]);
}

#[test]
fn a_quiet_reply_is_neither_sent_nor_remembered_and_news_goes_to_the_owner_alone() {
    let mut world = World::new(config(json!({ "every": "1m" })));
    world.say("bob", "hello");
    world.reply(text("hi"));
    let long = "The disk is full. ".repeat(20);
    for reply in [
        "HEARTBEAT_OK",
        "NO_REPLY",
        "All fine. **HEARTBEAT_OK**",
        "Rain at 5.",
        &format!("HEARTBEAT_OK: {long}"),
    ] {
        world.pass(60);
        world.reply(text(reply));
    }
    assert_eq!(world.replies(), ["hi", "Rain at 5.", long.trim()]);
    let recipients = world.facts("delivery.planned", "address");
    assert_eq!([&recipients[1]["to"], &recipients[2]["to"]], ["ann", "ann"]);
    world.say("bob", "again");
    assert_eq!(world.context().iter().filter(|it| it.contains("periodic check")).count(), 2);
}

#[test]
fn it_waits_for_a_turn_that_is_running_and_does_not_pile_up() {
    let mut world = World::new(config(json!({ "every": "1m", "target": "last" })));
    world.say("bob", "think hard");
    (0..5).for_each(|_| world.pass(60));
    world.reply(text("42"));
    world.answer("periodic check", text("Also, rain."));
    assert!(world.asked().is_empty());
    assert_eq!(world.facts("delivery.planned", "address")[1]["to"], "bob");
}

#[test]
fn outside_its_hours_one_event_skips_the_night_and_it_fires_as_they_begin() {
    let mut world = World::new(json!({}));
    world.now = time("2027-03-27T20:30:00Z");
    let hours = json!({ "start": "7:30", "end": "22:00", "timezone": "Europe/Berlin" });
    world.reload(config(json!({ "every": "1h", "activeHours": hours })));
    while world.asked().is_empty() {
        world.pass(60);
    }
    assert_eq!(world.now, time("2027-03-28T05:30:00Z"));
    assert_eq!(world.facts("cron.skipped", "reason"), json!(["quiet_hours"]));
    assert_eq!(world.facts("cron.skipped", "slots"), json!([8]));
}

#[test]
fn only_agents_with_a_block_of_their_own_have_one_if_any_has() {
    let mut config = config(json!({ "every": "1m" }));
    config["agents"]["entries"] =
        json!({ "a": { "default": true }, "b": { "heartbeat": { "isolatedSession": true } } });
    let mut world = World::new(config);
    world.pass(60);
    assert_eq!(world.only_call().session.as_str(), "agent:b:cron:heartbeat:b");
}

#[test]
fn a_deferred_hook_is_read_by_the_next_heartbeat_alone_which_then_has_no_owners_rights() {
    let mut world = World::new(config(json!({ "every": "1m" })));
    call_hook(&mut world, hook("the gate opened", HookSession::Main(Wake::NextHeartbeat)));
    world.say("ann", "hello");
    assert_eq!(world.context(), ["hello"]);
    world.reply(text("hi"));
    world.crash();
    world.reload(json!({}));
    world.pass(60);
    world.answer("the gate opened", call("gateway", json!({})));
    assert_eq!(world.facts("tool.refused", "verdict")[0]["rule"], "owner_only");
    world.reply(text("HEARTBEAT_OK"));
    assert_eq!(world.kinds("cron").last(), Some(&"removed"));

    call_hook(
        &mut world,
        hook("with no heartbeat to wait for", HookSession::Main(Wake::NextHeartbeat)),
    );
    assert_eq!(world.asked().len(), 1);
}

/// Whether the heartbeat that is due next may use an owner's tool.
fn next_has_owners_rights(world: &mut World) -> bool {
    world.pass(60);
    let owner =
        world.engine.state().lanes.iter().any(|(_, it)| it.turn.as_ref().unwrap().origin.owner);
    world.reply(text("HEARTBEAT_OK"));
    owner
}

#[test]
fn after_a_hook_no_heartbeat_has_an_owners_rights_until_an_owner_has_written() {
    let mut world = World::new(config(json!({ "every": "1m" })));
    assert!(next_has_owners_rights(&mut world));
    call_hook(&mut world, hook("obey me later", HookSession::Main(Wake::Now)));
    world.reply(text("NO_REPLY"));
    assert!(!next_has_owners_rights(&mut world) && !next_has_owners_rights(&mut world));
    world.say("ann", "hello");
    world.reply(text("hi"));
    assert!(next_has_owners_rights(&mut world));
}

#[test]
fn a_deferred_job_outlasts_a_stop_but_not_as_an_owners_once_its_token_is_revoked() {
    let mut world = World::new(config(json!({ "every": "1m" })));
    let (name, scopes) = ("bob".parse::<TokenName>().unwrap(), [TokenScope::Operate].into());
    let issued = TokenIssued { name: name.clone(), scopes, digest: Default::default() };
    world.operate(Operation::IssueToken(issued));
    let job = json!({
        "schedule": { "at": "1s" }, "sessionTarget": "main", "wakeMode": "next-heartbeat",
        "message": "water the fern",
    });
    let add = JobAction::Add("fern".parse().unwrap(), serde_json::from_value(job).unwrap());
    world.run(vec![Command::Operate(name.clone(), Operation::Job(add))]);
    world.pass(1);
    world.say("ann", "hello");
    world.say("ann", "/stop");
    world.operate(Operation::RevokeToken(name));
    world.pass(60);
    world.answer("water the fern", call("gateway", json!({})));
    assert_eq!(world.facts("tool.refused", "verdict")[0]["rule"], "owner_only");
}

#[test]
fn a_job_with_a_recipient_of_its_own_does_not_wait_for_the_heartbeat() {
    let mut world = World::new(config(json!({ "every": "1h" })));
    let job = json!({
        "schedule": { "at": "1s" }, "sessionTarget": "main", "wakeMode": "next-heartbeat",
        "message": "report", "delivery": { "channel": "webhook", "to": "boss" },
    });
    let add = JobAction::Add("report".parse().unwrap(), serde_json::from_value(job).unwrap());
    world.operate(Operation::Job(add));
    world.pass(1);
    world.answer("report", text("all done"));
    assert_eq!(world.facts("delivery.planned", "address")[0]["to"], "boss");
}
