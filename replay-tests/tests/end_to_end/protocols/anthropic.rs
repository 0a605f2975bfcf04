//! What only `anthropic-messages` does.

use clawtrail::schemas::events::{FailureReason, Rejected, StopReason, Usage};
use clawtrail_replay_tests::fakes::{Answer, Ending, Protocol::Messages};
use serde_json::{Value, json};

use super::line::{Entry, History, Line, arguments, calls, interleaved, text, types};

fn marks(line: &Line) -> usize {
    line.seen().json().to_string().matches("cache_control").count()
}

fn start(index: u32, block: Value) -> Value {
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

fn end(stop_reason: &str) -> [Value; 2] {
    let delta = json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason } });
    [delta, json!({ "type": "message_stop" })]
}

#[tokio::test]
async fn the_address_may_be_written_with_or_without_its_version() {
    for url in ["http://{address}", "http://{address}/", "http://{address}/v1/"] {
        Line::with(Messages, json!({ "baseUrl": url })).await.read(text("hi")).await.unwrap();
    }
}

#[tokio::test]
async fn compat_gives_a_bearer_key_an_effort_and_no_cache_marks() {
    let compat =
        json!({ "authHeader": true, "supportsCacheControl": false, "reasoningEffort": "low" });
    let line = Line::with(Messages, json!({ "compat": compat })).await;
    line.read(text("hi")).await.unwrap();
    assert!(line.seen().headers.contains_key("authorization"));
    assert_eq!(
        (&line.seen().json()["output_config"], marks(&line)),
        (&json!({ "effort": "low" }), 0)
    );
}

#[tokio::test]
async fn blocks_go_back_in_their_order_and_results_come_before_text() {
    let (line, mut history) = (Line::new(Messages).await, History::of("hello"));
    let reply = line.step(&mut history, Answer::Streamed(interleaved(), Ending::Complete)).await;
    assert_eq!(reply.text, "Let me see.And é.");
    let Some(Entry::Result { failed, .. }) = history.0.last_mut() else { panic!() };
    *failed = true;
    history.say("more");
    line.send(&history).await.unwrap();

    let body = line.seen().json();
    let (said, results) = (&body["messages"][1]["content"], &body["messages"][2]["content"]);
    assert_eq!(types(said), ["thinking", "text", "tool_use"].repeat(2));
    assert_eq!((&said[4]["text"], &said[5]["input"]), (&json!("And é."), &json!({ "n": 1 })));
    assert_eq!(line.seen().reasoning(), ["first", ""]);
    assert_eq!(types(results), ["tool_result", "tool_result", "text", "text"]);
    assert_eq!([&results[0]["is_error"], &results[1]["is_error"]], [&Value::Null, &json!(true)]);
}

#[tokio::test]
async fn thinking_whose_prefix_has_changed_is_named_as_the_cause() {
    let (mut line, mut history) = (Line::new(Messages).await, History::of("hello"));
    line.step(&mut history, calls(1).after_thinking("hm")).await;
    line.prompt.system.push_str(" And kind.");
    let error = line.send(&history).await.unwrap_err();
    assert!(error.detail.contains("bound to a different conversation"), "{error:?}");
    assert_eq!(error.rejected, Some(Rejected::Reasoning));
}

#[tokio::test]
async fn the_cache_is_found_again_after_more_blocks_than_the_server_looks_back() {
    let (mut line, mut history) = (Line::new(Messages).await, History::of("hello"));
    line.step(&mut history, calls(1)).await;
    line.step(&mut history, calls(15)).await;
    let prefix = line.seen().tokens();
    assert_eq!((line.send(&history).await.unwrap().usage.cached, marks(&line)), (prefix, 3));

    let other_session = line.send(&History::of("another")).await.unwrap();
    assert!(other_session.usage.cached > 0);

    line.is_continued = false;
    assert_eq!((line.send(&history).await.unwrap().usage.cache_write, marks(&line)), (0, 0));
}

#[tokio::test]
async fn a_thinking_budget_fits_the_reply_and_waits_for_a_turn_that_begins_with_thinking() {
    let config = json!({ "compat": { "thinking": "enabled", "thinkingBudgetTokens": 3000 } });
    let mut line = Line::with(Messages, config).await;
    let budget = async |line: &Line, history: &History| {
        line.send(history).await.unwrap();
        line.seen().json()["thinking"]["budget_tokens"].as_u64()
    };
    let mut history = History::of("hello");
    for (limit, expected) in
        [(1024, None), (1500, Some(1024)), (3000, Some(1500)), (9000, Some(3000))]
    {
        line.output_tokens_max = Some(limit);
        assert_eq!(budget(&line, &history).await, expected);
    }
    line.step(&mut history, calls(1).after_thinking("hm")).await;
    line.step(&mut history, calls(1)).await;
    assert_eq!(budget(&line, &history).await, Some(3000));
    history.strip_reasoning();
    assert_eq!(budget(&line, &history).await, None);
    line.step(&mut history, text("done")).await;
    history.say("next");
    assert_eq!(budget(&line, &history).await, Some(3000));
}

#[tokio::test]
async fn unknown_types_are_skipped_and_redacted_thinking_goes_back_as_it_came() {
    let (line, mut history) = (Line::new(Messages).await, History::of("hello"));
    let redacted = json!({ "type": "redacted_thinking", "data": "opaque", "novel": 1 });
    let events = [
        json!({ "type": "novel_event" }),
        start(0, redacted.clone()),
        start(1, json!({ "type": "novel_block", "size": 1 })),
        start(2, json!({ "type": "text", "text": "whole" })),
        json!({ "type": "content_block_delta", "index": 2, "delta": { "type": "citations_delta" } }),
        start(3, json!({ "type": "tool_use", "id": "x", "name": "look", "input": { "n": 5 } })),
    ];
    let reply = line.read_events(&[&events[..], &end("tool_use")].concat()).await.unwrap();
    assert_eq!((reply.text.as_str(), arguments(&reply)), ("whole", vec![r#"{"n":5}"#]));

    history.record(&line, reply);
    line.send(&history).await.unwrap();
    assert_eq!(line.seen().json()["messages"][1]["content"][0], redacted);
}

#[tokio::test]
async fn counts_are_overwritten_and_never_added() {
    let usage = json!({ "input_tokens": 5, "output_tokens": 1, "cache_creation_input_tokens": 7 });
    let later =
        json!({ "input_tokens": 6, "output_tokens": 9, "cache_creation_input_tokens": null });
    let [mut delta, stop] = end("end_turn");
    delta["usage"] = later;
    let events = [json!({ "type": "message_start", "message": { "usage": usage } }), delta, stop];
    let reply = Line::new(Messages).await.read_events(&events).await.unwrap();
    assert_eq!(reply.usage, Usage { input: 6, output: 9, cached: 0, cache_write: 7 });
}

#[tokio::test]
async fn each_stop_reason_has_its_meaning_and_none_counts_without_the_end_marker() {
    let line = Line::new(Messages).await;
    for (reason, stop) in [
        ("stop_sequence", StopReason::End),
        ("pause_turn", StopReason::Length),
        ("model_context_window_exceeded", StopReason::Length),
        ("refusal", StopReason::Filtered),
    ] {
        assert_eq!(line.read_events(&end(reason)).await.unwrap().stop, stop);
    }
    for half in end("end_turn") {
        assert_eq!(line.read_events(&[half]).await.unwrap_err().reason, FailureReason::BadResponse);
    }
}
