//! What the vectors do not cover.

use clawtrail_schemas::{Amendment, Inbound, PeerKind, Topic};
use serde_json::{Value, json};

use crate::world::{World, call, direct, text};

fn session_of(config: &Value, channel: &str, peer: &str) -> String {
    let mut config = config.clone();
    config["channels"]["slack"] = json!({ "dmPolicy": "open", "allowFrom": ["*"] });
    let mut world = World::new(config);
    world.receive_on(channel, "default", direct("m", peer, "hi"));
    world.routed_to()
}

#[test]
fn with_no_scope_set_only_a_sole_owner_uses_the_main_session() {
    let mut config = json!({ "commands": { "ownerAllowFrom": ["webhook:me"] } });
    assert_eq!(session_of(&config, "webhook", "me"), "agent:main:main");
    assert_eq!(session_of(&config, "webhook", "ME"), "agent:main:webhook:default:direct:%4d%45");
    assert_eq!(session_of(&config, "slack", "me"), "agent:main:slack:default:direct:me");

    config["commands"]["ownerAllowFrom"] = json!(["webhook:me", "slack:U1"]);
    assert_eq!(session_of(&config, "webhook", "me"), "agent:main:webhook:default:direct:me");
    config["session"]["identityLinks"] = json!({ "self": ["webhook:me", "slack:U1"] });
    assert_eq!(session_of(&config, "slack", "U1"), "agent:main:main");
}

#[test]
fn where_ids_are_free_form_nobody_can_slip_into_a_linked_session() {
    let links = json!({ "ann": ["webhook:a1", "U1"] });
    let config = json!({ "session": { "dmScope": "per-peer", "identityLinks": links } });
    assert_eq!(session_of(&config, "webhook", "a1"), "agent:main:direct:ann");
    assert_eq!(session_of(&config, "slack", "U1"), "agent:main:direct:ann");
    for other in ["ann", "A1", "U1", "u1"] {
        assert_ne!(session_of(&config, "webhook", other), "agent:main:direct:ann", "{other}");
    }
}

#[test]
fn a_binding_can_set_its_own_scopes_and_each_step_is_on_record() {
    let binding = json!({ "agentId": "desk", "match": { "channel": "webhook" }, "session": { "dmScope": "per-peer", "groupScope": "main" } });
    let mut world = World::new(json!({
        "agents": { "entries": { "desk": {}, "other": {} } },
        "channels": { "webhook": { "groupPolicy": "open" } },
        "session": { "dmScope": "main" },
        "bindings": [binding],
    }));
    world.receive(Inbound { thread_id: "7".parse().ok(), ..direct("m1", "u1", "hi") });
    assert_eq!(world.routed_to(), "agent:desk:direct:u1:thread:7");
    assert_eq!(
        world.facts("route.decided", "steps")[0],
        json!([{ "binding": 0 }, { "scope": "binding" }, "thread"])
    );

    let mut in_group = direct("m2", "g1", "hi");
    in_group.peer.kind = PeerKind::Group;
    world.receive(in_group);
    assert_eq!(world.routed_to(), "agent:desk:main");
}

#[test]
fn a_configured_binding_pins_its_conversation_above_the_topics_agent() {
    let peer = json!({ "kind": "group", "id": "-5:topic:58" });
    let groups = json!({ "-5": { "topics": { "*": { "agentId": "topical" } } } });
    let mut world = World::new(json!({
        "agents": { "entries": { "main": { "default": true }, "builder": {}, "topical": {} } },
        "channels": { "telegram": { "groupPolicy": "open", "groups": groups } },
        "bindings": [{ "type": "acp", "agentId": "builder", "match": { "channel": "telegram", "peer": peer } }],
    }));
    let mut route = |topic: &str| {
        let mut message = direct(topic, &format!("-5:topic:{topic}"), "hi");
        let topic = Some(Topic { group: "-5".parse().unwrap(), id: topic.parse().unwrap() });
        (message.peer.kind, message.context.amendment) =
            (PeerKind::Group, Some(Box::new(Amendment { topic, key_thread: None })));
        world.receive_on("telegram", "default", message);
        world.routed_to()
    };
    assert_eq!(route("58"), "agent:builder:acp:binding:telegram:default:2b3ed54d50532254");
    assert_eq!(route("59"), "agent:topical:telegram:group:-5:topic:59");
}

fn with_bound_conversation() -> (World, String) {
    let mut world = World::new(json!({}));
    world.say("a", "hand over");
    world.answer("hand over", call("sessions_spawn", json!({ "task": "take it", "thread": true })));
    world.answer("accepted", text("handed over"));
    world.answer("take it", text("ready"));
    world.answer("ready", text("it is ready"));
    world.crash();
    let child = world.facts("spawn.granted", "child")[0].as_str().unwrap().to_owned();
    (world, child)
}

#[test]
fn a_conversation_bound_at_run_time_goes_to_the_child_until_it_is_unbound() {
    let (mut world, child) = with_bound_conversation();
    world.say("a", "next");
    assert_eq!(
        (world.routed_to(), world.context()),
        (child, ["take it", "ready", "next"].map(String::from).to_vec())
    );
    world.answer("next", text("from the child"));
    assert_eq!(world.replies().last().unwrap(), "from the child");

    world.say("b", "not mine");
    assert_eq!(world.routed_to(), "agent:main:webhook:default:direct:b");
    world.say("a", "/session unbind");
    world.say("a", "back");
    assert_eq!(world.routed_to(), "agent:main:webhook:default:direct:a");
}

#[test]
fn use_refreshes_a_bound_conversation_and_a_days_silence_ends_it() {
    let (mut world, child) = with_bound_conversation();
    for (hours, is_bound) in [(23, true), (23, true), (24, false)] {
        world.pass(hours * 3600);
        world.say("a", "hello");
        world.answer("hello", text("hi"));
        assert_eq!(world.routed_to() == child, is_bound);
    }
    assert_eq!(world.facts("conversation.unbound", "expired"), json!([true]));
}

#[test]
fn someone_who_waits_on_a_bound_run_is_told_when_its_deadline_ends_it() {
    let mut world = World::new(json!({}));
    world.say("a", "hand over");
    world.answer(
        "hand over",
        call("sessions_spawn", json!({ "task": "slow", "thread": true, "runTimeoutSeconds": 5 })),
    );
    world.answer("accepted", text("handed over"));
    world.say("a", "are you there?");
    world.pass(5);
    assert!(world.replies()[1].contains("ran out of time"));
}

#[test]
fn stopping_a_bound_run_gives_the_conversation_back() {
    let mut world = World::new(json!({}));
    world.say("a", "hand over");
    world.answer("hand over", call("sessions_spawn", json!({ "task": "slow", "thread": true })));
    world.say("a", "/stop");
    world.say("a", "hello");
    assert_eq!(world.routed_to(), "agent:main:webhook:default:direct:a");
}
