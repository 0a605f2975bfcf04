//! kill -9 of the gateway, Postgres and NATS with delegations in flight, until all have finished.

use std::time::{Duration, Instant};

use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{cpu, until};
use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};

use super::row::{Row, Target};
use crate::drive::load::TEXT;
use crate::drive::over_http::Bench;
use crate::drive::single::median_of;
use crate::drive::{Subject, peer};

const IN_FLIGHT: usize = 1_000;
const RUNS: usize = 3;

pub(super) async fn rows() -> Vec<Row> {
    let ours = median_of(RUNS, recover).await;
    let restate = median_of(RUNS, async || peer::recovery(Subject::Restate)).await;
    let dbos = peer::recovery(Subject::Dbos);
    vec![Row {
        measure: "kill -9 of everything, until 1,000 delegations have finished".to_owned(),
        ours: format!("{ours:.2?}"),
        beside: format!("Restate {restate:.2?}, DBOS {dbos:.2?}"),
        score: ours.div_duration_f64(restate),
        target: Target::ratio(0.5, 0.25),
    }]
}

async fn recover() -> Duration {
    let mut bench = Bench::new(Chat::delegate, Duration::ZERO).await;
    bench.site.start().await;
    bench.model.hold(true);
    let mut replies = Vec::new();
    for number in 0..IN_FLIGHT {
        replies.push(bench.hook.post(&format!("s{number}"), TEXT).await);
    }
    bench.model.until_it_holds(IN_FLIGHT).await;

    let [postgres, nats] = bench.site.server_pids().map(Option::unwrap);
    let servers = [cpu::children(postgres), vec![postgres, nats]].concat();
    bench.site.kill();
    for pid in &servers {
        // A backend may have ended with its client.
        let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), Signal::KILL);
    }
    let are_dead =
        async || servers.iter().all(|pid| cpu::resident_megabytes(*pid) == 0).then_some(());
    until("the servers to die", are_dead).await;
    bench.model.hold(false);

    let began = Instant::now();
    bench.site.launch_gateway(&[]);
    assert!(join_all(replies).await.into_iter().all(|reply| reply.unwrap().ends_with(TEXT)));
    let took = began.elapsed();
    println!("recovery: {took:.2?}");
    took
}
