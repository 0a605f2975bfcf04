//! Two gateways, two runners, Postgres and three NATS servers under steady load, each killed, frozen
//! and cut off at random. `docs/testing.md` says what must hold.

mod check;
mod consumer;
mod fleet;
mod traffic;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rand::prelude::*;
use tokio::time::sleep;

pub use self::check::notices_each_broken_promise;
use self::consumer::Consumer;
use self::fleet::{Fault, Fleet, PARTS};
use self::traffic::Traffic;

/// Long enough, at times, for a standby to give up on a gateway and a gateway on a runner.
const FAULT_MS: std::ops::Range<u64> = 300..13_000;
const CALM_MS: std::ops::Range<u64> = 500..4_000;

#[derive(Debug)]
pub struct Report {
    pub faults: BTreeMap<String, u32>,
    /// What was counted, by name.
    pub figures: Vec<(&'static str, u64)>,
    /// Each promise that was broken.
    pub violations: Vec<String>,
}

/// The seed fixes the faults, and not their timing against the load.
pub async fn run(seed: u64, length: Duration) -> Report {
    let mut traffic = Traffic::new().await;
    let mut fleet = Fleet::start(&traffic).await;
    let consumer = Consumer::start(fleet.nats_addresses());
    traffic.start(fleet.webhooks());

    let (mut random, began, mut faults) =
        (StdRng::seed_from_u64(seed), Instant::now(), BTreeMap::new());
    while began.elapsed() < length {
        sleep(Duration::from_millis(random.random_range(CALM_MS))).await;
        let at_once = if random.random_bool(0.3) { 2 } else { 1 };
        let parts: Vec<_> = PARTS.sample(&mut random, at_once).copied().collect();
        let struck: Vec<_> = parts
            .into_iter()
            .map(|part| (part, *Fault::ALL.choose(&mut random).unwrap()))
            .collect();
        let span = Duration::from_millis(random.random_range(FAULT_MS));
        eprintln!(
            "{:>5.0?}: {struck:?} for {span:.1?}; {} acknowledged",
            began.elapsed(),
            traffic.acknowledged()
        );
        for &(part, fault) in &struck {
            *faults.entry(format!("{} {fault:?}", part.kind())).or_default() += 1;
            fleet.strike(part, fault);
        }
        sleep(span).await;
        for (part, fault) in struck {
            fleet.heal(part, fault).await;
        }
    }
    traffic.finish().await;
    let (figures, violations) = check::all(&mut fleet, &traffic, &consumer).await;
    if !violations.is_empty() {
        eprintln!("{}", fleet.logs());
    }
    Report { faults, figures, violations }
}
