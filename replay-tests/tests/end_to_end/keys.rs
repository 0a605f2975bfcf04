//! Stored keys, presets and workspace files under a running gateway.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{MODEL_KEY, Site, until};
use serde_json::{Value, json};

use crate::rig::{Consumer, Rig, count};

const KEYS_APPLIED: &str = "the stored keys are in force";
const WORKSPACE_APPLIED: &str = "the edited workspace is in force";

async fn wait_for_remark(site: &Site, remark: &str, times: usize) {
    until(remark, async || (site.process_log().matches(remark).count() >= times).then_some(()))
        .await;
}

async fn add(site: &Site, provider: &str, key: &str) {
    let said = site.run_with_input(&["auth", "add", provider], key).await;
    assert_eq!(said.code, 0, "{said:?}");
}

async fn first_model(site: &Site) -> Value {
    let listed: Value = site.rpc().await.call("models.list", ()).await.unwrap();
    listed["items"][0]["models"][0].clone()
}

/// Its provider has no `apiKey`.
async fn keyless_rig() -> Rig {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.config["models"]["providers"]["local"].as_object_mut().unwrap().remove("apiKey");
    rig
}

#[tokio::test]
async fn a_gateway_starts_with_no_key_and_takes_one_up_even_with_reloading_off() {
    let mut rig = keyless_rig().await;
    rig.site.config["auth"]["profiles"]["local:work"] = json!({ "provider": "local" });
    rig.site.config["gateway"] = json!({ "reload": { "mode": "off" } });
    rig.site.start().await;
    assert!(rig.site.process_log().contains("run `clawtrail auth add local`"));
    assert_eq!(first_model(&rig.site).await["callable"], false);

    add(&rig.site, "local", MODEL_KEY).await;
    wait_for_remark(&rig.site, KEYS_APPLIED, 1).await;
    rig.say("m1", "u1", "hello").await;
    assert_eq!(rig.replies().await, ["echo: hello"]);
    assert_eq!(
        first_model(&rig.site).await,
        json!({
            "model": "local/small", "provider": "local", "api": "openai-completions",
            "contextWindow": 32000, "keys": 1, "callable": true,
        })
    );

    rig.site.run(&["auth", "remove", "local:work"]).await;
    wait_for_remark(&rig.site, KEYS_APPLIED, 2).await;
    assert_eq!(first_model(&rig.site).await["callable"], false);
}

#[tokio::test]
async fn an_exposed_key_file_stops_a_start_but_not_a_running_gateway_or_its_config_edits() {
    let mut rig = keyless_rig().await;
    add(&rig.site, "local", MODEL_KEY).await;
    rig.site.start().await;
    let file = rig.site.state_dir().join("auth.json");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    wait_for_remark(&rig.site, "the previous keys stay in force", 1).await;

    rig.site.config["session"] = json!({ "dmScope": "per-peer" });
    fs::write(rig.site.state_dir().with_file_name("config.json5"), rig.site.config.to_string())
        .unwrap();
    wait_for_remark(&rig.site, "the edited config is in force", 1).await;
    rig.say("m1", "u1", "hello").await;
    assert_eq!(rig.replies().await, ["echo: hello"]);
    assert_eq!(count(&rig.site.events().await, "config.rejected"), 1);

    rig.site.stop().await;
    let said = rig.site.run(&["serve", "--listen", &rig.site.address.to_string()]).await;
    assert!(said.code == 2 && said.err.contains("chmod 600"), "{said:?}");
}

#[tokio::test]
async fn no_key_from_any_source_is_written_or_shown_when_a_server_quotes_it() {
    let mut rig = keyless_rig().await;
    rig.site.variables.extend([("TEAM", "sk-leak-1".into()), ("GROQ_API_KEY", "sk-leak-2".into())]);
    rig.site.config["agents"]["defaults"]["subagents"]["model"] = "groq/unused".into();
    rig.site.config["auth"]["profiles"] = json!({
        "local:team": { "provider": "local", "key": "${TEAM}" },
        "local:inline": { "provider": "local", "key": "sk-leak-3" },
        "local:misplaced": { "provider": "local", "apiKey": "sk-leak-4" },
    });
    add(&rig.site, "local", "sk-leak-5").await;
    rig.site.start().await;
    let consumer = Consumer::start(&rig.site).await;
    rig.say("m1", "u1", "hello").await;
    let mut everything = rig.replies().await;

    let (log, _server) = rig.site.log().await;
    let dump = "SELECT string_agg(facts || coalesce(content, ''), '') FROM clawtrail.events";
    let stored: String = sqlx::query_scalar(dump).fetch_one(log.pool()).await.unwrap();
    assert!(stored.contains("Incorrect API key") && stored.contains("${TEAM}"), "{stored}");
    everything.extend([stored, rig.site.process_log()]);
    let published = consumer.assert_has_read(&rig.site.events().await).await;
    everything.extend(published.iter().map(|message| format!("{:?}", message.message)));
    for command in ["auth list", "auth list --json", "models", "config check", "doctor", "events"] {
        let said = rig.site.run(&command.split(' ').collect::<Vec<_>>()).await;
        assert!(!said.out.is_empty(), "{command}: {said:?}");
        everything.extend([said.out, said.err]);
    }
    assert_eq!(everything.iter().find(|text| text.contains("sk-leak")), None);
}

#[tokio::test]
async fn an_edit_to_the_last_of_many_workspaces_is_taken_up_and_other_files_are_no_edit() {
    let mut site = Site::scripted("echo");
    let agents = (0..70).map(|number| (format!("agent{number:02}"), json!({})));
    site.config["agents"]["entries"] = agents.collect();
    let [first, last] =
        ["00", "69"].map(|id| site.state_dir().join(format!("workspace-agent{id}")));
    fs::create_dir_all(&first).unwrap();
    site.start().await;

    fs::write(first.join("notes.txt"), "Not for the prompt.").unwrap();
    fs::create_dir(&last).unwrap();
    for (earlier, text) in ["Be brief.", "Be funny."].into_iter().enumerate() {
        fs::write(last.join("AGENTS.md"), text).unwrap();
        wait_for_remark(&site, WORKSPACE_APPLIED, earlier + 1).await;
    }
    assert_eq!(count(&site.events().await, "config.applied"), 2);
}

#[tokio::test]
async fn a_local_preset_needs_only_its_host_and_port_and_a_dotted_name_works() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    let address = rig.site.config["models"]["providers"]["local"]["baseUrl"].take();
    let address = address.as_str().unwrap().strip_suffix("/v1").unwrap();
    rig.site.config["models"]["providers"] = json!({ "llama.cpp": { "baseUrl": address } });
    rig.site.config["agents"]["defaults"]["model"] = "llama.cpp/small".into();
    add(&rig.site, "llama.cpp", MODEL_KEY).await;
    rig.site.start().await;
    rig.say("m1", "u1", "hello").await;
    assert_eq!(rig.replies().await, ["echo: hello"]);
}

#[tokio::test]
async fn a_presets_variable_is_not_sent_to_another_server() {
    let mut rig = keyless_rig().await;
    let entry = rig.site.config["models"]["providers"]["local"].take();
    rig.site.config["models"]["providers"] = json!({ "groq": entry });
    rig.site.config["agents"]["defaults"]["model"] = "groq/small".into();
    rig.site.variables.insert("GROQ_API_KEY", MODEL_KEY.into());
    rig.site.start().await;
    rig.say("m1", "u1", "hello").await;

    // The fake hands a call to its script only if it has this very key.
    assert_eq!((rig.replies().await.len(), rig.model.count()), (1, 0));
    assert!(rig.site.process_log().contains("GROQ_API_KEY is for another server"));
}

#[tokio::test]
async fn a_preset_behind_a_proxy_keeps_its_protocol_and_its_quirks() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    let address = rig.site.config["models"]["providers"]["local"]["baseUrl"].take();
    let entry = json!({ "baseUrl": address, "apiKey": "${KEY}" });
    let names = ["anthropic", "mistral", "groq"];
    rig.site.config["models"]["providers"] =
        names.map(|name| (name, entry.clone())).into_iter().collect();
    let agents = names.map(|name| (name, json!({ "model": format!("{name}/small") })));
    rig.site.config["agents"]["entries"] = agents.into_iter().collect();
    rig.site.config["agents"]["defaults"]["model"] = "groq/small".into();
    rig.site.start().await;
    for name in names {
        let said =
            rig.site.run(&["send", "--session", &format!("agent:{name}:main"), "hello"]).await;
        assert_eq!(said.code, 0, "{said:?}");
    }

    let traits = |chat: &Chat| {
        let body: Value = serde_json::from_slice(&chat.body).unwrap();
        (chat.headers.contains_key("x-api-key"), body.get("stream_options").is_some())
    };
    let seen: Vec<_> = rig.model.seen().iter().map(traits).collect();
    assert_eq!(seen, [(true, false), (false, false), (false, true)]);
}
