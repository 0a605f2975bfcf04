//! Starting on a long log, with its snapshots and without them.

use std::process::Command;
use std::time::{Duration, Instant};

use clawtrail_replay_tests::Site;
use sqlx::Executor;

use super::row::{Row, Target};
use crate::drive::over_rpc;
use crate::drive::single::{self, median};

const STARTS: usize = 9;
const REBUILDS: usize = 3;

pub(super) async fn rows(events: u64) -> Vec<Row> {
    let (mut empty, mut long) = (Site::scripted("echo"), over_rpc::long_log(events).await);
    empty.start().await;
    empty.stop().await;
    let mut rows = Vec::new();
    for (servers_stop, measure) in
        [(true, "with the private servers"), (false, "after kill -9 of the gateway")]
    {
        let (mut short_times, mut long_times) = (Vec::new(), Vec::new());
        for _ in 0..STARTS {
            short_times.push(start(&mut empty, servers_stop).await);
            long_times.push(start(&mut long, servers_stop).await);
        }
        let (short_time, long_time) = (median(short_times), median(long_times));
        rows.push(Row {
            measure: format!("Start to ready on {events} events, {measure}"),
            ours: format!("{long_time:.0?}"),
            beside: format!("an empty log {short_time:.0?}"),
            score: long_time.div_duration_f64(short_time),
            target: Target::ratio(2.0, 1.2),
        });
    }
    rows.push(rebuild(&mut long).await);
    rows
}

async fn start(site: &mut Site, servers_stop: bool) -> Duration {
    let took = single::start(site).await;
    site.settle().await;
    if servers_stop {
        site.stop().await
    } else {
        site.kill()
    }
    took
}

async fn rebuild(site: &mut Site) -> Row {
    let (log, server) = site.log().await;
    let events = log.head().await.unwrap().seq.0 as f64;
    let (mut raw, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..REBUILDS {
        raw.push(read_raw(server.url().expose()));
        let forget = "TRUNCATE clawtrail.snapshots, clawtrail.session_snapshots";
        log.pool().execute(forget).await.unwrap();
        ours.push(start(site, false).await);
    }
    println!("reading the log: {raw:.1?}; rebuilding from it: {ours:.1?}");
    let (raw, ours) = (median(raw), median(ours));
    Row {
        measure: "Events a second, rebuilding from the first".to_owned(),
        ours: format!("{:.0}", events / ours.as_secs_f64()),
        beside: format!("Postgres alone {:.0}", events / raw.as_secs_f64()),
        score: raw.div_duration_f64(ours),
        target: Target::ratio(1.0 / 3.0, 0.5),
    }
}

/// In order and in binary, by a client that drops it all.
fn read_raw(database: &str) -> Duration {
    let copy =
        r"\copy (SELECT * FROM clawtrail.events ORDER BY seq) TO '/dev/null' (FORMAT binary)";
    let began = Instant::now();
    let status = Command::new("psql").args(["-Xq", database, "-c", copy]).status();
    assert!(status.expect("psql is not installed").success());
    began.elapsed()
}
