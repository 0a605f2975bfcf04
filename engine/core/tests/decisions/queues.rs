use clawtrail_core::{Command, Work};
use serde_json::json;

use crate::world::{World, calls, text};

fn in_mode(mode: &str) -> World {
    let mut world = World::new(
        json!({ "messages": { "queue": { "mode": mode } }, "session": { "dmScope": "main" } }),
    );
    world.say("a", "first");
    world
}

#[test]
fn steer_lets_a_running_tool_finish_skips_the_rest_and_joins_the_turn() {
    let mut world = in_mode("steer");
    world.answer("first", calls(&[("write", "x"), ("write", "y")]));
    world.say("a", "wait");
    world.say("b", "from elsewhere");
    let Work::RunTool(run) = world.work[0].clone() else { panic!() };
    world.run(vec![Command::ToolDone {
        session: run.session,
        step: run.step,
        output: Ok("done".into()),
    }]);
    assert_eq!(world.context()[2..], ["done", "Not run: a new message came first.", "wait"]);

    world.say("a", "too late to steer");
    world.answer("wait", text("one reply"));
    assert_eq!(
        (world.replies(), world.asked()),
        (vec!["one reply".to_owned()], vec!["from elsewhere".to_owned()])
    );
    assert_eq!(world.facts("turn.ended", "others")[0].as_array().unwrap().len(), 1);
}

#[test]
fn collect_merges_what_waits_after_a_quiet_spell_but_keeps_conversations_apart() {
    let mut world = in_mode("collect");
    for (peer, message) in [("a", "second"), ("b", "other"), ("a", "third")] {
        world.say(peer, message);
    }
    world.answer("first", text("1"));
    assert!(world.asked().is_empty());
    world.crash();
    world.pass(1);
    assert_eq!(world.context()[2..], ["second", "third"]);
    world.answer("third", text("2"));
    assert_eq!(world.asked(), ["other"]);
}

#[test]
fn interrupt_ends_the_turn_with_no_reply_and_runs_the_newest() {
    let mut world = in_mode("interrupt");
    world.say("a", "no, this");
    assert_eq!(world.context(), ["first", "no, this"]);
    world.say("b", "may not interrupt");
    assert_eq!(world.facts("turn.ended", "outcome"), json!(["superseded"]));
    assert!(world.replies().is_empty());
}

#[test]
fn debounce_joins_pieces_typed_close_together_and_a_command_does_not_wait() {
    let mut world = World::new(json!({ "messages": { "inbound": { "debounceMs": 2000 } } }));
    world.say("a", "one");
    world.pass(1);
    world.say("a", "two");
    world.say("a", "/status");
    world.pass(1);
    assert!(world.asked().is_empty() && world.replies()[0].contains("2 queued"));
    world.pass(1);
    assert_eq!(world.context(), ["one", "two"]);
}

#[test]
fn a_piece_that_comes_while_its_session_waits_for_a_slot_gets_its_own_quiet_spell() {
    let messages = json!({ "queue": { "mode": "collect" }, "inbound": { "debounceMs": 2000 } });
    let mut world = World::new(
        json!({ "messages": messages, "agents": { "defaults": { "maxConcurrent": 1 } } }),
    );
    world.say("a", "holds the slot");
    world.say("b", "one");
    world.pass(2);
    world.say("b", "two");
    world.answer("holds", text("ok"));
    assert!(world.asked().is_empty());
    world.pass(2);
    assert_eq!(world.context(), ["one", "two"]);
}

#[test]
fn a_message_keeps_its_turn_when_the_clock_is_set_back_into_its_quiet_spell() {
    let messages = json!({ "inbound": { "debounceMs": 2000 } });
    let mut world = World::new(
        json!({ "messages": messages, "agents": { "defaults": { "maxConcurrent": 1 } } }),
    );
    world.say("a", "holds the slot");
    world.pass(2);
    world.say("b", "waits");
    let earlier = world.now;
    world.pass(2);
    world.now = earlier;
    world.answer("holds", text("ok"));
    world.pass(2);
    assert_eq!(world.asked(), ["waits"]);
}
