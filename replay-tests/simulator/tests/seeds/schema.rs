//! The published schema file, as a consumer's validator reads it.

use std::collections::HashMap;

use boon::{Compiler, SchemaIndex, Schemas};
use clawtrail_schemas::{Digest, Entry, Event, published_json};
use clawtrail_simulator::simulate;
use serde_json::{Value, json};

const FILE: &str = include_str!("../../../../schemas/event.schema.json");

pub struct Published {
    schemas: Schemas,
    of_all: SchemaIndex,
    by_type: HashMap<&'static str, SchemaIndex>,
}

impl Published {
    pub fn load() -> Self {
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        compiler.add_resource("urn:event", serde_json::from_str(FILE).unwrap()).unwrap();
        let mut compile =
            |at: &str| compiler.compile(at, &mut schemas).expect("run scripts/generate");
        let of_all = compile("urn:event");
        let of_type =
            |kind: &&'static str| (*kind, compile(&format!("urn:event#/definitions/{kind}")));
        let by_type = Event::KINDS.iter().map(of_type).collect();
        Self { schemas, of_all, by_type }
    }

    pub fn check(&self, event: &Value) -> Result<(), String> {
        self.validate(event, self.of_all)
    }

    pub fn check_as(&self, kind: &str, event: &Value) -> Result<(), String> {
        self.validate(event, self.by_type[kind])
    }

    fn validate(&self, event: &Value, schema: SchemaIndex) -> Result<(), String> {
        self.schemas.validate(event, schema).map_err(|error| format!("{error:#}"))
    }
}

pub fn public_form(entry: &Entry) -> Value {
    let facts = entry.record.encode(entry.content.as_ref().map(|_| Digest::default()));
    serde_json::from_str(&published_json(&facts, Digest::default())).unwrap()
}

#[test]
fn the_schema_refuses_a_wrong_event_and_takes_one_from_a_later_build() {
    let (schema, log) = (Published::load(), simulate(0, None).log);
    let route = log.iter().map(public_form).find(|event| event["type"] == "route.decided").unwrap();
    let with = |pointer: &str, value: Value| {
        let mut event = route.clone();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        event.pointer_mut(parent).unwrap()[key] = value;
        event
    };
    for wrong in [
        with("/seq", json!("8")),
        with("/hash", json!("2c48")),
        with("/cause", Value::Null),
        with("/session", json!(7)),
        with("/type", json!("turn.ended")),
        with("/data", json!({})),
        with("/data/matchedBy", json!("chance")),
        with("/data/steps", json!([{ "binding": "first" }])),
    ] {
        assert!(schema.check(&wrong).is_err(), "{wrong}");
        assert!(schema.check_as("route.decided", &wrong).is_err(), "{wrong}");
    }
    for later in [
        with("/region", json!("eu")),
        with("/data/region", json!("eu")),
        with("/data/steps", json!([{ "binding": 0, "region": "eu" }])),
        with("/type", json!("route.foreseen")),
    ] {
        assert_eq!(schema.check(&later), Ok(()));
    }
}

#[test]
fn an_event_that_was_abridged_for_nats_still_fits() {
    let schema = Published::load();
    for mut event in (0..3).flat_map(|seed| simulate(seed, None).log).map(|it| public_form(&it)) {
        let data = event["data"].as_object_mut().unwrap();
        data.values_mut().filter_map(Value::as_array_mut).for_each(Vec::clear);
        event["abridged"] = true.into();
        assert_eq!(schema.check_as(event["type"].as_str().unwrap(), &event), Ok(()));
    }
}
