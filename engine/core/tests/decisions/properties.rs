//! Seeded runs of random messages, results, waits and crashes, with the promises checked throughout.

use std::collections::{HashMap, HashSet};

use clawtrail_core::{Command, Work};
use clawtrail_projections::State;
use clawtrail_schemas::events::{FailureReason, Lane};
use clawtrail_schemas::step::{ModelError, SendError};
use clawtrail_schemas::{Content, Event, Record};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::world::{World, calls, direct, receive, text};

const LANE_WIDTH: u32 = 2;

#[test]
fn every_accepted_message_is_settled_once_whatever_happens() {
    let kinds: HashSet<_> = (0..150).flat_map(|seed| run(seed).into_iter()).collect();
    let unseen: Vec<_> = Event::KINDS.iter().filter(|kind| !kinds.contains(*kind)).collect();
    assert_eq!(
        unseen,
        [&"config.applied", &"config.rejected", &"gateway.stopped"],
        "the runs no longer reach everything"
    );
}

fn run(seed: u64) -> Vec<&'static str> {
    // Shown only if the test fails, and then the last one is the seed to repeat.
    println!("seed {seed}");
    let mut rng = StdRng::seed_from_u64(seed);
    let subagents =
        json!({ "maxConcurrent": LANE_WIDTH, "maxSpawnDepth": 2, "maxChildrenPerAgent": 2 });
    let defaults =
        json!({ "maxConcurrent": LANE_WIDTH, "timeoutSeconds": 100, "subagents": subagents });
    let mut world = World::new(
        json!({ "agents": { "defaults": defaults }, "messages": { "queue": { "cap": 3 } } }),
    );
    let mut old_results = Vec::new();

    for _ in 0..80 {
        match rng.random_range(0..12) {
            0 => world.crash(),
            1 => world.pass(rng.random_range(1..60)),
            _ => {
                let batch = (0..rng.random_range(1..4))
                    .map(|_| command(&world, &mut old_results, &mut rng));
                world.run(batch.collect());
            }
        }
        let state = world.engine.state();
        assert!(
            [Lane::Main, Lane::Subagent]
                .iter()
                .all(|lane| state.lanes.running(*lane) <= LANE_WIDTH)
        );
        world
            .model_calls()
            .iter()
            .for_each(|call| assert_calls_are_paired(&world, &call.transcript));
    }
    let state = world.engine.state();
    assert_eq!(*state, world.replayed());
    assert_eq!(*state, serde_json::from_value::<State>(json!(state)).unwrap());

    for _ in 0..1000 {
        let results = world.work.iter().map(|work| result(work, None));
        world.run(results.collect());
        if world.work.is_empty() && world.engine.next_deadline().is_none() {
            break;
        }
        world.pass(if world.work.is_empty() { 600 } else { 0 });
    }
    assert_eq!(world.engine.state().size(), 0, "work was left: {:#?}", world.engine.state());
    assert_log_is_whole(&world);
    world.records().map(|record| record.event.kind()).collect()
}

fn command(world: &World, old_results: &mut Vec<Command>, rng: &mut StdRng) -> Command {
    match (rng.random_range(0..10), world.work.choose(rng), old_results.choose(rng)) {
        (0, _, Some(repeat)) => repeat.clone(),
        (1..8, Some(work), _) => {
            let result = result(work, Some(rng));
            old_results.push(result.clone());
            result
        }
        _ => receive(direct(
            &rng.random_range(0..12).to_string(),
            &rng.random_range(0..4).to_string(),
            "hi",
        )),
    }
}

/// With no `rng`, everything simply succeeds.
fn result(work: &Work, rng: Option<&mut StdRng>) -> Command {
    let roll = rng.map_or(9, |rng| rng.random_range(0..10));
    match work.clone() {
        Work::CallModel(call) => {
            let result = match roll {
                0 => Err(ModelError::new(FailureReason::Timeout, "")),
                1 => Err(ModelError::new(FailureReason::Auth, "")),
                2 | 3 => calls(&[("sessions_spawn", "task")]),
                4 => calls(&[
                    ("read", ""),
                    ("sessions_spawn", "task"),
                    ("write", ""),
                    ("sessions_spawn", "task"),
                ]),
                _ => text("answer"),
            };
            Command::ModelDone { session: call.session, step: call.step, result }
        }
        Work::RunTool(run) => {
            Command::ToolDone { session: run.session, step: run.step, output: Ok(String::new()) }
        }
        Work::Send(sending) => {
            let result = if roll < 3 { Err(SendError::unavailable("")) } else { Ok(()) };
            Command::SendDone { delivery: sending.delivery, step: sending.step, result }
        }
        Work::Cancel(_) => unreachable!("a cancel is never in flight"),
    }
}

fn assert_calls_are_paired(world: &World, transcript: &[clawtrail_schemas::Seq]) {
    let mut open = Vec::new();
    for content in transcript.iter().map(|seq| world.content(*seq)) {
        if let Content::ToolResult { call_id, .. } = &*content {
            assert_eq!(open.remove(0), *call_id);
        } else {
            assert!(open.is_empty());
            open.extend(content.calls().iter().map(|call| call.id.clone()));
        }
    }
    assert!(open.is_empty());
}

fn assert_log_is_whole(world: &World) {
    let (mut unread, mut keys, mut busy) = (HashSet::new(), HashSet::new(), HashSet::new());
    let mut settlements = HashMap::new();
    for record in world.records() {
        assert_eq!(Record::decode(&record.encode(None)).unwrap(), *record);
        assert!(
            record.cause.is_some() != record.actor.is_some() && record.cause < Some(record.seq)
        );
        match &record.event {
            Event::MessageReceived(received) => {
                assert!(keys.insert(received.once_key()) && unread.insert(record.seq));
                settlements.insert(record.seq, 0);
            }
            Event::SubagentRegistered(_) | Event::AnnounceQueued(_) => {
                assert!(unread.insert(record.seq))
            }
            Event::TurnStarted(_) => {
                assert!(busy.insert(&record.session), "two turns at once in a session");
                assert!(
                    record.cause.iter().chain(&record.inputs).all(|input| unread.remove(input))
                );
            }
            Event::TurnEnded(ended) => {
                assert!(busy.remove(&record.session));
                let is_top_level = !record.session.as_ref().unwrap().is_subagent();
                *settlements.get_mut(&ended.message).unwrap() +=
                    u32::from(ended.settled && is_top_level);
            }
            _ => {}
        }
    }
    assert!(unread.is_empty() && settlements.values().all(|count| *count == 1));
    let count = |kind| world.records().filter(|record| record.event.kind() == kind).count();
    assert_eq!(count("announce.queued"), count("spawn.granted"));
}
