//! `clawtrail state`, and the snapshots that keep it quick.

use clawtrail::log::Log;
use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::Protocol::Completions;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use serde_json::{Value, json};
use sqlx::Executor;

use super::{assert_in_order, pad};
use crate::operations::{one, text};
use crate::rig::{Rig, direct};

const SESSION: &str = "agent:main:webhook:default:direct:ann";

async fn state_at(site: &Site, at: u64, flags: &[&str]) -> Value {
    one(site, &[&["state", "--at", &at.to_string()], flags].concat()).await
}

async fn snapshots(log: &Log) -> Vec<i64> {
    let select = sqlx::query_scalar("SELECT seq FROM clawtrail.snapshots ORDER BY seq");
    select.fetch_all(log.pool()).await.unwrap()
}

#[tokio::test]
async fn an_earlier_moment_shows_the_work_as_it_stood_and_nothing_that_came_later() {
    let script = |chat: &Chat| match chat.model.as_str() {
        "big" => Answer::Error(429, "Slow down.".to_owned()),
        _ => chat.delegate(),
    };
    let mut rig = Rig::with_chain(Completions, &["local/big", "local/small"], script).await;
    rig.site.config["channels"]["webhook"]["dmPolicy"] = "pairing".into();
    rig.site.config["channels"]["webhook"]["allowFrom"] = json!(["ann", "bob"]);
    rig.site.start().await;
    rig.model.hold(Chat::is_subagent);
    rig.receiver.hold(|_| true);
    rig.say("m1", "ann", "dig").await;
    rig.receiver.wait_for(1).await;
    rig.hook().post(direct("m2", "eve", "hi").to_string()).await.unwrap();
    let then = rig.site.status().await.head.0;
    let as_seen_then = state_at(&rig.site, then, &["--session", SESSION]).await;
    rig.model.release();
    rig.receiver.release();
    rig.site.settle().await;
    text(&rig.site, &["cooldowns", "clear"]).await;

    let state = state_at(&rig.site, then, &["--session", SESSION]).await;
    assert_eq!(state, as_seen_then);
    let first = |list: &str| &state[list]["items"][0];
    assert_eq!(first("sessions")["turn"]["step"], "calling_model");
    assert_eq!(
        (&first("subagents")["status"], &first("subagents")["task"]),
        (&"RUNNING".into(), &"dig".into())
    );
    assert_eq!(first("deliveries")["status"], "sending");
    assert_eq!(first("cooldowns")["resting"], true);
    assert_eq!(first("pairings")["senderId"], "eve");
    assert_eq!(state["session"]["messages"].as_array().unwrap().last().unwrap()["text"], "started");
    let params = json!({ "at": then, "sessionKey": SESSION });
    assert_eq!(rig.site.rpc().await.call::<Value>("state.get", params).await.unwrap(), state);

    let shown = text(&rig.site, &["state", "--at", &then.to_string()]).await;
    println!("{shown}");
    assert_in_order(&shown, &["waits for local/small", "RUNNING", "sending", "rests", "eve"]);
    assert!(text(&rig.site, &["state"]).await.contains("no sessions at work, no subagents"));
    assert_eq!(one(&rig.site, &["state", "--at", "2020-01-01"]).await["seq"], 0);
    for wrong in [&["--at", "9999"][..], &["--at", "3", "--session", SESSION]] {
        assert_eq!(rig.site.run(&[&["state"], wrong].concat()).await.code, 2);
    }
}

#[tokio::test]
async fn old_snapshots_are_thinned_out_and_built_again_and_an_auditor_need_not_trust_them() {
    let mut site = Site::scripted("echo");
    site.start().await;
    let (log, _server) = site.log().await;
    for _ in 0..8 {
        site.stop().await;
        pad(&log, 6_000, None).await;
        site.start().await;
    }
    site.stop().await;
    let kept = snapshots(&log).await;
    let widest = [&[0], &kept[..]].concat().windows(2).map(|pair| pair[1] - pair[0]).max();
    assert!(kept.len() <= 5 && widest <= Some(20_000), "{kept:?}");

    log.pool().execute("UPDATE clawtrail.snapshots SET fold_version = 0").await.unwrap();
    site.start().await;
    assert_eq!(snapshots(&log).await[..2], [20_000, 40_000]);
    assert_eq!(state_at(&site, 39_999, &[]).await["snapshot"], 20_000);

    let forge = r#"UPDATE clawtrail.snapshots SET state = replace(state, '"approved":[]',
            '"approved":[{"channel":"webhook","accountId":"default","senderId":"eve"}]');
        UPDATE clawtrail.snapshots SET checksum = sha256(convert_to(state, 'UTF8'))"#;
    log.pool().execute(forge).await.unwrap();
    assert_eq!(state_at(&site, 20_001, &[]).await["pairings"]["items"][0]["senderId"], "eve");
    let folded = state_at(&site, 20_001, &["--no-snapshots"]).await;
    assert_eq!((&folded["pairings"]["items"], &folded["snapshot"]), (&json!([]), &Value::Null));
}
