//! The health of accounts that keep a connection, and their sends.

use std::time::Duration;

use clawtrail_core::{ChannelNews, Command, Connection, Operation, Receipt, Sending, Work};
use clawtrail_schemas::events::{ConnectionFailure, SendFailure};
use clawtrail_schemas::step::{ConnectionError, SendError};
use clawtrail_schemas::{Inbound, Peer, PeerKind};
use serde_json::{Value, json};

use crate::world::{World, direct, text};

fn config(account: Value) -> Value {
    let accounts = json!({ "default": account });
    json!({ "channels": { "chat": { "dmPolicy": "open", "allowFrom": ["*"], "accounts": accounts } } })
}

fn connection(world: &World) -> Option<Connection> {
    let mut open = world.work.iter().filter_map(|work| match work {
        Work::Connect(connection) => Some(connection.clone()),
        _ => None,
    });
    open.next().inspect(|_| assert_eq!(open.next(), None))
}

fn tell(world: &mut World, news: ChannelNews) {
    let Connection { account, step, .. } = connection(world).unwrap();
    world.run(vec![Command::Channel { account, step, news }]);
}

fn connect(world: &mut World, bot: u64) {
    tell(world, ChannelNews::Connected { identity: bot.into() });
}

/// Returns how many seconds pass until the next attempt, if one comes within an hour.
fn lose(world: &mut World, reason: ConnectionFailure) -> Option<u64> {
    tell(world, ChannelNews::Lost(ConnectionError::new(reason, "lost")));
    (1..=3600).find(|_| {
        world.pass(1);
        connection(world).is_some()
    })
}

fn state(world: &World) -> Value {
    json!(world.engine.state().channels.iter().next().unwrap().1.state)
}

fn sending(world: &World) -> Option<Sending> {
    world.work.iter().find_map(|work| match work {
        Work::Send(sending) => Some(sending.clone()),
        _ => None,
    })
}

fn reply(world: &mut World, words: &str) {
    world.receive_on("chat", "default", direct(words, "u", words));
    world.reply(text(words));
}

fn fail_send(world: &mut World, error: SendError) {
    let Sending { delivery, step, .. } = sending(world).unwrap();
    world.run(vec![Command::SendDone { delivery, step, result: Err(error) }]);
}

#[test]
fn f34_ten_retries_climb_the_ladder_and_then_the_monitor_revives_the_account() {
    let mut world = World::new(config(json!({})));
    let waits: Vec<_> =
        (0..10).filter_map(|_| lose(&mut world, ConnectionFailure::Unavailable)).collect();
    assert_eq!(waits, [5, 10, 20, 40, 80, 160, 300, 300, 300, 300]);
    for _ in 0..2 {
        assert_eq!(lose(&mut world, ConnectionFailure::Unavailable), Some(300));
        assert_eq!(state(&world), "PERMANENTLY_FAILED");
    }
    connect(&mut world, 1);
    assert_eq!(lose(&mut world, ConnectionFailure::Stalled), Some(5));
}

#[test]
fn f34_only_a_stable_spell_resets_the_count() {
    let mut world = World::new(config(json!({})));
    for (connected_for, wait) in [(0, 5), (299, 10), (1, 20), (300, 5)] {
        connect(&mut world, 1);
        world.pass(connected_for);
        assert_eq!(lose(&mut world, ConnectionFailure::Conflict), Some(wait));
    }
}

#[test]
fn without_the_monitor_a_failed_account_stays_failed() {
    let mut world = World::new(config(json!({ "healthMonitor": { "enabled": false } })));
    let retries = std::iter::from_fn(|| lose(&mut world, ConnectionFailure::Unavailable));
    assert_eq!(retries.count(), 10);
}

#[test]
fn refused_credentials_wait_for_new_ones_a_restart_or_an_operator() {
    let start = || Operation::StartChannel("chat".parse().unwrap(), None);
    let mut world = World::new(config(json!({ "token": "old" })));
    assert_eq!(lose(&mut world, ConnectionFailure::Credentials), None);
    world.reload(config(json!({ "token": "old", "historyLimit": 3 })));
    assert_eq!(connection(&world), None);

    world.reload(config(json!({ "token": "new" })));
    lose(&mut world, ConnectionFailure::Credentials);
    world.crash();
    lose(&mut world, ConnectionFailure::Settings);
    world.operate(start());
    connect(&mut world, 1);
    assert_eq!(
        world.facts("channel.started", "by"),
        json!(["config", "config", "restart", "operator"])
    );
    assert!(matches!(world.operate(start()), Receipt::Refused(_)));
}

#[test]
fn a_restart_keeps_the_offset_the_wait_and_a_stop() {
    let mut world = World::new(config(json!({})));
    connect(&mut world, 1);
    tell(&mut world, ChannelNews::Offset("7".into()));
    world.crash();
    assert_eq!(connection(&world).unwrap().offset.as_deref(), Some("7"));

    tell(&mut world, ChannelNews::Lost(ConnectionError::unavailable("lost")));
    world.crash();
    assert_eq!((connection(&world), state(&world)), (None, json!("BACKING_OFF")));
    world.operate(Operation::StopChannel("chat".parse().unwrap(), None));
    world.crash();
    world.pass(3600);
    assert_eq!((connection(&world), state(&world)), (None, json!("STOPPED")));
}

#[test]
fn an_offset_that_a_new_bot_saves_as_it_connects_outlasts_the_reset_of_the_old_ones() {
    let mut world = World::new(config(json!({})));
    tell(&mut world, ChannelNews::Offset("old".into()));
    connect(&mut world, 1);
    world.crash();
    connect(&mut world, 2);
    world.crash();
    assert_eq!(connection(&world).unwrap().offset, None);

    tell(&mut world, ChannelNews::Offset("new".into()));
    connect(&mut world, 3);
    world.crash();
    assert_eq!(connection(&world).unwrap().offset.as_deref(), Some("new"));
    assert_eq!(world.facts("offset.reset", "identity"), json!(["2", "3"]));
}

#[test]
fn a_send_that_finds_the_token_revoked_fails_the_account_and_waits_for_it() {
    let mut world = World::new(config(json!({ "token": "old" })));
    connect(&mut world, 1);
    reply(&mut world, "one");
    fail_send(&mut world, SendError::new(SendFailure::Unauthorized, "401"));
    assert_eq!((connection(&world), state(&world)), (None, json!("PERMANENTLY_FAILED")));
    reply(&mut world, "two");
    world.pass(3600);
    assert_eq!(sending(&world), None);
    world.reload(config(json!({ "token": "new" })));
    assert_eq!(world.content(sending(&world).unwrap().text).text(), "one");
}

#[test]
fn a_rate_limit_is_waited_out_even_if_the_person_writes_again() {
    let mut world = World::new(config(json!({})));
    reply(&mut world, "one");
    fail_send(&mut world, SendError::rate_limited(Duration::from_secs(30), "429"));
    reply(&mut world, "two");
    world.crash();
    world.pass(29);
    assert_eq!(sending(&world), None);
    world.pass(1);
    assert!(sending(&world).is_some());
}

#[test]
fn a_send_that_waits_for_its_turn_is_held_by_a_stop_and_left_in_no_doubt_by_a_crash() {
    let mut world = World::new(config(json!({})));
    reply(&mut world, "one");
    fail_send(&mut world, SendError::rate_limited(Duration::from_secs(3), "not its turn"));
    world.operate(Operation::StopChannel("chat".parse().unwrap(), None));
    world.crash();
    world.pass(60);
    assert_eq!(sending(&world), None);
    world.operate(Operation::StartChannel("chat".parse().unwrap(), None));
    assert!(sending(&world).is_some());
    assert_eq!(world.facts("delivery.interrupted", "attempt"), json!([]));
}

#[test]
fn where_a_repeat_would_show_a_send_in_doubt_is_repeated_once() {
    let mut world = World::new(config(json!({})));
    reply(&mut world, "one");
    world.crash();
    assert_eq!(world.facts("delivery.interrupted", "possibleDuplicate"), json!([true]));
    world.crash();
    assert_eq!(
        (sending(&world), world.facts("delivery.failed", "reason")),
        (None, json!(["unknown"]))
    );
}

/// A connected account, whose first send has got no answer.
fn with_a_send_in_doubt() -> World {
    let mut world = World::new(config(json!({})));
    connect(&mut world, 1);
    reply(&mut world, "one");
    fail_send(&mut world, SendError::new(SendFailure::Unknown, "500"));
    world
}

#[test]
fn the_only_repeat_waits_out_a_blip_even_if_the_person_writes_again() {
    let mut world = with_a_send_in_doubt();
    reply(&mut world, "two");
    world.pass(24);
    assert_eq!(sending(&world), None);
    world.pass(1);
    assert_eq!(world.content(sending(&world).unwrap().text).text(), "one");
}

#[test]
fn the_only_repeat_waits_for_a_lost_connection_and_goes_as_soon_as_that_is_back() {
    for failed_tries in [1, 4] {
        let mut world = with_a_send_in_doubt();
        for _ in 0..failed_tries {
            lose(&mut world, ConnectionFailure::Unavailable);
        }
        reply(&mut world, "two");
        assert_eq!(sending(&world), None);
        connect(&mut world, 1);
        assert_eq!(world.content(sending(&world).unwrap().text).text(), "one");
    }
}

#[test]
fn someone_whose_message_finds_the_queue_full_is_told_once() {
    let mut changes = config(json!({}));
    changes["messages"] = json!({ "queue": { "cap": 1 } });
    let mut world = World::new(changes);
    for words in ["running", "queued", "refused", "refused too"] {
        world.receive_on("chat", "default", direct(words, "u", words));
    }
    assert!(matches!(&world.replies()[..], [told] if told.contains("send it again")));
}

#[test]
fn in_a_chat_that_is_not_admitted_only_what_is_meant_for_the_bot_is_recorded() {
    for policy in ["allowlist", "disabled"] {
        let mut changes = config(json!({ "groupPolicy": policy }));
        changes["messages"] = json!({ "groupChat": { "mentionPatterns": ["claw"] } });
        let mut world = World::new(changes);
        for (channel, words, mentioned, is_recorded) in [
            ("chat", "lunch?", false, false),
            ("chat", "you there?", true, true),
            ("chat", "hello claw", false, true),
            ("chat", "/status", false, true),
            ("webhook", "lunch?", false, true),
        ] {
            let peer = Peer { kind: PeerKind::Group, id: "g".parse().unwrap() };
            let before = world.log.len();
            let message = Inbound { peer, mentioned, ..direct(words, "u", words) };
            world.receive_on(channel, "default", message);
            assert_eq!(world.log.len() - before, usize::from(is_recorded), "{channel} {words}");
        }
    }
}

#[test]
fn a_guild_or_a_slack_channel_admits_whom_it_lists_or_else_its_members() {
    let is_admitted = |settings: &Value, channel: &str, sender: &str, role: &str| {
        let mut world = World::new(json!({ "channels": { "slack": settings } }));
        let peer = Peer { kind: PeerKind::Channel, id: channel.parse().unwrap() };
        let mut message =
            Inbound { peer, sender_id: sender.parse().ok(), ..direct("m", "u", "hi") };
        message.context.guild_id = "g".parse().ok();
        message.context.member_role_ids = Vec::from_iter(role.parse());
        matches!(world.receive_on("slack", "default", message), Receipt::Accepted { .. })
    };
    let guild =
        json!({ "guilds": { "g": { "users": ["ann"], "roles": ["r"], "channels": { "c": {} } } } });
    for (settings, channel, sender, role, expected) in [
        (&guild, "c", "ann", "x", true),
        (&guild, "c", "bob", "r", true),
        (&guild, "c", "bob", "x", false),
        (&guild, "other", "ann", "r", false),
        (&json!({ "guilds": { "g": {} } }), "any", "bob", "x", true),
        (&json!({ "guilds": { "h": {} }, "groupPolicy": "open" }), "c", "bob", "x", false),
        (&json!({ "channels": { "c": {} } }), "c", "bob", "x", true),
        (&json!({ "channels": { "c": {} }, "allowFrom": ["ann"] }), "c", "bob", "x", false),
        (&json!({ "groups": { "c": {} } }), "c", "bob", "x", false),
    ] {
        assert_eq!(is_admitted(settings, channel, sender, role), expected, "{settings} {sender}");
    }
}
