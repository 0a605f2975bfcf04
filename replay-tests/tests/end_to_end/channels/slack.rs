//! Slack: the contract, and what is particular to its events and its socket.

mod library;
mod socket;

use clawtrail_replay_tests::fakes::platforms::add_account;
use clawtrail_replay_tests::fakes::platforms::{
    FakePlatform, FakeSlack, File, Person, Room, Ticket, Written,
};
use clawtrail_replay_tests::until;
use serde_json::{Value, json};

use super::bot::{self, OWNER};

type Bot = bot::Bot<FakeSlack>;

super::contract!(FakeSlack);

fn mention(by: Person, room: Room, text: &str) -> Written {
    Written { room, mentions_bot: true, ..Written::direct(by, text) }
}

/// Emits the event for what is written, with some of its fields replaced.
fn write_with(bot: &Bot, written: Written, changes: Value) -> Ticket {
    let mut event = bot.platform.event(written);
    event.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    bot.platform.emit(event)
}

async fn acknowledged(bot: &Bot, ticket: Ticket) {
    until("the acknowledgement", async || bot.platform.is_acknowledged(ticket)?.then_some(())).await
}

/// All of the message that holds these words, as the model read it.
async fn read_by_model(bot: &Bot, words: &str) -> String {
    until(&format!("the model to read {words:?}"), async || {
        let mut read = bot.rig.model.seen().into_iter().map(|chat| chat.last().to_owned());
        read.find(|text| text.contains(words))
    })
    .await
}

#[tokio::test]
async fn each_kind_of_event_is_read_once_or_passed_over() {
    let mut bot = Bot::prepare().await;
    bot.rig.site.config["agents"]["defaults"]["sandbox"]["backend"] = "bubblewrap".into();
    bot.rig.site.config["approvals"]["exec"] = json!({ "enabled": true, "mode": "session" });
    let (elsewhere, its_stage) = add_account::<FakeSlack>(&mut bot.rig.site, "other").await;
    bot.start().await;
    what_no_person_has_just_written(&bot).await;
    mention_in_a_group_dm(&bot).await;
    tokio::join!(threads(&bot), commands(&bot), files(&bot, &elsewhere), long_approval(&bot));
    unknown_channel(&bot).await;
    assert_eq!(its_stage.downloads(), 0);
    bot.finish().await;
}

async fn what_no_person_has_just_written(bot: &Bot) {
    for changes in [
        json!({ "bot_id": "B0OTHER" }),
        json!({ "user": "USLACKBOT" }),
        json!({ "subtype": "channel_join" }),
        json!({ "edited": { "ts": "1700000001.000000" } }),
        json!({ "channel": ["not", "an", "id"] }),
    ] {
        acknowledged(bot, write_with(bot, mention(OWNER, Room::Group, "hi"), changes)).await;
    }
    assert_eq!(bot.facts("message.received").await, [json!(null); 0]);
}

async fn mention_in_a_group_dm(bot: &Bot) {
    let place = json!({ "channel": bot.platform.group_dm(), "channel_type": "mpim" });
    acknowledged(bot, write_with(bot, mention(OWNER, Room::Group, "us three"), place)).await;
    let [received] = bot.facts("message.received").await.try_into().unwrap();
    assert_eq!(received["peer"], json!({ "kind": "group", "id": bot.platform.group_dm() }));
    let answer = bot.sees(Room::Group, "us three").await;
    assert_eq!(bot.platform.message_of(&answer)["channel"], bot.platform.group_dm());
}

async fn threads(bot: &Bot) {
    bot.platform.write(mention(Person(2), Room::Thread, "when is it"));
    let read = read_by_model(bot, "when is it").await;
    assert!(read.ends_with("[Replying to: \"Lunch & learn?\"]"), "{read}");

    bot.platform.write(mention(Person(2), Room::Group, "begin"));
    let ours = bot.platform.message_of(&bot.sees(Room::Group, "begin").await);
    let reply = Written { room: Room::Group, ..Written::direct(Person(2), "go on") };
    write_with(bot, reply, json!({ "thread_ts": ours["ts"], "parent_user_id": ours["user"] }));
    let answer = bot.sees(Room::Thread, "go on").await;
    assert_eq!(bot.platform.message_of(&answer)["thread_ts"], ours["ts"]);

    let text = "see <https://example.com/?a&amp;b|this>";
    let forward =
        json!({ "text": text, "attachments": [{ "is_share": true, "text": "1 &lt; 2" }] });
    write_with(bot, Written::direct(Person(2), ""), forward);
    let expected = "see this (https://example.com/?a&b)\n\n[Forwarded: \"1 < 2\"]";
    assert_eq!(read_by_model(bot, "see this").await, expected);
}

async fn commands(bot: &Bot) {
    let direct = Room::Direct(Person(3));
    acknowledged(bot, bot.platform.command(Person(3), direct, "/clawtrail new")).await;
    bot.sees(direct, "Starting afresh.").await;
    bot.platform.command(Person(3), direct, "/any-name /stop");
    bot.sees(direct, "Nothing was running.").await;
}

async fn files(bot: &Bot, elsewhere: &FakeSlack) {
    let file = Some(File { name: "a.txt", bytes: b"a".to_vec(), is_photo: false });
    let written = Written { file, ..Written::direct(Person(4), "four files") };
    let foreign = elsewhere.event(written.clone())["files"][0].clone();
    let ours = bot.platform.event(written.clone())["files"][0]["url_private"].clone();
    let forbidden = ours.as_str().unwrap().replace("/files-pri/F", "/files-pri/X");
    let files = json!([
        foreign,
        { "name": "b.txt", "url_private": forbidden },
        { "name": "c.m4a", "url_private": ours, "mimetype": "audio/mp4" },
        { "id": "F1", "file_access": "check_file_info" },
    ]);
    write_with(bot, written, json!({ "files": files }));
    let read = read_by_model(bot, "four files").await;
    assert_eq!([read.matches("is left out").count(), bot.stage.downloads()], [4, 1], "{read}");
}

/// It is more than one section holds.
async fn long_approval(bot: &Bot) {
    let command = format!("echo @here {}<c", "*a*<b ".repeat(350));
    bot.platform.write(Written::direct(OWNER, &format!("run {command}")));
    let asked = bot.sees(Room::Direct(OWNER), "asks to run").await;
    assert_eq!((asked.code_blocks.len(), asked.pings_everyone), (2, false));
    assert!(asked.code_blocks.concat().contains(&command), "{asked:?}");

    let mut forged = asked.clone();
    forged.buttons[0].1 = "/new".to_owned();
    bot.platform.press(OWNER, &forged, "Allow once");
    bot.platform.press(OWNER, &asked, "Deny");
    bot.sees(Room::Direct(OWNER), "Denied.").await;
    assert!(!bot.shown_to(OWNER).contains(&"Starting afresh.".to_owned()));
}

async fn unknown_channel(bot: &Bot) {
    let send = json!({ "channel": "slack", "to": "channel:C0NONE", "message": "a", "idempotencyKey": "k" });
    bot.rig.site.rpc().await.call::<Value>("send", send).await.unwrap();
    bot.fails_as("rejected").await;
    assert!(bot.rig.site.run(&["export"]).await.out.contains("invite the app"));
}

#[tokio::test]
async fn a_team_has_its_agent_and_a_channel_its_users() {
    let mut bot = Bot::prepare().await;
    let (team, channel) = (bot.platform.team().to_owned(), bot.platform.channel().to_owned());
    let rule = json!({ "requireMention": false, "users": [FakeSlack::id_of(OWNER)] });
    bot.account()["groupPolicy"] = "allowlist".into();
    bot.account()["channels"][&channel] = rule;
    let config = &mut bot.rig.site.config;
    config["agents"]["list"] = json!([{ "id": "main", "default": true }, { "id": "work" }]);
    config["bindings"] =
        json!([{ "agentId": "work", "match": { "channel": "slack", "teamId": team } }]);
    bot.start().await;

    bot.platform.write(mention(Person(2), Room::Group, "not listed"));
    let elsewhere = json!({ "channel": bot.platform.group_dm(), "channel_type": "mpim" });
    write_with(&bot, mention(OWNER, Room::Group, "not here"), elsewhere);
    bot.platform.write(Written { room: Room::Group, ..Written::direct(OWNER, "no mention") });
    bot.sees(Room::Group, "no mention").await;
    bot.platform.command(OWNER, Room::Group, "/clawtrail new");
    bot.sees(Room::Group, "Starting afresh.").await;

    let dropped = bot.facts("message.dropped").await;
    let mut reasons = Vec::from_iter(dropped.iter().map(|it| it["reason"].as_str().unwrap()));
    reasons.dedup();
    assert_eq!(reasons, ["sender_not_allowed", "group_not_allowed"]);
    let session = format!("agent:work:slack:channel:{}", channel.to_lowercase());
    let events = bot.rig.site.events().await;
    let routed = events.iter().filter(|it| it.record.event.kind() == "route.decided");
    let sessions = routed.map(|it| it.record.session.as_ref().unwrap().as_str());
    assert_eq!(Vec::from_iter(sessions), [&session; 2]);
    bot.finish().await;
}

#[tokio::test]
async fn a_config_that_cannot_work_is_explained() {
    let mut bot = Bot::prepare().await;
    let sound = bot.account().clone();
    let mut check = async |name: &str, value: Value| {
        *bot.account() = sound.clone();
        bot.account()[name] = value;
        let mut second = sound.clone();
        second["appToken"] = format!("{}2", sound["appToken"].as_str().unwrap()).into();
        second["enabled"] = (name == "enabled").into();
        bot.rig.site.config["channels"]["slack"]["accounts"]["second"] = second;
        let said = bot.rig.site.run(&["config", "check"]).await;
        (said.code, said.out + &said.err)
    };
    for (name, value, code, words) in [
        ("mode", json!("http"), 1, "turn on Socket Mode"),
        ("appToken", json!(null), 1, "connections:write"),
        ("enabled", json!(true), 1, "the other's messages"),
        ("userToken", json!("xoxp-unused"), 0, "userToken"),
    ] {
        let said = check(name, value).await;
        assert!(said.0 == code && said.1.contains(words), "{said:?}");
    }
}
