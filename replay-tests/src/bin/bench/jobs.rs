//! What stored jobs cost an idle gateway, and how late a due one fires.

use std::time::{Duration, Instant, SystemTime};

use clawtrail::client::Frame;
use clawtrail::schemas::Timestamp;
use clawtrail_replay_tests::Site;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::drive::load::TEXT;
use clawtrail_replay_tests::cpu;

const CLIENTS: usize = 16;
const IDLE: Duration = Duration::from_secs(30);
const FIRINGS: usize = 30;

pub async fn run(count: usize) {
    let mut site = Site::scripted("echo");
    site.start().await;
    let began = Instant::now();
    join_all((0..CLIENTS).map(|client| add(&site, (client..count).step_by(CLIENTS)))).await;
    println!("{count} jobs added in {:.1?}", began.elapsed());
    for arguments in [&["cron", "list"][..], &["cron", "show", "job 7"]] {
        let began = Instant::now();
        assert_eq!(site.run(arguments).await.code, 0);
        println!("{} takes {:.0?}", arguments.join(" "), began.elapsed());
    }

    site.kill();
    let began = Instant::now();
    site.start().await;
    println!("a start after kill -9 takes {:.0?}", began.elapsed());
    let (head, used) = (site.settle().await.head, cpu::used(site.pid()));
    tokio::time::sleep(IDLE).await;
    let (used, events) = (cpu::used(site.pid()) - used, site.status().await.head.0 - head.0);
    let memory = cpu::resident_megabytes(site.pid());
    println!("idle for {IDLE:?}: {used:?} of CPU, {events} events, {memory} MB");

    let mut late = lateness(&site).await;
    late.sort();
    let (median, worst) = (late[FIRINGS / 2], late[FIRINGS - 1]);
    println!(
        "from a slot until a subscriber has its cron.fired: median {median:.1?}, worst {worst:.1?}"
    );
}

async fn add(site: &Site, numbers: impl Iterator<Item = usize>) {
    let mut client = site.rpc().await;
    for number in numbers {
        let schedule =
            json!({ "expr": format!("{} 3 29 2 *", number % 60), "tz": "Europe/Lisbon" });
        let job = json!({ "name": format!("job {number}"), "message": TEXT, "schedule": schedule });
        client.call::<Value>("cron.add", job).await.unwrap();
    }
}

async fn lateness(site: &Site) -> Vec<Duration> {
    let (mut client, mut late) = (site.rpc().await, Vec::new());
    let job = json!({ "message": TEXT, "schedule": { "everyMs": 1000 } });
    let after = client.call::<Value>("cron.add", job).await.unwrap()["seq"].clone();
    let subscription = json!({ "after": after, "type": "cron.fired" });
    client.call::<Value>("events.subscribe", subscription).await.unwrap();
    while late.len() < FIRINGS {
        let Frame::Push { payload, .. } = client.next().await.unwrap() else { continue };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap();
        if let Some(slot) = payload.parse::<Value>().unwrap()["data"].get("slot") {
            let slot: Timestamp = serde_json::from_value(slot.clone()).unwrap();
            late.push(now - Duration::from_millis(slot.millis().unsigned_abs()));
        }
    }
    late
}
