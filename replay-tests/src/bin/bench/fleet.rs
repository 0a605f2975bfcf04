//! How throughput grows with runners, and how long a standby takes to take over.

use std::time::{Duration, Instant};

use clawtrail::schemas::Seq;
use clawtrail_replay_tests::cluster::{Nats, Postgres};
use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{Site, until};
use rustix::process::Signal;
use serde_json::json;

use crate::drive::over_http::Bench;
use crate::drive::{Run, Subject, Workload};

const MODEL_TAKES: Duration = Duration::from_secs(1);
const STEPS_A_RUNNER: u16 = 64;
const TAKEOVERS: usize = 5;

pub async fn run() {
    let (one, four) = (throughput(1).await, throughput(4).await);
    println!("four runners do {:.2} times the work of one", four / one);
    for (what, signal) in
        [("SIGTERM", Signal::TERM), ("kill -9", Signal::KILL), ("a freeze", Signal::STOP)]
    {
        let mut times = takeovers(signal).await;
        times.sort();
        let (median, worst) = (times[TAKEOVERS / 2], times[TAKEOVERS - 1]);
        println!("from {what} until the standby is ready: median {median:.2?}, worst {worst:.2?}");
    }
}

async fn throughput(count: u16) -> f64 {
    let mut bench = Bench::new(Chat::echo, MODEL_TAKES).await;
    bench.site.config["clawtrail"]["runners"] = json!({ "models": true });
    bench.site.start().await;
    let steps = STEPS_A_RUNNER.to_string();
    let _runners = Vec::from_iter((0..count).map(|_| bench.site.runner(&["--steps", &steps])));
    let run = Run { workload: Workload::Turn, subject: Subject::Http, clients: 512, seconds: 10 };
    let outcome = bench.measure(run).await;
    println!("{count} runners: {:.1} turns a second; {}", outcome.per_second, outcome.remarks);
    outcome.per_second
}

async fn takeovers(signal: Signal) -> Vec<Duration> {
    let (postgres, nats) = tokio::join!(Postgres::start(), Nats::start(""));
    let mut active = Site::scripted("echo");
    active.variables.insert("CLAWTRAIL_DATABASE_URL", Postgres::url(postgres.address));
    active.variables.insert("CLAWTRAIL_NATS_URL", nats.url());
    active.start().await;
    let mut times = Vec::new();
    for _ in 0..TAKEOVERS {
        let mut standby = active.twin();
        standby.launch_gateway(&[]);
        let stands_by = async || standby.process_log().contains("standing by").then_some(());
        until("it to stand by", stands_by).await;
        crate::drive::over_rpc::fill(&active, Seq(active.status().await.head.0 + 20_000)).await;

        let began = Instant::now();
        active.signal(signal);
        standby.wait_until_ready().await;
        times.push(began.elapsed());
        active = standby;
    }
    times
}
