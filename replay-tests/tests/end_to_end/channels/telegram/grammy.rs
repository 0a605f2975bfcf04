//! Telegram's usual client library takes the fake for Telegram.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_replay_tests::fakes::platforms::telegram::PolledTelegram;
use clawtrail_replay_tests::fakes::platforms::{FakePlatform, File, Person, Room, Stage, Written};
use clawtrail_replay_tests::until;
use serde_json::{Value, json};

#[tokio::test]
async fn grammy_receives_replies_and_meets_errors_by_polling_and_by_webhook() {
    tokio::join!(converse("poll"), converse("webhook"));
}

async fn converse(mode: &str) {
    let (stage, person) = (Arc::<Stage>::default(), Person(1));
    let fake = PolledTelegram::start(stage.clone(), String::new()).await;
    let file = Some(File { name: "a.txt", bytes: b"milk".to_vec(), is_photo: false });
    let written = Written::direct(person, "look");
    fake.write(Written { room: Room::Group, mentions_bot: true, file, ..written });
    stage.rate_limit_next_send(Duration::from_secs(2));

    let mut node = tokio::process::Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/sdks/telegram.mjs"));
    node.args([fake.api_root(), &fake.token(), mode]).stdout(Stdio::piped()).kill_on_drop(true);
    let mut node = node.spawn().expect("node is missing; run `scripts/needs test`");
    let post = until("grammY's reply", async || {
        assert_eq!(node.try_wait().unwrap(), None, "if it is missing, run `scripts/needs test`");
        stage.posts().pop()
    })
    .await;
    assert_eq!((post.shown.as_str(), &post.bold[..]), ("Go <on>?", &["Go".to_owned()][..]));
    fake.press(person, &post, "Yes");
    until("grammY to end", async || node.try_wait().unwrap()).await;

    let output = node.wait_with_output().await.unwrap();
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    assert_eq!(
        lines.map(Result::unwrap).collect::<Vec<Value>>(),
        [
            json!({ "mentioned": true, "file": "milk" }),
            json!({ "code": 429, "parameters": { "retry_after": 2 } }),
            json!({ "code": 400, "parameters": {} }),
            json!({ "pressed": "yes" }),
        ]
    );
    assert_eq!((stage.typing(), fake.unanswered_presses()), (vec![Room::Group], 0));
    assert_eq!(stage.violations(), [""; 0]);
}
