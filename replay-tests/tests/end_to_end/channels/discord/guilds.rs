//! Who is heard in a guild, what the model is told, and where replies go.

use std::time::Duration;

use clawtrail_replay_tests::fakes::platforms::discord::FakeDiscord;
use clawtrail_replay_tests::fakes::platforms::{FakePlatform, Person, Room, Written};
use clawtrail_replay_tests::until;
use serde_json::{Value, json};

use super::Bot;
use crate::channels::bot::OWNER;

const STAFF: Person = Person(2);
const OUTSIDER: Person = Person(3);
const STAFF_ROLE: &str = "700000000000000001";

#[tokio::test]
async fn roles_threads_mentions_buttons_and_addresses() {
    let mut bot = Bot::prepare().await;
    let (guild, channel) = (bot.platform.ids().guild.clone(), bot.platform.ids().channel.clone());
    bot.platform.adjust(|knobs| drop(knobs.roles.insert(STAFF, vec![STAFF_ROLE.to_owned()])));
    bot.account()["groupPolicy"] = "allowlist".into();
    bot.account()["guilds"] = json!({ &guild: {
        "users": [FakeDiscord::id_of(OWNER)], "roles": [STAFF_ROLE],
        "requireMention": true, "channels": { &channel: {} },
    } });
    let config = &mut bot.rig.site.config;
    config["agents"]["entries"] = json!({ "main": { "default": true }, "desk": {} });
    let staff = json!({ "channel": "discord", "guildId": guild, "roles": [STAFF_ROLE] });
    config["bindings"] = json!([{ "agentId": "desk", "match": staff }]);
    bot.start().await;

    admission_and_binding(&bot).await;
    mentions_and_what_is_ignored(&bot).await;
    mention_of_its_role(&bot, Room::Group).await;
    buttons(&bot).await;
    replay_after_a_crash(&mut bot).await;
    thread_after_a_restart(&mut bot).await;
    addresses_and_limits(&bot).await;
    assert_eq!(bot.platform.tally().previewed, 0);
    bot.finish().await;
}

fn mention(by: Person, room: Room, text: &str) -> Written {
    Written { room, mentions_bot: true, ..Written::direct(by, text) }
}

async fn admission_and_binding(bot: &Bot) {
    for (person, text) in [(OUTSIDER, "let me in"), (OWNER, "by name"), (STAFF, "by role")] {
        bot.platform.write(mention(person, Room::Group, text));
    }
    bot.sees(Room::Group, "by name").await;
    bot.sees(Room::Group, "by role").await;
    assert_eq!(bot.facts("message.dropped").await.len(), 1);
    let log = bot.rig.site.run(&["export"]).await.out;
    for agent in ["main", "desk"] {
        let key = format!("agent:{agent}:discord:channel:{}", bot.platform.ids().channel);
        assert!(log.contains(&key), "{key}");
    }
    assert!(log.contains("binding.guild+roles"));
}

async fn mentions_and_what_is_ignored(bot: &Bot) {
    let (fake, asked) = (&bot.platform, bot.rig.model.count());
    let dispatch = |event, mentions_bot, text, changes: Value| {
        let mut message =
            fake.compose(Written { mentions_bot, ..mention(OWNER, Room::Group, text) });
        message.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        fake.dispatch(event, message);
    };
    let other_bot = json!({ "id": FakeDiscord::id_of(OWNER), "bot": true });
    dispatch("MESSAGE_CREATE", true, "unheard", json!({ "author": other_bot }));
    dispatch("MESSAGE_CREATE", true, "unheard", json!({ "type": 7 }));
    dispatch("MESSAGE_CREATE", true, "unheard", json!({ "author": "cannot be decoded" }));
    dispatch("MESSAGE_CREATE", true, "unheard", json!({ "channel_id": "404" }));
    dispatch("MESSAGE_UPDATE", true, "unheard", json!({}));
    dispatch("MESSAGE_CREATE", false, "@everyone lunch", json!({}));
    let quoted = json!({ "author": fake.ids().bot_user(), "content": "Shall\nI?" });
    let reply = json!({ "type": 19, "referenced_message": quoted, "sticker_items": [{}] });
    dispatch("MESSAGE_CREATE", false, "please do", reply);
    bot.sees(Room::Group, "please do").await;

    let [chat] = &bot.rig.model.seen()[asked..] else { panic!("only the reply starts a turn") };
    let lines: Vec<_> = chat.last().lines().map(str::trim).collect();
    assert!(lines.ends_with(&["[sticker]", "[in reply to: Shall I?]"]), "{lines:?}");
    assert_eq!([chat.mentions("lunch"), chat.mentions("unheard")], [1, 0]);

    let posted = bot.stage.posts().len();
    dispatch("MESSAGE_CREATE", true, "/stop", json!({ "referenced_message": quoted }));
    until("its answer", async || (bot.stage.posts().len() > posted).then_some(())).await;
    assert_eq!(bot.rig.model.count(), asked + 1);
}

/// It is a command only if the mention is stripped.
async fn mention_of_its_role(bot: &Bot, room: Room) {
    bot.rig.site.settle().await;
    let (ids, before) = (bot.platform.ids(), bot.facts("message.received").await.len());
    for role in [&ids.other_role, &ids.bot_role] {
        bot.platform
            .write(Written { room, ..Written::direct(OWNER, &format!("<@&{role}> /stop")) });
    }
    bot.has_logged("message.received", before + 2).await;
    let received = bot.facts("message.received").await;
    let read = |it: &Value| (it["mentioned"] == true, it["handling"]["purpose"] == "command");
    assert_eq!(Vec::from_iter(received[before..].iter().map(read)), [(false, false), (true, true)]);
}

async fn buttons(bot: &Bot) {
    let received = bot.facts("message.received").await.len();
    let mut post = bot.sees(Room::Group, "by name").await;
    let buttons = [("Other", "say pressed"), ("Ours", "/approve abc deny")];
    post.buttons = buttons.map(|(label, command)| (label.into(), command.into())).into();
    bot.platform.press(STAFF, &post, "Other");
    bot.platform.press(STAFF, &post, "Ours");
    bot.sees(Room::Group, "only an owner").await;
    until("the answer", async || (bot.platform.tally().presses_answered == 1).then_some(())).await;
    assert_eq!(bot.facts("message.received").await.len(), received + 1);
}

/// Commands, presses and asides come again too, unless a heartbeat has saved the sequence.
async fn replay_after_a_crash(bot: &mut Bot) {
    bot.rig.site.settle().await;
    let (received, posted) = (bot.facts("message.received").await.len(), bot.stage.posts().len());
    bot.rig.site.kill();
    bot.start().await;
    bot.round_trip(OWNER, "anew").await;
    bot.rig.site.settle().await;
    assert_eq!(bot.facts("message.received").await.len(), received + 1);
    assert_eq!(bot.stage.posts().len(), posted + 1);
}

/// The thread is admitted only because its parent is listed.
async fn thread_after_a_restart(bot: &mut Bot) {
    bot.rig.site.settle().await;
    assert_eq!(bot.platform.tally().channel_lookups, 0);
    assert_eq!(bot.platform.tally().role_lookups, 0);
    // A lost connection saves the sequence, so that the guild is not replayed.
    super::sessions::close(bot, 4000).await;
    bot.rig.site.stop().await;
    bot.start().await;
    for text in ["one", "two"] {
        bot.platform.write(mention(OWNER, Room::Thread, text));
        bot.sees(Room::Thread, text).await;
    }
    assert_eq!(bot.platform.tally().channel_lookups, 1);
    mention_of_its_role(bot, Room::Thread).await;
    assert_eq!(bot.platform.tally().role_lookups, 1);
}

async fn addresses_and_limits(bot: &Bot) {
    let mut client = bot.rig.site.rpc().await;
    let mut send = async |to: &str, text: &str| {
        let send =
            json!({ "channel": "discord", "to": to, "message": text, "idempotencyKey": text[..7] });
        client.call::<Value>("send", send).await.unwrap();
    };
    send(&bot.platform.ids().thread, "with no prefix").await;
    bot.sees(Room::Thread, "with no prefix").await;

    // More parts than the fake takes at once.
    send(&FakeDiscord::id_of(STAFF), &format!("{}End.", "word ".repeat(2_900))).await;
    bot.sees(Room::Direct(STAFF), "End.").await;
    assert_eq!((bot.shown_to(STAFF).len(), bot.platform.tally().direct_chats_opened), (8, 1));

    bot.platform.adjust(|knobs| knobs.limits_globally = true);
    let (began, wait) = (std::time::Instant::now(), Duration::from_secs(1));
    bot.stage.rate_limit_next_send(wait);
    send(&FakeDiscord::id_of(OWNER), "refused at first").await;
    bot.has_logged("delivery.failed", 1).await;
    send(&FakeDiscord::id_of(OUTSIDER), "held too").await;
    bot.sees(Room::Direct(OUTSIDER), "held too").await;
    assert!(began.elapsed() >= wait);
    bot.sees(Room::Direct(OWNER), "refused at first").await;

    send("channel:404", "nowhere").await;
    bot.has_logged("delivery.failed", 2).await;
    assert_eq!(bot.facts("delivery.failed").await[1]["reason"], "rejected");
}
