//! Commands that wait for a person.

use clawtrail_core::{Operation, Receipt};
use clawtrail_schemas::events::Decision;
use clawtrail_schemas::{ApprovalId, Inbound};
use serde_json::{Value, json};

use crate::commands::{propose, read_as};
use crate::policy::{verdict, with_owner};
use crate::world::{World, direct, in_group, text};

fn waiting(changes: Value) -> (World, ApprovalId) {
    let mut world = World::new(with_owner(changes));
    assert_eq!(propose(&mut world, "guest", "rm a"), "asks not_listed");
    let id = serde_json::from_value(world.facts("approval.requested", "id")[0].clone()).unwrap();
    (world, id)
}

fn one_slot() -> Value {
    json!({ "agents": { "defaults": { "maxConcurrent": 1 } } })
}

fn answer(world: &mut World, id: &ApprovalId, decision: Decision) -> String {
    match world.operate(Operation::ResolveApproval { id: id.clone(), decision }) {
        Receipt::Refused(why) => why,
        _ => "taken".to_owned(),
    }
}

#[test]
fn a_waiting_turn_holds_no_slot_and_queues_for_one_once_it_is_answered() {
    let (mut world, id) = waiting(one_slot());
    world.say("b", "other work");
    world.say("c", "later work");
    assert_eq!(answer(&mut world, &id, Decision::AllowOnce), "taken");
    assert_eq!((world.asked(), world.work.len()), (vec!["other work".to_owned()], 1));
    world.reply(text("done"));
    read_as(&mut world, "rm a");
    assert_eq!((verdict(&world), world.asked()), ("started allowed_once".into(), vec![]));
}

#[test]
fn the_wait_does_not_count_against_the_turns_deadline() {
    let (mut world, id) = waiting(json!({ "agents": { "defaults": { "timeoutSeconds": 60 } } }));
    world.pass(1_000);
    answer(&mut world, &id, Decision::AllowOnce);
    read_as(&mut world, "rm a");
    world.pass(59);
    assert_eq!(world.facts("turn.ended", "outcome"), json!([]));
    world.pass(1);
    assert_eq!(world.facts("turn.ended", "outcome"), json!(["timed_out"]));
}

#[test]
fn a_request_expires_at_the_time_that_it_named_even_if_the_gateway_was_down() {
    let (mut world, id) = waiting(json!({}));
    world.now = world.now + std::time::Duration::from_secs(1_800);
    world.crash();
    assert!(answer(&mut world, &id, Decision::AllowOnce).contains("has expired"));
    assert_eq!(verdict(&world), "refused expired");
    assert!(world.asked()[0].contains("expired with no answer"));
}

#[test]
fn the_first_answer_wins_and_a_no_outlasts_a_looser_policy() {
    let (mut world, id) = waiting(one_slot());
    world.say("b", "other work");
    answer(&mut world, &id, Decision::Deny);
    assert!(answer(&mut world, &id, Decision::AllowOnce).contains("already decided: deny"));
    assert!(answer(&mut world, &"nope".parse().unwrap(), Decision::Deny).contains("unknown"));
    world.reload(json!({ "tools": { "exec": { "mode": "full" } } }));
    world.answer("other work", text("done"));
    assert_eq!(verdict(&world), "refused denied");
}

#[test]
fn what_has_changed_since_the_request_does_not_run() {
    let (mut world, id) = waiting(json!({}));
    answer(&mut world, &id, Decision::AllowOnce);
    read_as(&mut world, "rm b");
    assert_eq!(verdict(&world), "refused changed");
}

#[test]
fn always_covers_that_very_command_until_it_is_revoked() {
    let (mut world, id) = waiting(json!({}));
    answer(&mut world, &id, Decision::AllowAlways);
    read_as(&mut world, "rm a");
    world.crash();
    assert_eq!(propose(&mut world, "b", "rm a"), "started allowed_always");
    assert_eq!(propose(&mut world, "c", "rm a b"), "asks not_listed");
    world.operate(Operation::RevokeApproval(id));
    assert_eq!(propose(&mut world, "d", "rm a"), "asks not_listed");
}

#[test]
fn what_is_always_allowed_for_an_owners_work_is_not_for_a_guests() {
    let mut world = World::new(with_owner(json!({})));
    propose(&mut world, "owner", "make");
    let id = serde_json::from_value(world.facts("approval.requested", "id")[0].clone()).unwrap();
    answer(&mut world, &id, Decision::AllowAlways);
    read_as(&mut world, "make");
    assert_eq!(propose(&mut world, "guest", "make"), "asks not_listed");
    world.say("guest", "/status");
    assert!(world.replies()[0].contains("waits for approval"));
}

#[test]
fn a_command_cannot_end_the_code_block_that_shows_it() {
    let mut world = World::new(json!({ "approvals": { "exec": { "enabled": true } } }));
    propose(&mut world, "a", "echo ````` ||hidden||");
    assert!(world.replies()[0].contains(r"$ echo `\u{60}`\u{60}` ||hidden||"));
}

#[test]
fn a_session_filter_keeps_other_sessions_requests_out_of_the_chats() {
    for (filter, told) in [(":guest$", 1), ("direct:guest", 1), ("discord", 0)] {
        let chats = json!({ "exec": { "enabled": true, "sessionFilter": [filter] } });
        assert_eq!(waiting(json!({ "approvals": chats })).0.replies().len(), told, "{filter}");
    }
}

#[test]
fn f29_a_permission_that_is_taken_back_before_the_command_starts_stops_it() {
    let (mut world, id) = waiting(one_slot());
    world.say("b", "other work");
    answer(&mut world, &id, Decision::AllowAlways);
    world.operate(Operation::RevokeApproval(id));
    world.reply(text("done"));
    assert_eq!(verdict(&world), "refused revoked");

    let (mut world, id) = waiting(json!({}));
    answer(&mut world, &id, Decision::AllowOnce);
    world.reload(json!({ "tools": { "exec": { "mode": "allowlist" } } }));
    read_as(&mut world, "rm a");
    assert_eq!(verdict(&world), "refused not_listed");
}

#[test]
fn a_stop_withdraws_the_request() {
    let (mut world, id) = waiting(json!({}));
    world.say("guest", "/stop");
    assert!(answer(&mut world, &id, Decision::AllowOnce).contains("withdrawn"));
    assert_eq!(world.facts("tool.finished", "outcome"), json!(["skipped"]));
}

#[test]
fn in_a_chat_only_an_owner_or_a_target_in_private_may_answer() {
    let targets = json!([{ "channel": "webhook", "to": "user:boss" }]);
    let chats = json!({ "exec": { "enabled": true, "mode": "both", "targets": targets } });
    let (mut world, id) = waiting(json!({ "approvals": chats }));
    assert_eq!(
        world
            .facts("delivery.planned", "address")
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["to"])
            .collect::<Vec<_>>(),
        ["guest", "boss"]
    );
    assert!(world.replies()[1].contains("in bubblewrap:\n```\n/workspace$ rm a\n```"));

    let words = format!("/approve {} Allow-Once", id.as_str().to_uppercase());
    let in_bosss_chat = Inbound { sender_id: "guest".parse().ok(), ..direct("x", "boss", &words) };
    for message in [direct("y", "guest", &words), in_group("boss", &words), in_bosss_chat] {
        world.receive(message);
        assert!(world.replies().last().unwrap().contains("only an owner"));
    }
    world.say("boss", &words);
    world.say("owner", &words);
    assert!(world.replies().last().unwrap().contains("already decided: allow-once"));
    let resolved = world.records().find(|it| it.event.kind() == "approval.resolved").unwrap();
    assert_eq!(json!(resolved.actor), json!({ "sender": "boss" }));
}
