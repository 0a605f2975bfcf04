//! Serving whole configs, webhook accounts, and edits while the gateway runs.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use clawtrail::client::Client;
use clawtrail::schemas::config::Secret;
use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{HOOK_TOKEN, Site, TOKEN, until};
use serde_json::json;

use crate::rig::{Rig, count, direct};

const APPLIED: &str = "the edited config is in force";

fn beside_config(site: &Site, name: &str) -> PathBuf {
    site.state_dir().with_file_name(name)
}

fn save(site: &Site) {
    fs::write(beside_config(site, "config.json5"), site.config.to_string()).unwrap();
}

async fn wait_for_remark(site: &Site, remark: &str, times: usize) {
    until(remark, async || (site.process_log().matches(remark).count() >= times).then_some(()))
        .await;
}

async fn post(site: &Site, account: &str, token: &str, id: &str) -> u16 {
    let request = site.http.post(site.url(&format!("/channels/webhook/{account}")));
    let request = request.bearer_auth(token).body(direct(id, "u1", id).to_string());
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn each_sample_is_served_as_notepad_saves_it_and_its_warnings_are_told_once() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("configs");
    let mut site = Site::scripted("echo");
    site.config = json!({ "$include": "sample.json5" });
    fs::copy(samples.join("variables.env"), beside_config(&site, ".env")).unwrap();
    // It never answers, and keeps the samples' accounts away from the real platforms.
    let platforms = TcpListener::bind("127.0.0.1:0").unwrap();
    let api_root = format!("apiRoot: \"http://{}\",", platforms.local_addr().unwrap());
    let names = ["current-personal.json5", "large-team.json5", "older-list-style.json5"];
    for (earlier, name) in names.into_iter().enumerate() {
        let text = fs::read_to_string(samples.join(name)).unwrap().replace('\n', "\r\n");
        let text = text.replace("botToken:", &format!("{api_root} botToken:"));
        let text = text.replace("discord: {", &format!("discord: {{ {api_root}"));
        fs::write(beside_config(&site, "sample.json5"), format!("\u{feff}{text}")).unwrap();
        site.start().await;
        site.stop().await;
        let remarks = site.process_log().matches("these config keys have no effect").count();
        assert_eq!(remarks, earlier + 1);
    }
}

#[tokio::test]
async fn a_listed_account_has_its_own_token_and_receiver_and_no_other_exists() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    let other = Rig::prepare(Chat::echo, |_| 200).await;
    let elsewhere = &other.site.config["channels"]["webhook"]["deliverTo"];
    rig.site.config["channels"]["webhook"]["accounts"] = json!({
        "shop": { "token": "shop-token", "deliverTo": elsewhere },
        "closed": { "enabled": false },
    });
    rig.site.start().await;

    for (account, token, status) in [
        ("shop", "shop-token", 202),
        ("shop", HOOK_TOKEN, 401),
        ("default", HOOK_TOKEN, 202),
        ("default", "shop-token", 401),
        ("closed", HOOK_TOKEN, 404),
        ("unlisted", HOOK_TOKEN, 404),
    ] {
        assert_eq!(post(&rig.site, account, token, account).await, status, "{account}");
    }
    assert_eq!(rig.replies().await, ["echo: default"]);
    assert_eq!(other.receiver.wait_for(1).await[0].text, "echo: shop");
}

#[tokio::test]
async fn an_edit_swaps_rules_plugins_and_tokens_while_a_turn_runs_on() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.variables.remove("CLAWTRAIL_TOKEN");
    rig.site.config["gateway"] = json!({ "auth": { "token": TOKEN } });
    rig.site.start().await;
    rig.model.hold(|_| true);
    assert_eq!(post(&rig.site, "default", HOOK_TOKEN, "before").await, 202);
    rig.model.wait_for(1).await;

    rig.site.config["agents"]["defaults"]["model"] = "scripted/echo".into();
    rig.site.config["channels"]["webhook"]["token"] = "new-hook-token".into();
    rig.site.config["gateway"] = json!({
        "auth": { "token": "new-token" },
        "controlUi": { "allowedOrigins": ["http://localhost:3000"] },
        "port": 1,
    });
    save(&rig.site);
    wait_for_remark(&rig.site, APPLIED, 1).await;
    wait_for_remark(&rig.site, "gateway.port takes effect only after a restart", 1).await;

    assert_eq!(post(&rig.site, "default", HOOK_TOKEN, "stale").await, 401);
    let from_page = rig.site.http.post(rig.hook().url).header("origin", "http://localhost:3000");
    let from_page = from_page.bearer_auth("new-hook-token");
    let answer = from_page.body(direct("after", "u2", "after").to_string()).send().await.unwrap();
    assert_eq!(answer.status(), 202);
    assert!(rig.receiver.wait_for(1).await[0].text.contains("after"));
    rig.model.release();
    assert_eq!(rig.receiver.wait_for(2).await[1].text, "echo: before");
    assert_eq!(rig.model.count(), 1);

    let address = rig.site.address.to_string();
    let connects =
        async |token| Client::connect(&address, &Secret::new(token).unwrap()).await.is_ok();
    assert_eq!((connects(TOKEN).await, connects("new-token").await), (false, true));
    assert_eq!(count(&rig.site.events().await, "config.applied"), 1);
}

#[tokio::test]
async fn a_bad_edit_of_an_included_file_is_refused_once_and_changes_nothing() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    let included = beside_config(&rig.site, "channels.json5");
    let channels = rig.site.config["channels"].to_string();
    fs::write(&included, &channels).unwrap();
    rig.site.config["channels"] = json!({ "$include": "channels.json5" });
    rig.site.start().await;

    fs::write(&included, channels.replace("dmPolicy", "dmPolcy").replace("${HOOK_TOKEN}", "new"))
        .unwrap();
    wait_for_remark(&rig.site, "channels.json5:1: channels.webhook.dmPolcy", 1).await;
    rig.say("m1", "u1", "still here").await;
    assert_eq!(rig.replies().await, ["echo: still here"]);

    fs::write(&included, channels.replace(r#""open""#, r#""disabled""#)).unwrap();
    wait_for_remark(&rig.site, APPLIED, 1).await;
    assert_eq!(post(&rig.site, "default", HOOK_TOKEN, "m2").await, 403);
    let events = rig.site.events().await;
    assert_eq!((count(&events, "config.rejected"), count(&events, "config.applied")), (1, 1));
}

#[tokio::test]
async fn with_reloading_off_the_gateway_stops_watching() {
    const OFF: &str = "config edits need a restart";
    let mut site = Site::scripted("echo");
    site.start().await;
    site.config["gateway"] = json!({ "reload": { "mode": "off" } });
    save(&site);
    wait_for_remark(&site, OFF, 1).await;

    site.stop().await;
    site.start().await;
    wait_for_remark(&site, OFF, 2).await;
    assert_eq!(count(&site.events().await, "config.applied"), 1);
}
