use clawtrail_core::Receipt;
use clawtrail_schemas::events::DropReason;
use clawtrail_schemas::{Inbound, PeerKind};
use serde_json::{Value, json};

use crate::world::{World, direct};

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
