//! Proof that a log is unaltered: the key that signs it, and the checks that anyone can run.

mod anchors;
mod erasures;
mod event;
mod key;
mod signatures;
mod verifier;

pub(crate) use anchors::Anchors;
pub(crate) use key::{SigningKey, read_public_key};
pub(crate) use verifier::{Report, Verifier};

use clawtrail_schemas::Seq;

/// What is wrong, and the first position that cannot be relied on because of it.
#[derive(Debug)]
struct Fault {
    seq: Seq,
    problem: String,
}

/// Such as `event 7` or `events 7 to 9`.
fn stretch(first: Seq, last: Seq) -> String {
    if first < last { format!("events {first} to {last}") } else { format!("event {first}") }
}
