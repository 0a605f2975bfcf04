//! The examples for consumers, each as a process of its own.

use std::path::Path;
use std::process::Stdio;

use clawtrail::log::Stored;
use clawtrail::schemas::Event;
use clawtrail_replay_tests::{PATIENCE, Site, example, until};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::operations::{one, text};
use crate::subscriptions::keep_writing;
use crate::tokens::add;

struct Example {
    printed: Vec<String>,
    lines: Lines<BufReader<ChildStdout>>,
    _process: Child,
}

impl Example {
    async fn start(site: &Site, command: &mut Command) -> Self {
        command.arg(site.address.to_string());
        command.env("CLAWTRAIL_TOKEN", add(site, "consumer", "read").await);
        let process = command.stdout(Stdio::piped()).kill_on_drop(true).spawn();
        let mut process = process.expect("the example cannot be started; run scripts/test");
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { printed: Vec::new(), lines, _process: process }
    }

    async fn read_until(&mut self, count: usize) {
        while self.printed.len() < count {
            let line = tokio::time::timeout(PATIENCE, self.lines.next_line()).await;
            self.printed.push(line.unwrap().unwrap().expect("the example has exited"));
        }
    }
}

async fn head(site: &Site) -> usize {
    site.status().await.head.0 as usize
}

async fn grow_by(site: &Site, events: usize) {
    let goal = head(site).await + events;
    until("more events", async || (head(site).await >= goal).then_some(())).await;
}

#[tokio::test]
async fn f42_python_starts_late_and_joins_a_purged_stream_with_no_gap_and_no_repeat() {
    let mut site = Site::scripted("echo");
    site.start().await;
    let writing = keep_writing(&site, "turn").await;
    grow_by(&site, 1000).await;
    let stream = site.jetstream().await.get_stream("CLAWTRAIL").await.unwrap();
    stream.purge().await.unwrap();

    let status = one(&site, &["status"]).await;
    let nats_url = std::fs::read_to_string(status["natsUrlFile"].as_str().unwrap()).unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut python = Command::new(root.join(".venv/bin/python"));
    python.arg(root.join("engine/app/examples/python/late_consumer.py"));
    let mut example = Example::start(&site, python.env("CLAWTRAIL_NATS_URL", nats_url)).await;

    // A full pipe holds it in its backfill, while events come and go that neither source will offer.
    example.read_until(1).await;
    grow_by(&site, 100).await;
    stream.purge().await.unwrap();
    example.read_until(head(&site).await + 300).await;
    drop(writing);
    example.read_until(site.settle().await.head.0 as usize).await;
    text(&site, &["send", "once every backfill is over"]).await;
    example.read_until(head(&site).await).await;

    // With no token left, only NATS can bring these.
    text(&site, &["tokens", "revoke", "consumer"]).await;
    text(&site, &["send", "hi"]).await;
    let events = site.events().await;
    example.read_until(events.len()).await;
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    for (line, event) in example.printed.iter().zip(events) {
        assert_eq!(parse(line), parse(&event.json()));
    }
}

#[tokio::test]
async fn rust_follows_turns_from_the_start_and_across_a_crash() {
    let mut site = Site::scripted("echo");
    site.start().await;
    text(&site, &["send", "before it starts"]).await;
    let mut example = Example::start(&site, &mut Command::new(example("follow"))).await;
    text(&site, &["send", "while it listens"]).await;
    example.read_until(2).await;
    site.kill();
    site.start().await;
    text(&site, &["send", "after a crash"]).await;
    example.read_until(3).await;

    let line = |event: Stored| match event.record.event {
        Event::TurnEnded(ended) => {
            Some(format!("{} agent:main:main completed {} ms", event.record.seq, ended.duration_ms))
        }
        _ => None,
    };
    assert_eq!(example.printed, Vec::from_iter(site.events().await.into_iter().filter_map(line)));
}

#[tokio::test]
async fn status_says_how_to_connect_and_tells_no_secret() {
    let mut host = Site::scripted("echo");
    host.start().await;
    let url_file = host.state_dir().join("nats/url");
    let nats_url = std::fs::read_to_string(&url_file).unwrap();
    let nats_token = nats_url.strip_prefix("nats://").unwrap().split_once('@').unwrap().0;
    let said = text(&host, &["status"]).await;
    let rpc = format!("ws://{}/rpc", host.address);
    for way_in in ["clawtrail.events.>", url_file.to_str().unwrap(), &rpc, "psql 'postgres:///"] {
        assert!(said.contains(way_in), "{said}");
    }

    let (log, postgres) = host.log().await;
    sqlx::raw_sql("CREATE DATABASE guest").execute(log.pool()).await.unwrap();
    let database = postgres.url().expose().replace("/postgres?", "/guest?password=pg-secret&");
    let mut guest = Site::scripted("echo");
    guest.variables.insert("CLAWTRAIL_DATABASE_URL", database);
    guest.variables.insert("CLAWTRAIL_NATS_URL", nats_url.clone());
    guest.config["clawtrail"]["nats"] =
        serde_json::json!({ "stream": "GUEST", "subjectPrefix": "guest" });
    guest.start().await;
    let told = [text(&guest, &["status"]).await, text(&guest, &["status", "--json"]).await];
    assert!(told.iter().all(|told| told.contains("guest.events.>") && told.contains("///guest?")));
    for secret in [nats_token, "pg-secret", clawtrail_replay_tests::TOKEN] {
        assert!(!said.contains(secret) && !told.concat().contains(secret), "{told:?}");
    }
}
