//! `event.schema.json`. It is draft 7, which is the one that AsyncAPI builds on.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::record::Facts;
use crate::{Digest, Event};

const ABOUT: &str = "An event, as NATS, RPC and `clawtrail events --json` carry it. Expect new \
    keys and new types: both pass this schema. The schema of one type is `#/definitions/<type>`.";

/// What every event has.
#[derive(Serialize, JsonSchema)]
struct Envelope<'a> {
    #[serde(flatten)]
    facts: Facts<'a, Map<String, Value>>,
    /// It chains this event to the one before.
    hash: Digest,
    /// Only on NATS: the event was too big, so the lists in its `data` are emptied.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    abridged: bool,
}

pub fn event_schema() -> Value {
    let mut settings = SchemaSettings::draft07().for_serialize();
    settings.transforms.insert(0, Box::new(RecursiveTransform(fit_to_events)));
    let (dialect, mut generator) = (settings.meta_schema.clone(), settings.into_generator());
    let envelope = generator.subschema_for::<Envelope>();

    let (mut conditions, mut definitions) = (vec![json!(envelope)], Map::new());
    for (kind, data) in Event::data_schemas(&mut generator) {
        let name = json!({ "const": kind });
        let properties = json!({ "type": name, "data": data });
        let whole = json!({ "type": "object", "allOf": [envelope], "properties": properties });
        definitions.insert(kind.to_owned(), whole);
        conditions.push(json!({
            "if": { "properties": { "type": name } },
            "then": { "$ref": format!("#/definitions/{kind}") },
        }));
    }
    definitions.extend(generator.take_definitions(true));
    json!({
        "$schema": dialect,
        "title": "clawtrail event",
        "description": ABOUT,
        "type": "object",
        "allOf": conditions,
        "definitions": definitions,
    })
}

fn fit_to_events(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    forbid_null(schema);
    // Any object may gain keys.
    if schema.get("additionalProperties") == Some(&Value::Bool(false)) {
        schema.shift_remove("additionalProperties");
    }
    // Strict validators refuse formats such as `uint32`.
    if schema.get("type") == Some(&json!("integer")) {
        schema.shift_remove("format");
    }
}

/// A key with no value is absent.
fn forbid_null(schema: &mut Map<String, Value>) {
    let without = |key, null: Value| match schema.get(key)?.as_array()?.as_slice() {
        [rest, last] if *last == null => Some(rest.clone()),
        _ => None,
    };
    match (without("type", json!("null")), without("anyOf", json!({ "type": "null" }))) {
        (Some(only), _) => schema["type"] = only,
        (_, Some(Value::Object(only))) => {
            schema.shift_remove("anyOf");
            schema.extend(only);
        }
        _ => {}
    }
}
