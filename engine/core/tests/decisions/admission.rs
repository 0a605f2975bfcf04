use clawtrail_core::{Operation, Receipt};
use clawtrail_schemas::events::{DropReason, PairingOutcome};
use clawtrail_schemas::{Inbound, PeerKind};
use serde_json::{Value, json};

use crate::world::{World, direct, text};

fn group(id: &str, sender: &str) -> Inbound {
    let mut message = direct("m", id, "hi");
    (message.peer.kind, message.sender_id) = (PeerKind::Group, sender.parse().ok());
    Inbound { mentioned: true, ..message }
}

fn refusal(channel: &Value, message: Inbound) -> Option<DropReason> {
    match World::new(json!({ "channels": { "webhook": channel } })).receive(message) {
        Receipt::Accepted { .. } => None,
        Receipt::Dropped { reason, .. } => Some(reason),
        Receipt::Refused(reason) => panic!("{reason}"),
        Receipt::Busy => panic!("an idle gateway is busy"),
    }
}

#[test]
fn only_those_listed_are_admitted() {
    let listed = json!({ "dmPolicy": "allowlist", "allowFrom": ["u1"], "groups": { "g1": {} } });
    assert_eq!(refusal(&listed, direct("m", "u1", "hi")), None);
    assert_eq!(refusal(&listed, direct("m", "U1", "hi")), Some(DropReason::SenderNotAllowed));
    assert_eq!(refusal(&listed, group("g1", "u1")), None);
    assert_eq!(refusal(&listed, group("g2", "u1")), Some(DropReason::GroupNotAllowed));
    assert_eq!(refusal(&listed, group("g1", "u2")), Some(DropReason::SenderNotAllowed));
    assert_eq!(refusal(&listed, group("g1", "")), Some(DropReason::SenderNotAllowed));
}

#[test]
fn direct_messages_and_groups_have_a_policy_each() {
    let groups_only = json!({ "dmPolicy": "disabled", "groupPolicy": "open" });
    assert_eq!(refusal(&groups_only, direct("m", "u1", "hi")), Some(DropReason::DmDisabled));
    assert_eq!(refusal(&groups_only, group("g1", "u1")), None);
    assert_eq!(
        refusal(&json!({ "groupPolicy": "disabled" }), group("g1", "u1")),
        Some(DropReason::GroupsDisabled)
    );
    let own_list = json!({ "groups": { "*": {} }, "groupAllowFrom": ["u2"] });
    assert_eq!(refusal(&own_list, group("g1", "u1")), Some(DropReason::SenderNotAllowed));
}

#[test]
fn the_scope_shapes_a_direct_chats_key_and_never_a_groups() {
    let key = |session: Value, message| {
        let mut world = World::new(
            json!({ "session": session, "channels": { "webhook": { "groupPolicy": "open" } } }),
        );
        world.receive(message);
        world.model_calls()[0].session.to_string()
    };
    let scoped = |scope: &str| key(json!({ "dmScope": scope }), direct("m", "U:1", "hi"));
    assert_eq!(key(json!({}), direct("m", "u1", "hi")), "agent:main:webhook:default:direct:u1");
    assert_eq!(scoped("per-channel-peer"), "agent:main:webhook:direct:%55%3a1");
    assert_eq!(scoped("per-peer"), "agent:main:direct:%55%3a1");
    assert_eq!(scoped("main"), "agent:main:main");
    let threaded = Inbound { thread_id: "7".parse().ok(), ..group("g1", "u1") };
    assert_eq!(key(json!({ "dmScope": "main" }), threaded), "agent:main:webhook:group:g1:thread:7");
}

#[test]
fn a_stranger_gets_one_code_and_approval_covers_only_their_direct_messages_on_that_account() {
    let pairing = json!({ "dmPolicy": "pairing", "allowFrom": [], "groups": { "*": {} } });
    let mut world = World::new(json!({ "channels": { "webhook": pairing } }));
    for peer in ["s1", "s1", "s2", "s3", "s4"] {
        world.say(peer, "hi");
    }
    assert_eq!(world.facts("message.dropped", "reason")[4], "pairing_queue_full");
    let code = world.facts("pairing.requested", "code")[0].as_str().unwrap().to_owned();
    assert!(
        world.replies().len() == 3
            && world.replies()[0].contains(&code)
            && world.asked().is_empty()
    );

    world.operate(Operation::ResolvePairing {
        code: code.to_lowercase(),
        outcome: PairingOutcome::Approved,
    });
    world.crash();
    assert!(matches!(world.say("s1", "hi"), Receipt::Accepted { .. }));
    assert_eq!(world.facts("message.received", "handling"), json!([null]), "pairing made an owner");
    assert!(matches!(world.receive(group("g", "s1")), Receipt::Dropped { .. }));
    assert!(matches!(
        world.receive_on("webhook", "other", direct("m", "s1", "hi")),
        Receipt::Dropped { .. }
    ));

    let late = world.facts("pairing.requested", "code")[1].as_str().unwrap().to_owned();
    world.pass(3600);
    let approval = Operation::ResolvePairing { code: late, outcome: PairingOutcome::Approved };
    assert!(matches!(world.operate(approval), Receipt::Refused(_)));
}

#[test]
fn an_account_overrides_its_channel_and_lists_take_prefixes_and_access_groups() {
    let accounts = json!({ "staff": { "allowFrom": ["accessGroup:team", "webhook:u3"] } });
    let mut world = World::new(json!({
        "accessGroups": { "team": { "members": { "webhook": ["u2"], "slack": ["u4"] } } },
        "channels": { "webhook": { "dmPolicy": "allowlist", "allowFrom": ["u1"], "accounts": accounts } },
    }));
    let admitted = ["u1", "u2", "u3", "u4"]
        .map(|peer| world.receive_on("webhook", "staff", direct("m", peer, "hi")));
    assert_eq!(
        admitted.map(|receipt| matches!(receipt, Receipt::Accepted { .. })),
        [false, true, true, false]
    );
}

#[test]
fn in_a_group_only_a_mention_starts_a_turn_which_first_reads_what_was_said() {
    let mut world = World::new(json!({
        "agents": { "entries": { "main": { "identity": { "name": "Pebble" } } } },
        "channels": { "webhook": { "groupPolicy": "open", "historyLimit": 2 } },
    }));
    let say = |world: &mut World, text: &str| {
        world.receive(Inbound {
            id: text.parse().unwrap(),
            text: text.into(),
            mentioned: false,
            ..group("g", "u1")
        })
    };
    for chatter in ["one", "pebbles are nice", "three"] {
        say(&mut world, chatter);
    }
    assert!(world.asked().is_empty());
    world.crash();
    say(&mut world, "你好PEBBLE吗");
    assert_eq!(world.context(), ["pebbles are nice", "three", "你好PEBBLE吗"]);
    world.answer("PEBBLE", text("hello"));
    say(&mut world, "pebble, again");
    assert_eq!(world.context()[3..], ["hello", "pebble, again"]);
}

#[test]
fn neither_a_prefixed_id_nor_a_thread_gets_round_a_list() {
    let groups = json!({ "*": {}, "secret": { "allowFrom": ["u2"] } });
    let channel = json!({ "dmPolicy": "allowlist", "allowFrom": ["webhook:u1"], "groups": groups });
    assert_eq!(
        refusal(&channel, direct("m", "webhook:u1", "hi")),
        Some(DropReason::SenderNotAllowed)
    );
    let mut in_thread = group("thread", "u1");
    assert_eq!(refusal(&channel, in_thread.clone()), None);
    in_thread.context.parent_peer = Some(group("secret", "u1").peer);
    assert_eq!(refusal(&channel, in_thread), Some(DropReason::SenderNotAllowed));
}
