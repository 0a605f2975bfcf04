//! Replies find their way to each kind of chat, or say why they cannot.

use std::time::{Duration, Instant};

use clawtrail_replay_tests::fakes::platforms::telegram::{FORUM, OLD_GROUP, PolledTelegram, TOPIC};
use clawtrail_replay_tests::fakes::platforms::{FakePlatform, Person, Room, Written};
use clawtrail_replay_tests::until;
use serde_json::{Value, json};

use crate::channels::bot::{self, OWNER};

type Bot = bot::Bot<PolledTelegram>;

#[tokio::test]
async fn replies_reach_topics_and_moved_groups_and_survive_refused_markup() {
    let bot = Bot::started().await;
    general_topic(&bot).await;
    refused_markup(&bot).await;
    tokio::join!(private_topic(&bot), moved_group(&bot), blocked(&bot), press(&bot));
    send(&bot, &format!("{FORUM}:topic:{TOPIC}"), "Typed").await;
    bot.sees(Room::Thread, "Typed").await;
    let sends = bot.platform.calls("sendMessage");
    assert!(sends.iter().all(|it| it["link_preview_options"]["is_disabled"] == true));
    bot.finish().await;
}

async fn send(bot: &Bot, to: &str, text: &str) {
    let send = json!({ "channel": "telegram", "to": to, "message": text, "idempotencyKey": text });
    bot.rig.site.rpc().await.call::<Value>("send", send).await.unwrap();
}

/// A reply in General has a thread id, which names no topic.
async fn general_topic(bot: &Bot) {
    let written = Written::direct(OWNER, "in General");
    let mut message =
        bot.platform.message(&Written { room: Room::Thread, mentions_bot: true, ..written });
    message.as_object_mut().unwrap().remove("is_topic_message");
    bot.rig.model.hold(|_| true);
    bot.platform.push("message", message);
    until("typing", async || bot.stage.typing().contains(&Room::Group).then_some(())).await;
    bot.rig.model.release();
    bot.sees(Room::Group, "in General").await;
    assert_eq!(bot.facts("message.received").await[0]["peer"]["id"], format!("{FORUM}:topic:1"));
}

async fn refused_markup(bot: &Bot) {
    bot.platform.refuse_next_markup();
    bot.platform.write(Written::direct(Person(2), "say **a** < b"));
    assert_eq!(bot.sees(Room::Direct(Person(2)), "< b").await.shown, "**a** < b");
}

async fn private_topic(bot: &Bot) {
    let mut message = bot.platform.message(&Written::direct(Person(3), "in private"));
    (message["message_thread_id"], message["is_topic_message"]) = (TOPIC.into(), true.into());
    bot.platform.push("message", message);
    bot.sees(Room::Direct(Person(3)), "Heard in private").await;
    let sends = bot.platform.calls("sendMessage");
    let reply = sends.iter().find(|it| it["text"] == "Heard in private").unwrap();
    assert_eq!(reply["message_thread_id"], TOPIC);
}

async fn moved_group(bot: &Bot) {
    let began = Instant::now();
    for text in ["Moved", "Paced"] {
        send(bot, &OLD_GROUP.to_string(), text).await;
    }
    bot.sees(Room::Group, "Moved").await;
    bot.sees(Room::Group, "Paced").await;
    assert!(began.elapsed() >= Duration::from_secs(3), "a group takes 20 messages a minute");
    let log = bot.rig.site.run(&["export"]).await.out;
    assert!(log.contains("nothing was sent yet"), "so long a wait is the core's to keep");
}

async fn blocked(bot: &Bot) {
    bot.platform.block_bot(Person(4));
    bot.platform.write(Written::direct(Person(4), "goodbye"));
    let failed = bot.fails_as("rejected").await;
    assert!(failed["retryAt"].is_null(), "{failed}");
}

/// The press is answered, although its data is no approval and goes no further.
async fn press(bot: &Bot) {
    let person = Person(5);
    bot.round_trip(person, "before").await;
    let post = bot.sees(Room::Direct(person), "before").await;
    bot.platform.press_with(person, &post, "/new");
    until("the answer", async || (bot.platform.unanswered_presses() == 0).then_some(())).await;
    bot.round_trip(person, "after").await;
    assert_eq!(bot.shown_to(person), ["Heard before", "Heard after"]);
}
