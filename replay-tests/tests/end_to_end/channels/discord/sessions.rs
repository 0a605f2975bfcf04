//! Heartbeats, resuming, and each way in which a session ends.

use clawtrail_replay_tests::fakes::platforms::add_account;
use clawtrail_replay_tests::fakes::platforms::discord::{FakeDiscord, Order, Tally};
use clawtrail_replay_tests::fakes::platforms::{FakePlatform, Person, Post, Room, Written};
use clawtrail_replay_tests::until;
use serde_json::json;

use super::Bot;
use crate::channels::bot::OWNER;

#[tokio::test]
async fn heartbeats_go_on_while_a_commit_waits_and_a_missed_answer_resumes() {
    let mut bot = Bot::prepare().await;
    bot.platform.adjust(|knobs| knobs.heartbeat_interval_ms = 1_000);
    bot.account()["linkPreview"] = true.into();
    bot.start().await;
    bot.rig.site.settle().await;
    let (log, _server) = bot.rig.site.log().await;
    let mut blocking = log.pool().begin().await.unwrap();
    sqlx::query("LOCK clawtrail.events").execute(&mut *blocking).await.unwrap();
    bot.platform.write(Written::direct(OWNER, "slow"));
    bot.platform.press(OWNER, &post_with_a_button(), "Deny");
    reaches(&bot, "the press's answer", |tally| tally.presses_answered == 1).await;
    assert_eq!(after_heartbeats(&bot, 2).await, Some(1), "only READY is confirmed");
    blocking.rollback().await.unwrap();
    bot.sees(Room::Direct(OWNER), "Heard slow").await;
    assert_ne!(bot.platform.tally().previewed, 0);

    bot.rig.site.settle().await;
    assert!(after_heartbeats(&bot, 2).await >= Some(4));
    let saves = bot.facts("offset.saved").await.len();
    assert!(saves >= 2);
    after_heartbeats(&bot, 2).await;
    assert_eq!(bot.facts("offset.saved").await.len(), saves, "idle writes nothing");

    reconnects(&bot, Order::IgnoreHeartbeats).await;
    assert_eq!(bot.facts("channel.disconnected").await.pop().unwrap()["reason"], "stalled");
    assert_eq!(bot.platform.tally().identifies, 1);
    bot.finish().await;
}

#[tokio::test]
async fn f33_a_session_is_resumed_wherever_it_can_be_and_never_by_another_bot() {
    let mut bot = Bot::started().await;
    resumable_endings(&bot).await;
    final_endings(&bot).await;
    no_starts_left(&bot).await;
    another_bot(&mut bot).await;
    bot.finish().await;
}

async fn resumable_endings(bot: &Bot) {
    let beats = bot.platform.tally().heartbeats.len();
    bot.platform.order(Order::Send("not JSON".to_owned()));
    bot.platform.order(Order::Send(json!({ "op": 1, "d": null }).to_string()));
    reaches(bot, "a heartbeat", |tally| tally.heartbeats.len() > beats).await;

    for frame in [json!({ "op": 7, "d": null }), json!({ "op": 9, "d": true })] {
        reconnects(bot, Order::Send(frame.to_string())).await;
    }
    close(bot, 1001).await;
    bot.platform.adjust(|knobs| knobs.is_resume_server_up = false);
    close(bot, 4008).await;
    bot.platform.adjust(|knobs| knobs.is_resume_server_up = true);
    assert_eq!((bot.platform.tally().identifies, bot.platform.tally().resumes), (1, 4));
    bot.round_trip(OWNER, "resumed").await;
}

async fn final_endings(bot: &Bot) {
    for (code, reason) in [(4004, "credentials"), (4011, "settings"), (4013, "settings")] {
        bot.platform.order(Order::Close(code));
        fails_for_good(bot, reason).await;
        start_again(bot).await;
    }
    close(bot, 4007).await;
    close(bot, 4009).await;
    assert_eq!((bot.platform.tally().identifies, bot.platform.tally().resumes), (3, 7));

    bot.platform.expire_sessions();
    bot.platform.adjust(|knobs| knobs.allows_message_content = false);
    bot.platform.order(Order::Close(4000));
    assert!(fails_for_good(bot, "settings").await.contains("turn on Message Content"));
    bot.platform.adjust(|knobs| knobs.allows_message_content = true);
    start_again(bot).await;
    bot.round_trip(OWNER, "afresh").await;
}

async fn no_starts_left(bot: &Bot) {
    bot.platform.adjust(|knobs| knobs.starts_remaining = 0);
    close(bot, 4000).await;
    let losses = bot.facts("channel.disconnected").await.len();
    bot.platform.order(Order::Close(4009));
    bot.has_logged("channel.disconnected", losses + 2).await;
    let waiting = bot.reaches("BACKING_OFF").await;
    assert!(waiting.to_string().contains("session starts"), "{waiting}");
    bot.platform.adjust(|knobs| knobs.starts_remaining = 1_000);
    start_again(bot).await;
}

/// The old server would note a violation if the new token came to its resume address.
async fn another_bot(bot: &mut Bot) {
    bot.rig.site.stop().await;
    let (new, stage) = add_account::<FakeDiscord>(&mut bot.rig.site, "default").await;
    let _old = std::mem::replace(&mut bot.platform, new);
    let old_stage = std::mem::replace(&mut bot.stage, stage);
    bot.start().await;
    assert_eq!(bot.facts("offset.reset").await.len(), 1);

    bot.rig.site.settle().await;
    bot.rig.site.kill();
    bot.platform.write(Written::direct(Person(2), "while down"));
    bot.start().await;
    bot.sees(Room::Direct(Person(2)), "Heard while down").await;
    assert_eq!((bot.platform.tally().identifies, old_stage.violations()), (1, Vec::new()));
}

pub(super) async fn close(bot: &Bot, code: u16) {
    reconnects(bot, Order::Close(code)).await
}

async fn reconnects(bot: &Bot, order: Order) {
    let connections = bot.facts("channel.connected").await.len();
    bot.platform.order(order);
    bot.has_logged("channel.connected", connections + 1).await;
}

async fn fails_for_good(bot: &Bot, reason: &str) -> String {
    let failed = bot.reaches("PERMANENTLY_FAILED").await;
    assert!(failed["reason"] == reason && failed["nextTryAt"].is_null(), "{failed}");
    failed.to_string()
}

async fn start_again(bot: &Bot) {
    assert_eq!(bot.rig.site.run(&["channels", "start", "discord"]).await.code, 0);
    bot.reaches("CONNECTED").await;
}

async fn reaches(bot: &Bot, what: &str, test: impl Fn(&Tally) -> bool) -> Tally {
    until(what, async || Some(bot.platform.tally()).filter(&test)).await
}

/// Returns the sequence that the last of them confirmed.
async fn after_heartbeats(bot: &Bot, count: usize) -> Option<u64> {
    let goal = bot.platform.tally().heartbeats.len() + count;
    reaches(bot, "heartbeats", |tally| tally.heartbeats.len() >= goal).await.heartbeats[goal - 1]
}

fn post_with_a_button() -> Post {
    Post {
        room: Room::Direct(OWNER),
        shown: "May I?".to_owned(),
        bold: Vec::new(),
        code_blocks: Vec::new(),
        buttons: vec![("Deny".to_owned(), "/approve abc deny".to_owned())],
        pings_everyone: false,
    }
}
