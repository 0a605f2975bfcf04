//! Steps in process: requests by RPC, and the `scripted` provider.

use std::borrow::Cow;
use std::collections::HashMap;
use std::net::SocketAddr;

use clawtrail::schemas::Seq;
use clawtrail_replay_tests::{Site, TOKEN};
use futures_util::{FutureExt, SinkExt, StreamExt};
use serde::Deserialize;
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use super::load::{Load, Outcome, TEXT};
use super::{Run, Subject, Workload};

/// A response, or a push if it has no id.
#[derive(Deserialize)]
struct Frame<'a> {
    id: Option<&'a str>,
    #[serde(borrow)]
    result: Option<RunResult<'a>>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct RunResult<'a> {
    status: &'a str,
    #[serde(borrow, default)]
    text: Cow<'a, str>,
}

pub async fn run(run: Run) -> Outcome {
    let mut site = Site::scripted(if run.workload == Workload::Turn { "echo" } else { "delegate" });
    site.start().await;
    let (load, mut clients) = (Load::default(), JoinSet::new());
    let (sockets, in_flight) =
        if run.subject == Subject::RpcShared { (1, run.clients) } else { (run.clients, 1) };
    for _ in 0..sockets {
        clients.spawn(keep_busy(site.address, load.clone(), in_flight.into()));
    }
    load.measure(run, &site, clients).await
}

/// A stopped gateway whose log is so long, half from turns and half from delegations.
pub async fn long_log(events: u64) -> Site {
    let mut site = Site::scripted("echo");
    for (model, share) in [("echo", events / 2), ("delegate", events)] {
        site.config["agents"]["defaults"]["model"] = format!("scripted/{model}").into();
        site.start().await;
        fill(&site, Seq(share)).await;
        site.stop().await;
    }
    site
}

/// Keeps a gateway busy until its log has reached this position. Returns how many turns that took.
pub async fn fill(site: &Site, until: Seq) -> u64 {
    let (load, mut clients) = (Load::numbered_from(site.status().await.head.0), JoinSet::new());
    for _ in 0..64 {
        clients.spawn(keep_busy(site.address, load.clone(), 1));
    }
    while site.status().await.head < until {
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    clients.shutdown().await;
    site.settle().await;
    load.finished()
}

async fn keep_busy(gateway: SocketAddr, load: Load, in_flight: usize) {
    let config = WebSocketConfig::default().read_buffer_size(16 * 1024);
    let connecting = tokio_tungstenite::connect_async_with_config(
        format!("ws://{gateway}/rpc"),
        Some(config),
        true,
    );
    let (mut socket, _) = connecting.await.unwrap();
    let connect =
        format!(r#"{{"id":"0","method":"connect","params":{{"auth":{{"token":"{TOKEN}"}}}}}}"#);
    socket.send(Message::text(connect)).await.unwrap();
    socket.next().await.unwrap().unwrap();

    let mut waiting = HashMap::new();
    loop {
        while waiting.len() < in_flight {
            let request = load.next();
            let (number, session) = (request.number, &request.session);
            let params = format!(
                r#"{{"message":"{TEXT}","idempotencyKey":"r{number}","sessionKey":"{session}","until":"settled"}}"#
            );
            let frame = format!(r#"{{"id":"{number}","method":"agent","params":{params}}}"#);
            socket.feed(Message::text(frame)).await.unwrap();
            waiting.insert(number, request);
        }
        socket.flush().await.unwrap();

        // Everything that has arrived is read before the next requests go out together.
        let mut next = socket.next().await;
        while let Some(message) = next {
            let message = message.unwrap().into_data();
            let frame: Frame = serde_json::from_slice(&message).unwrap();
            assert_eq!(frame.error, None);
            if let (Some(id), Some(result)) = (frame.id, frame.result)
                && result.status != "accepted"
            {
                load.finish(&waiting.remove(&id.parse::<u64>().unwrap()).unwrap(), &result.text);
            }
            next = socket.next().now_or_never().map(|next| next.expect("the gateway hung up"));
        }
    }
}
