use clawtrail_core::{Command, Work};
use clawtrail_schemas::events::{FailureReason, StopReason};
use clawtrail_schemas::step::{ModelError, ModelReply, SendError};
use serde_json::json;

use crate::world::{World, calls, text};

#[test]
fn a_full_lane_gives_its_next_slot_to_the_oldest_message() {
    let mut world = World::new(json!({ "agents": { "defaults": { "maxConcurrent": 1 } } }));
    for (peer, text) in [("a", "a1"), ("b", "b1"), ("a", "a2"), ("c", "c1")] {
        world.say(peer, text);
    }
    for next in ["a1", "b1", "a2", "c1"] {
        assert_eq!(world.asked(), [next]);
        world.answer(next, text("ok"));
    }
}

#[test]
fn the_result_of_an_attempt_from_before_a_crash_is_ignored() {
    let mut world = World::new(json!({}));
    world.say("a", "hi");
    let call = world.only_call();
    world.crash();
    world.finish(&call, text("stale"));
    world.answer("hi", text("fresh"));
    assert_eq!(world.replies(), ["fresh"]);
    assert_eq!(world.facts("model.requested", "attempt"), json!([1, 2]));
}

#[test]
fn a_call_from_a_reply_that_was_cut_off_never_runs() {
    let mut world = World::new(json!({}));
    world.say("a", "hi");
    world.answer(
        "hi",
        calls(&[("write", "x")]).map(|reply| ModelReply { stop: StopReason::Length, ..reply }),
    );
    assert_eq!(world.facts("model.failed", "reason"), json!(["bad_response"]));
    assert!(world.work.is_empty());
}

#[test]
fn f19_a_model_that_never_stops_calling_tools_is_stopped_even_across_crashes() {
    let mut world = World::new(json!({ "clawtrail": { "maxSteps": 3 } }));
    world.say("a", "hi");
    for _ in 0..3 {
        world.answer("", calls(&[("missing", "x")]));
        world.crash();
    }
    assert_eq!(world.facts("turn.ended", "outcome"), json!(["step_cap"]));
}

#[test]
fn after_a_crash_only_a_tool_without_side_effects_runs_again() {
    let mut world = World::new(json!({}));
    world.say("a", "hi");
    world.answer("hi", calls(&[("read", "x"), ("write", "y"), ("sessions_spawn", "z")]));
    let Work::RunTool(first) = world.work[0].clone() else { panic!() };
    world.crash();
    let Work::RunTool(again) = world.work[0].clone() else { panic!() };
    assert_eq!(again.call, first.call);

    world.run(vec![Command::ToolDone {
        session: again.session,
        step: again.step,
        output: Ok("x".into()),
    }]);
    world.crash();
    assert_eq!(world.facts("tool.started", "tool"), json!(["read", "read", "write"]));
    assert_eq!(world.facts("tool.finished", "outcome"), json!(["ok", "unknown", "ok"]));
}

#[test]
fn a_deadline_cancels_the_step_and_gives_every_open_call_a_result() {
    let mut world = World::new(json!({ "agents": { "defaults": { "timeoutSeconds": 60 } } }));
    world.say("a", "hi");
    world.answer("hi", calls(&[("write", "x"), ("write", "y")]));
    world.pass(59);
    assert!(world.replies().is_empty());
    world.pass(1);
    assert_eq!(world.facts("tool.finished", "outcome"), json!(["unknown", "skipped"]));
    assert!(matches!(world.work[..], [Work::Send(_)]));
}

#[test]
fn a_delivery_that_keeps_failing_expires_after_a_day_as_does_the_one_behind_it() {
    let mut world = World::new(json!({}));
    for message in ["one", "two"] {
        world.say("a", message);
        world.answer(message, text(message));
    }
    for _hour in 0..24 {
        let [Work::Send(sending)] = &world.work[..] else { panic!("{:?}", world.work) };
        assert_eq!(world.content(sending.text).text(), "one");
        let result = Err(SendError::unavailable("down"));
        world.run(vec![Command::SendDone {
            delivery: sending.delivery,
            step: sending.step,
            result,
        }]);
        world.pass(3600);
    }
    assert!(world.work.is_empty());
    assert_eq!(world.facts("delivery.expired", "delivery").as_array().unwrap().len(), 2);
}

#[test]
fn the_logs_time_never_runs_backwards() {
    let mut world = World::new(json!({}));
    world.now = Default::default();
    world.say("a", "hi");
    assert!(world.records().map(|record| record.at).is_sorted());
}

#[test]
fn a_new_reply_retries_the_one_that_it_waits_behind() {
    let mut world = World::new(json!({}));
    world.say("a", "one");
    world.answer("one", text("one"));
    let Work::Send(first) = world.work[0].clone() else { panic!() };
    let result = Err(SendError::unavailable("down"));
    world.run(vec![Command::SendDone { delivery: first.delivery, step: first.step, result }]);
    world.say("a", "two");
    world.answer("two", text("two"));
    assert!(matches!(&world.work[..], [Work::Send(again)] if again.key == first.key));
}

#[test]
fn time_spent_down_does_not_count_against_a_turn_or_a_run() {
    let mut world = World::new(json!({}));
    world.say("a", "hi");
    world.answer("hi", calls(&[("sessions_spawn", "task")]));
    world.now = world.now + std::time::Duration::from_secs(7 * 86_400);
    world.crash();
    world.pass(3599);
    assert_eq!(world.asked().len(), 2);
    world.pass(1);
    assert_eq!(world.facts("subagent.ended", "status"), json!(["ERROR"]));
}

#[test]
fn a_message_too_long_for_the_model_does_not_spoil_its_session() {
    let mut world = World::new(json!({}));
    world.say("a", "huge");
    world.answer("huge", Err(ModelError::new(FailureReason::ContextOverflow, "")));
    world.crash();
    world.say("a", "small");
    assert_eq!(world.context(), ["small"]);
}

#[test]
fn silence_is_an_answer_only_while_a_subagent_is_out_and_a_cut_reply_says_so() {
    let mut world = World::new(json!({}));
    world.say("a", "hi");
    world.answer("hi", calls(&[("sessions_spawn", "task")]));
    world.answer("accepted", text(""));
    world.answer("task", text("result"));
    world.answer("result", text(" "));
    assert_eq!(world.facts("model.failed", "reason"), json!(["bad_response"]));
    world.pass(1);
    world.answer(
        "result",
        Ok(ModelReply { stop: StopReason::Length, ..ModelReply::text("Do not") }),
    );
    assert_eq!(world.replies(), ["Do not\n[Cut off: the reply reached the model's length limit.]"]);
}
