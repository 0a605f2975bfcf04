//! The ways to read a log: commands, RPC methods, SQL views and NATS.

use std::time::Duration;

use async_nats::jetstream::consumer::{DeliverPolicy, pull};
use clawtrail::log::Filter;
use clawtrail::schemas::Seq;
use clawtrail_replay_tests::{Site, TOKEN};
use futures_util::StreamExt;
use serde_json::{Value, json};
use sqlx::AssertSqlSafe;

use super::grid::Grid;
use super::stand::session_of;
use crate::drive::single::{self, median_of, timed};

const RUNS: usize = 3;
const VIEWS: [&str; 5] = ["routes", "turns", "spawns", "deliveries", "tool_calls"];

/// `SESSION`, `PERSON` and `CALL` stand for one peer's session, their id, and their last model call.
const OF_A_SESSION: [&str; 12] = [
    "sessions trace SESSION",
    "sessions show SESSION",
    "sessions show --all SESSION",
    "sessions checkpoints SESSION",
    "events --session SESSION",
    "export --session SESSION",
    "events --person PERSON",
    "why CALL",
    "prompt CALL",
    "state --at CALL",
    "erase --dry-run --session SESSION",
    "erase --dry-run --person PERSON",
];
const OF_THE_LOG: [&str; 15] = [
    "status",
    "recovery",
    "sessions list",
    "subagents list",
    "deliveries list",
    "approvals list",
    "cooldowns list",
    "channels list",
    "pairing list",
    "cron list",
    "usage",
    "erase --dry-run --older-than 1d",
    "export",
    "verify",
    "replay",
];

pub(super) async fn of_a_session(grid: &mut Grid, site: &Site, peer: &str) {
    let (session, (log, _server)) = (session_of(peer), site.log().await);
    let own = Filter::within(Some(&session.parse().unwrap()), Seq::ZERO);
    let (mut calls, mut last) =
        (Filter { type_prefix: Some("model.requested".into()), ..own }, Seq::ZERO);
    while let Some(page) = log.next_page(&mut calls).await.unwrap() {
        last = page.last().unwrap().record.seq;
    }
    for command in OF_A_SESSION {
        let typed = command
            .replace("SESSION", &session)
            .replace("PERSON", peer)
            .replace("CALL", &last.to_string());
        grid.note(&format!("`{command}`"), time_command(site, &typed).await);
    }
    grid.note(
        "RPC `chat.history`",
        time_method(site, "chat.history", json!({ "sessionKey": session })).await,
    );
    let own = "WHERE session_hash = clawtrail.session_hash($1)";
    grid.note("SQL: five views of one session", time_views(site, own, &session).await);
}

pub(super) async fn of_the_log(grid: &mut Grid, site: &Site) {
    for command in OF_THE_LOG {
        grid.note(&format!("`{command}`"), time_command(site, command).await);
    }
    for method in ["status", "sessions.list", "events.list"] {
        grid.note(&format!("RPC `{method}`"), time_method(site, method, json!({})).await);
    }
    let scrape =
        async || timed(site.http.get(site.url("/metrics")).bearer_auth(TOKEN).send()).await;
    grid.note("`/metrics`", median_of(RUNS, scrape).await);
    grid.note("SQL: five views, whole", time_views(site, "WHERE $1 = ''", "").await);
    grid.note("NATS: the whole stream", timed(read_stream(site)).await);
}

pub(super) async fn time_command(site: &Site, command: &str) -> Duration {
    let arguments = Vec::from_iter(command.split(' '));
    median_of(RUNS, async || single::command(site, &arguments).await).await
}

async fn time_method(site: &Site, method: &str, params: Value) -> Duration {
    let mut client = site.rpc().await;
    median_of(RUNS, async || {
        timed(async { client.call::<Value>(method, &params).await.unwrap() }).await
    })
    .await
}

/// Every column is worked out, and none is sent.
async fn time_views(site: &Site, condition: &str, parameter: &str) -> Duration {
    let (log, _server) = site.log().await;
    timed(async {
        for view in VIEWS {
            let select = format!("SELECT sum(length(v::text)) FROM clawtrail.{view} v {condition}");
            sqlx::query(AssertSqlSafe(select)).bind(parameter).execute(log.pool()).await.unwrap();
        }
    })
    .await
}

async fn read_stream(site: &Site) {
    let head = site.settle().await.head.0;
    let config = pull::OrderedConfig { deliver_policy: DeliverPolicy::All, ..Default::default() };
    let consumer =
        site.jetstream().await.create_consumer_on_stream(config, "CLAWTRAIL").await.unwrap();
    let mut messages = consumer.messages().await.unwrap();
    while messages.next().await.unwrap().unwrap().info().unwrap().stream_sequence < head {}
}
