//! The socket: kept alive, replaced without a gap, and given up when Slack says why.

use clawtrail_replay_tests::fakes::platforms::{FakePlatform, Person, Room, Written};
use clawtrail_replay_tests::until;

use super::{Bot, acknowledged};

#[tokio::test]
async fn a_socket_outlasts_quiet_a_slow_log_and_refreshes_with_no_health_event() {
    let mut bot = Bot::prepare().await;
    bot.account()["pollingStallThresholdMs"] = 3_000.into();
    bot.start().await;
    until("more than the stall limit", async || (bot.platform.pings().0 >= 5).then_some(())).await;
    slow_log(&bot).await;
    refresh(&bot, Person(2), "warning").await;
    refresh(&bot, Person(3), "refresh_requested").await;
    assert_eq!(bot.facts("channel.connected").await.len(), 1);
    assert_eq!(bot.facts("channel.disconnected").await.len(), 0);

    bot.platform.disconnect("too_many_websockets");
    bot.has_logged("channel.connected", 2).await;
    assert_eq!(bot.facts("channel.disconnected").await[0]["reason"], "conflict");
    bot.platform.disconnect("link_disabled");
    assert_eq!(bot.reaches("PERMANENTLY_FAILED").await["reason"], "settings");
    bot.finish().await;
}

async fn slow_log(bot: &Bot) {
    let (log, _server) = bot.rig.site.log().await;
    let mut blocking = log.pool().begin().await.unwrap();
    sqlx::query("LOCK clawtrail.events").execute(&mut *blocking).await.unwrap();
    let ticket = bot.platform.write(Written::direct(Person(1), "slow"));
    let has_gone_on = || bot.platform.pings().1 >= 2;
    until("a retry, and the pong after it", async || has_gone_on().then_some(())).await;
    assert_eq!(bot.platform.is_acknowledged(ticket), Some(false));
    blocking.rollback().await.unwrap();
    bot.round_trip(Person(1), "quick").await;
    assert_eq!(bot.shown_to(Person(1)), ["Heard slow", "Heard quick"]);
}

async fn refresh(bot: &Bot, person: Person, reason: &'static str) {
    bot.rig.site.settle().await;
    let (_, opened) = bot.stage.lines();
    bot.platform.disconnect(reason);
    let on_the_old = bot.platform.write(Written::direct(person, "old"));
    acknowledged(bot, on_the_old).await;
    bot.sees(Room::Direct(person), "Heard old").await;
    until("one socket", async || (bot.stage.lines() == (1, opened + 1)).then_some(())).await;
    assert_eq!(bot.platform.socket_of(on_the_old), Some(opened));
    bot.round_trip(person, "new").await;
}

#[tokio::test]
async fn tokens_in_each_others_places_stop_the_account_and_say_so() {
    let mut bot = Bot::prepare().await;
    let account = bot.account();
    (account["botToken"], account["appToken"]) =
        (account["appToken"].take(), account["botToken"].take());
    bot.rig.site.start().await;
    assert_eq!(bot.reaches("PERMANENTLY_FAILED").await["reason"], "settings");
    assert!(bot.rig.site.run(&["export"]).await.out.contains("must start with xoxb-"));
    bot.finish().await;
}
