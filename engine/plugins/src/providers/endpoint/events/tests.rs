use std::sync::Mutex;

use clawtrail_awkward::{Dice, cases};
use serde_json::json;

use super::*;
use crate::providers::anthropic_messages::stream::Reply as Messages;
use crate::providers::openai_completions::stream::Reply as Completions;
use crate::providers::openai_responses::stream::Reply as Responses;

/// The events of a reply with these pieces of text, and a call with these pieces of arguments.
type Script = fn(&[String], &[String]) -> Vec<Value>;

fn completions(texts: &[String], arguments: &[String]) -> Vec<Value> {
    let delta = |delta| json!({ "choices": [{ "delta": delta }] });
    let call = |function| delta(json!({ "tool_calls": [{ "index": 0, "function": function }] }));
    let mut events: Vec<_> = texts.iter().map(|text| delta(json!({ "content": text }))).collect();
    events.push(call(json!({ "name": "look" })));
    events.extend(arguments.iter().map(|piece| call(json!({ "arguments": piece }))));
    events.extend([json!({ "choices": [{ "finish_reason": "stop" }] }), json!("[DONE]")]);
    events
}

fn messages(texts: &[String], arguments: &[String]) -> Vec<Value> {
    let start =
        |index, it| json!({ "type": "content_block_start", "index": index, "content_block": it });
    let delta = |index, it| json!({ "type": "content_block_delta", "index": index, "delta": it });
    let text = |piece| delta(0, json!({ "type": "text_delta", "text": piece }));
    let input = |piece| delta(1, json!({ "type": "input_json_delta", "partial_json": piece }));
    let mut events = vec![start(0, json!({ "type": "text" }))];
    events.extend(texts.iter().map(text));
    events.push(start(1, json!({ "type": "tool_use", "name": "look" })));
    events.extend(arguments.iter().map(input));
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" } }));
    events.push(json!({ "type": "message_stop" }));
    events
}

fn responses(texts: &[String], arguments: &[String]) -> Vec<Value> {
    let delta = |text| json!({ "type": "response.output_text.delta", "delta": text });
    let done = |item| json!({ "type": "response.output_item.done", "item": item });
    let mut events: Vec<_> = texts.iter().map(delta).collect();
    events.push(done(json!({ "type": "message", "content": [{ "text": texts.concat() }] })));
    events.push(done(
        json!({ "type": "function_call", "name": "look", "arguments": arguments.concat() }),
    ));
    events.push(json!({ "type": "response.completed", "response": {} }));
    events
}

fn framed(events: &[Value]) -> String {
    let data = |event: &Value| event.as_str().map_or_else(|| event.to_string(), str::to_owned);
    events.iter().map(|event| format!("data: {}\n\n: keep-alive\n", data(event))).collect()
}

/// The reply, and the text that was shown on the way.
fn receive<A: Assembly>(packets: Vec<Vec<u8>>) -> Result<(ModelReply, String), String> {
    let body = reqwest::Body::wrap_stream(stream::iter(packets).map(Ok::<_, Infallible>));
    let shown = Mutex::new(String::new());
    let show = |text: &str| shown.lock().unwrap().push_str(text);
    let reading = read::<A>(http::Response::new(body).into(), Duration::from_secs(60), &show);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let reply = runtime.block_on(reading).map_err(|fault| format!("{fault:?}"))?;
    Ok((reply, shown.into_inner().unwrap()))
}

fn check<A: Assembly>(dice: &mut Dice, script: Script) {
    let mut piece = || dice.text(&["data: ", "\n\n", "[DONE]", "word"]);
    let (texts, arguments) = ([piece(), piece(), piece()], ["{".to_owned(), piece(), piece()]);
    let body = dice.resaved(&framed(&script(&texts, &arguments)));

    let (reply, shown) = receive::<A>(dice.packets(body.as_bytes())).unwrap();
    assert_eq!([&reply.text, &shown], [&texts.concat(); 2]);
    assert_eq!((reply.calls.len(), &reply.calls[0].arguments), (1, &arguments.concat()));

    let cut = &body.as_bytes()[..dice.within(0..body.len())];
    if let Ok((early, _)) = receive::<A>(dice.packets(cut)) {
        assert_eq!(early, reply, "a stream that is cut is never a shorter reply");
    }

    let damaged = dice.damaged(&body).into_bytes();
    assert_eq!(receive::<A>(dice.packets(&damaged)).ok(), receive::<A>(vec![damaged]).ok());
}

#[test]
fn a_reply_is_the_same_however_its_stream_is_split() {
    cases(60, |dice| {
        check::<Completions>(dice, completions);
        check::<Messages>(dice, messages);
        check::<Responses>(dice, responses);
    });
}

fn refusal<A: Assembly>(events: &[Value]) -> String {
    let packets = framed(events).as_bytes().chunks(1024).map(<[u8]>::to_vec).collect();
    receive::<A>(packets).map(drop).unwrap_err()
}

#[test]
fn an_event_too_deep_for_the_log_to_read_back_is_refused() {
    for depth in [125, 100_000] {
        let deep = format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        let block = format!(r#"{{"type":"thinking","more":{deep}}}"#);
        let event =
            format!(r#"{{"type":"content_block_start","index":9,"content_block":{block}}}"#);
        let events = [vec![event.into()], messages(&[], &[])].concat();
        assert!(refusal::<Messages>(&events).contains("over 64 levels"));
    }
}

#[test]
fn an_event_or_a_list_beyond_any_real_one_is_refused() {
    let long = "x".repeat(EVENT_BYTES_MAX + 1);
    assert!(refusal::<Completions>(&[long.into()]).contains("over 8 MiB"));

    let items = vec![json!({ "type": "function_call", "name": "look" }); 1025];
    let completed = json!({ "type": "response.completed", "response": { "output": items } });
    assert!(refusal::<Responses>(&[completed]).contains("over 1024 items"));
}
