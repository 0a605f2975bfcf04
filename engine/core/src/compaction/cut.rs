//! Where to cut a transcript. A call and its results always fall on the same side.

use clawtrail_projections::Transcript;
use clawtrail_schemas::config::{Compaction, CompactionMode};
use clawtrail_schemas::events::Cut;
use clawtrail_schemas::{Passage, PassageKind};

/// About 16,000 characters.
const SUMMARY_TOKENS_MAX: u32 = 4_000;

/// `None` if a summary would have nothing to replace.
pub(super) fn find(
    transcript: &Transcript,
    config: &Compaction,
    part_max: u32,
    read_tokens_max: u32,
) -> Option<Cut> {
    let passages = &transcript.passages;
    let is_replaceable = |index: &usize| {
        !transcript.is_being_answered(*index) && passages[*index].kind != PassageKind::Summary
    };
    let first = (0..passages.len()).find(is_replaceable)?;
    let places = places(passages, first);
    let due = start_of_tail(passages, &places, config, part_max);

    let total = Passage::total(passages);
    let is_readable = |place: &&Place| place.index <= due && total - place.after <= read_tokens_max;
    let entries = places.iter().rfind(is_readable).or(places.first())?.index;
    Some(Cut {
        entries: entries as u32,
        read_tokens_max,
        summary_tokens_max: part_max.min(SUMMARY_TOKENS_MAX),
        partial: entries < due,
    })
}

/// A cut may fall just before `index`.
struct Place {
    index: usize,
    after: u32,
}

/// Those past `first`, in order. The very end is always one.
fn places(passages: &[Passage], first: usize) -> Vec<Place> {
    let mut places = vec![Place { index: passages.len(), after: 0 }];
    let mut after = 0u32;
    for (index, passage) in passages.iter().enumerate().skip(first + 1).rev() {
        after = after.saturating_add(passage.tokens);
        if !matches!(passage.kind, PassageKind::Result | PassageKind::Heartbeat(_)) {
            places.push(Place { index, after });
        }
    }
    places.reverse();
    places
}

fn start_of_tail(
    passages: &[Passage],
    places: &[Place],
    config: &Compaction,
    part_max: u32,
) -> usize {
    let earliest_within = |tokens: u32| {
        places
            .iter()
            .find(|place| place.after <= tokens)
            .map_or(passages.len(), |place| place.index)
    };
    // A compaction that left most of it in place would not be worth its cost.
    let tail_max = part_max.min(Passage::total(passages) / 2);
    let mut start = earliest_within(config.keep_recent_tokens.min(tail_max));
    if config.mode == CompactionMode::Safeguard {
        let recent = start_of_turns(passages, config.recent_turns_preserve as usize);
        start = start.min(recent.max(earliest_within(tail_max)));
    }
    // The model has yet to read the results of its last calls.
    let awaits_model = passages.last().is_some_and(|last| last.kind == PassageKind::Result);
    let last_calls =
        places.iter().rev().nth(1).filter(|place| awaits_model && place.after <= part_max);
    last_calls.map_or(start, |place| start.min(place.index))
}

/// Of the last `count` turns, which is where something is said after a reply.
fn start_of_turns(passages: &[Passage], count: usize) -> usize {
    let is_said =
        |index: usize| matches!(passages[index].kind, PassageKind::Input | PassageKind::Aside);
    let starts = (1..passages.len()).rev().filter(|index| is_said(*index) && !is_said(index - 1));
    starts.take(count).last().unwrap_or(passages.len())
}

/// The greatest size that each may keep, so that together they take at most `total`.
/// `None` if they fit as they are.
pub(crate) fn level(sizes: impl Iterator<Item = u32>, total: u32) -> Option<u32> {
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort_unstable();
    let mut left = total;
    for (index, size) in sizes.iter().enumerate() {
        let share = left / (sizes.len() - index) as u32;
        if *size > share {
            return Some(share);
        }
        left -= size;
    }
    None
}
