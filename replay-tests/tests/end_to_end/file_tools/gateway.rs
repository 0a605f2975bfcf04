//! The `gateway` tool.

use std::fs;

use serde_json::{Value, json};

use super::{OWNER, STRANGER, call, config_file, prepare, refusals, write};
use crate::rig::count;

#[tokio::test]
async fn only_an_owner_sees_the_status_or_reloads() {
    let mut rig = prepare().await;
    rig.site.start().await;
    for action in ["status", "reload"] {
        call(&rig, STRANGER, "gateway", json!({ "action": action })).await;
    }
    assert_eq!(refusals(&rig).await, ["owner_only"; 2]);

    let status = call(&rig, OWNER, "gateway", json!({ "action": "status" })).await;
    let status: Value = serde_json::from_str(&status).unwrap();
    assert_eq!((&status["health"]["ok"], &status["live"]["toolCalls"]), (&json!(true), &json!(1)));
    let patch = call(&rig, OWNER, "gateway", json!({ "action": "config.patch" })).await;
    assert!(patch.contains("expected `status` or `reload`"), "{patch}");
}

#[tokio::test]
async fn a_reload_says_how_it_went_even_where_edits_are_not_followed() {
    let mut rig = prepare().await;
    rig.site.config["gateway"]["reload"]["mode"] = "off".into();
    rig.site.start().await;
    let reload = json!({ "action": "reload" });

    rig.site.config["tools"]["deny"] = json!(["wirte"]);
    fs::write(config_file(&rig), rig.site.config.to_string()).unwrap();
    let refused = call(&rig, OWNER, "gateway", reload.clone()).await;
    assert!(refused.starts_with("Refused") && refused.contains(r#"mean "write""#), "{refused}");
    assert!(write(&rig, OWNER, "a").await.starts_with("Wrote"));

    rig.site.config["tools"]["deny"] = json!(["write"]);
    fs::write(config_file(&rig), rig.site.config.to_string()).unwrap();
    assert!(call(&rig, OWNER, "gateway", reload).await.starts_with("Applied"));
    write(&rig, OWNER, "a").await;
    assert_eq!(refusals(&rig).await, ["deny_list"]);
    let events = rig.site.events().await;
    assert_eq!(["config.rejected", "config.applied"].map(|kind| count(&events, kind)), [1, 1]);
}
