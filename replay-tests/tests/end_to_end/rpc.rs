//! The WebSocket RPC, frame by frame, through a client that knows nothing of our types.

use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{PATIENCE, Site, TOKEN};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::rig::{Rig, count};

pub struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Socket {
    pub async fn open(site: &Site) -> Self {
        Self(
            tokio_tungstenite::connect_async(format!("ws://{}/rpc", site.address)).await.unwrap().0,
        )
    }

    pub async fn connected(site: &Site) -> Self {
        Self::with_token(site, TOKEN).await
    }

    pub async fn with_token(site: &Site, token: &str) -> Self {
        let mut socket = Self::open(site).await;
        assert_eq!(socket.call("connect", json!({ "auth": { "token": token } })).await["ok"], true);
        socket
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": method, "method": method, "params": params }).to_string()).await;
        self.response().await
    }

    async fn send(&mut self, frame: String) {
        self.0.send(Message::text(frame)).await.unwrap();
    }

    pub async fn response(&mut self) -> Value {
        self.through_response().await.pop().unwrap()
    }

    pub async fn through_response(&mut self) -> Vec<Value> {
        let mut frames = Vec::<Value>::new();
        while frames.last().is_none_or(|frame| frame.get("id").is_none()) {
            frames.push(self.next().await.expect("the gateway hung up"));
        }
        frames
    }

    /// `None` once the gateway has closed the connection.
    pub async fn next(&mut self) -> Option<Value> {
        match tokio::time::timeout(PATIENCE, self.0.next()).await.unwrap()?.ok()? {
            Message::Text(text) => Some(serde_json::from_str(&text).unwrap()),
            _ => None,
        }
    }
}

#[tokio::test]
async fn agent_is_accepted_then_streams_tokens_then_answers() {
    let rig = Rig::start(Chat::echo).await;
    let mut socket = Socket::connected(&rig.site).await;
    let accepted =
        socket.call("agent", json!({ "message": "hello!", "idempotencyKey": "k1" })).await;
    let result = json!({ "runId": "k1", "status": "accepted", "seq": 9, "duplicate": false });
    assert_eq!(accepted, json!({ "id": "agent", "ok": true, "result": result }));

    let reply = json!({ "seq": 14, "sessionKey": "agent:main:main", "outcome": "completed", "text": "echo: hello!", "settled": true });
    let with = |mut object: Value, extra: Value| {
        object.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        object
    };
    let push = |seq: u64, stream: &str, data: Value| json!({ "event": "agent", "payload": { "runId": "k1", "seq": seq, "stream": stream, "data": data } });
    let expected = [
        push(1, "lifecycle", json!({ "phase": "start" })),
        push(2, "assistant", json!({ "delta": "echo: " })),
        push(3, "assistant", json!({ "delta": "hello!" })),
        push(4, "lifecycle", with(reply.clone(), json!({ "phase": "end" }))),
        json!({ "id": "agent", "ok": true, "result": with(reply, json!({ "runId": "k1", "status": "ok" })) }),
    ];
    assert_eq!(socket.through_response().await, expected);
}

#[tokio::test]
async fn a_run_can_be_waited_for_or_rejoined_across_a_crash() {
    let mut rig = Rig::start(Chat::delegate).await;
    rig.model.hold(Chat::is_subagent);
    let mut socket = Socket::connected(&rig.site).await;
    let mut request = json!({ "message": "dig", "idempotencyKey": "k1", "sessionKey": "Work" });
    socket.call("agent", request.clone()).await;
    let frames = socket.through_response().await;
    assert!(
        frames.iter().any(|frame| frame["payload"]["data"] == json!({ "name": "sessions_spawn" }))
    );
    let first = frames.last().unwrap()["result"].clone();
    assert_eq!(
        [&first["text"], &first["settled"], &first["sessionKey"]],
        [&json!("started"), &json!(false), &json!("agent:main:work")]
    );

    rig.site.kill();
    rig.site.start().await;
    let (mut waiter, mut rejoiner) =
        (Socket::connected(&rig.site).await, Socket::connected(&rig.site).await);
    let mut wait = async |params| waiter.call("agent.wait", params).await["result"].clone();
    assert_eq!(wait(json!({ "runId": "k1" })).await, first);
    assert_eq!(
        wait(json!({ "runId": "k1", "until": "settled", "timeoutMs": 1 })).await["status"],
        "timeout"
    );
    request["until"] = "settled".into();
    assert_eq!(rejoiner.call("agent", request).await["result"]["duplicate"], true);

    rig.model.release();
    let last = wait(json!({ "runId": "k1", "until": "settled", "timeoutMs": u64::MAX })).await;
    assert_eq!(last["text"], "final: done: dig");
    assert_eq!(rejoiner.response().await["result"], last);
    assert_eq!(count(&rig.site.events().await, "message.received"), 1);
}

#[tokio::test]
async fn a_bad_request_gets_an_error_and_leaves_the_connection_usable() {
    let mut site = Site::scripted("echo");
    site.start().await;
    let mut socket = Socket::connected(&site).await;
    let agent =
        |key: &str, value: &str| json!({ "message": "hi", "idempotencyKey": "k", key: value });
    for (method, params, reason) in [
        ("agent", json!({ "message": "hi" }), "idempotencyKey"),
        ("agent", agent("message", ""), "blank"),
        ("agent", agent("agentId", "nobody"), "no such agent"),
        ("agent", agent("sessionKey", "agent:main:subagent:1:x"), "only from its parent"),
        ("agent.wait", json!({ "runId": "k" }), "no such run"),
        ("dance", json!({}), "agent.wait"),
    ] {
        let answer = socket.call(method, params).await;
        assert!(
            answer["ok"] == false && answer["error"].as_str().unwrap().contains(reason),
            "{answer}"
        );
    }
    socket.send("not JSON".into()).await;
    assert_eq!(socket.next().await.unwrap()["event"], "error");
    socket.send(r#"{"id":"h","method":"health"}"#.into()).await;
    assert_eq!(socket.response().await, json!({ "id": "h", "ok": true, "result": { "ok": true } }));
}
