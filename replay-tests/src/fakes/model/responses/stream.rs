//! Writing a reply as events.

use serde_json::{Value, json};

use super::encrypt;
use crate::fakes::model::meter::Tokens;
use crate::fakes::model::wire::{Reply, Streaming, event};
use crate::fakes::{Ending, Part};

pub(super) fn write(reply: &Reply) -> String {
    let created = json!({ "type": "response.created", "response": response(reply, "in_progress") });
    let mut events = vec![created];
    events.extend(reply.streaming().flat_map(|streaming| item_events(&streaming, reply)));
    if reply.is_finished() {
        events.push(closing(reply));
    }
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    events.iter().map(event).collect()
}

fn response(reply: &Reply, status: &str) -> Value {
    json!({
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": reply.model,
        "status": status,
        "error": null,
        "output": [],
    })
}

fn closing(reply: &Reply) -> Value {
    let status = if reply.ending == Ending::Length { "incomplete" } else { "completed" };
    let mut response = response(reply, status);
    if reply.ending == Ending::Length {
        response["incomplete_details"] = json!({ "reason": "max_output_tokens" });
    }
    response["output"] = reply.streaming().map(|streaming| whole_item(&streaming, reply)).collect();
    let Tokens { input, cached, output, .. } = reply.tokens;
    response["usage"] = json!({
        "input_tokens": input,
        "input_tokens_details": { "cached_tokens": cached },
        "output_tokens": output,
        "total_tokens": input + output,
    });
    json!({ "type": format!("response.{status}"), "response": response })
}

fn item_events(streaming: &Streaming<'_>, reply: &Reply) -> Vec<Value> {
    let index = streaming.index;
    let about = |kind: &str, key: &str, value: Value| json!({ "type": format!("response.{kind}"), "output_index": index, key: value });
    let within = |kind: &str, key: &str, value: Value| {
        let mut event = about(kind, key, value);
        event["item_id"] = item_id(index).into();
        event["content_index"] = 0.into();
        event
    };
    let deltas =
        |kind| streaming.pieces.iter().map(move |piece| within(kind, "delta", json!(piece)));

    let mut events = vec![about("output_item.added", "item", empty_item(streaming, reply))];
    match streaming.part {
        Part::Thought(_) => {}
        Part::Text(_) => {
            events.push(within("content_part.added", "part", output_text("")));
            events.extend(deltas("output_text.delta"));
        }
        Part::Call(..) => events.extend(deltas("function_call_arguments.delta")),
    }
    if streaming.is_closed {
        events.push(about("output_item.done", "item", whole_item(streaming, reply)));
    }
    events
}

fn empty_item(streaming: &Streaming<'_>, reply: &Reply) -> Value {
    let mut item = match streaming.part {
        Part::Thought(_) => json!({ "type": "reasoning", "summary": [] }),
        Part::Text(_) => json!({ "type": "message", "role": "assistant", "content": [] }),
        Part::Call(name, _) => {
            let call_id = format!("theirs-{}", streaming.index);
            json!({ "type": "function_call", "call_id": call_id, "name": name, "arguments": "" })
        }
    };
    item["id"] = item_id(streaming.index).into();
    if item["type"] == "message" && reply.has_calls() {
        item["phase"] = "commentary".into();
    }
    item
}

fn whole_item(streaming: &Streaming<'_>, reply: &Reply) -> Value {
    let mut item = empty_item(streaming, reply);
    match streaming.part {
        Part::Thought(thought) => {
            item["encrypted_content"] =
                json!(reply.wants_extras.then(|| encrypt(thought, reply.seal)));
        }
        Part::Text(text) => item["content"] = json!([output_text(text)]),
        Part::Call(_, arguments) => item["arguments"] = json!(arguments),
    }
    item["status"] = "completed".into();
    item
}

fn item_id(index: usize) -> String {
    format!("item_{index}")
}

fn output_text(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [] })
}
