//! Timing one turn at a time over RPC.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clawtrail::client::Client;
use serde_json::{Value, json};

pub async fn turn(client: &mut Client, session: &str, text: &str) -> Duration {
    static TURNS: AtomicU64 = AtomicU64::new(0);
    let (key, began) = (TURNS.fetch_add(1, Ordering::Relaxed).to_string(), Instant::now());
    let params = json!({ "message": text, "sessionKey": session, "idempotencyKey": key });
    client.call::<Value>("agent", params).await.unwrap();
    let result: Value = client.call("agent.wait", json!({ "runId": key })).await.unwrap();
    assert_eq!(result["status"], "ok");
    began.elapsed()
}

pub fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
