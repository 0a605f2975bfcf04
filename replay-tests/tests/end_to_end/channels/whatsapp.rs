//! WhatsApp's Cloud API: the contract, and what is its own.

mod pywa;
mod requests;

use clawtrail_replay_tests::fakes::platforms::whatsapp::{FakeWhatsApp, Lateness, NUMBERLESS};
use clawtrail_replay_tests::fakes::platforms::{FakePlatform, Person, Room, Written};
use clawtrail_replay_tests::until;
use serde_json::{Value, json};

use super::bot::OWNER;
use crate::operations::{column, lines, text};

type Bot = super::bot::Bot<FakeWhatsApp>;

super::contract!(FakeWhatsApp);

async fn hand_over_all(bot: &Bot) {
    bot.rig.site.settle().await;
    until("every update", async || bot.platform.is_all_acknowledged().then_some(())).await;
}

#[tokio::test]
async fn each_status_is_logged_once_and_a_failed_reply_can_be_sent_again() {
    let bot = Bot::started().await;
    bot.round_trip(OWNER, "hello").await;
    bot.platform.read(OWNER);
    late_reply(&bot, Person(2), Lateness::InAStatus).await;
    late_reply(&bot, Person(3), Lateness::InTheAnswer).await;

    hand_over_all(&bot).await;
    let reports = bot.facts("delivery.reported").await;
    let mut statuses = column(&reports, "status");
    statuses.sort();
    assert_eq!(statuses, [&["delivered"; 5][..], &["failed", "read"]].concat());

    bot.platform.repeat_all();
    hand_over_all(&bot).await;
    assert_eq!(bot.facts("delivery.reported").await, reports);
    assert_eq!(lines(&bot.rig.site, &["deliveries", "list"]).await, [Value::Null; 0]);
    bot.finish().await;
}

async fn late_reply(bot: &Bot, person: Person, lateness: Lateness) {
    let (site, to) = (&bot.rig.site, FakeWhatsApp::id_of(person));
    bot.platform.close_window(person, lateness);
    text(site, &["deliveries", "send", "Too late", "--channel", "whatsapp", "--to", &to]).await;
    let dead = until("a dead delivery", async || {
        lines(site, &["deliveries", "list"]).await.into_iter().find(|it| it["status"] == "dead")
    })
    .await;
    let listing = text(site, &["deliveries", "list"]).await;
    assert!(listing.contains("within 24 hours"), "{listing}");
    assert!(dead["detail"].as_str().unwrap().contains("deliveries retry"), "{dead}");

    bot.round_trip(person, "back").await;
    text(site, &["deliveries", "retry", &dead["id"].to_string()]).await;
    bot.sees(Room::Direct(person), "Too late").await;
    assert_eq!(bot.shown_to(person), ["Heard back", "Too late"]);
}

#[tokio::test]
async fn a_person_is_a_number_in_either_spelling_or_else_an_opaque_id() {
    let mut bot = Bot::prepare().await;
    let bare = |person| FakeWhatsApp::id_of(person).replace('+', "");
    bot.account()["dmPolicy"] = "allowlist".into();
    bot.account()["allowFrom"] =
        json!([bare(OWNER), FakeWhatsApp::id_of(Person(2)), FakeWhatsApp::id_of(NUMBERLESS)]);
    let config = &mut bot.rig.site.config;
    config["commands"]["ownerAllowFrom"] = json!([format!("whatsapp:{}", bare(OWNER))]);
    config["agents"]["defaults"]["sandbox"]["backend"] = "bubblewrap".into();
    let targets = json!([{ "channel": "whatsapp", "to": bare(OWNER) }]);
    config["approvals"]["exec"] = json!({ "enabled": true, "mode": "targets", "targets": targets });
    bot.start().await;

    bot.platform.write(Written::direct(Person(3), "unlisted"));
    for person in [OWNER, Person(2), NUMBERLESS] {
        bot.round_trip(person, "hello").await;
    }
    let received = bot.facts("message.received").await;
    let owners: Vec<_> = received.iter().map(|it| it["handling"]["owner"] == true).collect();
    assert_eq!(owners, [true, false, false]);
    long_question(&bot).await;

    let plans = bot.facts("delivery.planned").await;
    assert!(!json!(plans).to_string().contains(&format!("\"{}", bare(OWNER))));
    assert_eq!(bot.shown_to(Person(3)), [""; 0]);
    bot.finish().await;
}

async fn long_question(bot: &Bot) {
    let command = format!("echo {}end", "word ".repeat(250));
    bot.platform.write(Written::direct(Person(2), &format!("run {command}")));
    let asked = bot.sees(Room::Direct(OWNER), "asks to run").await;
    assert!(asked.code_blocks[0].contains(&command), "{asked:?}");
    let choice = bot.sees(Room::Direct(OWNER), "Your answer").await;
    bot.platform.press(OWNER, &choice, "Deny");
    bot.sees(Room::Direct(Person(2)), "a person denied").await;
}

#[tokio::test]
async fn what_is_not_text_becomes_a_note_or_is_passed_over() {
    let bot = Bot::started().await;
    bot.round_trip(OWNER, "grüß 🦀").await;
    let reply = |to: &str, words: &str| json!({ "type": "text", "text": { "body": words }, "context": { "id": to } });
    let forward = |mark: &str, words: &str| json!({ "type": "text", "text": { "body": words }, "context": { mark: true } });
    let foreign_button = json!({ "type": "button_reply", "button_reply": { "id": "/reset" } });
    for message in [
        json!({ "type": "text", "text": "of no known shape" }),
        json!({ "type": "reaction", "reaction": { "message_id": "wamid.1", "emoji": "👍" } }),
        json!({ "type": "system", "system": { "type": "user_changed_number" } }),
        json!({ "type": "text", "text": { "body": "in a group" }, "group_id": "Y2FwaV9ncm91cA" }),
        json!({ "type": "interactive", "interactive": foreign_button }),
        json!({ "type": "audio", "audio": { "id": "1", "voice": true } }),
        json!({ "type": "video", "video": { "id": "2", "caption": "Look" } }),
        reply(&bot.platform.last_sent_to(OWNER), "Why?"),
        forward("forwarded", "/approve abc allow-once"),
        forward("frequently_forwarded", "/new"),
        reply("wamid.forgotten", "And this?"),
    ] {
        bot.platform.write_raw(OWNER, message);
    }
    bot.sees(Room::Direct(OWNER), "Heard And this?").await;
    let chats = bot.rig.model.seen();
    assert_eq!(
        Vec::from_iter(chats.iter().map(|chat| chat.last())),
        [
            "grüß 🦀",
            "[A voice message or recording, which cannot be read here.]",
            "Look\n\n[A video, which cannot be read here.]",
            "Why?\n\n[In reply to: \"Heard grüß 🦀\"]",
            "[Forwarded]\n/approve abc allow-once",
            "[Forwarded]\n/new",
            "And this?\n\n[In reply to an earlier message.]",
        ]
    );
    assert_eq!(bot.facts("message.received").await.len(), 7);
    bot.finish().await;
}
