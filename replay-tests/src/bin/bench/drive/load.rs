//! The closed loop that every subject shares: what to send next, and what was measured.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use clawtrail_replay_tests::{Site, cpu};
use serde::Deserialize;
use tokio::task::JoinSet;

use super::Run;

pub const TEXT: &str = "The quick brown fox jumps over the lazy dog. The quick brown fox jumps over the lazy dog. \
    The quick brown fox jumps over the lazy dog. The quick brown fox jumps over the lazy dog. ";
const SESSIONS: u64 = 1_000;
/// The peers keep no history, so a session is replaced before its own grows long.
const TURNS_PER_SESSION: u64 = 10;
const WARM_UP: Duration = Duration::from_secs(6);
const LAG_SAMPLE: Duration = Duration::from_millis(250);

#[derive(Debug, Deserialize)]
pub struct Outcome {
    pub per_second: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    #[serde(skip)]
    pub remarks: String,
}

#[derive(Clone, Default)]
pub struct Load(Arc<Mutex<Counts>>);

#[derive(Default)]
struct Counts {
    sent: u64,
    latencies: Vec<Duration>,
}

pub struct Request {
    pub number: u64,
    pub session: String,
    began: Instant,
}

impl Load {
    /// Its requests are numbered from `first`, so that they repeat none of an earlier load's.
    pub fn numbered_from(first: u64) -> Self {
        Self(Arc::new(Mutex::new(Counts { sent: first, latencies: Vec::new() })))
    }

    pub fn next(&self) -> Request {
        let mut counts = self.0.lock().unwrap();
        let number = counts.sent;
        counts.sent += 1;
        let session = format!("s{}-{}", number % SESSIONS, number / (SESSIONS * TURNS_PER_SESSION));
        Request { number, session, began: Instant::now() }
    }

    /// Call it with the final reply, which must have carried the message through every step.
    pub fn finish(&self, request: &Request, reply: &str) {
        assert!(reply.ends_with(TEXT), "wrong reply: {reply}");
        self.0.lock().unwrap().latencies.push(request.began.elapsed());
    }

    pub fn finished(&self) -> u64 {
        self.0.lock().unwrap().latencies.len() as u64
    }

    /// Watches `clients`, which never end unless they fail.
    pub async fn measure(&self, run: Run, site: &Site, mut clients: JoinSet<()>) -> Outcome {
        tokio::select! {
            failed = clients.join_next() => panic!("a client failed: {failed:?}"),
            outcome = self.watch(run, site) => outcome,
        }
    }

    async fn watch(&self, run: Run, site: &Site) -> Outcome {
        tokio::time::sleep(WARM_UP).await;
        let (cpu_before, began) = (cpu_by_role(site), Instant::now());
        self.0.lock().unwrap().latencies.clear();
        let (mut gateway, mut lag_max) = (site.rpc().await, 0);
        while began.elapsed().as_secs() < run.seconds {
            tokio::time::sleep(LAG_SAMPLE).await;
            let status: clawtrail::schemas::rpc::Status = gateway.call("status", ()).await.unwrap();
            lag_max = lag_max.max(status.relay.unwrap().lag);
        }
        let mut latencies = std::mem::take(&mut self.0.lock().unwrap().latencies);
        let (elapsed, cpu_after) = (began.elapsed(), cpu_by_role(site));

        latencies.sort_unstable();
        let done = latencies.len();
        let quantile = |percent: usize| latencies[done * percent / 100].as_secs_f64() * 1e3;
        let cpu = cpu_before.iter().zip(cpu_after).map(|((role, before), (_, after))| {
            format!("{role} {}", after.saturating_sub(*before).as_micros() / done as u128)
        });
        let (cpu, memory) =
            (cpu.collect::<Vec<_>>().join(", "), cpu::resident_megabytes(site.pid()));
        Outcome {
            per_second: done as f64 / elapsed.as_secs_f64(),
            p50_ms: quantile(50),
            p99_ms: quantile(99),
            remarks: format!(
                "CPU µs each: {cpu}; gateway {memory} MB; relay at most {lag_max} events behind"
            ),
        }
    }
}

fn cpu_by_role(site: &Site) -> [(&'static str, Duration); 4] {
    let [postgres, nats] = site.server_pids().map(Option::unwrap);
    [
        ("gateway", cpu::used(site.pid())),
        ("Postgres", cpu::children(postgres).into_iter().map(cpu::used).sum()),
        ("NATS", cpu::used(nats)),
        ("driver", cpu::used(std::process::id())),
    ]
}
