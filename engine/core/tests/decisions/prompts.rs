use clawtrail_schemas::events::{FailureReason, Rejected};
use clawtrail_schemas::step::{ModelError, ModelReply};
use clawtrail_schemas::{Image, Inbound};
use serde_json::{Value, json};

use crate::world::{World, calls, direct, text};

fn thinks(reply: Result<ModelReply, ModelError>) -> Result<ModelReply, ModelError> {
    reply.map(|reply| ModelReply { reasoning: vec![json!("hmm")], ..reply })
}

fn rejects(part: Rejected) -> Result<ModelReply, ModelError> {
    Err(ModelError { rejected: Some(part), ..ModelError::new(FailureReason::Format, "no") })
}

fn count(world: &World, key: &str) -> usize {
    world.request().iter().filter(|message| message[key] != Value::Null).count()
}

#[test]
fn f20_the_time_follows_each_message_and_earlier_bytes_never_change() {
    let mut world =
        World::new(json!({ "agents": { "defaults": { "userTimezone": "Asia/Kolkata" } } }));
    world.say("a", "one");
    let (first, prompt) = (world.request(), world.only_call().prompt);
    world.reply(text("1"));
    world.pass(180);
    world.crash();
    world.say("a", "two");
    let second = world.request();
    assert_eq!((&second[..2], world.only_call().prompt), (&first[..], prompt));
    let times =
        ["[Now: Thursday 2004-11-04 01:23 +05:30]", "[Now: Thursday 2004-11-04 01:26 +05:30]"];
    assert_eq!([&second[1]["text"], &second[4]["text"]], times);
}

#[test]
fn reasoning_goes_back_only_to_its_own_model_and_not_after_it_is_refused() {
    let model = json!({ "primary": "some/big", "fallbacks": ["other/small"] });
    let mut world = World::new(json!({ "agents": { "defaults": { "model": model } } }));
    world.say("a", "one");
    world.reply(thinks(calls(&[("agents_list", "")])));
    assert_eq!(count(&world, "reasoning"), 1);
    world.reply(Err(ModelError::new(FailureReason::Format, "no")));
    assert_eq!(count(&world, "reasoning"), 0);
    world.reply(text("1"));

    world.say("a", "two");
    assert_eq!(count(&world, "reasoning"), 1);
    world.reply(rejects(Rejected::Reasoning));
    assert_eq!(
        (count(&world, "reasoning"), world.reply(thinks(text("2"))).as_str()),
        (0, "some/big some:key")
    );
    world.say("a", "three");
    assert_eq!(count(&world, "reasoning"), 1);
}

#[test]
fn an_image_that_a_model_cannot_take_does_not_spoil_the_session() {
    let images = vec![Image { media_type: "image/png".into(), data: "AAAA".into() }];
    let mut world = World::new(json!({}));
    world.receive(Inbound { images: images.clone(), ..direct("m1", "a", "look") });
    assert_eq!(count(&world, "images"), 1);
    world.reply(rejects(Rejected::Images));
    assert!(world.request()[0]["text"].as_str().unwrap().contains("which you cannot see"));
    world.reply(text("I cannot"));
    world.say("a", "never mind");
    assert_eq!(count(&world, "images"), 0);

    let models = json!([{ "id": "model", "input": ["text"] }]);
    let mut world =
        World::new(json!({ "models": { "providers": { "some": { "models": models } } } }));
    world.receive(Inbound { images, ..direct("m1", "a", "look") });
    assert_eq!(count(&world, "images"), 0);
}
