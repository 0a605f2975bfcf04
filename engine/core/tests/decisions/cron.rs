//! Jobs: their slots, their runs, their failures and their rights.

use clawtrail_core::cron::JobAction;
use clawtrail_core::{Command, Erasure, Operation, Receipt, Work};
use clawtrail_schemas::events::{ErasedBy, FailureReason, TokenIssued, TokenScope};
use clawtrail_schemas::step::ModelError;
use clawtrail_schemas::{AgentId, Digest, JobId};
use serde_json::{Value, json};

use crate::replay::replay;
use crate::world::{World, call, calls, in_group, text};

pub fn id(name: &str) -> JobId {
    JobId::of_request("test", name)
}

fn request(fields: Value) -> Box<clawtrail_schemas::rpc::JobRequest> {
    serde_json::from_value(fields).unwrap()
}

fn adding(name: &str, mut job: Value) -> JobAction {
    (job["name"], job["message"]) = (name.into(), format!("do {name}").into());
    JobAction::Add(id(name), request(job))
}

pub fn try_add(world: &mut World, name: &str, job: Value) -> Receipt {
    world.operate(Operation::Job(adding(name, job)))
}

#[track_caller]
pub fn add(world: &mut World, name: &str, job: Value) {
    let receipt = try_add(world, name, job);
    assert!(matches!(receipt, Receipt::Accepted { .. }), "{receipt:?}");
}

fn edit(world: &mut World, name: &str, patch: Value) -> Receipt {
    world.operate(Operation::Job(JobAction::Edit(id(name), request(patch))))
}

fn each_minute() -> Value {
    json!({ "schedule": { "everyMs": 60_000 }, "delivery": { "channel": "webhook", "to": "ann" } })
}

fn be_down_for(world: &mut World, seconds: u64) {
    world.now = world.now + std::time::Duration::from_secs(seconds);
    world.crash();
    world.pass(0);
}

/// Has the models refuse the run in flight, or else run out of time.
fn fail(world: &mut World, reason: FailureReason) {
    let finished = world.kinds("cron").len();
    while !world.kinds("cron")[finished..].contains(&"finished") {
        match world.model_calls().is_empty() {
            true => world.pass(1),
            false => drop(world.reply(Err(ModelError::new(reason, "no")))),
        }
    }
}

/// How many seconds pass until a run begins, if one does within two hours.
fn wait_for_run(world: &mut World) -> Option<u64> {
    let fired = |world: &World| world.facts("cron.fired", "job").as_array().unwrap().len();
    let (before, began) = (fired(world), world.now);
    while fired(world) == before {
        world.now = world.engine.next_deadline()?.max(world.now);
        world.pass(0);
    }
    Some(world.now.since(began).as_secs())
}

#[test]
fn f30_a_slot_runs_once_whenever_the_gateway_restarts_and_each_run_begins_afresh() {
    let mut world = World::new(json!({}));
    add(&mut world, "a", each_minute());
    world.pass(59);
    assert!(world.asked().is_empty());
    world.pass(1);
    be_down_for(&mut world, 1);
    world.reply(text("first"));
    be_down_for(&mut world, 1);
    assert_eq!(world.kinds("cron"), ["added", "fired", "finished"]);

    world.pass(58);
    assert_eq!(world.context(), ["[The scheduled job \"a\" is due.]\ndo a"]);
    world.reply(text("second"));
    assert_eq!(world.replies(), ["first", "second"]);
    assert_eq!(world.facts("cron.finished", "status"), json!(["ok", "ok"]));
}

#[test]
fn a_run_that_outlasts_its_interval_is_never_joined_by_another_until_its_subagents_are_done() {
    let mut world = World::new(json!({}));
    add(&mut world, "a", each_minute());
    world.pass(60);
    world.reply(calls(&[("sessions_spawn", "dig")]));
    world.answer("accepted", text("NO_REPLY"));
    world.pass(60);
    world.pass(60);
    let refusal = world.operate(Operation::Job(JobAction::Run(id("a"))));
    assert!(matches!(refusal, Receipt::Refused(why) if why.contains("running already")));
    world.answer("dig", text("a bone"));
    world.answer("a bone", text("Found a bone."));
    assert_eq!(world.kinds("cron"), ["added", "fired", "skipped", "skipped", "finished"]);
    assert_eq!(world.facts("cron.skipped", "reason"), json!(["still_running", "still_running"]));
    assert_eq!(world.replies(), ["Found a bone."]);
}

#[test]
fn f31_five_missed_slots_are_recorded_and_get_one_run_or_none_as_the_config_says() {
    for (skips, runs) in [(false, json!(["catch_up"])), (true, json!([]))] {
        let mut world = World::new(json!({ "cron": { "skipMissedJobs": skips } }));
        add(&mut world, "a", each_minute());
        be_down_for(&mut world, 5 * 60 + 10);
        assert_eq!(world.facts("cron.skipped", "slots"), json!([5]));
        assert_eq!(world.facts("cron.skipped", "reason"), json!(["missed"]));
        assert_eq!(world.facts("cron.fired", "trigger"), runs);

        assert_eq!(replay(&world.log, None).2, [""; 0]);
        let other = json!({ "cron": { "skipMissedJobs": !skips } });
        assert!(replay(&world.log, Some(other)).2[0].contains("catches up"));
        if skips {
            assert_eq!(wait_for_run(&mut world), Some(50));
        }
    }
}

#[test]
fn a_job_that_runs_once_is_never_missed_and_goes_when_it_is_done() {
    let mut world = World::new(json!({ "cron": { "skipMissedJobs": true } }));
    add(&mut world, "a", json!({ "schedule": { "at": "1m" } }));
    add(&mut world, "b", json!({ "schedule": { "at": "2m" }, "deleteAfterRun": false }));
    be_down_for(&mut world, 86_400);
    world.answer("do a", text("done"));
    world.answer("do b", text("done"));
    let left: Vec<_> =
        world.engine.state().jobs.iter().map(|job| (job.id.clone(), json!(job.disabled))).collect();
    assert_eq!(left, [(id("b"), json!("done"))]);
    let again = try_add(&mut world, "a", json!({ "schedule": { "at": "1m" } }));
    assert!(matches!(again, Receipt::Accepted { duplicate: true, .. }));
}

#[test]
fn f31_an_edit_of_its_text_or_a_run_on_request_neither_moves_nor_swallows_a_slot() {
    let mut world = World::new(json!({}));
    add(&mut world, "a", each_minute());
    world.pass(30);
    edit(&mut world, "a", json!({ "message": "second", "schedule": { "everyMs": 60_000 } }));
    world.operate(Operation::Job(JobAction::Run(id("a"))));
    world.answer("second", text("ok"));
    world.now = world.now + std::time::Duration::from_secs(30);
    edit(&mut world, "a", json!({ "message": "third" }));
    world.answer("second", text("ok"));
    assert_eq!(wait_for_run(&mut world), Some(60));
    world.answer("third", text("ok"));
    assert_eq!(world.facts("cron.fired", "trigger"), json!(["request", "schedule", "schedule"]));
}

#[test]
fn failures_back_off_alert_at_most_hourly_and_disable_the_job_at_ten() {
    let mut world = World::new(json!({}));
    add(
        &mut world,
        "a",
        json!({ "schedule": { "everyMs": 1_000 }, "delivery": { "channel": "webhook", "to": "ann" } }),
    );
    let mut waits = Vec::new();
    while let Some(wait) = wait_for_run(&mut world) {
        waits.push(wait);
        fail(&mut world, FailureReason::Format);
    }
    assert_eq!(waits, [1, 30, 60, 300, 900, 3600, 3600, 3600, 3600, 3600]);
    assert_eq!(world.facts("cron.disabled", "reason"), json!(["failures"]));
    let alerts = world.replies();
    assert_eq!(alerts.len(), 6, "{alerts:?}");
    assert!(alerts[0].starts_with("The job \"a\" has failed 2 times in a row. I could not"));
    assert!(alerts[5].contains("10 times in a row, and is now disabled"));

    edit(&mut world, "a", json!({ "enabled": true }));
    assert_eq!(wait_for_run(&mut world), Some(1));
}

#[test]
fn a_job_that_runs_once_is_retried_three_times_and_only_for_what_may_pass() {
    for (reason, expected) in
        [(FailureReason::Format, &[5][..]), (FailureReason::BadResponse, &[5, 30, 60, 300])]
    {
        let mut world = World::new(json!({}));
        add(&mut world, "a", json!({ "schedule": { "at": "5s" } }));
        let mut waits = Vec::new();
        while let Some(wait) = wait_for_run(&mut world) {
            waits.push(wait);
            fail(&mut world, reason);
        }
        assert_eq!(waits, expected);
        assert!(world.replies().last().unwrap().contains("is now disabled"));
    }
}

#[test]
fn jobs_that_hang_or_fail_delay_neither_another_job_nor_a_person() {
    let mut world = World::new(json!({}));
    (0..50).for_each(|number| add(&mut world, &format!("slow {number}"), each_minute()));
    world.pass(1);
    add(&mut world, "quick", each_minute());
    world.pass(59);
    world.answer("do slow 7", Err(ModelError::new(FailureReason::Format, "no")));
    world.pass(1);
    world.answer("do quick", text("on time"));
    world.say("bob", "hello");
    world.answer("hello", text("hi"));
    assert_eq!(world.replies(), ["on time", "hi"]);
}

#[test]
fn a_job_stops_with_its_makers_token() {
    let (mut world, name) = (World::new(json!({})), || "ci".parse().unwrap());
    let scopes = [TokenScope::Operate].into();
    world.operate(Operation::IssueToken(TokenIssued {
        name: name(),
        scopes,
        digest: Digest::default(),
    }));
    world.run(vec![Command::Operate(name(), Operation::Job(adding("a", each_minute())))]);
    world.operate(Operation::RevokeToken(name()));
    assert_eq!(wait_for_run(&mut world), None);
    assert_eq!(world.facts("cron.disabled", "reason"), json!(["maker_gone"]));
    edit(&mut world, "a", json!({ "enabled": true }));
    assert_eq!(wait_for_run(&mut world), Some(60));
}

#[test]
fn a_job_made_in_a_group_answers_there_has_its_tool_lists_and_ends_with_its_owner() {
    let config = |owner: &str| {
        let group =
            json!({ "groupPolicy": "open", "groups": { "g": { "tools": { "deny": ["write"] } } } });
        json!({ "commands": { "ownerAllowFrom": [owner] }, "channels": { "webhook": group } })
    };
    let mut world = World::new(config("webhook:ann"));
    world.receive(in_group("ann", "every minute, please"));
    world.reply(call("gateway", json!({})));
    let Some(Work::RunTool(run)) = world.work.pop() else { panic!() };
    let using = |call: &str, job| Command::UseJobs {
        session: run.session.clone(),
        call: call.into(),
        action: adding("a", job),
    };
    let every = json!({ "schedule": { "everyMs": 60_000 } });
    let mut posting = every.clone();
    posting["delivery"] = json!({ "mode": "webhook", "to": "https://example.com" });
    let receipts = world.run(vec![
        using("stale", every.clone()),
        using(&run.call.id, posting),
        using(&run.call.id, every),
    ]);
    assert!(matches!(
        receipts[..],
        [Receipt::Refused(_), Receipt::Refused(_), Receipt::Accepted { .. }]
    ));
    edit(&mut world, "a", json!({ "name": "renamed by the operator" }));

    world.pass(60);
    world.reply(call("write", json!({ "path": "notes" })));
    assert_eq!(world.facts("tool.refused", "verdict")[0]["layer"], "group");
    world.reply(text("done"));
    assert_eq!(world.facts("delivery.planned", "address")[0]["to"], "g");
    assert_eq!(world.facts("delivery.planned", "chat"), json!(["group"]));

    world.reload(config("webhook:bob"));
    world.pass(60);
    assert_eq!(world.facts("cron.disabled", "reason"), json!(["maker_gone"]));
}

#[test]
fn erasing_a_jobs_session_removes_it_and_age_never_does() {
    let mut world = World::new(json!({}));
    add(&mut world, "a", each_minute());
    for (by, jobs_left) in [(ErasedBy::Age, 1), (ErasedBy::Session, 0)] {
        let sessions = vec![id("a").session(&AgentId::MAIN)];
        world.operate(Operation::Erase(Erasure { by, sessions, copies: Vec::new() }));
        assert_eq!(world.engine.state().jobs.iter().len(), jobs_left);
    }
}

#[test]
fn disabling_and_enabling_a_job_that_runs_once_never_fires_it_again() {
    let mut world = World::new(json!({}));
    let once = json!({ "schedule": { "at": "1s" }, "deleteAfterRun": false });
    world.operate(Operation::Job(adding("once", once)));
    world.pass(1);
    for enabled in [false, true] {
        edit(&mut world, "once", json!({ "enabled": enabled }));
    }
    world.reply(text("done"));
    let again = edit(&mut world, "once", json!({ "enabled": true }));
    assert!(matches!(again, Receipt::Refused(why) if why.contains("a new time")));
    world.pass(1);
    assert_eq!(world.facts("cron.fired", "job").as_array().unwrap().len(), 1);
}
