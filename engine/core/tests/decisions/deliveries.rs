use clawtrail_core::delivery::chunk;
use clawtrail_core::route::Target;
use clawtrail_core::{Operation, Receipt};
use clawtrail_schemas::events::Overrides;
use clawtrail_schemas::{Event, Inbound};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::world::{World, call, direct, text};

fn send(world: &mut World, session: &str, address: [Option<&str>; 4]) -> Value {
    let (key, session) =
        (world.log.len().to_string().parse().unwrap(), Target::parse(None, Some(session)).unwrap());
    match world.operate(Operation::Send {
        key,
        session,
        overrides: Overrides::parse(address).unwrap(),
        text: "hi".into(),
    }) {
        Receipt::Accepted { seq, .. } => {
            json!(world.log[seq.0 as usize - 1].record.event)["address"].clone()
        }
        refused => json!(format!("{refused:?}")),
    }
}

#[test]
fn a_send_makes_its_address_the_last_route_of_the_recipients_session() {
    let mut world = World::new(json!({ "channels": { "slack": { "defaultAccount": "work" } } }));
    let address =
        send(&mut world, "main", [Some("slack"), Some("slack:channel:C1"), None, Some("9")]);
    assert_eq!(
        address,
        json!({ "channel": "slack", "accountId": "work", "to": "C1", "threadId": "9" })
    );
    send(&mut world, "main", [Some("webhook"), Some("U1"), None, None]);
    let routed = world.records().filter(|record| matches!(record.event, Event::RouteRecorded(_)));
    let sessions: Vec<_> =
        routed.map(|record| record.session.as_ref().unwrap().to_string()).collect();
    assert_eq!(
        sessions,
        ["agent:main:slack:channel:c1:thread:9", "agent:main:webhook:default:direct:%551"]
    );

    world.crash();
    assert_eq!(send(&mut world, &sessions[0], [None; 4]), address);
    assert!(send(&mut world, "main", [None; 4]).as_str().unwrap().contains("Nothing was sent"));
}

#[test]
fn a_thread_is_never_sent_to_another_recipient() {
    let mut world = World::new(json!({}));
    world.receive(Inbound { thread_id: "7".parse().ok(), ..direct("m", "a", "hi") });
    let session = world.routed_to();
    assert_eq!(send(&mut world, &session, [None, Some("a"), None, None])["threadId"], "7");
    assert_eq!(send(&mut world, &session, [None, Some("b"), None, None])["threadId"], Value::Null);
}

#[test]
fn a_guest_does_not_move_the_main_sessions_last_route() {
    let channel = json!({ "dmPolicy": "pairing", "allowFrom": ["me"] });
    let mut world =
        World::new(json!({ "session": { "dmScope": "main" }, "channels": { "webhook": channel } }));
    world.say("me", "hi");
    world.say("guest", "hi");
    let code = world.facts("pairing.requested", "code")[0].as_str().unwrap().to_owned();
    world.operate(Operation::ResolvePairing {
        code,
        outcome: clawtrail_schemas::events::PairingOutcome::Approved,
    });
    assert!(matches!(world.say("guest", "hi"), Receipt::Accepted { .. }));
    assert_eq!(send(&mut world, "main", [None; 4])["to"], "me");
}

#[test]
fn the_message_tool_reaches_another_chat_only_for_an_owner() {
    let mut world = World::new(json!({ "commands": { "ownerAllowFrom": ["webhook:boss"] } }));
    for (peer, result) in [("a", "only an owner"), ("boss", "queued")] {
        world.say(peer, "tell");
        world.answer("tell", call("message", json!({ "message": "here" })));
        world.answer("queued", call("message", json!({ "message": "there", "to": "other" })));
        world.answer(result, text("**no_reply.**"));
    }
    assert_eq!(world.replies(), ["here", "here", "there"]);
    assert_eq!(world.facts("delivery.suppressed", "reason"), json!(["silent", "silent"]));
}

#[test]
fn a_matching_deny_wins_over_an_allow_and_an_allow_over_the_default() {
    let rules = json!([
        { "action": "allow", "match": { "keyPrefix": "webhook:default:direct:a" } },
        { "action": "deny", "match": { "channel": "webhook", "keyPrefix": "agent:main:webhook:default:direct:ab" } },
    ]);
    let mut world =
        World::new(json!({ "session": { "sendPolicy": { "default": "deny", "rules": rules } } }));
    for peer in ["a", "ab", "b"] {
        world.say(peer, "hi");
        world.answer("hi", text(peer));
    }
    assert_eq!(world.replies(), ["a"]);
    assert_eq!(world.facts("delivery.suppressed", "reason"), json!(["send_policy", "send_policy"]));
}

#[test]
fn every_part_fits_loses_no_word_and_closes_its_code_block() {
    let pieces = [
        "word ",
        "😀",
        "漢字",
        "\n",
        "\n\n",
        "averyveryverylongwordwithnobreaks",
        "\n```rust\nlet x = 1;\nlet y = 2;\n```\n",
    ];
    let words = |text: &str| {
        text.replace("```rust", "").replace("```", "").replace(char::is_whitespace, "")
    };
    for seed in 0..300 {
        let mut rng = StdRng::seed_from_u64(seed);
        let text: String =
            (0..rng.random_range(1..200)).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
        let limit = rng.random_range(80..400);
        let parts = chunk::split(&text, limit);
        assert_eq!(words(&parts.concat()), words(&text), "seed {seed}");
        for part in &parts {
            assert!(part.encode_utf16().count() <= limit as usize, "seed {seed}: {part:?}");
            assert!(part.matches("```").count() % 2 == 0, "seed {seed}: {part:?}");
        }
    }
    assert_eq!(chunk::split("ab cd 😀", 1).concat(), "abcd😀");
}

#[test]
fn a_send_to_the_sole_owner_gives_the_main_session_its_last_route() {
    let mut world = World::new(json!({ "commands": { "ownerAllowFrom": ["webhook:me"] } }));
    let address = send(&mut world, "main", [Some("webhook"), Some("me"), None, None]);
    assert_eq!(send(&mut world, "main", [None; 4]), address);
}
