//! Secrets that a tool comes across.

use std::fs;

use clawtrail_replay_tests::{HOOK_TOKEN, MODEL_KEY, TOKEN};
use serde_json::json;

use super::{OWNER, call, config_file, in_workspace, prepare, read};
use crate::rig::Consumer;

const STORED_KEY: &str = "stored-key-41aa";
const PRESET_KEY: &str = "preset-key-62bb";
const BOT_TOKEN: &str = "900001:bot-token-83cc";
const LATER_KEY: &str = "later-key-94dd";

#[tokio::test]
async fn f36_keys_in_a_file_that_is_read_appear_nowhere() {
    let mut rig = prepare().await;
    rig.site.variables.insert("GROQ_API_KEY", PRESET_KEY.to_owned());
    // Switched off, so that nothing calls Telegram.
    rig.site.config["channels"]["telegram"] =
        json!({ "enabled": false, "botToken": BOT_TOKEN, "mood": "cheerful1" });
    let added = rig.site.run_with_input(&["auth", "add", "anthropic"], STORED_KEY).await;
    assert_eq!(added.code, 0, "{added:?}");
    rig.site.start().await;
    let consumer = Consumer::start(&rig.site).await;

    // The key that this replaces must stay hidden too.
    rig.site.config["channels"]["telegram"]["botToken"] = LATER_KEY.into();
    fs::write(config_file(&rig), rig.site.config.to_string()).unwrap();
    call(&rig, OWNER, "gateway", json!({ "action": "reload" })).await;

    let of_state = |name| fs::read_to_string(rig.site.state_dir().join(name)).unwrap();
    let (signing_key, nats_url) = (of_state("signing.key"), of_state("nats/url"));
    let (nats_token, _) = nats_url.trim_start_matches("nats://").split_once('@').unwrap();
    let configured = [TOKEN, HOOK_TOKEN, MODEL_KEY, STORED_KEY, PRESET_KEY, BOT_TOKEN, LATER_KEY];
    let secrets = [&configured[..], &[signing_key.trim(), nats_token]].concat();
    fs::write(in_workspace(&rig, "keys.txt"), secrets.join("\n") + "\ncheerful1").unwrap();
    let reply = read(&rig, OWNER, "keys.txt").await;
    assert_eq!(reply, "[redacted]\n".repeat(secrets.len()) + "cheerful1");

    call(&rig, OWNER, "gateway", json!({ "action": "status" })).await;
    let mut seen = rig.replies().await;
    let published = consumer.assert_has_read(&rig.site.events().await).await;
    let export = rig.site.run(&["export"]).await.out;
    assert!(export.contains("cheerful1"), "the export lacks the contents");
    let status = rig.site.run(&["status", "--json"]).await.out;
    seen.extend([export, status, rig.site.process_log()]);
    let bodies = rig.model.seen().into_iter().map(|chat| chat.body);
    let payloads = published.into_iter().map(|message| message.payload.clone());
    seen.extend(bodies.chain(payloads).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    for secret in secrets {
        assert_eq!(seen.iter().find(|text| text.contains(secret)), None, "{secret}");
    }
}
