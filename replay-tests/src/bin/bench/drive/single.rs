//! Timing one thing at a time.

use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clawtrail::client::{Client, Frame};
use clawtrail_replay_tests::Site;
use serde_json::{Value, json};

pub fn fresh_id() -> String {
    static IDS: AtomicU64 = AtomicU64::new(0);
    format!("id{}", IDS.fetch_add(1, Ordering::Relaxed))
}

/// Over RPC, until all that the message led to is over.
pub async fn turn(client: &mut Client, session: &str, text: &str) -> Duration {
    let (key, began) = (fresh_id(), Instant::now());
    let params = json!({ "message": text, "sessionKey": session, "idempotencyKey": key, "until": "settled" });
    client.call::<Value>("agent", params).await.unwrap();
    loop {
        if let Frame::Response { outcome, .. } = client.next().await.unwrap() {
            assert_eq!(outcome.unwrap().parse::<Value>().unwrap()["status"], "ok");
            return began.elapsed();
        }
    }
}

/// From the start of its process to the end.
pub async fn command(site: &Site, arguments: &[&str]) -> Duration {
    let mut command = tokio::process::Command::from(site.command(arguments));
    let began = Instant::now();
    let running = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let output = running.wait_with_output().await.unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    began.elapsed()
}

/// From the start of its process until it is ready, to the millisecond.
pub async fn start(site: &mut Site) -> Duration {
    let began = Instant::now();
    site.launch_gateway(&[]);
    while !site.is_ready().await {
        assert!(site.exit_code().is_none(), "the gateway exited");
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    began.elapsed()
}

pub async fn timed<T>(work: impl Future<Output = T>) -> Duration {
    let began = Instant::now();
    work.await;
    began.elapsed()
}

pub async fn median_of(runs: usize, mut run: impl AsyncFnMut() -> Duration) -> Duration {
    let mut times = Vec::new();
    for _ in 0..runs {
        times.push(run().await);
    }
    median(times)
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
