//! The fake refuses bad requests. Without that, its accepting the adapters' would prove nothing.

use std::future::ready;

use clawtrail_replay_tests::MODEL_KEY;
use clawtrail_replay_tests::fakes::{Chat, FakeModel, Protocol};
use serde_json::{Value, json};

use super::line::{History, Line, calls};

/// Sends a real request with two calls again, with each of these values put in at its pointer.
async fn assert_refused(protocol: Protocol, path: &str, edits: &[(&str, Value, &str)]) {
    let (line, mut history) = (Line::new(protocol).await, History::of("hello"));
    line.step(&mut history, calls(2)).await;
    line.send(&history).await.unwrap();
    let (sent, client) = (line.seen(), reqwest::Client::new());
    let url = format!("{}/{path}", line.fake.base_url());

    for (pointer, value, complaint) in edits {
        let mut body = sent.json();
        *body.pointer_mut(pointer).unwrap() = value.clone();
        let post =
            client.post(&url).bearer_auth(MODEL_KEY).header("anthropic-version", "2023-06-01");
        let response = post.json(&body).send().await.unwrap();
        let (status, said) = (response.status(), response.text().await.unwrap());
        assert!(status == 400 && said.contains(complaint), "{pointer}: {status} {said}");
    }
}

const FIRST_ID: &str = "call_000000000002000000000000";

#[tokio::test]
async fn the_fake_refuses_what_anthropic_refuses() {
    let marked = json!({ "type": "text", "text": "x", "cache_control": { "type": "ephemeral" } });
    let edits = [
        ("/max_tokens", json!(null), "max_tokens: Field required"),
        ("/messages/0/content/0/text", json!(""), "non-empty"),
        ("/messages/0/content", json!([marked, marked, marked]), "maximum of 4"),
        ("/messages/1/content/0/id", json!("call|1"), "pattern"),
        ("/messages/1/content/1/id", json!(FIRST_ID), "unique"),
        ("/messages/2/content/0", json!({ "type": "text", "text": "x" }), "immediately after"),
        ("/messages/2/content/0/tool_use_id", json!("other"), "unexpected"),
    ];
    assert_refused(Protocol::Messages, "messages", &edits).await;

    let fake = FakeModel::start(|chat: Chat| ready(chat.echo())).await;
    let post = reqwest::Client::new().post(format!("{}/messages", fake.base_url()));
    let said = post.header("x-api-key", MODEL_KEY).send().await.unwrap().text().await.unwrap();
    assert!(said.contains("anthropic-version"), "{said}");
}

#[tokio::test]
async fn the_fake_refuses_what_openai_refuses() {
    let edits = [
        ("/messages/2/tool_calls/0/id", json!("x".repeat(41)), "Invalid 'tool_calls[].id'"),
        ("/messages/2/tool_calls/1/id", json!(FIRST_ID), "Duplicate"),
        ("/messages/2/tool_calls/0/function/arguments", json!("{"), "function"),
        ("/messages/3", json!({ "role": "user", "content": "x" }), "must be followed"),
        ("/messages/3/tool_call_id", json!("other"), "preceding message"),
    ];
    assert_refused(Protocol::Completions, "chat/completions", &edits).await;

    let edits = [
        (
            "/input/4",
            json!({ "type": "message", "role": "user", "content": "x" }),
            "No tool output",
        ),
        ("/input/4/call_id", json!("other"), "No tool call found"),
        ("/input/4", json!({ "type": "reasoning", "summary": [] }), "required following item"),
    ];
    assert_refused(Protocol::Responses, "responses", &edits).await;
}
