//! Whole configs in OpenClaw's shape, and the published schema.

use std::fs;
use std::path::Path;

use clawtrail::config::{json_schema, read_leniently};
use serde_json::{Value, json};

use crate::folder::{Folder, MAIN, assert_lines};

const SAMPLES: [&str; 3] = ["current-personal.json5", "large-team.json5", "older-list-style.json5"];

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

fn sample(name: &str) -> String {
    read(&format!("replay-tests/configs/{name}"))
}

#[test]
fn each_sample_passes_and_reads_the_same_when_saved_by_notepad() {
    for name in SAMPLES {
        let saved = format!("\u{feff}{}", sample(name).replace('\n', "\r\n"));
        let [plain, notepad] = [sample(name), saved].map(|text| {
            let folder = Folder::with(&text).and(".env", &sample("variables.env"));
            let checked = folder.check(&[]);
            assert_lines(&checked.errors, &[]);
            (checked.warnings, checked.ignored, json!(read_leniently(&folder.path(MAIN)).unwrap()))
        });
        assert_eq!(plain, notepad);
    }
}

#[test]
fn what_is_done_differently_is_said_and_a_topic_keeps_its_routing() {
    let folder = Folder::with(&sample("large-team.json5")).and(".env", &sample("variables.env"));
    let checked = folder.check(&[]);
    assert_lines(
        &checked.warnings,
        &[
            ("main.json5:16 auth.profiles.anthropic", "auth add anthropic --id anthropic:prod"),
            ("main.json5:17 auth.profiles.anthropic", "no key"),
            ("main.json5:18 auth.profiles.anthropic", "no key"),
            ("main.json5:20 auth.profiles.openai", "OAuth"),
            ("main.json5:22 auth.order.anthropic", r#"add "anthropic:default""#),
            ("main.json5:26 models.providers.openai", "OPENAI_API_KEY"),
            ("main.json5:165 messages.queue.drop", "the newest message is refused"),
            ("main.json5:225 channels.whatsapp.accounts.be", "WhatsApp Web"),
            ("main.json5:225 channels.whatsapp.accounts.nl", "WhatsApp Web"),
        ],
    );
    assert!(!checked.ignored.contains(&"channels.telegram".to_owned()));
    let config = json!(read_leniently(&folder.path(MAIN)).unwrap());
    let group = &config["channels"]["telegram"]["accounts"]["default"]["groups"]["-1009000000301"];
    assert_eq!(group["topics"]["12"]["agentId"], "customs");
}

#[test]
fn the_published_schema_is_the_one_that_the_types_give() {
    let (code, printed) = Folder::with("{}").run(&["config", "schema"], &[]);
    assert!(code == 0 && printed == read("schemas/config.schema.json"), "run scripts/generate");
}

#[test]
fn the_schema_takes_what_the_loader_takes_and_marks_mistakes() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:config", json_schema()).unwrap();
    let schema = compiler.compile("urn:config", &mut schemas).unwrap();

    let parse = |name| -> Value {
        let text = sample(name);
        let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default());
        parsed.unwrap().value.unwrap().into()
    };
    let indirect = json!({
        "$schema": "./config.schema.json",
        "bindings": { "$include": ["a.json5", "b.json5"] },
        "channels": { "$include": "channels.json5" },
        "agents": { "list": [{ "$include": "agent.json5" }] },
        "models": { "providers": [{ "id": "p", "apiKey": { "source": "env", "id": "KEY" } }] },
        "gateway": { "port": "${PORT}", "bind": "${BIND}" },
    });
    for config in SAMPLES.map(parse).iter().chain([&indirect]) {
        schemas.validate(config, schema).unwrap_or_else(|error| panic!("{error:#}"));
    }
    for mistake in [
        json!({ "gateway": { "port": "high" } }),
        json!({ "channels": { "webhook": { "dmPolicy": "Open" } } }),
        json!({ "bindings": [{ "agentId": "a" }] }),
        json!({ "agents": { "list": [{ "name": "no id" }] } }),
    ] {
        assert!(schemas.validate(&mistake, schema).is_err(), "{mistake}");
    }
}
