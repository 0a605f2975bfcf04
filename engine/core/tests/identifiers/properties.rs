//! Seeded, so that a failure repeats.

use clawtrail_core::identifiers::{Repaired, find, missing, repair};
use rand::prelude::*;

use crate::finding::IDENTIFIERS;

const SEEDS: u64 = 3000;
const SCRAPS: &[&str] = &[
    " ", " ", " ", "\n", ", ", ". ", "。", ".", "...", "…", "-", "\u{2011}", "_", "/", "\\", ":",
    "：", "://", "@", "[", "]:", "(", ")", "`", "《", "》", "\"", "\\n", "\\u", "?", "=", "é",
    "报告", "の", "😀", "port", "the", "7", ".pdf", "C:\\",
];

fn jumble(random: &mut StdRng) -> String {
    let mut text = String::new();
    for _ in 0..random.random_range(0..40) {
        let identifier = IDENTIFIERS.choose(random).unwrap();
        match random.random_range(0..10) {
            0 => text.push(random.random()),
            1 => text.push_str(identifier),
            2 | 3 => text.push_str(&mangle(identifier, random)),
            _ => text.push_str(SCRAPS.choose(random).unwrap()),
        }
    }
    text
}

fn mangle(identifier: &str, random: &mut StdRng) -> String {
    let cut = identifier.floor_char_boundary(random.random_range(0..identifier.len()));
    let (head, tail) = identifier.split_at(cut);
    let rest: String = tail.chars().skip(random.random_range(1..4)).collect();
    match random.random_range(0..7) {
        0 => head.to_owned(),
        1 => format!("{head}…"),
        2 => format!("{head}...{rest}"),
        3 => format!("…{tail}"),
        4 => format!("{head}{rest}"),
        5 => identifier.replace('-', ""),
        _ => identifier.to_uppercase(),
    }
}

/// A summary, and what is known: identifiers, and whatever is found in another jumble.
fn cases() -> impl Iterator<Item = (String, Vec<String>)> {
    (0..SEEDS).map(|seed| {
        let random = &mut StdRng::seed_from_u64(seed);
        let conversation = jumble(random);
        let listed = IDENTIFIERS.iter().copied().filter(|_| random.random_bool(0.7));
        let known = listed.chain(find(&conversation)).map(String::from).collect();
        (jumble(random), known)
    })
}

#[test]
fn what_is_found_is_short_in_order_and_apart() {
    for (text, _) in cases() {
        let mut rest = text.as_str();
        for identifier in find(&text) {
            assert!((3..=300).contains(&identifier.len()), "{identifier:?}");
            rest = rest.split_once(identifier).unwrap_or_else(|| panic!("in {text:?}")).1;
        }
    }
}

#[test]
fn a_second_repair_changes_nothing() {
    let mut mended = 0;
    for (summary, known) in cases() {
        let first = repair(&summary, &known);
        let second = repair(&first.text, &known);
        assert_eq!(second, Repaired { text: first.text, mended: 0 }, "from {summary:?}");
        mended += u64::from(first.mended);
    }
    assert!(mended > SEEDS / 10, "only {mended} mends were tried");
}

#[test]
fn a_repair_loses_nothing_and_appending_completes_it() {
    for (summary, known) in cases() {
        let lost_before: Vec<_> = missing(&summary, &known).collect();
        let mut text = repair(&summary, &known).text;
        let lost: Vec<_> = missing(&text, &known).cloned().collect();
        assert!(lost.iter().all(|lost| lost_before.contains(&lost)), "from {summary:?}");
        text.extend(lost.iter().map(|identifier| format!("\n- {identifier}")));
        assert_eq!(missing(&text, &known).next(), None, "from {summary:?}");
    }
}

/// At this size, a search that starts again at each character would never end.
#[test]
fn long_repetitive_texts_hold_nothing() {
    for unit in ["a", "a.", "a:", "/", "\\", "[", "[:", "报", "报1", "报_", "…", "a\\", "é"] {
        assert_eq!(find(&unit.repeat(300_000)).next(), None, "of {unit}");
    }
}
