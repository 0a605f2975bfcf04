//! What every protocol does alike, and moving between them.

use clawtrail::schemas::config::AuthMode;
use clawtrail::schemas::events::{FailureReason, Rejected, StopReason};
use clawtrail_replay_tests::MODEL_KEY;
use clawtrail_replay_tests::fakes::{Answer, Dialect, Ending, Protocol};
use serde_json::json;

use super::line::{Entry, History, Line, NOTE, arguments, calls, interleaved, picture, text};

#[tokio::test]
async fn a_tool_loop_streams_its_text_and_sends_reasoning_and_results_back() {
    for protocol in Protocol::ALL {
        let (line, mut history) = (Line::new(protocol).await, History::of("hello"));
        let reply = line.step(&mut history, calls(2).after_thinking("two at once")).await;
        assert_eq!(arguments(&reply), [r#"{"n":0}"#, r#"{"n":1}"#]);
        assert_eq!((reply.stop, line.shown().len()), (StopReason::ToolCalls, 0));

        let reply = line.step(&mut history, text("héllo")).await;
        assert_eq!((reply.text.as_str(), reply.stop), ("héllo", StopReason::End));
        assert_eq!(line.shown(), ["hé", "llo"]);
        let chat = line.seen();
        assert_eq!((chat.protocol, chat.tool_names()), (protocol, vec!["look"]));
        assert_eq!(chat.texts("system"), ["Be brief."]);
        assert_eq!(chat.reasoning(), ["two at once"]);
        assert_eq!(chat.texts("tool"), [r#"found {"n":0}"#, r#"found {"n":1}"#]);
    }
}

#[tokio::test]
async fn user_messages_in_a_row_are_one_and_earlier_ones_never_change() {
    for protocol in Protocol::ALL {
        let (line, mut history) = (Line::new(protocol).await, History::of("one"));
        history.show("two", vec![picture()]);
        line.step(&mut history, text("yes").after_thinking("hm")).await;
        let before = line.seen();
        assert_eq!(before.messages[1].content, Some(["one", NOTE, "two", NOTE].join("\n\n")));
        assert_eq!((before.last(), before.time_notes()), ("one\n\ntwo", vec![NOTE; 2]));
        assert_eq!(before.images(), [&picture()]);

        history.say("three");
        assert_eq!(line.send(&history).await.unwrap().text, "echo: three");
        assert_eq!(line.seen().messages[..2], before.messages);
    }
}

#[tokio::test]
async fn nothing_blank_is_sent() {
    for protocol in Protocol::ALL {
        let (mut line, mut history) = (Line::new(protocol).await, History::default());
        (line.prompt.system, line.prompt.tools) = (String::new(), Vec::new());
        history.show("", vec![picture()]);
        let mut reply = line.answer(&history, calls(1)).await.unwrap();
        reply.text = "\n".to_owned();
        history.record(&line, reply);
        let Some(Entry::Result { text, failed, .. }) = history.0.last_mut() else { panic!() };
        (*text, *failed) = (String::new(), true);
        history.say(" ");

        line.send(&history).await.unwrap();
        let chat = line.seen();
        let texts: Vec<_> = chat.messages.iter().map(|message| message.text()).collect();
        assert_eq!(texts, [Some(""), None, Some("(no output)"), Some("(empty message)")]);
    }
}

#[tokio::test]
async fn cached_tokens_are_counted_apart_from_the_input() {
    for protocol in Protocol::ALL {
        let (line, mut history) = (Line::new(protocol).await, History::of("one"));
        let first = line.step(&mut history, text("12345678")).await.usage;
        let prefix = line.seen().tokens();
        assert_eq!((first.input + first.cache_write, first.cached, first.output), (prefix, 0, 2));

        history.say("two");
        let second = line.send(&history).await.unwrap().usage;
        let added = line.seen().tokens() - prefix;
        let expected = if protocol == Protocol::Messages { (0, added) } else { (added, 0) };
        assert_eq!((second.cached, (second.input, second.cache_write)), (prefix, expected));
    }
}

#[tokio::test]
async fn the_key_of_the_call_replaces_that_of_the_config() {
    for protocol in Protocol::ALL {
        let mut line = Line::new(protocol).await;
        line.read(text("hi")).await.unwrap();
        assert_eq!(line.seen().key, MODEL_KEY);

        for mode in [AuthMode::ApiKey, AuthMode::Token] {
            let key = format!("{MODEL_KEY}-second");
            line.use_key(&key, mode);
            line.read(text("hi")).await.unwrap();
            let chat = line.seen();
            let is_bearer = mode == AuthMode::Token || protocol != Protocol::Messages;
            let headers =
                ["authorization", "x-api-key"].map(|name| chat.headers.contains_key(name));
            assert_eq!((chat.key, headers), (key, [is_bearer, !is_bearer]));
        }
    }
}

#[tokio::test]
async fn the_limit_on_a_reply_is_the_lower_of_the_calls_and_the_models() {
    for protocol in Protocol::ALL {
        let config = json!({ "models": [{ "id": "m", "maxTokens": 500 }] });
        let mut line = Line::with(protocol, config).await;
        for (asked, sent) in [(None, 500), (Some(100), 100), (Some(900), 500)] {
            line.output_tokens_max = asked;
            line.read(text("hi")).await.unwrap();
            assert_eq!(line.seen().output_tokens_max, Some(sent));
        }
        let unlisted = Line::new(protocol).await;
        unlisted.read(text("hi")).await.unwrap();
        let default = (protocol == Protocol::Messages).then_some(8192);
        assert_eq!(unlisted.seen().output_tokens_max, default);
    }
}

#[tokio::test]
async fn a_reply_that_ran_out_of_tokens_says_so_and_can_be_sent_back_without_its_calls() {
    for protocol in Protocol::ALL {
        let (line, mut history) = (Line::new(protocol).await, History::of("hello"));
        let mut parts = interleaved();
        parts.remove(4);
        let mut reply = line.read(Answer::Streamed(parts, Ending::Length)).await.unwrap();
        assert_eq!(reply.stop, StopReason::Length);
        reply.calls.clear();
        history.record(&line, reply);
        history.say("go on");
        line.send(&history).await.unwrap();
        assert_eq!(line.seen().reasoning(), ["first"]);
    }
}

async fn every_kind_of_server() -> Vec<Line> {
    let mistral = json!({
        "requiresMistralToolIds": true,
        "requiresToolResultName": true,
        "requiresAssistantAfterToolResult": true,
        "supportsUsageInStreaming": false,
    });
    let mut lines = vec![
        Line::with(Protocol::Messages, json!({ "compat": { "thinking": "enabled" } })).await,
        Line::with(Protocol::Messages, json!({ "compat": { "thinking": "adaptive" } })).await,
        Line::new(Protocol::Responses).await,
    ];
    for (dialect, compat) in [
        (Dialect::Gemini, json!({ "requiresThoughtSignatures": true })),
        (Dialect::DeepSeek, json!({ "requiresReasoningContentOnAssistantMessages": true })),
        (Dialect::Mistral, mistral),
        (Dialect::OpenRouter, json!({})),
        (Dialect::Ollama, json!({})),
    ] {
        let line = Line::with(Protocol::Completions, json!({ "compat": compat })).await;
        line.fake.set_dialect(dialect);
        lines.push(line);
    }
    lines
}

#[tokio::test]
async fn a_turn_can_move_from_any_server_to_any_other_and_back_in_the_middle_of_its_calls() {
    let lines = every_kind_of_server().await;
    for (first, second) in
        lines.iter().flat_map(|first| lines.iter().map(move |other| (first, other)))
    {
        let mut history = History::default();
        history.show("what is this?", vec![picture()]);
        for line in [first, second, first] {
            line.step(&mut history, Answer::Streamed(interleaved(), Ending::Complete)).await;
        }
        history.say("and hurry");
        second.step(&mut history, calls(1)).await;

        history.strip_reasoning();
        first.send(&history).await.unwrap();
        let chat = first.seen();
        assert_eq!((chat.texts("tool").len(), chat.images().len()), (7, 1));
        assert_eq!(chat.reasoning(), [""; 0]);
    }
}

#[tokio::test]
async fn reasoning_that_was_stored_under_another_protocol_is_left_out() {
    for (written, read) in
        Protocol::ALL.into_iter().flat_map(|one| Protocol::ALL.map(|other| (one, other)))
    {
        let reply = Line::new(written).await.read(calls(1).after_thinking("mine")).await.unwrap();
        let (line, mut history) = (Line::new(read).await, History::of("hello"));
        history.record(&line, reply);
        line.send(&history).await.unwrap();
        assert_eq!(line.seen().reasoning().len(), usize::from(written == read));
    }
}

#[tokio::test]
async fn altered_reasoning_is_named_as_the_cause_and_the_request_passes_without_it() {
    for protocol in [Protocol::Messages, Protocol::Responses] {
        let (line, mut history) = (Line::new(protocol).await, History::of("hello"));
        let mut reply = line.read(calls(1).after_thinking("mine")).await.unwrap();
        let altered = json!(reply.reasoning).to_string().replace("mine", "forged");
        reply.reasoning = serde_json::from_str(&altered).unwrap();
        history.record(&line, reply);

        let error = line.send(&history).await.unwrap_err();
        assert_eq!(
            (error.reason, error.rejected),
            (FailureReason::Format, Some(Rejected::Reasoning))
        );
        history.strip_reasoning();
        line.send(&history).await.unwrap();
    }
}
