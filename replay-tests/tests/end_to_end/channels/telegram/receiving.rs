//! What can go wrong with a poll, and with a webhook.

use clawtrail_replay_tests::fakes::platforms::telegram::{HookedTelegram, PolledTelegram};
use clawtrail_replay_tests::fakes::platforms::{FakePlatform, Person, Room, Written};
use clawtrail_replay_tests::until;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::channels::bot::{Bot, OWNER};

fn post(url: String, body: &Value) -> RequestBuilder {
    reqwest::Client::builder().no_proxy().build().unwrap().post(url).json(body)
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn polling_gets_past_a_bad_update_random_ids_and_rivals() {
    let mut bot = Bot::<PolledTelegram>::prepare().await;
    bot.account()["pollingStallThresholdMs"] = 4_000.into();
    let bad = bot.platform.push("message", json!({ "chat": "nonsense" }));
    rival_from_the_start(&mut bot).await;
    let is_passed = || bot.platform.is_acknowledged(bad) == Some(true);
    until("the bad update to be passed", async || is_passed().then_some(())).await;

    let polls = bot.platform.calls("getUpdates").len();
    until("a quiet spell", async || bot.platform.calls("getUpdates").get(polls).cloned()).await;
    bot.platform.number_updates_from(3);
    bot.round_trip(OWNER, "a week later").await;

    let root = bot.platform.api_root();
    meets_rival(&bot, "getUpdates", json!({}), "another program polls").await;
    let webhook = json!({ "url": format!("{root}/gone") });
    meets_rival(&bot, "setWebhook", webhook, "another program has set a webhook").await;
    bot.round_trip(Person(2), "alone again").await;

    let hook = bot.rig.site.url("/channels/telegram/default");
    assert_eq!(status(post(hook, &json!({}))).await, 404);
    bot.finish().await;
}

async fn rival_from_the_start(bot: &mut Bot<PolledTelegram>) {
    bot.platform.set_rival(true);
    bot.rig.site.start().await;
    bot.has_logged("channel.disconnected", 2).await;
    assert_eq!(bot.facts("channel.connected").await, [Value::Null; 0]);
    bot.platform.set_rival(false);
    bot.reaches("CONNECTED").await;
}

/// A rival that calls between two polls is not noticed, so it calls until it is.
async fn meets_rival(bot: &Bot<PolledTelegram>, method: &str, arguments: Value, detail: &str) {
    let before = bot.facts("channel.disconnected").await.len();
    let times_said = async || bot.rig.site.run(&["export"]).await.out.matches(detail).count();
    let said_before = times_said().await;
    let url = format!("{}/bot{}/{method}", bot.platform.api_root(), bot.platform.token());
    until(detail, async || {
        status(post(url.clone(), &arguments)).await;
        (times_said().await > said_before).then_some(())
    })
    .await;
    let losses = bot.facts("channel.disconnected").await;
    assert!(losses[before..].iter().any(|loss| loss["reason"] == "conflict"), "{losses:?}");
}

#[tokio::test]
async fn a_webhook_needs_its_secret_and_an_address_that_telegram_accepts() {
    let mut bot = Bot::<HookedTelegram>::prepare().await;
    for (secret, complaint) in [(Value::Null, "needs a webhookSecret"), ("a b".into(), "A-Z")] {
        bot.account()["webhookSecret"] = secret;
        let said = bot.rig.site.run(&["config", "check"]).await;
        assert!(said.code != 0 && format!("{said:?}").contains(complaint), "{said:?}");
    }
    bot.account()["webhookSecret"] = bot.platform.hook_secret().into();
    bot.account()["linkPreview"] = true.into();
    bot.start().await;
    assert_eq!(bot.platform.calls("setWebhook")[0]["max_connections"], 1);

    let url = bot.rig.site.url("/channels/telegram/default");
    let forged = bot.platform.message(&Written::direct(OWNER, "forged"));
    let request = || post(url.clone(), &json!({ "update_id": 1, "message": forged }));
    assert_eq!(status(request()).await, 401);
    assert_eq!(status(request().header("X-Telegram-Bot-Api-Secret-Token", "wrong")).await, 401);

    bot.platform.push("message", json!({ "chat": "nonsense" }));
    bot.platform.write(Written::direct(OWNER, "real"));
    bot.sees(Room::Direct(OWNER), "Heard real").await;
    assert_eq!(bot.platform.calls("sendMessage")[0]["link_preview_options"]["is_disabled"], false);
    assert_eq!(bot.facts("message.received").await.len(), 1);

    bot.account()["webhookUrl"] = url.replace("http:", "https:").into();
    assert_eq!(bot.rig.site.run(&["config", "check"]).await.code, 0);
    assert_eq!(bot.reaches("PERMANENTLY_FAILED").await["reason"], "settings");
    bot.finish().await;
}
