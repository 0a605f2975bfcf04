//! pywa takes the fake for Meta.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use clawtrail_replay_tests::PATIENCE;
use clawtrail_replay_tests::fakes::platforms::whatsapp::{FakeWhatsApp, Lateness, NUMBERLESS};
use clawtrail_replay_tests::fakes::platforms::{FakePlatform, File, Person, Room, Stage, Written};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

#[tokio::test]
async fn pywa_takes_the_fakes_webhooks_replies_and_meets_its_errors() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut command = Command::new(root.join("../.venv/bin/python"));
    command.arg(root.join("sdks/whatsapp_bot.py")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let cure = "if Python or pywa is missing, run `scripts/needs test`";
    let mut python = command.kill_on_drop(true).spawn().expect(cure);
    let mut input = python.stdin.take().unwrap();
    let mut lines = BufReader::new(python.stdout.take().unwrap()).lines();
    let mut next = async || -> Value {
        let line = tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap();
        serde_json::from_str(&line.expect(cure)).unwrap()
    };

    let (stage, hook_url) = (Arc::<Stage>::default(), next().await);
    let fake = FakeWhatsApp::start(stage.clone(), hook_url.as_str().unwrap().to_owned()).await;
    input.write_all(format!("{}\n", fake.settings()).as_bytes()).await.unwrap();
    assert_eq!(next().await, json!({ "number": "+1 555-019-9999" }));

    fake.write(Written::direct(Person(1), "grüß/🦀"));
    assert_eq!(next().await, json!({ "text": "grüß/🦀" }));
    assert_eq!(next().await, json!({ "status": "delivered", "error": null }));
    let post = stage.posts().remove(0);
    assert_eq!((post.shown.as_str(), &post.bold[..]), ("Heard it", &["it".to_owned()][..]));
    assert_eq!(stage.typing(), [Room::Direct(Person(1))]);

    let file = Some(File { name: "a.txt", bytes: b"milk".to_vec(), is_photo: false });
    fake.write(Written { file, ..Written::direct(NUMBERLESS, "") });
    assert_eq!(next().await, json!({ "file": "milk" }));

    // The script answers a press with a message to the second person.
    fake.close_window(Person(2), Lateness::InTheAnswer);
    fake.press(Person(1), &post, "Yes");
    assert_eq!(next().await, json!({ "refused": "ReEngagementMessage" }));
    fake.close_window(Person(2), Lateness::InAStatus);
    fake.press(Person(1), &post, "Yes");
    assert_eq!(next().await, json!({ "status": "failed", "error": "ReEngagementMessage" }));
    stage.rate_limit_next_send(PATIENCE);
    fake.press(Person(1), &post, "Yes");
    assert_eq!(next().await, json!({ "refused": "RateLimitHit" }));
    assert_eq!(stage.violations(), [""; 0]);
}
