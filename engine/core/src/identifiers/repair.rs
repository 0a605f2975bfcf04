//! Puts exact identifiers back in a summary.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::candidates::Candidates;
use super::likeness::Likeness;
use super::presence::{Index, is_whole};
use super::suspects::{Suspect, suspects};

/// How far around a host to look for talk of its port.
const NEARBY_BYTES: usize = 24;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repaired {
    /// It can be longer than the summary was.
    pub text: String,
    /// How many places were changed.
    pub mended: u32,
}

struct Mend<'a> {
    suspect: Suspect,
    exact: &'a str,
    likeness: Likeness,
}

/// Replaces each shortened or mangled form of exactly one known identifier. Idempotent.
///
/// A word that could name something else, such as a host without its port, is replaced only if
/// the identifier is otherwise lost, and no other such word resembles it.
pub fn repair(summary: &str, known: &[String]) -> Repaired {
    let mut text = String::with_capacity(summary.len());
    let (mut copied, mut mended) = (0, 0);
    for Mend { suspect, exact, .. } in mends(summary, known) {
        text.push_str(&summary[copied..suspect.place.start]);
        text.push_str(exact);
        copied = suspect.place.end;
        mended += 1;
    }
    text.push_str(&summary[copied..]);
    Repaired { text, mended }
}

fn mends<'a>(summary: &str, known: &'a [String]) -> Vec<Mend<'a>> {
    let (present, is_exact) = survivors(summary, known);
    let mut candidates = Candidates::new(known);
    let mut matches = HashMap::default();
    let mut mends = Vec::new();
    for suspect in suspects(summary) {
        if is_exact[suspect.place.clone()].contains(&true) {
            continue;
        }
        let found = *matches
            .entry(suspect.spelling.clone())
            .or_insert_with(|| candidates.only_match(&suspect.spelling));
        mends.extend(found.map(|(exact, likeness)| Mend { suspect, exact, likeness }));
    }
    // All or nothing, or a second repair would carry on where this one stopped.
    if candidates.is_exhausted() {
        return Vec::new();
    }

    let mut claims = HashMap::<&str, usize>::default();
    for (exact, _) in matches.values().flatten().filter(|(_, how)| *how != Likeness::Same) {
        *claims.entry(exact).or_default() += 1;
    }
    mends.retain(|Mend { suspect: Suspect { place, .. }, exact, likeness }| {
        let is_sole_trace = || !present.contains(exact) && claims.get(exact) == Some(&1);
        let is_safe = match likeness {
            Likeness::Same => true,
            Likeness::Near => is_sole_trace(),
            Likeness::Portless => is_sole_trace() && !speaks_of_port(summary, place),
        };
        is_safe && is_whole(&summary[..place.start], exact, &summary[place.end..])
    });
    mends
}

/// The identifiers that the summary holds, and for each of its bytes whether it is part of one.
fn survivors<'a>(summary: &str, known: &'a [String]) -> (HashSet<&'a str>, Vec<bool>) {
    let index = Index::new(summary);
    let mut present = HashSet::default();
    let mut is_exact = vec![false; summary.len()];
    for identifier in known {
        for place in index.places_of(identifier) {
            present.insert(identifier.as_str());
            is_exact[place].fill(true);
        }
    }
    (present, is_exact)
}

/// "Port 22 of 10.0.0.1" must not gain another port.
fn speaks_of_port(summary: &str, host: &Range<usize>) -> bool {
    let start = summary.floor_char_boundary(host.start.saturating_sub(NEARBY_BYTES));
    let end = summary.ceil_char_boundary(host.end + NEARBY_BYTES);
    let nearby = summary[start..end].to_lowercase();
    let mut words = nearby.split(|character: char| !character.is_ascii_alphabetic());
    words.any(|word| matches!(word, "port" | "ports" | "p"))
        || ["端口", "連接埠", "ポート", "포트", "порт"].iter().any(|word| nearby.contains(word))
}
