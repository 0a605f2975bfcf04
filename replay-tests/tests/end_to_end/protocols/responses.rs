//! What only `openai-responses` does.

use clawtrail::schemas::events::{FailureReason, StopReason};
use clawtrail_replay_tests::fakes::{Answer, Ending, Protocol::Responses};
use serde_json::json;

use super::line::{History, Line, calls, interleaved, types};

#[tokio::test]
async fn items_go_back_in_their_order_with_their_phase_and_without_their_ids() {
    let (line, mut history) = (Line::new(Responses).await, History::of("hello"));
    let reply = line.step(&mut history, Answer::Streamed(interleaved(), Ending::Complete)).await;
    assert_eq!([reply.text, line.shown().concat()], ["Let me see.\n\nAnd é."; 2]);
    line.send(&history).await.unwrap();

    let body = line.seen().json();
    let input = &body["input"];
    assert_eq!(types(input)[1..7], ["reasoning", "message", "function_call"].repeat(2));
    assert_eq!([&input[5]["content"], &input[5]["phase"]], ["And é.", "commentary"]);
    assert!(input.as_array().unwrap().iter().all(|item| item.get("id").is_none()));
    assert_eq!([&body["store"], &body["tools"][0]["strict"]], [false; 2]);
}

#[tokio::test]
async fn reasoning_that_came_with_nothing_to_restore_it_from_is_not_sent_back() {
    let compat = json!({ "supportsEncryptedReasoning": false, "reasoningEffort": "low" });
    let mut line = Line::with(Responses, json!({ "compat": compat })).await;
    line.output_tokens_max = Some(1);
    let mut history = History::of("hello");
    assert!(line.step(&mut history, calls(1).after_thinking("hm")).await.reasoning.is_empty());
    line.send(&history).await.unwrap();
    assert_eq!(line.seen().json()["reasoning"], json!({ "effort": "low" }));
}

#[tokio::test]
async fn a_filtered_response_keeps_the_item_that_only_its_last_event_holds() {
    let message =
        json!({ "type": "message", "content": [{ "type": "refusal", "refusal": "No." }] });
    let response =
        json!({ "output": [message], "incomplete_details": { "reason": "content_filter" } });
    let events = [json!({ "type": "response.incomplete", "response": response })];
    let reply = Line::new(Responses).await.read_events(&events).await.unwrap();
    assert_eq!((reply.text.as_str(), reply.stop), ("No.", StopReason::Filtered));
}

#[tokio::test]
async fn an_error_event_is_classified_by_its_code_whether_flat_or_nested() {
    let line = Line::new(Responses).await;
    for event in [
        json!({ "type": "error", "code": "rate_limit_exceeded", "message": "wait" }),
        json!({ "type": "error", "error": { "code": "rate_limit_exceeded", "message": "wait" } }),
    ] {
        assert_eq!(line.read_events(&[event]).await.unwrap_err().reason, FailureReason::RateLimit);
    }
}
