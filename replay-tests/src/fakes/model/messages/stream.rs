//! Writing a reply as events.

use serde_json::{Value, json};

use super::thinking::sign;
use crate::fakes::model::meter::Tokens;
use crate::fakes::model::wire::{Reply, Streaming, event};
use crate::fakes::{Ending, Part};

pub(super) fn write(reply: &Reply) -> String {
    let mut events = vec![opening(reply), json!({ "type": "ping" })];
    events.extend(reply.streaming().flat_map(|streaming| block(&streaming, reply.seal)));
    if reply.is_finished() {
        events.extend([closing(reply), json!({ "type": "message_stop" })]);
    }
    events.iter().map(event).collect()
}

fn opening(reply: &Reply) -> Value {
    let Tokens { input, cached, cache_write, .. } = reply.tokens;
    json!({ "type": "message_start", "message": {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": [],
        "stop_reason": null,
        "stop_sequence": null,
        "usage": {
            "input_tokens": input - cached - cache_write,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": cache_write,
            "output_tokens": 1,
        },
    } })
}

fn block(streaming: &Streaming<'_>, seal: u64) -> Vec<Value> {
    let index = streaming.index;
    let (empty, delta_type, key) = match streaming.part {
        Part::Text(_) => (json!({ "type": "text", "text": "" }), "text_delta", "text"),
        Part::Thought(_) => {
            let empty = json!({ "type": "thinking", "thinking": "", "signature": "" });
            (empty, "thinking_delta", "thinking")
        }
        Part::Call(name, _) => {
            let id = format!("toolu_{index}");
            let empty = json!({ "type": "tool_use", "id": id, "name": name, "input": {} });
            (empty, "input_json_delta", "partial_json")
        }
    };
    let delta = |kind: &str, key: &str, value: &str| json!({ "type": "content_block_delta", "index": index, "delta": { "type": kind, key: value } });

    let mut events =
        vec![json!({ "type": "content_block_start", "index": index, "content_block": empty })];
    events.extend(streaming.pieces.iter().map(|piece| delta(delta_type, key, piece)));
    if streaming.is_closed {
        if let Part::Thought(thought) = streaming.part {
            events.push(delta("signature_delta", "signature", &sign(thought, seal)));
        }
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events
}

/// Its counts are totals: one repeats that of the opening, and one is null.
fn closing(reply: &Reply) -> Value {
    let stop_reason = match reply.ending {
        Ending::Length => "max_tokens",
        _ if reply.has_calls() => "tool_use",
        _ => "end_turn",
    };
    json!({
        "type": "message_delta",
        "delta": { "stop_reason": stop_reason, "stop_sequence": null },
        "usage": {
            "input_tokens": null,
            "cache_read_input_tokens": reply.tokens.cached,
            "output_tokens": reply.tokens.output,
        },
    })
}
