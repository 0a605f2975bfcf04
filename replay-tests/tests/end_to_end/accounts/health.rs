//! Health in `status`, `state`, `channels`, `why`, SQL, pushes and `/metrics`.

use clawtrail::Gateway;
use clawtrail::client::Frame;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{Site, TOKEN, until};
use serde_json::{Value, json};

use super::radio::Radio;
use super::{assert_has, embed, positions, reach, story};
use crate::operations::{lines, one, text};
use crate::sql::select;

async fn one_of_two_has_failed() -> (Site, Gateway) {
    let mut site = Site::scripted("echo");
    let accounts = json!({ "bad": { "key": "revoked" }, "good": { "key": "k" } });
    site.config["channels"]["radio"]["accounts"] = accounts;
    let gateway = embed(&mut site, "radio", Radio::new).await;
    reach(&site, json!(["PERMANENTLY_FAILED", "CONNECTED"])).await;
    (site, gateway)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_failed_account_is_plain_to_see_and_none_is_connected_without_a_gateway() {
    let (site, gateway) = one_of_two_has_failed().await;
    assert!(site.is_ready().await && site.status().await.health.ok);
    let failed = "radio/bad             PERMANENTLY_FAILED";
    let status = text(&site, &["status"]).await;
    assert_has(&status, &[failed, "credentials; see `clawtrail channels list`"]);
    for command in [&["channels", "list"][..], &["state"]] {
        let said = text(&site, command).await;
        assert_has(&said, &[failed, "credentials: get a new key", "CONNECTED"]);
    }
    let began = &positions(&site, "channel.started").await[1];
    let then = one(&site, &["state", "--at", began]).await;
    assert_eq!(then["channels"]["items"][0]["state"], "CONNECTING");

    drop(gateway);
    until("the writer to be gone", async || {
        let listed = lines(&site, &["channels", "list"]).await;
        (listed[0]["state"] == "PERMANENTLY_FAILED" && listed[1]["state"] == "OFFLINE")
            .then_some(())
    })
    .await;
    assert_has(&site.run(&["status"]).await.out, &[failed, "OFFLINE             no gateway"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn f35_metrics_take_a_token_that_reads_and_no_foreign_page() {
    let (site, gateway) = one_of_two_has_failed().await;
    let reader = text(&site, &["tokens", "add", "scraper", "--scope", "read"]).await;
    let operator = text(&site, &["tokens", "add", "ops", "--scope", "operate"]).await;
    let get = || site.http.get(site.url("/metrics"));
    for (request, status) in [
        (get(), 401),
        (get().bearer_auth("wrong"), 401),
        (get().bearer_auth(operator.trim()), 403),
        (get().bearer_auth(TOKEN).header("origin", "http://localhost:3001"), 403),
    ] {
        assert_eq!(request.send().await.unwrap().status(), status);
    }

    let scrape = async || get().bearer_auth(reader.trim()).send().await.unwrap();
    assert_has(
        &scrape().await.text().await.unwrap(),
        &[
            "clawtrail_ready 1\n",
            "clawtrail_dead_deliveries 0\n",
            "\nclawtrail_log_head ",
            "\nclawtrail_relay_lag_events ",
            r#"clawtrail_live_work{kind="turns"} 0"#,
            r#"_state{channel="radio",account="bad",state="PERMANENTLY_FAILED"} 1"#,
            r#"_state{channel="radio",account="bad",state="CONNECTED"} 0"#,
            r#"clawtrail_channel_failures{channel="radio",account="bad"} 1"#,
            "# EOF\n",
        ],
    );
    text(&site, &["tokens", "revoke", "scraper"]).await;
    assert_eq!(scrape().await.status(), 401);
    gateway.run_until(async {}).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_account_is_named_as_it_is_listed_and_each_change_is_pushed() {
    let (site, gateway) = one_of_two_has_failed().await;
    let mut client = site.rpc().await;
    client.call::<Value>("sessions.subscribe", ()).await.unwrap();
    let twice = site.run(&["channels", "stop", "radio/good", "--account", "bad"]).await;
    assert_has(&twice.err, &["named twice"]);
    assert_eq!(site.run(&["channels", "stop", "radio/"]).await.code, 2);
    text(&site, &["channels", "stop", "radio/good"]).await;
    reach(&site, json!(["PERMANENTLY_FAILED", "STOPPED"])).await;
    text(&site, &["channels", "start", "radio", "--account", "good"]).await;

    for kind in ["stopped", "started", "connecting", "connected"] {
        let Ok(Frame::Push { event, payload }) = client.next().await else { panic!("no push") };
        let payload: Value = payload.parse().unwrap();
        assert_eq!(
            (event.as_str(), &payload["type"]),
            ("health", &json!(format!("channel.{kind}")))
        );
    }
    assert_eq!(
        select(
            &site,
            "account_id, state, reason, token",
            "channels WHERE failures > 0 OR token > ''"
        )
        .await,
        json!([
            ["bad", "PERMANENTLY_FAILED", "credentials", null],
            ["good", "STOPPED", null, "operator"],
            ["good", "CONNECTING", null, "operator"],
        ])
    );
    gateway.run_until(async {}).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn why_shows_one_spell_of_one_accounts_trouble_and_how_it_ended() {
    let mut site = Site::scripted("echo");
    let accounts = json!({ "bad": { "key": "revoked" }, "shaky": { "key": "k", "drops": 1 } });
    site.config["channels"]["radio"]["accounts"] = accounts;
    site.config["clawtrail"]["channelRetryMs"] = 20.into();
    let gateway = embed(&mut site, "radio", Radio::new).await;
    let is_back = async || (positions(&site, "channel.connected").await.len() == 2).then_some(());
    until("the second connection", is_back).await;

    let lost = &positions(&site, "channel.disconnected").await[0];
    let spell = ["connecting", "connected", "disconnected", "connecting", "connected"];
    assert_eq!(story(&site, lost).await, spell.map(|kind| format!("channel.{kind}")));
    let why = text(&site, &["why", lost]).await;
    assert_has(&why, &["“static”", "rule  clawtrail.channelRetryMs = 20"]);

    reach(&site, json!(["PERMANENTLY_FAILED", "CONNECTED"])).await;
    let began = &positions(&site, "channel.started").await[0];
    let story = story(&site, began).await;
    assert_eq!(story[1..], ["channel.started", "channel.connecting", "channel.failed"]);
    gateway.run_until(async {}).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn why_shows_the_whole_ladder_with_the_settings_behind_it() {
    let mut site = Site::scripted("echo");
    site.config["channels"]["radio"] = json!({ "key": "silent", "pollingStallThresholdMs": 1, "healthMonitor": { "enabled": false } });
    site.config["clawtrail"]["channelRetryMs"] = 1.into();
    let gateway = embed(&mut site, "radio", Radio::new).await;
    reach(&site, json!(["PERMANENTLY_FAILED"])).await;

    let why = text(&site, &["why", &positions(&site, "channel.failed").await[0]]).await;
    assert_eq!(why.matches("rule  channels.radio.pollingStallThresholdMs = 1").count(), 10);
    assert_has(&why, &["rule  channels.radio.healthMonitor.enabled = false"]);
    gateway.run_until(async {}).await.unwrap();
}

#[tokio::test]
async fn why_names_the_map_of_groups_that_refused_a_message_or_a_tool() {
    let script = |chat: &Chat| match chat.follows_tool() {
        false => Answer::Calls(vec![("ls", "{}".into())]),
        true => Answer::Text("done".into()),
    };
    let mut rig = crate::rig::Rig::prepare(script, |_| 200).await;
    let channel = json!({ "requireMention": false, "tools": { "deny": ["ls"] } });
    rig.site.config["channels"]["webhook"]["guilds"] =
        json!({ "g": { "channels": { "c": channel } } });
    rig.site.start().await;
    for (chat, status) in [("other", 403), ("c", 202)] {
        let peer = json!({ "kind": "channel", "id": chat });
        let message =
            json!({ "id": "m", "peer": peer, "senderId": "u", "guildId": "g", "text": "hi" });
        assert_eq!(rig.hook().post(message.to_string()).await.unwrap().0, status);
    }
    rig.site.settle().await;
    for (kind, rule) in [
        ("message.dropped", "rule  channels.webhook.guilds = {g: {channels: {c: "),
        ("tool.refused", "rule  channels.webhook.guilds.g.channels.c.tools = "),
    ] {
        let seq = &positions(&rig.site, kind).await[0];
        assert_has(&text(&rig.site, &["why", seq]).await, &[rule]);
    }
}
