//! Whether memory and the time to start stay flat as sessions come and go.

use std::time::Instant;

use clawtrail::schemas::Seq;
use clawtrail_replay_tests::{Site, cpu};

use crate::drive::over_rpc::fill;

const SAMPLES: u64 = 10;

pub async fn run(turns: u64) {
    let mut site = Site::scripted("echo");
    site.start().await;
    restart(&mut site).await;
    let mut done = 0;
    for sample in 1..=SAMPLES {
        while done < turns * sample / SAMPLES {
            // A turn is at least four events, so this does not go far past the sample.
            let events = (turns * sample / SAMPLES - done) * 4;
            done += fill(&site, Seq(site.status().await.head.0 + events)).await;
        }
        let (now, peak) = (cpu::resident_megabytes(site.pid()), cpu::peak_megabytes(site.pid()));
        println!("{done:>8} turns: {now} MB, and at most {peak} so far");
    }
    restart(&mut site).await;
}

async fn restart(site: &mut Site) {
    site.kill();
    let began = Instant::now();
    site.start().await;
    let (took, memory) = (began.elapsed(), cpu::resident_megabytes(site.pid()));
    println!(
        "after kill -9 at event {}: ready in {took:.0?}, {memory} MB",
        site.status().await.head
    );
}
