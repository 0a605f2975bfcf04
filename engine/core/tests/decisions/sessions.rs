use clawtrail_core::Receipt;
use clawtrail_schemas::Inbound;
use clawtrail_schemas::events::DropReason;
use serde_json::{Value, json};

use crate::world::{World, calls, in_group, text};

fn after_one_turn(config: Value) -> World {
    let mut world = World::new(config);
    world.say("a", "old");
    world.answer("old", text("noted"));
    world
}

#[test]
fn new_empties_the_context_and_what_follows_it_is_the_first_message() {
    let mut world = after_one_turn(
        json!({ "models": { "providers": { "p": { "models": [{ "id": "big" }] } } } }),
    );
    world.say("a", " /NEW p/big and/or this");
    world.crash();
    assert_eq!(world.context(), ["and/or this"]);
    assert_eq!(world.model_calls()[0].model.as_str(), "p/big");

    world.say("a", "/reset");
    assert!(world.asked().is_empty());
    world.say("a", "/newer is no command");
    assert_eq!(world.context(), ["/newer is no command"]);
    assert_eq!(world.model_calls()[0].model.as_str(), "some/model");
}

#[test]
fn stop_ends_the_turn_the_queue_and_the_whole_tree_and_wakes_nobody() {
    let mut world = World::new(json!({}));
    world.say("a", "go");
    world.answer("go", calls(&[("sessions_spawn", "child")]));
    world.answer("child", calls(&[("sessions_spawn", "grandchild")]));
    world.say("a", "queued");
    world.say("a", "/stop");
    assert_eq!(world.replies(), ["Stopped, with 2 subagents."]);
    assert_eq!(world.facts("subagent.ended", "status"), json!(["KILLED", "KILLED"]));
    world.crash();
    assert!(world.asked().is_empty() && world.engine.state().subagents.iter().len() == 0);
}

#[test]
fn only_those_listed_may_use_commands() {
    let mut world = World::new(json!({ "commands": { "allowFrom": { "webhook": ["boss"] } } }));
    assert!(matches!(
        world.say("a", "/stop"),
        Receipt::Dropped { reason: DropReason::CommandNotAllowed, .. }
    ));
    world.say("boss", "/status");
    assert!(world.replies()[0].contains("Model: some/model") && world.asked().is_empty());
}

#[test]
fn a_session_resets_when_idle_or_at_its_hour_whichever_rule_is_nearest() {
    let resets_after = |session: Value, hours: u64| {
        let mut world = after_one_turn(json!({ "session": session }));
        world.pass(hours * 3600);
        world.crash();
        world.say("a", "new");
        (world.context().len() == 1).then(|| world.facts("session.reset", "trigger")[0].clone())
    };
    // The world begins at 19:53 UTC.
    assert_eq!(resets_after(json!({}), 100), None);
    assert_eq!(resets_after(json!({ "reset": {} }), 8), None);
    assert_eq!(resets_after(json!({ "reset": {} }), 9), Some(json!("daily")));
    assert_eq!(resets_after(json!({ "reset": { "atHour": 20 } }), 1), Some(json!("daily")));
    let idle = json!({ "mode": "idle", "idleMinutes": 120 });
    assert_eq!(
        resets_after(json!({ "reset": { "atHour": 20 }, "resetByType": { "dm": idle } }), 1),
        None
    );
    assert_eq!(resets_after(json!({ "resetByType": { "direct": idle } }), 2), Some(json!("idle")));
    assert_eq!(
        resets_after(
            json!({ "reset": idle, "resetByChannel": { "webhook": { "mode": "none" } } }),
            9
        ),
        None
    );
}

#[test]
fn in_a_group_neither_the_clock_nor_another_bots_command_loses_what_was_just_said() {
    let reset = json!({ "mode": "idle", "idleMinutes": 1 });
    let mut world = World::new(
        json!({ "session": { "reset": reset }, "channels": { "webhook": { "groupPolicy": "open" } } }),
    );
    world.receive(in_group("a", "old"));
    world.answer("old", text("noted"));
    world.pass(60);
    for aside in ["lunch?", "/new@other_bot"] {
        world.receive(Inbound { mentioned: false, ..in_group("a", aside) });
    }
    world.receive(in_group("b", "well?"));
    assert_eq!(world.context(), ["lunch?", "/new@other_bot", "well?"]);
}
