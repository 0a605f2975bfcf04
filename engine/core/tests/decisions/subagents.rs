use clawtrail_schemas::step::ModelReply;
use serde_json::json;

use crate::world::{World, call, calls, text};

const SPAWN: &str = "sessions_spawn";

fn with_limits(subagents: serde_json::Value) -> World {
    let mut world = World::new(json!({ "agents": { "defaults": { "subagents": subagents } } }));
    world.say("a", "question");
    world
}

#[test]
fn f2_results_that_come_during_the_parents_turn_wait_and_are_read_together() {
    let mut world = with_limits(json!({}));
    world.answer("question", calls(&[(SPAWN, "left"), (SPAWN, "right")]));
    world.answer("left", text("L"));
    world.answer("right", text("R"));
    world.pass(3000);
    world.crash();
    assert_eq!(world.engine.state().live_work().unannounced_results, 2);

    world.answer("accepted", text("working"));
    let transcript = world.model_calls().remove(0).ask.positions();
    let read: Vec<_> =
        transcript[transcript.len() - 2..].iter().map(|seq| world.content(*seq)).collect();
    assert!(read[0].text().ends_with("\nL") && read[1].text().ends_with("\nR"));
    world.answer("R", text("both"));
    assert_eq!(world.replies(), ["working", "both"]);
    assert_eq!(world.facts("turn.ended", "settled"), json!([true, true, false, true]));
    assert_eq!(world.engine.state().subagents.iter().len(), 0);
}

#[test]
fn a_run_is_complete_only_when_its_own_children_are() {
    let mut world = with_limits(json!({}));
    world.answer("question", calls(&[(SPAWN, "child")]));
    world.answer("accepted", text("working"));
    world.answer("child", calls(&[(SPAWN, "grandchild")]));
    world.answer("accepted", text("not a result"));
    assert_eq!(world.facts("subagent.ended", "status"), json!([]));

    world.answer("grandchild", text("deep"));
    world.answer("deep", text("middle"));
    world.answer("middle", text("top"));
    assert_eq!(world.replies(), ["working", "top"]);
}

#[test]
fn a_spawn_past_a_limit_is_refused_and_the_model_is_told_why() {
    let mut world = with_limits(json!({ "maxSpawnDepth": 1, "maxChildrenPerAgent": 1 }));
    world.answer(
        "question",
        Ok(ModelReply::call(SPAWN, json!({ "task": "x", "agentId": "other" }).to_string())),
    );
    world.answer("not_allowed", calls(&[(SPAWN, "child"), (SPAWN, "one too many")]));
    world.answer("max_children", text("working"));
    world.answer("child", calls(&[(SPAWN, "too deep")]));
    assert!(world.asked()[0].contains("max_depth"));
    assert_eq!(
        world.facts("spawn.refused", "reason"),
        json!(["not_allowed", "max_children", "max_depth"])
    );
    assert_eq!(world.facts("subagent.registered", "depth"), json!([1]));
}

#[test]
fn a_child_that_overruns_or_never_gets_a_slot_ends_in_an_error_that_its_parent_reads() {
    let mut world = with_limits(json!({ "runTimeoutSeconds": 10, "maxConcurrent": 1 }));
    world.answer("question", calls(&[(SPAWN, "slow"), (SPAWN, "waiting")]));
    world.answer("accepted", text("working"));
    assert_eq!(world.engine.state().live_work().pending_subagents, 1);
    world.pass(10);
    assert_eq!(world.facts("subagent.ended", "status"), json!(["ERROR", "ERROR"]));
    assert!(world.asked()[0].contains("failed"));
}

#[test]
fn a_child_whose_side_effect_is_in_doubt_is_not_resumed() {
    let mut world = with_limits(json!({}));
    world.answer("question", calls(&[(SPAWN, "child")]));
    world.answer("accepted", text("working"));
    world.answer("child", calls(&[("write", "x"), ("write", "y")]));
    world.crash();
    assert_eq!(world.facts("tool.started", "tool"), json!(["write"]));
    assert!(world.asked()[0].contains("may or may not have acted"));
}

#[test]
fn a_parent_that_delegates_every_result_again_runs_out_of_subagents() {
    let mut world = World::new(json!({ "clawtrail": { "maxSpawns": 3 } }));
    world.say("a", "result");
    for _ in 0..3 {
        world.answer("result", calls(&[(SPAWN, "task")]));
        world.answer("accepted", text("working"));
        world.answer("task", text("result"));
    }
    world.answer("result", calls(&[(SPAWN, "task")]));
    world.answer("max_spawns", text("enough"));
    world.say("a", "another message");
    world.answer("another", calls(&[(SPAWN, "task")]));
    assert_eq!(world.facts("spawn.refused", "reason"), json!(["max_spawns"]));
}

#[test]
fn a_name_that_the_model_made_up_stays_out_of_the_facts() {
    let mut world = with_limits(json!({}));
    world.answer(
        "question",
        Ok(ModelReply::call(SPAWN, json!({ "task": "x", "agentId": "private" }).to_string())),
    );
    assert!(world.records().all(|record| !record.encode(None).contains("private")));
}

#[test]
fn f4_a_target_off_the_list_or_off_the_roster_is_refused_with_its_own_reason() {
    for (allowed, target, reason) in
        [("helper", "other", "not_allowed"), ("*", "ghost", "not_registered")]
    {
        let main = json!({ "default": true, "subagents": { "allowAgents": [allowed], "requireAgentId": true } });
        let mut world = World::new(
            json!({ "agents": { "entries": { "main": main, "helper": {}, "other": {} } } }),
        );
        world.say("a", "go");
        world.answer("go", call(SPAWN, json!({ "task": "x", "agentId": target })));
        world.answer(reason, calls(&[(SPAWN, "x")]));
        assert_eq!(world.facts("spawn.refused", "reason"), json!([reason, "agent_id_required"]));
        assert!(
            world
                .records()
                .all(|record| !record.session.as_ref().is_some_and(|key| key.is_subagent()))
        );
    }
}

#[test]
fn under_orphans_fail_a_running_child_ends_and_one_not_yet_started_starts() {
    let limits = json!({ "subagents": { "maxConcurrent": 1 } });
    let mut world =
        World::new(json!({ "clawtrail": { "orphans": "fail" }, "agents": { "defaults": limits } }));
    world.say("a", "go");
    world.answer("go", calls(&[(SPAWN, "running"), (SPAWN, "waiting")]));
    world.answer("accepted", text("working"));
    world.crash();
    assert_eq!(world.facts("subagent.ended", "status"), json!(["ERROR"]));
    world.answer("A restart cut it off", text("one failed"));
    assert_eq!(world.asked(), ["waiting"]);
}

#[test]
fn a_child_that_asks_for_no_announce_settles_its_message_without_waking_the_parent() {
    let mut world = with_limits(json!({}));
    world.answer("question", calls(&[(SPAWN, "task")]));
    world.answer(
        "accepted",
        call(SPAWN, json!({ "task": "quietly", "expectsCompletionMessage": false })),
    );
    world.answer("accepted", text("working"));
    world.answer("task", text("ANNOUNCE_SKIP"));
    world.answer("quietly", text("a result"));
    assert_eq!(world.facts("announce.skipped", "settled"), json!([false, true]));
    assert!(world.asked().is_empty());
}
