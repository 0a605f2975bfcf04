//! One conversation through the real gateway, with two servers to answer it.

use std::time::Instant;

use clawtrail::client::Client;
use clawtrail::schemas::rpc::{RunResult, RunState};
use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::Protocol;
use serde_json::{Value, json};

use crate::figures::Figures;
use crate::llama::{Llama, WINDOW};
use crate::messages::{self, TURNS};
use crate::{Options, transcript};

/// The providers' names, in the order of the chain.
pub const SERVERS: [&str; 2] = ["first", "second"];

/// A model this small often runs on until it is stopped.
const REPLY_TOKENS_MAX: u32 = 200;
const TURN_SECONDS_MAX: u64 = 600;

pub async fn hold(options: &Options, protocol: Protocol) -> Figures {
    let api = protocol.api();
    let first = Llama::start(options, &format!("{api}-first")).await;
    let second = Llama::start(options, &format!("{api}-second")).await;
    let mut site = site(api, [&first, &second]);
    site.start().await;

    let (mut client, began) = (site.rpc().await, Instant::now());
    let mut first = Some(first);
    for (index, message) in messages::all().iter().enumerate() {
        if index == TURNS / 2 {
            drop(first.take());
        }
        eprint!("\r{api}: turn {} of {TURNS}", index + 1);
        take_turn(&mut client, index, message).await;
    }
    eprintln!();
    let time = began.elapsed();

    let (events, (log, _server)) = (site.events().await, site.log().await);
    let path = options.output.join(format!("{api}.txt"));
    std::fs::write(path, transcript::whole(&log, &events).await).unwrap();
    Figures::of(api, &events, &transcript::context(&log).await, time)
}

fn site(api: &str, servers: [&Llama; 2]) -> Site {
    let mut site = Site::scripted("echo");
    for (name, server) in SERVERS.into_iter().zip(servers) {
        site.config["models"]["providers"][name] = provider(api, server);
    }
    let [primary, fallback] = SERVERS.map(|name| format!("{name}/small"));
    let defaults = &mut site.config["agents"]["defaults"];
    defaults["model"] = json!({ "primary": primary, "fallbacks": [fallback] });
    defaults["timeoutSeconds"] = TURN_SECONDS_MAX.into();
    site
}

fn provider(api: &str, server: &Llama) -> Value {
    json!({
        "baseUrl": format!("http://{}/v1", server.address),
        "api": api,
        "apiKey": "${KEY}",
        "models": [{ "id": "small", "contextWindow": WINDOW, "maxTokens": REPLY_TOKENS_MAX }],
    })
}

/// How it ended is read from the log afterwards.
async fn take_turn(client: &mut Client, index: usize, message: &str) {
    let run = format!("turn-{index}");
    let params = json!({ "message": message, "idempotencyKey": run });
    client.call::<RunResult>("agent", params).await.unwrap();
    loop {
        let waited: RunResult = client.call("agent.wait", json!({ "runId": run })).await.unwrap();
        if waited.status != RunState::Timeout {
            return;
        }
    }
}
