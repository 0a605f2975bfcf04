use clawtrail_core::request::Ask;
use clawtrail_core::{Checkpoint, Command, Operation, Receipt, Work};
use clawtrail_projections::Session;
use clawtrail_schemas::events::{FailureReason, StopReason};
use clawtrail_schemas::step::{ModelError, ModelReply};
use clawtrail_schemas::{Event, tokens};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::world::{World, calls, text};

const WINDOW: u32 = 4_000;
const IDENTIFIERS: [&str; 3] = [
    "550e8400-e29b-41d4-a716-446655440000",
    "192.168.1.105:2222",
    "deploy-config-2026-04-21-v3.yaml",
];

fn small_world(compaction: Value) -> World {
    World::new(json!({
        "agents": { "defaults": { "compaction": compaction } },
        "models": { "providers": { "some": { "contextWindow": WINDOW } } },
    }))
}

fn words(count: usize) -> String {
    "word ".repeat(count)
}

fn overflow(window: Option<u32>) -> Result<ModelReply, ModelError> {
    Err(ModelError { window, ..ModelError::new(FailureReason::ContextOverflow, "too long") })
}

impl World {
    fn is_summarising(&self) -> bool {
        self.model_calls().iter().any(|call| matches!(call.ask, Ask::Summary { .. }))
    }

    /// Leaves the call for a summary in flight, and returns the message that set it off.
    fn talk_until_full(&mut self) -> String {
        for turn in 0..100 {
            let message = format!("message {turn}: {}", words(150));
            self.say("a", &message);
            if self.is_summarising() {
                return message;
            }
            self.reply(text("ok"));
        }
        panic!("it never compacts");
    }

    fn shown(&self) -> String {
        self.request().iter().filter_map(|message| message["text"].as_str()).collect()
    }

    fn finish_tools(&mut self, output: impl Fn() -> String) {
        while let Some(Work::RunTool(run)) =
            self.work.iter().rfind(|it| matches!(it, Work::RunTool(_)))
        {
            let (session, step) = (run.session.clone(), run.step);
            self.run(vec![Command::ToolDone { session, step, output: Ok(output()) }]);
        }
    }
}

#[test]
fn a_full_context_becomes_a_summary_and_a_tail_of_a_quarter_each_at_most() {
    let mut world = small_world(json!({}));
    let message = world.talk_until_full();
    assert!(world.shown().contains("user: message 0:"));
    world.reply(text(&words(800)));
    let context = world.context();
    assert!(tokens::estimate(&context[0]) <= WINDOW / 4 && context[0].ends_with("word […]"));
    assert!(context.len() > 3 && tokens::estimate(&context[1..].concat()) <= WINDOW / 4);
    assert_eq!(context.last(), Some(&message));
    world.reply(text("answered"));
    assert_eq!(world.facts("compaction.started", "trigger"), json!(["budget"]));
}

#[test]
fn what_the_provider_counts_sets_a_compaction_off_when_the_estimate_would_not() {
    let mut world = small_world(json!({}));
    world.say("a", &words(100));
    let mut reply = ModelReply::text("ok");
    (reply.usage.input, reply.usage.cached) = (1_000, 2_000);
    world.reply(Ok(reply));
    world.say("a", "next");
    assert!(world.is_summarising());
}

#[test]
fn f21_calls_and_results_stay_or_go_together_wherever_the_cut_falls() {
    for seed in 0..30 {
        let mut dice = StdRng::seed_from_u64(seed);
        let mut world = small_world(json!({ "keepRecentTokens": dice.random_range(0..1_000) }));
        world.say("a", "the task");
        for _ in 0..25 {
            while world.is_summarising() {
                world.reply(text("so far"));
            }
            let mut open = Vec::new();
            for message in world.request() {
                match message["callId"].as_str() {
                    Some(id) => assert_eq!(open.remove(0), id, "seed {seed}"),
                    None => assert!(open.is_empty(), "seed {seed}"),
                }
                open.extend(
                    message["calls"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(|call| call["id"].clone()),
                );
            }
            assert!(open.is_empty() && world.context().contains(&"the task".to_owned()));
            assert!(tokens::estimate(&world.shown()) < WINDOW * 3 / 4, "seed {seed}");
            world.reply(calls(&vec![("read", "x"); dice.random_range(1..4)]));
            let size = dice.random_range(1..400);
            world.finish_tools(|| words(size));
        }
        assert!(world.kinds("compaction").contains(&"completed"), "seed {seed}");
    }
}

#[test]
fn f22_identifiers_survive_a_summariser_that_mangles_them_and_stay_bounded() {
    let [uuid, address, file] = IDENTIFIERS;
    for first in [
        format!("Deploy {uuid} to {address} with {file}."),
        format!("请把{uuid}部署到{address}，配置文件是{file}。"),
    ] {
        let mut world = small_world(json!({}));
        world.say("a", &first);
        world.reply(text("ok"));
        for _ in 0..20 {
            world.talk_until_full();
            world.reply(text("They deploy 550e8400… to a server, with some config."));
            let summary = world.context().remove(0);
            assert!(summary.starts_with(&format!("They deploy {uuid} to")), "{summary}");
            assert!(IDENTIFIERS.iter().all(|id| summary.matches(id).count() == 1), "{summary}");
            world.reply(calls(&[("read", "x")]));
            let round = world.log.len();
            world.finish_tools(|| {
                (0..40).map(|file| format!("logs/{round}-{file}.txt\n")).collect()
            });
            world.reply(text("ok"));
            assert!(tokens::estimate(&summary) <= WINDOW / 4);
        }
        assert!(
            world.facts("compaction.completed", "identifiers")[19]["leftOut"].as_u64() > Some(0)
        );
    }
}

#[test]
fn the_policies_off_and_custom_change_the_instruction_and_check_nothing() {
    for (policy, told) in [("off", "words."), ("custom", "Keep the tickets.")] {
        let settings =
            json!({ "identifierPolicy": policy, "identifierInstructions": "Keep the tickets." });
        let mut world = small_world(settings);
        world.say("a", IDENTIFIERS[0]);
        world.reply(text("ok"));
        world.talk_until_full();
        assert!(world.content(world.only_call().prompt).text().ends_with(told));
        world.reply(text("550e8400…"));
        assert_eq!(world.context()[0], "550e8400…");
    }
}

#[test]
fn f23_a_summary_that_fails_leaves_the_context_and_attempts_stop() {
    type Spoil = fn(&mut World);
    let spoilers: [(&str, Spoil); 4] = [
        ("model_failed", |world| {
            drop(world.reply(Err(ModelError::new(FailureReason::Format, ""))))
        }),
        ("empty", |world| drop(world.reply(text(" ")))),
        ("no_shrink", |world| drop(world.reply(text(&words(9_000))))),
        ("interrupted", World::crash),
    ];
    for (reason, spoil) in spoilers {
        let mut world = small_world(json!({}));
        world.talk_until_full();
        let mut summaries = 0;
        for _ in 0..6 {
            while world.is_summarising() {
                spoil(&mut world);
                summaries += 1;
            }
            assert!(world.context()[0].starts_with("message 0:"));
            world.reply(text("answered"));
            world.say("a", "more");
        }
        assert_eq!(summaries, if reason == "model_failed" { 3 } else { 6 });
        assert_eq!(world.facts("compaction.failed", "reason")[0], reason);
        world.say("a", "/status");
        assert!(world.replies().last().unwrap().contains("The last compaction failed"));

        world.reply(text("answered"));
        world.pass(600);
        world.say("a", "later");
        assert!(world.is_summarising());
    }
}

#[test]
fn f24_what_arrives_during_a_summary_is_read_once_and_word_for_word_afterwards() {
    let mut world = small_world(json!({}));
    world.say("a", "delegate");
    world.reply(calls(&[("sessions_spawn", "the task")]));
    world.answer("accepted", text("started"));
    let Some(child) = world.work.iter().position(|work| matches!(work, Work::CallModel(_))) else {
        panic!()
    };
    let Work::CallModel(child) = world.work.remove(child) else { panic!() };

    let trigger = world.talk_until_full();
    world.say("a", "a newcomer");
    world.finish(&child, text("the child's result"));
    let earlier = world.replies().len();
    world.reply(text("so far"));
    for _ in 0..2 {
        world.reply(text("answered"));
    }
    for words in [trigger.as_str(), "a newcomer", "the child's result"] {
        assert_eq!(world.shown().matches(words).count(), 1, "{words}");
    }
    world.reply(text("answered"));
    assert_eq!(world.replies().len() - earlier, 3);
}

#[test]
fn f25_results_that_do_not_fit_are_shortened_and_the_history_stays() {
    for (count, size) in [(1, 200_000), (4, 700)] {
        let mut world = small_world(json!({}));
        world.say("a", "remember me");
        world.reply(calls(&vec![("read", "x"); count]));
        world.finish_tools(|| format!("start {} end", words(size)));
        let first = world.request();
        let shown = world.shown();
        assert_eq!(shown.matches("truncated").count(), count);
        assert!(
            shown.starts_with("remember me")
                && shown.ends_with(" end")
                && tokens::estimate(&shown) < WINDOW / 4
        );
        world.reply(text("read it"));
        world.crash();
        world.say("a", "thanks");
        assert!(world.request().starts_with(&first) && world.kinds("compaction").is_empty());
    }
}

#[test]
fn an_overflow_compacts_in_as_many_rounds_as_the_summarisers_window_needs() {
    let mut world =
        World::new(json!({ "agents": { "defaults": { "compaction": { "enabled": false } } } }));
    for turn in 0..30 {
        world.say("a", &format!("message {turn}: {}", words(300)));
        world.reply(text("ok"));
    }
    world.say("a", "the last");
    world.reply(overflow(Some(WINDOW)));
    let mut read = String::new();
    while world.is_summarising() {
        assert!(tokens::estimate(&world.shown()) < WINDOW * 3 / 4);
        read.push_str(&world.shown());
        world.reply(text("so far"));
    }
    read.push_str(&world.shown());
    assert!((0..30).all(|turn| read.matches(&format!("message {turn}:")).count() == 1));
    assert!(tokens::estimate(&world.shown()) < WINDOW / 2 && world.kinds("cooldown").is_empty());
}

#[test]
fn a_provider_that_always_overflows_gets_four_calls_and_the_person_one_notice() {
    let mut world = World::new(json!({}));
    for _ in 0..40 {
        world.say("a", &words(300));
        world.reply(text("ok"));
    }
    world.say("a", "the last");
    let mut refusals = 0;
    while !world.model_calls().is_empty() {
        refusals += u32::from(!world.is_summarising());
        world.reply(if world.is_summarising() { text("so far") } else { overflow(None) });
    }
    assert_eq!((refusals, world.replies().len()), (4, 41));
    assert_eq!(world.facts("turn.ended", "outcome")[40], "too_long");
}

#[test]
fn a_message_that_no_summary_could_make_room_for_costs_no_history() {
    let mut world = small_world(json!({}));
    world.say("a", "one");
    world.reply(text("1"));
    world.say("a", &words(20_000));
    world.reply(overflow(None));
    world.say("a", "two");
    assert_eq!(world.context(), ["one", "1", "two"]);
}

#[test]
fn compact_waits_its_turn_passes_on_its_focus_and_says_how_it_went() {
    let mut world = small_world(json!({ "model": "other/cheap" }));
    world.say("a", "/compact");
    world.say("a", &words(200));
    world.say("a", "/Compact the budget");
    world.say("a", "/compact");
    world.reply(text("ok"));
    assert!(world.shown().ends_with("Focus on: the budget"));
    assert_eq!(world.reply(text("so far")), "other/cheap other:key");
    let replies = world.replies();
    assert_eq!(
        replies[..3],
        ["There is nothing to compact.", "A compaction is waiting its turn already.", "ok"]
    );
    assert!(replies[3].starts_with("Compacted."));
    world.say("a", &format!("/compact {}", words(200)));
    assert!(world.replies()[4].starts_with("The focus is too long"));
    world.say("a", "next");
    assert_eq!(world.context(), ["so far", "ok", "next"]);
}

#[test]
fn a_checkpoint_is_restored_in_its_own_session_or_branched_into_a_new_one() {
    let mut world = small_world(json!({}));
    world.say("a", &words(200));
    world.reply(text("ok"));
    world.say("a", "/compact");
    let started =
        world.records().find(|record| matches!(record.event, Event::CompactionStarted(_)));
    let (seq, session) =
        started.map(|record| (record.seq, record.session.clone().unwrap())).unwrap();
    let mut folded = Session::default();
    world
        .records()
        .filter(|record| record.session.as_ref() == Some(&session))
        .for_each(|record| folded.apply(record));
    let checkpoint = Checkpoint { session, seq, transcript: folded.transcript.passages };
    assert!(matches!(world.operate(Operation::Restore(checkpoint.clone())), Receipt::Refused(_)));
    world.reply(text("so far"));

    let into = "agent:main:branch".parse().unwrap();
    let branch = Operation::Branch { checkpoint: checkpoint.clone(), into };
    assert!(matches!(world.operate(branch.clone()), Receipt::Accepted { .. }));
    assert!(matches!(world.operate(branch), Receipt::Refused(_)));
    world.operate(Operation::Restore(checkpoint));
    world.crash();
    world.say("a", "next");
    assert_eq!(world.context(), [&words(200), "ok", "next"]);
}

#[test]
fn a_smaller_fallback_reads_the_end_of_the_history_and_costs_the_session_none_of_it() {
    for configured in [Some(WINDOW), None] {
        let mut world = World::new(json!({
            "agents": { "defaults": { "model": { "primary": "some/big", "fallbacks": ["other/small"] } } },
            "models": { "providers": { "other": { "contextWindow": configured } } },
        }));
        for turn in 0..50 {
            world.say("a", &format!("message {turn}: {}", words(300)));
            world.reply(text("ok"));
        }
        world.say("a", "the task");
        world.reply(Err(ModelError::new(FailureReason::RateLimit, "")));
        if configured.is_none() {
            world.reply(overflow(Some(WINDOW)));
        }
        assert!(
            world.shown().starts_with("[Earlier messages") && world.shown().contains("message 49:")
        );
        for _ in 0..12 {
            world.reply(calls(&[("read", "x")]));
            world.finish_tools(|| words(400));
            let shown = world.shown();
            assert!(shown.contains("the task") && tokens::estimate(&shown) < WINDOW * 3 / 4);
            assert_eq!(world.request().pop().unwrap()["role"], "result");
        }
        world.reply(text("done"));
        world.pass(60);
        world.say("a", "thanks");
        assert!(world.shown().starts_with("message 0:") && world.kinds("compaction").is_empty());
    }
}

#[test]
fn a_summary_that_ran_out_of_tokens_early_is_not_kept() {
    let mut world = small_world(json!({}));
    world.talk_until_full();
    world.reply(Ok(ModelReply { stop: StopReason::Length, ..ModelReply::text("The user") }));
    assert_eq!(world.facts("compaction.failed", "reason"), json!(["cut_short"]));
}

#[test]
fn a_prompt_that_fills_the_window_does_not_set_off_a_summary_in_every_turn() {
    let mut world =
        World::new(json!({ "models": { "providers": { "some": { "contextWindow": 900 } } } }));
    assert_eq!(world.engine.rules().crowded_agents().count(), 1);
    for _ in 0..20 {
        world.say("a", "hello");
        if world.is_summarising() {
            world.reply(text("so far"));
        }
        world.reply(text("ok"));
    }
    assert!(
        (1..=6).contains(&world.facts("compaction.completed", "entries").as_array().unwrap().len())
    );
}
