use std::time::Duration;

use clawtrail_core::{Operation, Receipt};
use clawtrail_schemas::events::FailureReason::{self, *};
use clawtrail_schemas::step::{ModelError, ModelReply};
use serde_json::json;

use crate::world::{World, calls, text};

fn with_chain(primary: &str, fallbacks: &[&str]) -> World {
    let model = json!({ "primary": primary, "fallbacks": fallbacks });
    World::new(json!({ "agents": { "defaults": { "model": model } } }))
}

fn fails(reason: FailureReason) -> Result<ModelReply, ModelError> {
    Err(ModelError::new(reason, "it failed"))
}

/// Fails every call, letting time pass, until the turn gives up. Returns the calls.
fn fail_until_given_up(world: &mut World, reason: impl Fn(&str) -> FailureReason) -> Vec<String> {
    let (mut calls, ended) = (Vec::new(), world.kinds("turn").len());
    while world.kinds("turn").len() == ended {
        match world.model_calls().pop() {
            Some(call) => calls.push(world.reply(fails(reason(call.model.as_str())))),
            None => world.pass(1),
        }
    }
    calls
}

#[test]
fn f14_a_rate_limit_rests_one_key_for_one_model_and_the_next_is_tried_at_once() {
    for reason in [RateLimit, Timeout] {
        let mut world = with_chain("pair/big", &["pair/small"]);
        world.say("a", "hi");
        assert_eq!(world.reply(fails(reason)), "pair/big pair:a");
        assert_eq!(world.reply(fails(reason)), "pair/big pair:b");
        assert_eq!(world.reply(text("ok")), "pair/small pair:a");
        assert_eq!(world.kinds("cooldown"), ["started", "started"]);

        world.say("a", "again");
        assert_eq!(world.reply(text("ok")), "pair/small pair:a");
        let passed_over = &world.facts("model.requested", "passedOver")[3];
        assert_eq!([&passed_over[0]["profile"], &passed_over[1]["profile"]], ["pair:a", "pair:b"]);
    }
}

#[test]
fn f14_a_malformed_request_cools_nothing_and_is_not_repeated_on_another_key() {
    let mut world = with_chain("pair/big", &["other/small"]);
    world.say("a", "hi");
    let calls = fail_until_given_up(&mut world, |_| Format);
    assert_eq!(calls, ["pair/big pair:a", "other/small other:key"]);
    assert!(world.kinds("cooldown").is_empty());
}

#[test]
fn f15_failed_probes_and_crashes_never_move_an_end_and_a_success_forgets_the_failures() {
    let mut world = with_chain("some/big", &["other/small"]);
    world.say("a", "first");
    world.reply(fails(Billing));
    world.reply(text("ok"));
    world.operate(Operation::ClearCooldown(None));
    for _ in 0..3 {
        world.pass(120);
        world.say("a", "limited");
        world.reply(fails(RateLimit));
        world.reply(text("ok"));
    }
    let until = world.now + Duration::from_secs(120);
    assert_eq!(world.facts("cooldown.started", "until")[3], json!(until));

    for _ in 0..11 {
        world.pass(10);
        world.crash();
        world.say("a", "meanwhile");
        if world.only_call().model.as_str() == "some/big" {
            world.reply(fails(RateLimit));
        }
        world.reply(text("ok"));
    }
    assert_eq!(world.facts("cooldown.continued", "until"), json!([until, until, until]));

    world.pass(10);
    world.say("a", "afterwards");
    assert_eq!(world.reply(text("ok")), "some/big some:key");
    world.say("a", "limited again");
    world.reply(fails(RateLimit));
    assert_eq!(
        world.facts("cooldown.started", "until")[4],
        json!(world.now + Duration::from_secs(30))
    );
    assert!(world.kinds("cooldown").ends_with(&["continued", "ended", "reset", "started"]));
}

#[test]
fn with_one_key_a_turn_waits_as_long_as_it_is_asked_to_and_its_probe_frees_the_others() {
    let mut world = World::new(json!({}));
    for peer in ["a", "b", "c"] {
        world.say(peer, peer);
    }
    for call in world.model_calls() {
        let retry_after = Some(Duration::from_secs(5));
        world.finish(&call, fails(RateLimit).map_err(|error| ModelError { retry_after, ..error }));
    }
    assert_eq!(world.facts("cooldown.started", "stats")[0]["errorCount"], 1);
    world.pass(4);
    assert!(world.asked().is_empty());
    world.pass(1);
    world.pass(3);
    world.reply(text("ok"));
    world.pass(1);
    assert_eq!(world.asked(), ["b", "c"]);
    assert_eq!(world.kinds("cooldown"), ["started", "probed", "ended"]);
}

#[test]
fn work_that_is_under_way_waits_out_a_cooldown_that_a_person_would_be_told_of() {
    let mut world = World::new(json!({}));
    world.say("a", "hi");
    world.reply(calls(&[("agents_list", "")]));
    world.reply(fails(RateLimit));
    world.pass(1);
    world.reply(fails(RateLimit));
    world.say("b", "hello");
    assert_eq!(world.replies().len(), 1);
    assert!(world.replies()[0].contains("rate limit was reached. Please try again in 29 seconds"));
    world.pass(29);
    world.reply(text("done"));
    assert_eq!(world.replies()[1], "done");
}

#[test]
fn f17_when_every_model_fails_there_is_one_notice_with_each_reason_and_a_time() {
    let mut world = with_chain("pair/big", &["some/middle", "other/small", "keyless/tiny"]);
    world.say("a", "hi");
    let calls = fail_until_given_up(&mut world, |model| match model {
        "pair/big" => RateLimit,
        "some/middle" => Billing,
        _ => ServerError,
    });
    assert_eq!(calls.len(), 7, "{calls:?}");
    let [notice] = &world.replies()[..] else { panic!() };
    for part in [
        "pair/big: the provider's rate",
        "middle: the provider's account",
        "small: the provider had",
        "tiny: there is no key",
        "try again in 2",
    ] {
        assert!(notice.contains(part), "{notice}");
    }
    let error = &world.facts("turn.ended", "error")[0];
    assert_eq!(error["name"], "FallbackSummaryError");
    assert_eq!(error["attempts"].as_array().unwrap().len(), calls.len() + 1);
    assert_eq!(error["soonestCooldownExpiry"], world.facts("cooldown.started", "until")[0]);

    world.pass(600);
    world.say("a", "again");
    assert_eq!(world.context(), ["hi", "again"]);
}

#[test]
fn an_overloaded_model_does_not_take_its_siblings_on_the_same_key_with_it() {
    let chain = json!([{ "id": "big", "fallback": [{ "id": "middle" }, { "id": "small" }] }]);
    let mut world = World::new(json!({
        "agents": { "defaults": { "model": "some/big" } },
        "models": { "providers": { "some": { "models": chain } } },
    }));
    world.say("a", "hi");
    for _ in 0..3 {
        world.pass(1);
        assert_eq!(world.reply(fails(Overloaded)), "some/big some:key");
    }
    assert_eq!(world.reply(fails(Overloaded)), "some/middle some:key");
    assert_eq!(world.reply(text("ok")), "some/small some:key");
}

#[test]
fn sessions_take_keys_in_turn_and_each_keeps_the_one_that_worked_until_a_reset() {
    let mut world = with_chain("pair/big", &[]);
    let mut key_for = |peer, text| {
        world.pass(1);
        world.say(peer, text);
        world.reply(crate::world::text("ok")).split_off("pair/big pair:".len())
    };
    let turns = [("x", "1"), ("y", "2"), ("y", "3"), ("y", "/new 4"), ("x", "5")];
    assert_eq!(turns.map(|(peer, text)| key_for(peer, text)), ["a", "b", "b", "a", "a"]);
}

#[test]
fn a_fallback_lasts_for_the_turn_and_a_direct_chat_hears_of_its_start_and_its_end() {
    let mut world = with_chain("some/big", &["other/small"]);
    world.say("a", "one");
    world.reply(fails(RateLimit));
    world.reply(calls(&[("agents_list", "")]));
    world.pass(60);
    world.crash();
    assert_eq!(world.reply(text("1")), "other/small other:key");
    for (message, primary_fails) in [("2", true), ("3", false), ("4", false)] {
        world.pass(120);
        world.say("a", message);
        if primary_fails {
            world.reply(fails(RateLimit));
        }
        world.reply(text(message));
    }
    let started = "[some/big is unavailable, so other/small answers for now.]";
    assert_eq!(world.replies(), ["1", started, "2", "3", "[some/big answers again.]", "4"]);
}

#[test]
fn a_model_named_in_a_chat_has_no_fallback_and_a_subagent_inherits_its_agents() {
    let mut world = with_chain("some/big", &["other/small"]);
    world.say("a", "/new some/big hi");
    assert_eq!(fail_until_given_up(&mut world, |_| Format), ["some/big some:key"]);
    world.say("b", "hi");
    world.reply(calls(&[("sessions_spawn", "task")]));
    world.answer("accepted", text("started"));
    world.reply(fails(Format));
    assert_eq!(world.reply(text("done")), "other/small other:key");
}

#[test]
fn a_rejected_key_is_never_probed_but_a_restart_or_an_operator_gives_it_a_chance() {
    let mut world = World::new(json!({}));
    world.say("a", "one");
    world.reply(fails(AuthPermanent));
    world.pass(60);
    world.say("a", "two");
    assert!(world.asked().is_empty() && world.replies()[1].contains("rejected the key"));

    world.crash();
    world.say("a", "three");
    world.reply(fails(AuthPermanent));
    world.say("a", "four");
    assert!(world.asked().is_empty());

    let clear = || Operation::ClearCooldown("some:key".parse().ok());
    assert!(matches!(world.operate(clear()), Receipt::Accepted { .. }));
    assert!(matches!(world.operate(clear()), Receipt::Refused(_)));
    world.say("a", "five");
    assert_eq!(world.asked(), ["five"]);
}

#[test]
fn a_key_that_never_rests_is_still_given_up_on() {
    let mut world = with_chain("openrouter/any", &[]);
    world.say("a", "hi");
    assert_eq!(fail_until_given_up(&mut world, |_| RateLimit).len(), 5);
    assert!(world.kinds("cooldown").is_empty());
}

#[test]
fn a_stalled_model_leaves_its_fallback_half_of_the_time() {
    let model = json!({ "primary": "some/big", "fallbacks": ["other/small"] });
    let defaults = json!({ "model": model, "timeoutSeconds": 20 });
    let mut world = World::new(json!({ "agents": { "defaults": defaults } }));
    world.say("a", "hi");
    assert_eq!(world.only_call().silence_max, Duration::from_secs(10));
}

#[test]
fn a_request_that_breaks_the_server_leaves_the_probe_slot_to_others() {
    let mut world = World::new(json!({}));
    world.say("a", "poison");
    assert_eq!(fail_until_given_up(&mut world, |_| ServerError).len(), 5);
    world.say("b", "hello");
    world.reply(text("ok"));
    assert_eq!(world.kinds("cooldown"), ["started", "probed", "ended"]);
}

#[test]
fn a_message_that_every_model_refuses_leaves_the_conversation() {
    let mut world = with_chain("some/big", &["other/small"]);
    world.say("a", "one");
    world.reply(text("1"));
    world.say("a", "forbidden");
    fail_until_given_up(&mut world, |_| Format);
    world.say("a", "hello?");
    assert_eq!(world.context(), ["one", "1", "forbidden", "hello?"]);
    fail_until_given_up(&mut world, |_| Format);
    assert!(world.replies()[2].contains("left out of the conversation"));
    world.say("a", "two");
    assert_eq!(world.context(), ["one", "1", "two"]);
}
