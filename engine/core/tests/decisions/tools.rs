//! The built-in tools, and the steps of a spawn.

use clawtrail_core::Work;
use serde_json::{Value, json};

use crate::world::{World, call, calls, in_group, text};

fn with_child() -> (World, Value) {
    let mut world = World::new(json!({}));
    world.say("a", "go");
    world.answer("go", calls(&[("sessions_spawn", "task")]));
    let child = world.facts("spawn.granted", "child")[0].clone();
    (world, child)
}

#[test]
fn yield_ends_the_turn_with_no_reply_and_is_refused_with_nothing_to_wait_for() {
    let (mut world, _) = with_child();
    world.answer("accepted", call("sessions_yield", json!({})));
    world.answer("task", text("result"));
    world.answer("result", call("sessions_yield", json!({})));
    world.answer("nothing to wait for", text("done"));
    assert_eq!(world.replies(), ["done"]);
}

#[test]
fn a_parent_can_list_steer_and_cancel_its_child() {
    let (mut world, child) = with_child();
    world.answer("accepted", call("subagents", json!({})));
    world.answer(
        "RUNNING",
        call("sessions_send", json!({ "sessionKey": child, "message": "and also" })),
    );
    world.answer("task", text("not the end"));
    assert!(world.asked().iter().any(|asked| asked.starts_with("and also")));
    world.answer("queued", call("subagents", json!({ "action": "cancel", "sessionKey": child })));
    world.answer(r#""killed":1"#, text("cancelled"));
    assert!(world.asked()[0].contains("was killed"));
}

#[test]
fn session_tools_see_only_their_own_tree_and_a_child_cannot_message_anyone() {
    let (mut world, child) = with_child();
    world.answer("task", call("message", json!({ "message": "hi" })));
    assert!(world.asked().iter().any(|asked| asked.contains("no tool named")));

    world.say("b", "spy");
    world.answer("spy", call("sessions_history", json!({ "sessionKey": child })));
    world.answer(
        "only the sessions",
        call("sessions_send", json!({ "sessionKey": child, "message": "x" })),
    );
    world.answer("one of your running", call("sessions_list", json!({})));
    assert!(!world.asked().last().unwrap().contains("subagent"));

    world.answer("accepted", call("session_status", json!({})));
    world.answer("Active subagents: 1", call("agents_list", json!({})));
    world.answer(r#"["main"]"#, call("sessions_history", json!({ "sessionKey": child })));
    assert!(matches!(world.work.last(), Some(Work::ReadHistory(read)) if json!(read.of) == child));
}

#[test]
fn a_childs_model_is_the_one_asked_for_else_configured_else_inherited() {
    let entries = json!({
        "main": { "default": true, "model": "p/parent", "subagents": { "allowAgents": ["*"] } },
        "own": { "model": "p/own", "workspace": "/desk" },
        "small": { "subagents": { "model": "p/small" } },
    });
    let mut world = World::new(json!({ "agents": { "entries": entries } }));
    world.say("a", "go");
    let asks = [
        json!({}),
        json!({ "agentId": "own" }),
        json!({ "agentId": "small" }),
        json!({ "model": "p/own" }),
    ];
    for (asked, mut arguments) in ["go", "accepted", "accepted", "accepted"].into_iter().zip(asks) {
        arguments["task"] = "task".into();
        world.answer(asked, call("sessions_spawn", arguments));
    }
    assert_eq!(
        world.facts("subagent.registered", "model"),
        json!(["p/parent", "p/own", "p/small", "p/own"])
    );
    assert_eq!(
        world.facts("subagent.registered", "modelBy"),
        json!(["parent", "target_agent", "agent_subagents", "argument"])
    );
    assert!(world.log.iter().any(|entry| json!(entry.content)["task"]["workspace"] == "/desk"));
    world
        .answer("accepted", call("sessions_spawn", json!({ "task": "task", "model": "p/costly" })));
    assert!(world.asked().last().unwrap().contains("no such model"));
}

#[test]
fn a_fork_reads_its_parents_context_and_attachments_come_only_within_their_limits() {
    let attachments = json!({ "enabled": true, "maxFileBytes": 5 });
    let mut world =
        World::new(json!({ "tools": { "sessions_spawn": { "attachments": attachments } } }));
    let with_file = |content| json!({ "task": "task", "context": "fork", "attachments": [{ "name": "a.txt", "content": content }] });
    world.say("a", "go");
    world.answer("go", call("sessions_spawn", with_file("too long")));
    world.answer("attach at most", call("sessions_spawn", with_file("short")));
    world.answer("accepted", text("working"));
    let context = world.context();
    assert_eq!(
        (context.len(), &*context[0], &*context[3]),
        (4, "go", "task\n\n[Attached file \"a.txt\"]\nshort")
    );
}

#[test]
fn yield_cannot_leave_a_message_unanswered_for_the_sake_of_anothers_child() {
    let (mut world, _) = with_child();
    world.answer("accepted", text("working"));
    world.say("a", "something else");
    world.answer("something else", call("sessions_yield", json!({})));
    assert!(world.asked().last().unwrap().contains("nothing to wait for"));
}

#[test]
fn a_guest_cannot_steer_or_cancel_an_owners_subagent_or_hand_over_the_group() {
    let commands = json!({ "ownerAllowFrom": ["webhook:owner"] });
    let mut world = World::new(
        json!({ "commands": commands, "channels": { "webhook": { "groupPolicy": "open" } } }),
    );
    world.receive(in_group("owner", "go"));
    world.answer("go", calls(&[("sessions_spawn", "task")]));
    world.answer("accepted", text("working"));
    let child = world.facts("spawn.granted", "child")[0].clone();
    world.receive(in_group("guest", "meddle"));
    world.answer("meddle", call("sessions_send", json!({ "sessionKey": child, "message": "x" })));
    world.answer(
        "someone else's",
        call("subagents", json!({ "action": "cancel", "sessionKey": child })),
    );
    world.answer("someone else's", call("sessions_spawn", json!({ "task": "x", "thread": true })));
    assert!(world.asked().last().unwrap().contains("cannot be bound"));
}

#[test]
fn a_quiet_child_is_nothing_to_yield_to() {
    let mut world = World::new(json!({}));
    world.say("a", "go");
    world.answer(
        "go",
        call("sessions_spawn", json!({ "task": "task", "expectsCompletionMessage": false })),
    );
    world.answer("accepted", call("sessions_yield", json!({})));
    assert!(world.asked().last().unwrap().contains("nothing to wait for"));
}

#[test]
fn arguments_of_absurd_depth_are_refused_and_not_sent_back_to_the_provider() {
    let mut world = World::new(json!({}));
    world.say("a", "go");
    let deep = format!(r#"{{"task":"t","x":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    world.answer("go", Ok(clawtrail_schemas::step::ModelReply::call("sessions_spawn", deep)));
    let request = json!(world.request()).to_string();
    assert!(request.contains("over 64 levels") && !request.contains("[[["), "{request:.400}");
}
