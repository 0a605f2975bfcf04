//! Telling a command in a chat from a message.

use clawtrail_awkward::cases;
use serde_json::json;

use crate::world::World;

const COMMANDS: &[&str] = &["/new", "/reset", "/stop", "/status", "/compact", "/approve"];

/// The replies, and what the model is asked.
fn outcome(text: &str) -> (Vec<String>, Vec<String>) {
    let mut world = World::new(json!({ "commands": { "allowFrom": { "webhook": ["a"] } } }));
    world.say("a", text);
    (world.replies(), world.asked())
}

#[test]
fn a_command_is_the_same_however_it_is_typed() {
    cases(40, |dice| {
        let command = dice.pick(COMMANDS);
        let addressed = format!("{command}{}", dice.pick(&["", "@our_bot"]));
        let (replies, asked) = outcome(&dice.retyped(&addressed));
        assert!(replies.len() == 1 && asked.is_empty(), "{addressed}");
        assert_eq!(replies, outcome(command).0);
    });
}

#[test]
fn a_command_inside_other_words_goes_to_the_model_as_written() {
    cases(40, |dice| {
        let (command, more) = (dice.pick(COMMANDS), dice.text(COMMANDS));
        let (before, after) = dice.pick(&[("say ", " "), ("", "x"), ("/", "")]);
        let text = format!("{before}{command}{after}{more}.");
        assert_eq!(outcome(&text), (vec![], vec![text]));
    });
}
