//! `asyncapi.json`: the subjects and headers of the NATS stream.

use serde_json::{Map, Value, json};

use crate::Event;
use crate::config::Nats;

pub fn asyncapi() -> Value {
    let Nats { stream, subject_prefix, .. } = Nats::default();
    let about = format!(
        "The JetStream stream `{stream}` holds every event once and in order, with facts and never \
         content. Its name and the subjects' first token are settings. Expect new keys and new types."
    );
    json!({
        "asyncapi": "3.0.0",
        "info": { "title": "clawtrail events", "version": env!("CARGO_PKG_VERSION"), "description": about },
        "defaultContentType": "application/json",
        "servers": {
            "nats": {
                "host": "{address}",
                "protocol": "nats",
                "variables": { "address": { "description": "`clawtrail status` names it." } },
            },
        },
        "channels": for_each_type(|kind| channel(&subject_prefix, kind)),
        "operations": for_each_type(|kind| {
            json!({ "action": "send", "channel": { "$ref": format!("#/channels/{kind}") } })
        }),
        "components": {
            "parameters": { "agent": { "description": "The event's `agent`, or `_` if it has none." } },
            "schemas": { "headers": headers() },
        },
    })
}

fn for_each_type(entry: impl Fn(&str) -> Value) -> Map<String, Value> {
    Event::KINDS.iter().map(|kind| ((*kind).to_owned(), entry(kind))).collect()
}

fn channel(prefix: &str, kind: &str) -> Value {
    json!({
        "address": format!("{prefix}.events.{kind}.{{agent}}"),
        "parameters": { "agent": { "$ref": "#/components/parameters/agent" } },
        "messages": {
            kind: {
                "headers": { "$ref": "#/components/schemas/headers" },
                "payload": { "$ref": format!("./event.schema.json#/definitions/{kind}") },
            },
        },
    })
}

fn headers() -> Value {
    json!({
        "description": "They make each message a binary-mode CloudEvent.",
        "type": "object",
        "required": ["ce-specversion", "ce-id", "ce-source", "ce-type"],
        "properties": {
            "ce-specversion": { "type": "string", "const": "1.0" },
            "ce-id": { "type": "string", "description": "The event's `id`." },
            "ce-source": { "type": "string", "description": "`clawtrail:` and the log's id." },
            "ce-type": { "type": "string", "description": "The event's `type`." },
        },
    })
}
