//! What an operator does to sessions, subagents, deliveries and pairing, by command and by RPC.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clawtrail::client::{Client, Frame};
use clawtrail::servers::Server;
use clawtrail_replay_tests::fakes::{Answer, Chat, Delivered};
use clawtrail_replay_tests::{PATIENCE, Site};
use serde_json::{Value, json};

use crate::rig::{Rig, count, direct};

/// What a command that must succeed prints.
pub async fn text(site: &Site, arguments: &[&str]) -> String {
    let said = site.run(arguments).await;
    assert_eq!(said.code, 0, "{arguments:?}: {said:?}");
    said.out
}

pub async fn lines(site: &Site, arguments: &[&str]) -> Vec<Value> {
    let out = text(site, &[arguments, &["--json"]].concat()).await;
    out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub async fn one(site: &Site, arguments: &[&str]) -> Value {
    let [line] = lines(site, arguments).await.try_into().unwrap();
    line
}

pub fn column<'a>(rows: &'a [Value], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str().unwrap()).collect()
}

/// Kills the gateway. While the server is kept, commands reach the log but cannot write to it.
pub async fn leave_read_only(site: &mut Site) -> Server {
    site.kill();
    let (_, server) = site.log().await;
    let url = server.url().expose();
    let separator = if url.contains('?') { '&' } else { '?' };
    let read_only = format!("{url}{separator}options=-c%20default_transaction_read_only%3Don");
    site.variables.insert("CLAWTRAIL_DATABASE_URL", read_only);
    server
}

async fn subscribe(site: &Site) -> Client {
    let mut client = site.rpc().await;
    client.call::<Value>("sessions.subscribe", ()).await.unwrap();
    client
}

/// The payload of the next push of this name.
async fn pushed(client: &mut Client, name: &str) -> Value {
    loop {
        let frame = tokio::time::timeout(PATIENCE, client.next()).await.unwrap().unwrap();
        if let Frame::Push { event, payload } = frame
            && event == name
        {
            return payload.parse().unwrap();
        }
    }
}

#[tokio::test]
async fn f3_a_stop_ends_the_child_and_its_late_answer_goes_nowhere() {
    let rig = Rig::start(Chat::delegate).await;
    rig.model.hold(Chat::is_subagent);
    rig.say("m1", "u1", "dig").await;
    rig.receiver.wait_for(1).await;
    rig.model.wait_for(3).await;
    let run = one(&rig.site, &["subagents", "list"]).await;
    assert_eq!([&run["status"], &run["task"]], ["RUNNING", "dig"]);
    let parent = run["parentSessionKey"].as_str().unwrap();

    let mut subscriber = subscribe(&rig.site).await;
    let stopped = one(&rig.site, &["sessions", "stop", parent]).await;
    assert_eq!(stopped["event"]["data"]["killed"], 1);
    assert_eq!(pushed(&mut subscriber, "task").await["data"]["status"], "KILLED");
    assert_eq!(pushed(&mut subscriber, "sessions.changed").await, stopped["event"]);

    rig.model.release();
    assert_eq!(rig.replies().await, ["started"]);
    let stops = lines(&rig.site, &["events", "--type", "session.stopped"]).await;
    assert_eq!(column(&stops, "session"), [run["childSessionKey"].as_str().unwrap(), parent]);
    let events = rig.site.events().await;
    assert_eq!((count(&events, "announce.queued"), count(&events, "model.responded")), (0, 2));
    assert_eq!(rig.model.count(), 3);
    assert_eq!(text(&rig.site, &["subagents", "list"]).await, "");
    let finished = one(&rig.site, &["subagents", "list", "--session", parent]).await;
    assert_eq!(finished["status"], "KILLED");
}

#[tokio::test]
async fn f13_rejected_and_expired_sends_stay_dead_until_an_operator_acts() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let mended = is_mended.clone();
    let status = move |sent: &Delivered| match sent.to.as_str() {
        "gone" => 404,
        "down" if !mended.load(Ordering::SeqCst) => 503,
        _ => 200,
    };
    let mut rig = Rig::prepare(Chat::echo, status).await;
    rig.site.config["clawtrail"]["deliveryExpirySeconds"] = 2.into();
    rig.site.start().await;
    let mut subscriber = subscribe(&rig.site).await;
    rig.say("m1", "gone", "one").await;
    assert_eq!(pushed(&mut subscriber, "delivery").await["type"], "delivery.failed");
    rig.say("m2", "down", "two").await;
    rig.say("m3", "well", "three").await;
    let expired = pushed(&mut subscriber, "delivery").await;
    assert_eq!(expired["type"], "delivery.expired");
    let arrived = one(&rig.site, &["events", "--type", "delivery.sent"]).await;
    assert!(arrived["seq"].as_u64() < expired["seq"].as_u64());

    rig.site.kill();
    is_mended.store(true, Ordering::SeqCst);
    let dead = lines(&rig.site, &["deliveries", "list"]).await;
    assert_eq!(column(&dead, "reason"), ["rejected", "expired"]);
    assert!(text(&rig.site, &["deliveries", "list"]).await.contains("dead (rejected)  gone on"));
    let attempts = rig.receiver.count();
    rig.site.start().await;
    rig.site.settle().await;
    assert_eq!(lines(&rig.site, &["deliveries", "list"]).await, dead);
    assert_eq!(rig.receiver.count(), attempts);

    let (rejected, expired) = (dead[0]["id"].to_string(), dead[1]["id"].to_string());
    text(&rig.site, &["deliveries", "retry", &expired]).await;
    text(&rig.site, &["deliveries", "dismiss", &rejected]).await;
    rig.site.settle().await;
    let seen = rig.receiver.seen();
    assert_eq!(seen[attempts..], [seen.iter().find(|sent| sent.to == "down").unwrap().clone()]);
    assert_eq!(text(&rig.site, &["deliveries", "list"]).await, "");
    let shown = one(&rig.site, &["deliveries", "show", &expired]).await;
    assert_eq!([&shown["status"], &shown["text"]], ["sent", "echo: two"]);
    assert_eq!(one(&rig.site, &["deliveries", "show", &rejected]).await["status"], "dismissed");
    assert_eq!(rig.site.run(&["deliveries", "retry", &rejected]).await.code, 2);
}

#[tokio::test]
async fn a_stranger_is_paired_across_restarts_and_can_be_revoked() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.config["channels"]["webhook"]["dmPolicy"] = "pairing".into();
    rig.site.config["channels"]["webhook"]["allowFrom"] = json!([]);
    rig.site.start().await;
    let hook = rig.hook();
    let knock = async |id| hook.post(direct(id, "Ann", id).to_string()).await.unwrap().0;
    assert_eq!(knock("m1").await, 403);
    let invitation = rig.replies().await.remove(0);
    let command: Vec<_> = invitation.split_once("clawtrail ").unwrap().1.split(' ').collect();

    rig.site.kill();
    let request = one(&rig.site, &["pairing", "list"]).await;
    assert_eq!([&request["code"], &request["senderId"]], [command[2], "Ann"]);
    rig.site.start().await;
    assert!(text(&rig.site, &command).await.contains("Ann is approved"));
    rig.site.kill();
    rig.site.start().await;
    assert_eq!(one(&rig.site, &["pairing", "list"]).await["status"], "approved");
    assert_eq!(knock("m2").await, 202);
    assert_eq!(rig.replies().await[1..], ["echo: m2"]);

    text(&rig.site, &["pairing", "revoke", "webhook", "Ann"]).await;
    let mut subscriber = subscribe(&rig.site).await;
    assert_eq!(knock("m3").await, 403);
    let request = pushed(&mut subscriber, "pairing").await;
    text(&rig.site, &["pairing", "dismiss", request["data"]["code"].as_str().unwrap()]).await;
    assert_eq!(text(&rig.site, &["pairing", "list"]).await, "");
}

#[tokio::test]
async fn sessions_read_the_same_by_rpc_and_read_only_with_the_gateway_down() {
    let mut rig = Rig::start(Chat::echo).await;
    for (session, message) in [("work", "one"), ("play", "two"), ("work", "\u{1b}[2Jthree")] {
        text(&rig.site, &["send", "--session", session, message]).await;
    }
    text(&rig.site, &["sessions", "reset", "play"]).await;
    let mut client = rig.site.rpc().await;
    let listed: Value = client.call("sessions.list", json!({ "limit": 1 })).await.unwrap();
    let params = json!({ "sessionKey": "work", "limit": 3 });
    let history: Value = client.call("chat.history", params).await.unwrap();
    let texts = column(history["messages"].as_array().unwrap(), "text");
    assert_eq!(texts, ["echo: one", "\u{1b}[2Jthree", "echo: \u{1b}[2Jthree"]);

    let _server = leave_read_only(&mut rig.site).await;
    let sessions = lines(&rig.site, &["sessions", "list"]).await;
    assert_eq!(column(&sessions, "sessionKey"), ["agent:main:play", "agent:main:work"]);
    assert_eq!(listed, json!({ "items": [sessions[0]], "more": true }));
    assert_eq!(one(&rig.site, &["sessions", "show", "work", "--limit", "3"]).await, history);
    assert_eq!(one(&rig.site, &["sessions", "show", "play"]).await["messages"], json!([]));
    let shown = text(&rig.site, &["sessions", "show", "work"]).await;
    assert!(shown.contains("\\u{1b}[2Jthree") && !shown.contains('\u{1b}'), "{shown}");
}

#[tokio::test]
async fn a_spawned_run_is_shown_as_a_tree_and_its_kill_wakes_a_waiter() {
    let nests = |chat: &Chat| match chat.last() {
        "outer" => Answer::spawn("inner"),
        _ => Answer::Text("working".to_owned()),
    };
    let rig = Rig::start(nests).await;
    rig.model.hold(|chat| chat.last() == "inner");
    let spawn = ["subagents", "spawn", "outer", "--key", "k", "--label", "top"];
    let (first, again) = (one(&rig.site, &spawn).await, one(&rig.site, &spawn).await);
    assert_eq!((&again["runId"], &again["duplicate"]), (&first["runId"], &json!(true)));
    let outer = first["runId"].as_str().unwrap();
    rig.model.wait_for(3).await;
    let runs = lines(&rig.site, &["subagents", "list"]).await;
    let inner = runs[1]["runId"].as_str().unwrap();
    let tree = text(&rig.site, &["subagents", "list"]).await;
    let top = format!("  {outer}  RUNNING   main: top");
    let below = format!("    {inner}  RUNNING   main: inner");
    assert_eq!(tree, format!("agent:main:workflow\n{top}\n{below}\n"));
    assert_eq!(lines(&rig.site, &["subagents", "list", "--session", "workflow"]).await, runs);
    let impatient = rig.site.run(&["subagents", "wait", outer, "--timeout-ms", "1"]).await;
    assert!(impatient.code == 1 && impatient.err.contains("still RUNNING"), "{impatient:?}");

    let mut waiter = rig.site.rpc().await;
    let waiting =
        waiter.call::<Value>("subagents.wait", json!({ "runId": inner, "timeoutMs": u64::MAX }));
    let kill = ["subagents", "kill", outer];
    let (ended, _) = tokio::join!(tokio::time::timeout(PATIENCE, waiting), text(&rig.site, &kill));
    assert_eq!(ended.unwrap().unwrap()["status"], "KILLED");
    assert!(rig.site.run(&kill).await.err.contains("ended already"));

    let quick = one(&rig.site, &["subagents", "spawn", "quick"]).await;
    let quick = quick["runId"].as_str().unwrap();
    assert_eq!(text(&rig.site, &["subagents", "wait", quick]).await, "working\n");
    assert!(text(&rig.site, &["subagents", "show", quick]).await.contains("result    working"));
}

#[tokio::test]
async fn a_subscriber_hears_of_a_new_config() {
    let mut rig = Rig::start(Chat::echo).await;
    let mut subscriber = subscribe(&rig.site).await;
    rig.site.config["clawtrail"]["maxSteps"] = 7.into();
    // Every command writes the config out first.
    text(&rig.site, &["config", "check"]).await;
    assert_eq!(pushed(&mut subscriber, "config.changed").await["type"], "config.applied");
}

#[tokio::test]
async fn every_operator_method_says_what_is_wrong_with_a_request() {
    let rig = Rig::start(Chat::echo).await;
    text(&rig.site, &["deliveries", "send", "hi", "--channel", "webhook", "--to", "-7"]).await;
    assert_eq!(rig.receiver.wait_for(1).await[0].to, "-7");
    let before = rig.site.settle().await.head;
    let mut client = rig.site.rpc().await;
    let run = json!({ "runId": "01KE0000000000000000000001" });
    let keyed = |name: &str, value: &str| {
        let mut params = json!({ "idempotencyKey": "k", "task": "t", "message": "m" });
        params[name] = value.into();
        params
    };
    for (method, params, reason) in [
        ("sessions.list", json!({ "limit": 0 }), "from 1 to"),
        ("sessions.get", json!({}), "sessionKey"),
        ("sessions.abort", json!({ "sessionKey": "typo" }), "no such session"),
        ("chat.abort", json!({ "sessionKey": "agent:main:MAIN" }), "no such session"),
        ("sessions.reset", json!({ "sessionKey": "agent:" }), "not a session key"),
        ("tasks.list", json!([1]), "params are wrong"),
        ("tasks.get", json!({ "runId": "x" }), "params are wrong"),
        ("tasks.cancel", run.clone(), "no such run"),
        ("subagents.wait", run, "no such run"),
        ("subagents.spawn", json!({ "task": "t" }), "idempotencyKey"),
        ("subagents.spawn", keyed("task", " "), "blank"),
        ("send", keyed("message", ""), "blank"),
        ("send", keyed("accountId", "!"), "not a valid name"),
        ("deliveries.list", json!({ "limit": -1 }), "params are wrong"),
        ("deliveries.get", json!({ "id": u64::MAX }), "no such delivery"),
        ("deliveries.retry", json!({ "id": 1 }), "deliveries list"),
        ("deliveries.dismiss", json!({ "id": 1 }), "deliveries list"),
        ("channels.pairing.list", json!({ "limit": 10_001 }), "from 1 to"),
        ("channels.pairing.approve", json!({ "code": "NOPE" }), "no request"),
        ("channels.pairing.dismiss", json!({ "code": "NOPE" }), "no request"),
        ("channels.pairing.revoke", json!({ "channel": "webhook", "senderId": 7 }), "not paired"),
    ] {
        let error = client.call::<Value>(method, params).await.unwrap_err().to_string();
        assert!(error.contains(reason), "{method}: {error}");
    }
    assert_eq!(rig.site.status().await.head, before);

    let refused = client.call::<Value>("subagents.spawn", keyed("agentId", "other")).await;
    assert!(refused.unwrap_err().to_string().contains("not_allowed"));
    assert_eq!(count(&rig.site.events().await, "spawn.refused"), 1);
}
