//! What only `openai-completions` does, for each kind of server.

use clawtrail::schemas::events::{FailureReason, StopReason, Usage};
use clawtrail_replay_tests::fakes::{Answer, Dialect, Protocol::Completions};
use serde_json::{Value, json};

use super::line::{History, Line, arguments, calls, text};

async fn server(dialect: Dialect, compat: Value) -> Line {
    let line = Line::with(Completions, json!({ "compat": compat })).await;
    line.fake.set_dialect(dialect);
    line
}

/// The assistant message that goes back after a thought and two calls.
async fn sent_back(line: &Line) -> Value {
    let mut history = History::of("hello");
    let reply = line.step(&mut history, calls(2).after_thinking("think")).await;
    assert_eq!(
        (reply.text.as_str(), reply.calls.len(), reply.stop),
        ("", 2, StopReason::ToolCalls)
    );
    line.send(&history).await.unwrap();
    line.seen().json()["messages"][2].take()
}

fn finish(reason: &str) -> Value {
    json!({ "choices": [{ "finish_reason": reason }] })
}

#[tokio::test]
async fn a_models_compat_is_laid_over_its_providers() {
    let model = json!({ "id": "m", "maxTokens": 50, "compat": { "reasoningEffort": "none" } });
    let compat = json!({ "maxTokensField": "max_completion_tokens", "reasoningEffort": "high" });
    for (config, is_accepted) in [
        (json!({ "compat": compat, "models": [model] }), true),
        (json!({ "compat": compat }), false),
        (json!({ "models": [model] }), false),
    ] {
        let line = Line::with(Completions, config).await;
        line.fake.set_dialect(Dialect::OpenAi);
        assert_eq!(line.read(text("hi")).await.is_ok(), is_accepted);
    }
}

#[tokio::test]
async fn reasoning_goes_back_in_the_field_that_it_came_in_unless_that_is_turned_off() {
    let deepseek = sent_back(&server(Dialect::DeepSeek, json!({})).await).await;
    let ollama = sent_back(&server(Dialect::Ollama, json!({})).await).await;
    assert_eq!([&deepseek["reasoning_content"], &ollama["reasoning"]], ["think"; 2]);
    assert_eq!([&deepseek["reasoning"], &ollama["reasoning_content"]], [&Value::Null; 2]);

    let muted = server(Dialect::Plain, json!({ "supportsReasoningEcho": false })).await;
    assert_eq!(sent_back(&muted).await.get("reasoning_content"), None);
}

#[tokio::test]
async fn openrouters_details_go_back_joined_and_name_our_calls() {
    let message = sent_back(&server(Dialect::OpenRouter, json!({})).await).await;
    let details = message["reasoning_details"].as_array().unwrap();
    assert_eq!((details.len(), &details[0]["text"]), (3, &json!("think")));
    assert_eq!(details[2]["id"], message["tool_calls"][1]["id"]);
    assert_eq!(message.get("reasoning"), None);
}

#[tokio::test]
async fn geminis_own_signature_is_not_replaced_by_the_placeholder() {
    let line = server(Dialect::Gemini, json!({ "requiresThoughtSignatures": true })).await;
    let message = sent_back(&line).await;
    let signature = &message["tool_calls"][0]["extra_content"]["google"]["thought_signature"];
    assert!(!signature.as_str().unwrap().starts_with("skip"));
    assert_eq!(message["tool_calls"][1].get("extra_content"), None);
}

#[tokio::test]
async fn a_foreign_call_is_refused_by_strict_servers_that_have_no_compat() {
    let mut history = History::of("hello");
    let other = Line::new(Completions).await;
    other.step(&mut history, calls(1)).await;
    for dialect in [Dialect::Gemini, Dialect::DeepSeek, Dialect::Mistral] {
        let error = server(dialect, json!({})).await.send(&history).await.unwrap_err();
        assert_eq!((error.reason, error.rejected), (FailureReason::Format, None));
    }
}

#[tokio::test]
async fn calls_are_joined_by_index_unless_their_ids_differ() {
    let piece = |index: u32, id: Option<&str>, arguments: &str| {
        let function = json!({ "name": id.map(|_| "look"), "arguments": arguments });
        let call = json!({ "index": index, "id": id, "function": function });
        json!({ "choices": [{ "delta": { "tool_calls": [call] } }] })
    };
    let events = [
        piece(0, Some("a"), r#"{"n""#),
        piece(1, Some("b"), r#"{"n":2}"#),
        piece(0, None, ":1}"),
        piece(1, Some("c"), r#"{"n":3}"#),
        finish("tool_calls"),
        json!("[DONE]"),
    ];
    let reply = Line::new(Completions).await.read_events(&events).await.unwrap();
    assert_eq!(arguments(&reply), [r#"{"n":1}"#, r#"{"n":2}"#, r#"{"n":3}"#]);
}

#[tokio::test]
async fn tokens_read_from_the_cache_or_written_to_it_are_not_input_too() {
    let details = json!({ "cached_tokens": 20, "cache_write_tokens": 7 });
    let usage =
        json!({ "prompt_tokens": 30, "completion_tokens": 2, "prompt_tokens_details": details });
    let events = [finish("stop"), json!({ "choices": [], "usage": usage }), json!("[DONE]")];
    let reply = Line::new(Completions).await.read_events(&events).await.unwrap();
    assert_eq!(reply.usage, Usage { input: 3, output: 2, cached: 20, cache_write: 7 });
}

#[tokio::test]
async fn a_reply_needs_both_a_finish_and_the_end_marker() {
    let line = Line::new(Completions).await;
    let said = json!({ "choices": [{ "delta": { "content": "half" } }] });
    for events in [
        [said.clone(), finish("stop")],
        [said, json!("[DONE]")],
        [finish("error"), json!("[DONE]")],
    ] {
        assert_eq!(line.read_events(&events).await.unwrap_err().reason, FailureReason::BadResponse);
    }
    let unterminated = format!("data: {}\r\n\r\ndata: [DONE]", finish("content_filter"));
    assert_eq!(line.read(Answer::raw(200, unterminated)).await.unwrap().stop, StopReason::Filtered);
}
