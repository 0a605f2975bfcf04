//! Past a limit there is a quick refusal, and what was accepted is still done.

use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{Site, TOKEN, cpu, until};
use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;

use crate::operations::{one, text};
use crate::rig::{Rig, count, direct};
use crate::rpc::Socket;

#[tokio::test]
async fn past_the_queues_limit_a_message_is_refused_at_no_cost_and_a_stop_or_a_repeat_is_not() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.config["agents"]["defaults"]["maxConcurrent"] = 2.into();
    rig.site.config["clawtrail"]["maxQueued"] = 8.into();
    rig.site.start().await;
    rig.model.hold(|_| true);
    let (hook, message) = (rig.hook(), |n: usize| direct("m", &format!("u{n}"), "hi").to_string());
    let answers = join_all((0..100).map(|n| hook.post(message(n)))).await;
    let statuses: Vec<_> = answers.into_iter().map(|answer| answer.unwrap().0).collect();
    assert_eq!(
        [202, 429].map(|status| statuses.iter().filter(|it| **it == status).count()),
        [10, 90]
    );
    let events = rig.site.events().await;
    assert_eq!([count(&events, "message.received"), count(&events, "message.dropped")], [10, 0]);

    let taken = statuses.iter().position(|status| *status == 202).unwrap();
    assert_eq!(hook.post(message(taken)).await.unwrap().1["duplicate"], true);
    rig.say("stop", &format!("u{taken}"), "/stop").await;
    rig.model.release();
    assert_eq!(rig.replies().await.iter().filter(|it| *it == "echo: hi").count(), 9);
}

#[tokio::test]
async fn connections_and_wrong_tokens_are_limited_and_the_right_token_still_gets_in() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.config["clawtrail"]["maxConnections"] = 6.into();
    rig.site.start().await;
    for (path, token) in [("/channels/webhook/default", "wrong"), ("/metrics", "wrong")] {
        for attempt in 1..=21 {
            let response =
                rig.site.http.get(rig.site.url(path)).bearer_auth(token).send().await.unwrap();
            assert_eq!(response.status(), if attempt <= 20 { 401 } else { 429 });
            response.bytes().await.unwrap();
        }
    }
    let refused = Socket::open(&rig.site)
        .await
        .call("connect", json!({ "auth": { "token": "wrong" } }))
        .await;
    assert!(refused["error"].as_str().unwrap().contains("too many wrong tokens"));
    rig.say("m1", "u1", "hello").await;

    let mut open = Vec::new();
    let url = format!("ws://{}/rpc", rig.site.address);
    while let Ok(socket) = tokio_tungstenite::connect_async(&url).await {
        open.push(socket);
        assert!(open.len() <= 6);
    }
    assert!(open.len() >= 2);
    drop(open);
    until("room", async || tokio_tungstenite::connect_async(&url).await.ok()).await;
}

/// Sends one frame, and returns all that is said before the connection ends.
async fn fate_of_frame(site: &Site, is_known: bool, frame: Message) -> String {
    let (mut socket, _) =
        tokio_tungstenite::connect_async(format!("ws://{}/rpc", site.address)).await.unwrap();
    if is_known {
        let connect =
            json!({ "id": "1", "method": "connect", "params": { "auth": { "token": TOKEN } } });
        socket.send(Message::text(connect.to_string())).await.unwrap();
        socket.next().await.unwrap().unwrap();
    }
    let _ = socket.send(frame).await;
    let answer = socket.next().await.and_then(Result::ok);
    answer.map(|message| message.to_string()).unwrap_or_default()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_oversized_input_at_once_leaves_the_gateway_well_under_512_mb() {
    const MB: usize = 1024 * 1024;
    let rig = Rig::start(Chat::echo).await;
    let wide = format!("[{}0]", "0,".repeat(MB));
    let deep = "[".repeat(50_000);
    let frame = |params: &str| {
        Message::text(format!(r#"{{"id":"2","method":"cron.add","params":{params}}}"#))
    };
    assert!(fate_of_frame(&rig.site, true, frame(&wide)).await.contains("JSON values"));
    assert!(fate_of_frame(&rig.site, true, frame(&deep)).await.contains("not a request"));
    assert_eq!(
        [rig.hook().post(wide).await.unwrap().0, rig.hook().post(deep).await.unwrap().0],
        [413, 400]
    );

    // Bodies that never end, and so hold what they have been given.
    let mut hoarders = Vec::new();
    let (chunk, token) = (vec![b' '; 30 * MB], clawtrail_replay_tests::HOOK_TOKEN);
    let head = format!(
        "POST /channels/webhook/a HTTP/1.1\r\nauthorization: Bearer {token}\r\ncontent-length: {}\r\n\r\n",
        31 * MB
    );
    for _ in 0..20 {
        let mut socket = TcpStream::connect(rig.site.address).await.unwrap();
        socket.write_all(head.as_bytes()).await.unwrap();
        hoarders.push(socket);
    }
    assert_eq!(rig.hook().post(chunk.clone()).await.unwrap().0, 400, "headers alone hold nothing");
    for _ in 0..20 {
        let mut socket = TcpStream::connect(rig.site.address).await.unwrap();
        socket.write_all(head.as_bytes()).await.unwrap();
        socket.write_all(&chunk).await.unwrap();
        hoarders.push(socket);
    }
    let (status, why) = rig.hook().post(chunk.clone()).await.unwrap();
    assert!(status == 429 && why.to_string().contains("too many large"), "{why}");
    assert_eq!(rig.hook().post(vec![b' '; 40 * MB]).await.unwrap().0, 413);
    let large = Message::binary(vec![b' '; 8 * MB]);
    join_all((0..8).map(|n| fate_of_frame(&rig.site, n % 2 == 0, large.clone()))).await;

    rig.say("m1", "u1", &"still here ".repeat(5_000)).await;
    assert_eq!(rig.replies().await.len(), 1);
    assert!(cpu::peak_megabytes(rig.site.pid()) < 256);
    drop(hoarders);
    let has_room =
        async || Some(rig.hook().post(chunk.clone()).await.unwrap().0).filter(|it| *it != 429);
    assert_eq!(until("the room to be given back", has_room).await, 400);
}

/// `scripts/bench soak` does the same with a million turns, and takes the times.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn f46_a_start_reads_and_keeps_only_live_work_however_many_sessions_have_ended() {
    let mut site = Site::scripted("delegate");
    site.start().await;
    let job =
        one(&site, &["cron", "add", "--every", "1d", "--message", "look", "--no-deliver"]).await;
    let mut sizes = Vec::new();
    for (round, sessions) in [20, 400].into_iter().enumerate() {
        let mut socket = Socket::connected(&site).await;
        for n in 0..sessions {
            let key = format!("s{round}-{n}");
            socket
                .call("agent", json!({ "message": "hi", "sessionKey": key, "idempotencyKey": key }))
                .await;
            socket.response().await;
        }
        text(&site, &["cron", "run", job["id"].as_str().unwrap()]).await;
        let head = site.settle().await.head.0;
        site.kill();
        site.start().await;
        assert!(
            round == 0
                || one(&site, &["recovery"]).await["replayed"].as_u64().unwrap() < head / 10 * 9
        );
        let (log, _server) = site.log().await;
        sizes.push(serde_json::to_string(&log.rebuild().await.unwrap().state).unwrap().len());
    }
    // Only its positions have more digits.
    assert!(sizes[1] < sizes[0] + 16, "{sizes:?}");
}
