//! `events.subscribe`: every event from a position on, however the client reads.

use clawtrail::log::Stored;
use clawtrail_replay_tests::Site;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::operations::text;
use crate::rpc::Socket;

async fn started() -> Site {
    let mut site = Site::scripted("echo");
    site.start().await;
    site
}

async fn subscribe(site: &Site, params: Value) -> Socket {
    let mut socket = Socket::connected(site).await;
    let answer = socket.call("events.subscribe", params).await;
    assert_eq!(answer["ok"], true, "{answer}");
    socket
}

async fn take(socket: &mut Socket, count: usize) -> Vec<Value> {
    let mut events = Vec::new();
    while events.len() < count {
        let mut frame = socket.next().await.expect("the gateway hung up");
        if frame["event"] != "tick" {
            assert_eq!(frame["event"], "event", "{frame}");
            events.push(frame["payload"].take());
        }
    }
    events
}

fn published(events: &[Stored]) -> Vec<Value> {
    events.iter().map(|event| serde_json::from_str(&event.json()).unwrap()).collect()
}

/// One turn after another, until it is dropped.
pub async fn keep_writing(site: &Site, name: &'static str) -> AbortOnDropHandle<()> {
    let mut socket = Socket::connected(site).await;
    AbortOnDropHandle::new(tokio::spawn(async move {
        for turn in 0.. {
            let key = format!("{name}-{turn}");
            let params = json!({ "message": "hi", "idempotencyKey": key, "sessionKey": key });
            socket.call("agent", params).await;
            socket.response().await;
        }
    }))
}

#[tokio::test]
async fn f42_a_subscriber_that_reconnects_with_its_last_position_misses_nothing() {
    let mut site = started().await;
    let mut seen = Vec::new();
    let mut place = json!({ "after": 0 });
    for life in ["before the crash", "after it"] {
        let writing = keep_writing(&site, life).await;
        for count in [1, 7, 150, 3, 150] {
            seen.extend(take(&mut subscribe(&site, place).await, count).await);
            let last = seen.last().unwrap();
            place = json!({ "after": last["seq"], "hash": last["hash"] });
        }
        drop(writing);
        site.kill();
        site.start().await;
    }
    assert_eq!(seen, published(&site.events().await[..seen.len()]));
}

#[tokio::test]
async fn f42_a_stalled_subscriber_holds_nothing_up_and_then_gets_every_event() {
    let mut site = Site::scripted("echo");
    site.config["channels"]["webhook"] =
        json!({ "token": "${HOOK_TOKEN}", "deliverTo": site.url("/"), "dmPolicy": "disabled" });
    site.start().await;
    let mut stalled = subscribe(&site, json!({ "after": 0 })).await;

    // Facts that come to more than the 50 MiB at which an outbox gives its client up.
    let mut message = crate::rig::direct("m", "u1", "hi");
    message["memberRoleIds"] = json!(vec!["r".repeat(250); 200]);
    let message = message.to_string();
    for _ in 0..1400 {
        let post = site.http.post(site.url("/channels/webhook/default")).body(message.clone());
        let post = post.bearer_auth(clawtrail_replay_tests::HOOK_TOKEN);
        assert_eq!(post.send().await.unwrap().status(), 403);
    }
    // Neither a turn nor another subscriber waits for it.
    let mut prompt = subscribe(&site, json!({ "type": "turn.ended" })).await;
    text(&site, &["send", "hi"]).await;
    take(&mut prompt, 1).await;

    let events = site.events().await;
    assert!(events.iter().map(|event| event.facts.len()).sum::<usize>() > 64 << 20);
    for event in events {
        assert_eq!(take(&mut stalled, 1).await[0]["hash"], json!(event.hash));
    }
}

#[tokio::test]
async fn filters_hold_for_old_events_and_new_until_it_unsubscribes() {
    let mut site = Site::scripted("echo");
    site.config["agents"]["list"] = json!([{ "id": "main", "default": true }, { "id": "ops" }]);
    site.start().await;
    let talk = async || {
        for session in ["agent:main:a", "agent:ops:a", "agent:ops:b"] {
            text(&site, &["send", "hi", "--session", session]).await;
        }
    };
    talk().await;
    let mut cases = Vec::new();
    for (params, sessions) in [
        (json!({ "since": "1h", "agentId": "ops" }), &["ops:a", "ops:b", "ops:a", "ops:b"][..]),
        (json!({ "since": 1, "agentId": "ops", "sessionKey": "a" }), &["ops:a", "ops:a"]),
        (json!({}), &["main:a", "ops:a", "ops:b"]),
    ] {
        let mut params: Value = params;
        params["type"] = "turn.e".into();
        cases.push((subscribe(&site, params).await, sessions));
    }
    talk().await;
    for (socket, sessions) in &mut cases {
        for (event, session) in take(socket, sessions.len()).await.iter().zip(*sessions) {
            assert_eq!(event["type"], "turn.ended");
            assert_eq!(event["session"], format!("agent:{session}"));
        }
    }

    let socket = &mut cases[2].0;
    assert_eq!(socket.call("events.subscribe", json!({})).await["ok"], false);
    assert_eq!(socket.call("events.unsubscribe", json!({})).await["result"]["unsubscribed"], true);
    socket.call("events.subscribe", json!({ "type": "session.reset" })).await;
    talk().await;
    text(&site, &["sessions", "reset", "a"]).await;
    assert_eq!(take(socket, 1).await[0]["type"], "session.reset");
}

#[tokio::test]
async fn a_position_that_is_not_in_this_log_is_refused() {
    let site = started().await;
    let events = site.events().await;
    let mut socket = Socket::connected(&site).await;
    for (params, reason) in [
        (json!({ "after": 2, "hash": events[0].hash }), "restored from a backup"),
        (json!({ "after": u64::MAX }), "restored from a backup"),
        (json!({ "hash": events[0].hash }), "give `after`"),
        (json!({ "after": 1, "since": "1h" }), "give `after`"),
        (json!({ "afterSeq": 1 }), "unknown field"),
        (json!({ "type": "trun" }), "no type starts with that"),
    ] {
        let answer = socket.call("events.subscribe", params).await;
        assert!(answer["error"].as_str().unwrap().contains(reason), "{answer}");
    }
}

#[tokio::test]
async fn a_log_that_cannot_be_read_ends_a_subscription_with_an_error() {
    let site = started().await;
    let (log, _server) = site.log().await;
    let spoil = "ALTER TABLE clawtrail.events DISABLE TRIGGER USER; \
        UPDATE clawtrail.events SET facts = '{}' WHERE seq = 3";
    sqlx::raw_sql(spoil).execute(log.pool()).await.unwrap();

    let mut socket = subscribe(&site, json!({ "after": 2 })).await;
    let push = socket.next().await.unwrap();
    assert_eq!([&push["event"], &push["payload"]["after"]], [&json!("events.failed"), &json!(2)]);
    assert_eq!(socket.call("events.subscribe", json!({ "after": 3 })).await["ok"], true);
}
