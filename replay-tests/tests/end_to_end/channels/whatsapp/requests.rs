//! What reaches the callback address, and which account takes it.

use std::sync::Arc;

use clawtrail_replay_tests::fakes::platforms::add_account;
use clawtrail_replay_tests::fakes::platforms::whatsapp::FakeWhatsApp;
use clawtrail_replay_tests::fakes::platforms::{FakePlatform, Person, Room, Stage, Written};
use clawtrail_replay_tests::until;
use serde_json::{Value, json};

use super::Bot;
use crate::channels::bot::OWNER;
use crate::operations::text;

const HOOK: &str = "/channels/whatsapp/default";

#[tokio::test]
async fn only_metas_requests_are_taken_and_each_by_the_account_of_its_number() {
    let mut bot = Bot::prepare().await;
    let stage = Arc::<Stage>::default();
    let shop = bot.platform.second_number(stage.clone()).await;
    let mut settings = shop.settings();
    (settings["dmPolicy"], settings["allowFrom"]) = ("open".into(), json!(["*"]));
    bot.rig.site.config["channels"]["whatsapp"]["accounts"]["shop"] = settings;
    let (of_other_app, _) = add_account::<FakeWhatsApp>(&mut bot.rig.site, "other").await;
    let (_mistyped, _) = add_account::<FakeWhatsApp>(&mut bot.rig.site, "typo").await;
    bot.rig.site.config["channels"]["whatsapp"]["accounts"]["typo"]["phoneNumberId"] = 7.into();
    bot.start().await;

    handshake(&bot).await;
    signatures(&bot, &of_other_app).await;
    unknown_number(&bot).await;

    // The account whose address the app calls need not even run.
    text(&bot.rig.site, &["channels", "stop", "whatsapp", "--account", "default"]).await;
    shop.write(Written::direct(Person(2), "shopping"));
    assert_eq!(
        until("the shop's reply", async || stage.posts().pop()).await.shown,
        "Heard shopping"
    );
    assert_eq!(bot.shown_to(Person(2)), [""; 0]);

    bot.has_logged("channel.failed", 1).await;
    let failed = &bot.facts("channel.failed").await[0];
    assert_eq!([&failed["accountId"], &failed["reason"]], ["typo", "settings"]);
    bot.finish().await;
}

async fn handshake(bot: &Bot) {
    let ask = async |token: &str| {
        let query = format!("hub.mode=subscribe&hub.challenge=%3Cb%3E1&hub.verify_token={token}");
        bot.rig.site.http.get(bot.rig.site.url(&format!("{HOOK}?{query}"))).send().await.unwrap()
    };
    assert_eq!(ask("guess").await.status(), 403);
    let answer = ask(bot.platform.settings()["verifyToken"].as_str().unwrap()).await;
    assert_eq!(answer.headers()["content-type"], "text/plain; charset=utf-8");
    assert_eq!(answer.headers()["x-content-type-options"], "nosniff");
    assert_eq!(answer.text().await.unwrap(), "<b>1");
}

async fn signatures(bot: &Bot, of_other_app: &FakeWhatsApp) {
    let body = batch(bot, &[(number_id(&bot.platform), "forged")]);
    let post = || bot.rig.site.http.post(bot.rig.site.url(HOOK)).body(body.clone());
    let wrong = post().header("x-hub-signature-256", format!("sha256={}", "0".repeat(64)));
    for request in [post(), wrong] {
        assert_eq!(request.send().await.unwrap().status(), 401);
    }
    // One app's secret does not speak for another app's number.
    assert_eq!(of_other_app.notify(body).await, Some(401));
    assert_eq!(bot.platform.notify("no JSON".to_owned()).await, Some(400));
    assert_eq!(bot.facts("message.received").await.len(), 0);
}

async fn unknown_number(bot: &Bot) {
    let body = batch(bot, &[(json!("4242"), "astray"), (number_id(&bot.platform), "ours")]);
    for _ in 0..2 {
        assert_eq!(bot.platform.notify(body.clone()).await, Some(503));
    }
    bot.sees(Room::Direct(OWNER), "Heard ours").await;
    assert_eq!(bot.facts("message.received").await.len(), 1);
    assert!(bot.rig.site.process_log().contains("phoneNumberId 4242"));
}

fn number_id(fake: &FakeWhatsApp) -> Value {
    fake.settings()["phoneNumberId"].clone()
}

/// One message for each number.
fn batch(bot: &Bot, messages: &[(Value, &str)]) -> String {
    let from = FakeWhatsApp::id_of(OWNER).replace('+', "");
    let entry = |(number_id, words): &(Value, &str)| {
        let id = bot.platform.register_message(OWNER);
        let message = json!({ "id": id, "from": from, "type": "text", "text": { "body": words } });
        let value = json!({ "metadata": { "phone_number_id": number_id }, "messages": [message] });
        json!({ "changes": [{ "field": "messages", "value": value }] })
    };
    json!({ "entry": Vec::from_iter(messages.iter().map(entry)) }).to_string()
}
