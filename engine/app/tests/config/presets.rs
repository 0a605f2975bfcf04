//! The table of presets, and what a provider's entry inherits from it.

use std::collections::BTreeSet;

use clawtrail_plugins::providers::Preset;
use serde_json::{Value, json};
use url::Url;

use crate::folder::{Folder, assert_lines};

fn links(folder: &Folder, variables: &[(&str, &str)]) -> Vec<Value> {
    folder.json_lines(&["models"], variables)[0]["models"].as_array().unwrap().clone()
}

#[test]
fn every_preset_is_well_formed_and_in_the_docs() {
    let docs = include_str!("../../../../docs/providers.md");
    let (mut names, mut addresses) = (BTreeSet::new(), BTreeSet::new());
    for preset in Preset::all() {
        assert!(preset.names().all(|name| names.insert(name) && name == name.to_lowercase()));
        for address in preset.urls() {
            let url = Url::parse(address).unwrap();
            let is_on_loopback = url.host_str() == Some("127.0.0.1");
            assert_eq!((is_on_loopback, url.scheme() == "http"), (preset.local, preset.local));
            assert!(addresses.insert(address) && !address.ends_with('/'), "{address}");
        }
        assert!(!preset.source.is_empty() && (preset.local || !preset.variables.is_empty()));
        let row = docs.lines().find(|line| line.starts_with(&format!("| `{}`", preset.name)));
        let row = row.expect(&preset.name);
        let facts = preset.variables.iter().chain(&preset.aliases).chain([&preset.base_url]);
        facts.for_each(|fact| assert!(row.contains(fact), "{fact}: {row}"));
    }
}

/// `Compat` skips a key that it does not know, so a misspelt quirk would go unnoticed.
#[test]
fn every_quirk_in_the_table_is_one_that_exists() {
    let text = include_str!("../../../plugins/src/providers/presets.toml");
    let table: Value = toml::from_str(text).unwrap();
    for (written, preset) in table["preset"].as_array().unwrap().iter().zip(Preset::all()) {
        assert_eq!(written.get("compat").unwrap_or(&json!({})), &json!(preset.compat));
    }
}

#[test]
fn every_preset_can_be_set_up_under_each_of_its_names_with_only_its_variable() {
    for preset in Preset::all() {
        let models: Vec<_> = preset.names().map(|name| format!("{name}/m")).collect();
        let model = json!({ "primary": models[0], "fallbacks": models });
        let folder =
            Folder::with(&json!({ "agents": { "defaults": { "model": model } } }).to_string());
        let variable = preset.variables.first().filter(|_| !preset.local);
        let variables = Vec::from_iter(variable.map(|name| (name.as_str(), "sk-key")));
        assert_eq!(
            links(&folder, &variables),
            [json!({
                "model": models[0],
                "provider": preset.name,
                "api": preset.api.as_deref().unwrap_or("openai-completions"),
                "contextWindow": preset.context_window.map_or(200_000, u32::from),
                "keys": variables.len(),
                "callable": true,
            })]
        );
    }
}

#[test]
fn an_entry_inherits_the_protocol_that_its_address_is_likely_to_speak() {
    for (name, entry, api) in [
        ("anthropic", json!({ "baseUrl": "http://127.0.0.1:9" }), "anthropic-messages"),
        ("openai", json!({ "baseUrl": "https://api.openai.com/v1/" }), "openai-responses"),
        ("openai", json!({ "baseUrl": "http://127.0.0.1:9/v1" }), "openai-completions"),
        ("openai", json!({ "api": "openai-completions" }), "openai-completions"),
        (
            "deepseek",
            json!({ "baseUrl": "https://api.deepseek.com/anthropic" }),
            "anthropic-messages",
        ),
        ("gemini", json!({ "api": "google-generative-ai" }), "openai-completions"),
        (
            "ollama",
            json!({ "baseUrl": "http://127.0.0.1:9", "api": "ollama" }),
            "openai-completions",
        ),
    ] {
        let agents = json!({ "defaults": { "model": format!("{name}/m") } });
        let config = json!({ "models": { "providers": { name: entry } }, "agents": agents });
        let folder = Folder::with(&config.to_string());
        assert_eq!(links(&folder, &[])[0]["api"], api, "{config}");
        assert_lines(&folder.check(&[]).errors, &[]);
    }
}

#[test]
fn the_list_of_providers_says_which_have_a_key() {
    let folder = Folder::without_config().and(".env", "GOOGLE_API_KEY=sk-secret");
    folder.run_with_input(&["auth", "add", "groq"], &[], b"sk-secret");
    let listed = folder.json_lines(&["models", "providers"], &[("XAI_API_KEY", "sk-secret")]);
    let with_key = listed.iter().filter(|preset| preset["hasKey"] == true);
    assert_eq!(
        with_key.map(|preset| &preset["name"]).collect::<Vec<_>>(),
        ["google", "groq", "xai"]
    );
    assert_eq!(listed.len(), Preset::all().len());
}
