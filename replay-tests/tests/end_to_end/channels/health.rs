//! The contract, while the platform is in trouble.

use clawtrail_replay_tests::fakes::platforms::{Condition, FakePlatform, Person, Room, Written};
use clawtrail_replay_tests::until;

use super::bot::Bot;

pub async fn f32_f34_f36_it_heals_itself_and_stops_for_revoked_credentials<P: FakePlatform>() {
    let mut bot = Bot::<P>::prepare().await;
    bot.account()["pollingStallThresholdMs"] = 2_000.into();
    outage_from_the_start(&mut bot).await;
    if P::HAS_LINE {
        cut_line(&bot).await;
        silent_line(&bot).await;
    }
    stop_and_start(&bot).await;
    revoked(&bot).await;
    bot.finish().await;
}

async fn outage_from_the_start<P: FakePlatform>(bot: &mut Bot<P>) {
    bot.stage.set(Condition::Down);
    bot.rig.site.start().await;
    bot.reaches("PERMANENTLY_FAILED").await;
    assert_eq!(bot.facts("channel.disconnected").await.len(), 10);
    assert!(bot.rig.site.is_ready().await);
    bot.rig.say("a", "u", "by webhook").await;
    bot.rig.receiver.wait_for(1).await;

    bot.stage.set(Condition::Up);
    bot.reaches("CONNECTED").await;
    assert_eq!(bot.facts("channel.connected").await[0]["revived"], true);
    bot.round_trip(Person(1), "revived").await;
}

async fn cut_line<P: FakePlatform>(bot: &Bot<P>) {
    let before = bot.facts("channel.disconnected").await.len();
    bot.stage.set(Condition::Down);
    bot.has_logged("channel.disconnected", before + 1).await;
    bot.platform.write(Written::direct(Person(2), "meanwhile"));
    bot.stage.set(Condition::Up);
    bot.sees(Room::Direct(Person(2)), "Heard meanwhile").await;
}

async fn silent_line<P: FakePlatform>(bot: &Bot<P>) {
    let before = bot.facts("channel.disconnected").await.len();
    bot.stage.set(Condition::Silent);
    for text in ["one", "two"] {
        bot.platform.write(Written::direct(Person(3), text));
    }
    let to = P::id_of(Person(4));
    let send = serde_json::json!({ "channel": P::CHANNEL, "to": to, "message": "Still here", "idempotencyKey": "k" });
    bot.rig.site.rpc().await.call::<serde_json::Value>("send", send).await.unwrap();
    bot.sees(Room::Direct(Person(4)), "Still here").await;
    bot.has_logged("channel.disconnected", before + 1).await;
    assert_eq!(bot.facts("channel.disconnected").await[before]["reason"], "stalled");

    bot.stage.set(Condition::Up);
    bot.sees(Room::Direct(Person(3)), "Heard two").await;
    assert_eq!(bot.shown_to(Person(3)), ["Heard one", "Heard two"]);
    until("the old line to be closed", async || (bot.stage.lines().0 <= 1).then_some(())).await;
}

async fn stop_and_start<P: FakePlatform>(bot: &Bot<P>) {
    assert_eq!(bot.rig.site.run(&["channels", "stop", P::CHANNEL]).await.code, 0);
    until("the line to be closed", async || (bot.stage.lines().0 == 0).then_some(())).await;
    bot.platform.write(Written::direct(Person(5), "while stopped"));
    assert!(bot.rig.site.run(&["channels", "list"]).await.out.contains("STOPPED"));
    assert_eq!(bot.shown_to(Person(5)), [""; 0]);
    assert_eq!(bot.rig.site.run(&["channels", "start", P::CHANNEL]).await.code, 0);
    bot.sees(Room::Direct(Person(5)), "Heard while stopped").await;
}

async fn revoked<P: FakePlatform>(bot: &Bot<P>) {
    bot.rig.site.settle().await;
    bot.rig.model.hold(|_| true);
    let asked = bot.rig.model.count();
    bot.platform.write(Written::direct(Person(6), "just before"));
    bot.rig.model.wait_for(asked + 1).await;
    bot.stage.set(Condition::Revoked);
    bot.rig.model.release();

    let failed = bot.reaches("PERMANENTLY_FAILED").await;
    assert!(failed["reason"] == "credentials" && failed["nextTryAt"].is_null(), "{failed}");
    assert!(bot.rig.site.is_ready().await);
    bot.stage.set(Condition::Up);
    assert_eq!(
        bot.rig.site.run(&["channels", "start", P::CHANNEL, "--account", "default"]).await.code,
        0
    );
    bot.sees(Room::Direct(Person(6)), "Heard just before").await;
}
