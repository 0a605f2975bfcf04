//! The engine on a fake clock and a fake log, under seeded traffic and faults, with its promises
//! checked after every round. `docs/testing.md` says how to use and extend it.

mod checker;
mod config;
mod dice;
mod export;
mod log;
mod sabotage;
mod traffic;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use clawtrail_schemas::Entry;

pub use export::export;
pub use sabotage::Sabotage;

use crate::world::World;

pub struct Outcome {
    /// Everything that was committed.
    pub log: Vec<Entry>,
    /// The promise that was broken, or the panic in the core.
    pub failure: Option<String>,
}

/// The same seed always gives the same outcome.
pub fn simulate(seed: u64, sabotage: Option<Sabotage>) -> Outcome {
    let mut world = World::new(seed, sabotage);
    let failure = catch_unwind(AssertUnwindSafe(|| world.run())).err().map(|panic| {
        let fixed = || panic.downcast_ref::<&str>().map(|text| (*text).to_owned());
        panic.downcast_ref::<String>().cloned().or_else(fixed).unwrap_or_default()
    });
    Outcome { log: world.into_log(), failure }
}
