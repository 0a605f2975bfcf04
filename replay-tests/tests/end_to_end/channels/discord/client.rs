//! discord.js takes the fake for Discord.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_replay_tests::fakes::platforms::discord::{FakeDiscord, Order};
use clawtrail_replay_tests::fakes::platforms::{FakePlatform, File, Person, Room, Stage, Written};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::timeout;

#[tokio::test]
async fn discord_js_connects_talks_resumes_and_meets_an_error() {
    let stage = Arc::<Stage>::default();
    let fake = FakeDiscord::start(stage.clone(), String::new()).await;
    let (ids, settings, person) = (fake.ids(), fake.settings(), FakeDiscord::id_of(Person(1)));
    let mut node = tokio::process::Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/sdks/discord.mjs"));
    node.args([settings["apiRoot"].as_str().unwrap(), &ids.token]);
    node.stdout(Stdio::piped()).kill_on_drop(true);
    let mut node = node.spawn().expect("node is missing; run `scripts/needs test`");
    let mut lines = BufReader::new(node.stdout.take().unwrap()).lines();
    let mut next_step = async || -> Value {
        let line = timeout(Duration::from_secs(60), lines.next_line()).await.unwrap().unwrap();
        serde_json::from_str(&line.expect("if discord.js is missing, run `scripts/needs test`"))
            .unwrap()
    };
    assert_eq!(next_step().await, json!({ "bot": ids.bot }));

    stage.rate_limit_next_send(Duration::from_millis(200));
    let file = Some(File { name: "a.txt", bytes: b"tea".to_vec(), is_photo: false });
    let hi = Written::direct(Person(1), "hi");
    fake.write(Written { room: Room::Thread, mentions_bot: true, file, ..hi });
    assert_eq!(
        next_step().await,
        json!({
            "text": "@claw hi", "author": person, "mentioned": true,
            "parent": ids.channel, "file": "tea",
        })
    );
    assert_eq!(next_step().await, json!({ "isOne": true, "isDirect": true }));
    let [reply, direct] = stage.posts().try_into().unwrap();
    assert!(reply.pings_everyone && reply.bold == ["Hello"], "{reply:?}");
    assert_eq!((direct.room, stage.typing()), (Room::Direct(Person(1)), vec![Room::Thread]));

    fake.press(Person(1), &reply, "Yes");
    assert_eq!(next_step().await, json!({ "pressed": "yes", "by": person }));
    fake.order(Order::Close(4000));
    assert_eq!(next_step().await, json!({ "error": 50_035 }));
    assert_eq!(stage.violations(), ["content is blank or too long"]);
    assert_eq!((fake.tally().identifies, fake.tally().resumes), (1, 1));
}
