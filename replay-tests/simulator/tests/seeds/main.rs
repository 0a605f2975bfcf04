//! The seeds that every change must pass, and the proof that the checker can fail.

mod schema;

use std::collections::HashSet;
use std::ops::Range;

use clawtrail_schemas::Event;
use clawtrail_simulator::{Sabotage, simulate};

use self::schema::{Published, public_form};

/// Returns the types of event that came up.
fn check(seeds: Range<u64>) -> HashSet<&'static str> {
    let (schema, mut reached) = (Published::load(), HashSet::new());
    for seed in seeds {
        let outcome = simulate(seed, None);
        assert_eq!(outcome.failure, None, "repeat it with: scripts/simulate --seed {seed}");
        for entry in &outcome.log {
            let (kind, event) = (entry.record.event.kind(), public_form(entry));
            assert_eq!(schema.check_as(kind, &event), Ok(()), "seed {seed}: {event}");
            // The schema of all types only picks one of those, and is slow to do so.
            if reached.insert(kind) {
                assert_eq!(schema.check(&event), Ok(()), "seed {seed}: {event}");
            }
        }
    }
    reached
}

#[test]
fn every_promise_holds_and_every_type_of_event_is_reached_and_fits_its_schema() {
    let halves = [0..150, 150..300].map(|seeds| std::thread::spawn(|| check(seeds)));
    let reached: HashSet<_> = halves.into_iter().flat_map(|half| half.join().unwrap()).collect();
    let missed: Vec<_> = Event::KINDS.iter().filter(|kind| !reached.contains(*kind)).collect();
    assert!(missed.is_empty(), "no traffic leads to {missed:?}");
}

#[test]
fn a_seed_always_gives_the_same_log() {
    for seed in 0..20 {
        assert!(simulate(seed, None).log == simulate(seed, None).log, "seed {seed} varies");
    }
}

#[test]
fn a_promise_that_is_broken_on_purpose_is_noticed() {
    let cases = [
        (Sabotage::DropCommittedBatch, "was acknowledged, and is lost"),
        (Sabotage::ForgetKeys, "is recorded twice"),
        (Sabotage::RepeatAnnounce, "is an announce that is not owed"),
        (Sabotage::RepeatWork, "runs again"),
        (Sabotage::ChangeSendKey, "has a new key"),
        (Sabotage::CutTranscript, "has an unpaired call"),
        (Sabotage::WidenLanes, "overfills its lane"),
        (Sabotage::ForgetDeliveries, "the recovered state is not the replayed state"),
        (Sabotage::SettleOnlyFirst, "is never settled"),
        (Sabotage::LoseSlot, "miscounts its slots"),
        (Sabotage::RouteOtherwise, "a replay differs"),
    ];
    for (sabotage, complaint) in cases {
        let mut failures = (0..50).filter_map(|seed| simulate(seed, Some(sabotage)).failure);
        assert!(failures.any(|failure| failure.contains(complaint)), "{sabotage:?} goes unnoticed");
    }
}
