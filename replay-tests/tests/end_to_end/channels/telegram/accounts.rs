//! Replacing a bot, and running two.

use clawtrail_replay_tests::fakes::platforms::add_account;
use clawtrail_replay_tests::fakes::platforms::telegram::PolledTelegram;
use clawtrail_replay_tests::fakes::platforms::{Condition, FakePlatform, Person, Post, Written};
use clawtrail_replay_tests::until;
use serde_json::json;

use crate::channels::bot::{Bot, OWNER};

#[tokio::test]
async fn f33_a_replaced_token_with_lower_update_ids_loses_nothing() {
    let mut bot = Bot::<PolledTelegram>::started().await;
    bot.round_trip(OWNER, "the first bot").await;
    let first = bot.platform.bot_id();

    let second = replace_bot(&mut bot, "after a reload").await;
    // Every command writes the config, and the gateway follows the file.
    assert_eq!(bot.rig.site.run(&["config", "check"]).await.code, 0);
    is_answered_once(&bot, "after a reload").await;

    // The third bot's message has the same update id and message id as the second's.
    bot.rig.site.stop().await;
    let third = replace_bot(&mut bot, "after a restart").await;
    bot.start().await;
    is_answered_once(&bot, "after a restart").await;

    let resets = bot.facts("offset.reset").await;
    let resets: Vec<_> = resets.iter().map(|it| json!([it["previous"], it["identity"]])).collect();
    let [first, second, third] = [first, second, third].map(|id| id.to_string());
    assert_eq!(resets, [json!([first, second]), json!([second, third])]);
    bot.finish().await;
}

/// The message waits for the new bot before the gateway has its token.
async fn replace_bot(bot: &mut Bot<PolledTelegram>, text: &str) -> i64 {
    (bot.platform, bot.stage) = add_account(&mut bot.rig.site, "default").await;
    bot.platform.number_updates_from(5);
    bot.platform.write(Written::direct(OWNER, text));
    bot.platform.bot_id()
}

async fn is_answered_once(bot: &Bot<PolledTelegram>, text: &str) {
    until(text, async || bot.stage.posts().pop()).await;
    bot.rig.site.settle().await;
    assert_eq!(bot.shown_to(OWNER), [format!("Heard {text}")]);
}

#[tokio::test]
async fn one_account_is_revoked_while_the_other_goes_on() {
    let mut bot = Bot::<PolledTelegram>::prepare().await;
    let (other, other_stage) = add_account::<PolledTelegram>(&mut bot.rig.site, "other").await;
    bot.start().await;
    let ask_other = async |person, text: &str| {
        other.write(Written::direct(person, text));
        let is_answer = |post: &Post| post.shown == format!("Heard {text}");
        until(text, async || other_stage.posts().into_iter().find(is_answer)).await;
    };
    tokio::join!(bot.round_trip(OWNER, "to one"), ask_other(OWNER, "to the other"));

    bot.stage.set(Condition::Revoked);
    assert_eq!(bot.reaches("PERMANENTLY_FAILED").await["reason"], "credentials");
    ask_other(Person(2), "still there").await;
    assert!(bot.rig.site.is_ready().await);
    assert_eq!((bot.stage.posts().len(), other_stage.posts().len()), (1, 2));
    assert_eq!(other.calls("getMe").len(), 1, "the other account connected again");
    assert_eq!(other_stage.violations(), [""; 0]);
    bot.finish().await;
}
