//! Ten times the load that a gateway can serve, with large and oversized messages among it.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use clawtrail_replay_tests::fakes::{Chat, FakeReceiver};
use clawtrail_replay_tests::{HOOK_TOKEN, Site, cpu};
use serde_json::json;
use tokio::task::JoinSet;

use crate::drive::load::TEXT;
use crate::drive::over_http::Model;

const LANE_WIDTH: u64 = 32;
const MODEL_TAKES: Duration = Duration::from_millis(100);
const SERVED_A_SECOND: u64 = LANE_WIDTH * 1000 / MODEL_TAKES.as_millis() as u64;
const TICKS_A_SECOND: u64 = 100;
/// 512 million bytes.
const PEAK_MEGABYTES_MAX: u64 = 488;
const MB: usize = 1024 * 1024;

pub async fn run(seconds: u64) {
    let (model, replies) =
        (Model::start(Chat::echo, MODEL_TAKES).await, Arc::new(AtomicU64::new(0)));
    let counted = replies.clone();
    let receiver = FakeReceiver::start(move |_| {
        counted.fetch_add(1, Ordering::Relaxed);
        ready(200)
    });
    let receiver = receiver.await;
    let mut site = Site::wired(model.server.address, receiver.address);
    site.config["agents"]["defaults"]["maxConcurrent"] = LANE_WIDTH.into();
    site.config["models"]["providers"]["local"]["models"][0]["contextWindow"] = 1_000_000.into();
    site.start().await;

    let began = Instant::now();
    let mut answers = offer(&site, seconds).await;
    let sent: usize = answers.values().map(Vec::len).sum();
    let rate = sent as f64 / began.elapsed().as_secs_f64();
    println!("{rate:.0} requests a second, where at most {SERVED_A_SECOND} can be served");
    for (status, times) in &mut answers {
        times.sort();
        let status = status.map_or("cut off".into(), |status| status.to_string());
        println!("{:>8} {status}, p99 {:.1?}", times.len(), times[times.len() * 99 / 100]);
    }
    while site.status().await.live != Some(Default::default()) {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let (replies, peak) = (replies.load(Ordering::Relaxed), cpu::peak_megabytes(site.pid()));
    println!("{replies} replies; the gateway took at most {peak} MB");
    assert_eq!(replies, answers[&Some(202)].len() as u64);
    assert!(peak < PEAK_MEGABYTES_MAX, "it would not have survived a cap of 512 MB");
}

/// Sends by the clock, whatever comes back. Returns how long each answer took, by status.
async fn offer(site: &Site, seconds: u64) -> BTreeMap<Option<u16>, Vec<Duration>> {
    let oversized = [
        vec![b' '; 40 * MB],
        vec![b' '; 30 * MB],
        format!("[{}0]", "0,".repeat(MB)).into(),
        vec![b'['; MB],
    ];
    let (oversized, long) = (oversized.map(Bytes::from), TEXT.repeat(200_000 / TEXT.len()));
    let each_tick = 10 * SERVED_A_SECOND / TICKS_A_SECOND;
    let mut ticks = tokio::time::interval(Duration::from_secs(1) / TICKS_A_SECOND as u32);
    let mut requests = JoinSet::new();
    for number in 0..seconds * TICKS_A_SECOND * each_tick {
        if number % each_tick == 0 {
            ticks.tick().await;
        }
        let peer = json!({ "kind": "direct", "id": format!("u{number}") });
        let message = |text| json!({ "id": "m", "peer": peer, "text": text }).to_string().into();
        let body: Bytes = match number % 1000 {
            0 => oversized[number as usize / 1000 % oversized.len()].clone(),
            rest if rest % 100 == 1 => message(long.as_str()),
            _ => message(TEXT),
        };
        let request = site.http.post(site.url("/channels/webhook/default"));
        let (sending, began) = (request.bearer_auth(HOOK_TOKEN).body(body).send(), Instant::now());
        requests.spawn(async move {
            let response = sending.await.ok()?;
            let status = response.status().as_u16();
            response.bytes().await.ok().map(|_| (status, began.elapsed()))
        });
    }
    let mut answers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for answer in requests.join_all().await {
        let (status, took) = answer.unzip();
        answers.entry(status).or_default().push(took.unwrap_or_default());
    }
    answers
}
