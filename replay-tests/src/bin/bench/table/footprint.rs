//! The gateway's memory, and what a turn takes in Postgres.

use std::time::Duration;

use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{Site, cpu};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::row::{Row, Target};
use crate::drive::load::TEXT;
use crate::drive::over_http::Bench;

const SESSIONS: usize = 10_000;
const CLIENTS: usize = 64;
const IDLE: Duration = Duration::from_secs(5);

pub(super) async fn rows() -> Vec<Row> {
    let mut bench = Bench::new(Chat::echo, Duration::ZERO).await;
    bench.site.start().await;
    tokio::time::sleep(IDLE).await;
    let (pid, empty) = (bench.site.pid(), stored_bytes(&bench.site).await);
    let idle = cpu::resident_megabytes(pid);

    let post = async |number| bench.hook.post(&format!("s{number}"), TEXT).await;
    let turns = stream::iter(0..SESSIONS).map(async |number| post(number).await.await.unwrap());
    turns.buffer_unordered(CLIENTS).count().await;
    bench.model.hold(true);
    let replies: Vec<_> =
        stream::iter(0..SESSIONS).map(post).buffer_unordered(CLIENTS).collect().await;
    let live = bench.site.status().await.live.unwrap();
    assert_eq!(live.turns + live.queued_messages, SESSIONS as u64);
    bench.model.until_it_holds(live.model_calls as usize).await;
    tokio::time::sleep(IDLE).await;
    let busy = cpu::resident_megabytes(pid);
    bench.model.hold(false);
    assert!(join_all(replies).await.iter().all(Result::is_ok));
    bench.site.settle().await;
    let turn_bytes = (stored_bytes(&bench.site).await - empty) / (2 * SESSIONS) as i64;

    let megabytes = |must, aim| Target { must, aim, unit: " MB" };
    let sessions =
        format!("Memory, {SESSIONS} sessions with work, {} in a model call", live.model_calls);
    vec![
        Row::absolute("Memory, idle", idle as f64, megabytes(40.0, 20.0)),
        Row::absolute(&sessions, busy as f64, megabytes(250.0, 100.0)),
        Row::absolute(
            "Stored for a short turn by webhook, with indexes",
            turn_bytes as f64 / 1000.0,
            Target { must: 5.0, aim: 4.0, unit: " KB" },
        ),
    ]
}

async fn stored_bytes(site: &Site) -> i64 {
    let (log, _server) = site.log().await;
    let size = sqlx::query_scalar("SELECT pg_total_relation_size('clawtrail.events')");
    size.fetch_one(log.pool()).await.unwrap()
}
