//! Slack's own libraries take the fake for Slack.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_replay_tests::fakes::platforms::{
    FakePlatform, FakeSlack, File, Person, Room, Stage, Written,
};
use clawtrail_replay_tests::{PATIENCE, until};
use serde_json::{Value, json};

use super::mention;

#[tokio::test]
async fn slacks_libraries_connect_receive_reply_and_meet_errors() {
    let stage = Arc::<Stage>::default();
    let fake = FakeSlack::start(stage.clone(), String::new()).await;
    let file = Some(File { name: "a.txt", bytes: b"milk".to_vec(), is_photo: false });
    let ticket = fake.write(Written { file, ..mention(Person(1), Room::Thread, "1 < 2") });
    stage.rate_limit_next_send(Duration::from_secs(7));

    let (settings, mut node) = (fake.settings(), tokio::process::Command::new("node"));
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/sdks/slack.mjs"));
    node.args(["apiRoot", "botToken", "appToken"].map(|key| settings[key].as_str().unwrap()));
    let node = node.stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let node = node.expect("node is missing; run `scripts/needs test`");

    let what = "a reply; if a library is missing, run `scripts/needs test`";
    let post = until(what, async || stage.posts().pop()).await;
    assert_eq!((post.room, post.shown.as_str()), (Room::Thread, "Sure, @here?"));
    assert!(post.bold == ["Sure"] && post.pings_everyone, "{post:?}");
    fake.press(Person(1), &post, "Yes");

    let output = tokio::time::timeout(PATIENCE, node.wait_with_output()).await.unwrap().unwrap();
    let expected = json!({
        "text": "<@bot> 1 &lt; 2",
        "file": "milk",
        "opening": "Lunch &amp; learn?",
        "isGroupDm": false,
        "pressed": "yes",
        "errors": [7, "channel_not_found", "invalid_auth"],
    });
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap(), expected);
    assert_eq!((fake.is_acknowledged(ticket), stage.violations()), (Some(true), Vec::new()));
}
