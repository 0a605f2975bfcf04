//! The makers' own SDKs read the fake as they would read the makers' servers.

use std::future::ready;

use clawtrail_replay_tests::MODEL_KEY;
use clawtrail_replay_tests::fakes::{Answer, Chat, Ending, FakeModel, Protocol};
use serde_json::{Value, json};

use super::line::{calls, text};

const QUESTIONS: [&str; 6] = ["talk", "call", "wait", "long", "fail", "cut"];

fn script(chat: &Chat) -> Answer {
    match chat.last() {
        "talk" => text("héllo!!"),
        "call" => calls(2).after_thinking("both"),
        "wait" => Answer::Error(429, "slow down".to_owned()),
        "long" => Answer::Overflow(1),
        "fail" => text("so far").ending(Ending::Error(529, "Overloaded".to_owned())),
        _ => text("so far").ending(Ending::Cut),
    }
}

async fn readings(protocol: Protocol) -> Vec<Value> {
    let fake = FakeModel::start(|chat| ready(script(&chat))).await;
    let mut node = tokio::process::Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/sdks/read.mjs"));
    node.args([protocol.api(), &fake.base_url(), MODEL_KEY]).args(QUESTIONS);
    let output = node.output().await.expect("node is missing; run `scripts/needs test`");
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "if an SDK is missing, run `scripts/needs test`\n{complaint}");
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    lines.map(Result::unwrap).collect()
}

#[tokio::test]
async fn the_makers_sdks_read_text_calls_thinking_usage_and_errors() {
    for (protocol, [ended, called]) in [
        (Protocol::Completions, ["stop", "tool_calls"]),
        (Protocol::Messages, ["end_turn", "tool_use"]),
        (Protocol::Responses, ["completed", "completed"]),
    ] {
        let [talk, call, wait, long, fail, cut] = readings(protocol).await.try_into().unwrap();
        assert_eq!(
            talk,
            json!({ "text": "héllo!!", "calls": [], "thought": false, "stop": ended, "tokens": [1, 2] })
        );
        let calls = json!([["look", { "n": 0 }], ["look", { "n": 1 }]]);
        assert_eq!(
            call,
            json!({ "text": "", "calls": calls, "thought": true, "stop": called, "tokens": [1, 5] })
        );
        assert_eq!([&wait["error"], &long["error"]], ["RateLimitError", "BadRequestError"]);
        for (reading, message) in [(wait, "slow down"), (fail, "Overloaded")] {
            assert!(reading["message"].as_str().unwrap().contains(message), "{reading}");
        }
        assert!(cut["error"].is_string(), "{cut}");
    }
}
