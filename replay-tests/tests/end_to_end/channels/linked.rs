//! One person on two platforms.

use clawtrail_replay_tests::fakes::platforms::add_account;
use clawtrail_replay_tests::fakes::platforms::discord::FakeDiscord;
use clawtrail_replay_tests::fakes::platforms::telegram::FakeTelegram;
use clawtrail_replay_tests::fakes::platforms::{FakePlatform, Person, Written};
use clawtrail_replay_tests::until;
use serde_json::json;

use super::bot::Bot;

type Telegram = FakeTelegram<false>;

#[tokio::test]
async fn a_conversation_moves_from_telegram_to_discord_and_each_reply_goes_where_its_question_came_from()
 {
    let (mut bot, ann) = (Bot::<Telegram>::prepare().await, Person(2));
    let (discord, on_discord) = add_account::<FakeDiscord>(&mut bot.rig.site, "default").await;
    let ids = [
        format!("telegram:{}", Telegram::id_of(ann)),
        format!("discord:{}", FakeDiscord::id_of(ann)),
    ];
    bot.rig.site.config["session"] =
        json!({ "dmScope": "per-peer", "identityLinks": { "ann": ids } });
    bot.start().await;
    bot.has_logged("channel.connected", 2).await;
    bot.round_trip(ann, "my cat is Miso").await;

    // The second question arrives while the first is still being answered.
    bot.rig.model.hold(|_| true);
    bot.platform.write(Written::direct(ann, "from the train"));
    bot.rig.model.wait_for(2).await;
    discord.write(Written::direct(ann, "from the desk"));
    bot.has_logged("message.received", 3).await;
    bot.rig.model.release();
    until("the reply on Discord", async || on_discord.posts().pop()).await;
    discord.write(Written::direct(Person(3), "someone else"));
    let asked = bot.rig.model.wait_for(4).await;
    bot.finish().await;

    assert_eq!(bot.shown_to(ann), ["Heard my cat is Miso", "Heard from the train"]);
    let on_discord: Vec<_> = on_discord.posts().into_iter().map(|post| post.shown).collect();
    assert_eq!(on_discord, ["Heard from the desk", "Heard someone else"]);
    assert!(asked[2].mentions("Miso") > 0 && asked[3].mentions("Miso") == 0);
}
