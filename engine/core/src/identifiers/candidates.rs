//! Which known identifier a word stands for, if exactly one.

use super::likeness::{Likeness, is_cut, likeness};
use super::presence::is_whole;
use super::shapes::token::without_algorithm;
use super::suspects::GAP;

/// Bounds the time that a summary full of near misses can take from the writer.
const COMPARISONS_MAX: usize = 250_000;

pub(super) struct Candidates<'a> {
    known: &'a [String],
    ends: Vec<Ends>,
    comparisons: usize,
}

/// The first and last few letters and digits. Damage leaves one of the two as it was.
#[derive(Clone, Copy)]
struct Ends {
    head: u32,
    tail: u32,
    bytes: usize,
}

impl Ends {
    fn of(word: &str) -> Self {
        let bytes = without_algorithm(word).unwrap_or(word).bytes();
        Self { head: key(bytes.clone()), tail: key(bytes.rev()), bytes: word.len() }
    }

    fn may_match(self, known: Self) -> bool {
        let is_as_long = self.bytes.abs_diff(known.bytes) <= 2;
        (self.head == known.head && (is_as_long || self.bytes < known.bytes))
            || (self.tail == known.tail && is_as_long)
    }
}

fn key(bytes: impl Iterator<Item = u8>) -> u32 {
    let first = bytes.filter(u8::is_ascii_alphanumeric).take(4);
    first.fold(0, |key, byte| key << 8 | u32::from(byte.to_ascii_lowercase()))
}

impl<'a> Candidates<'a> {
    pub fn new(known: &'a [String]) -> Self {
        Self { known, ends: known.iter().map(|known| Ends::of(known)).collect(), comparisons: 0 }
    }

    pub fn is_exhausted(&self) -> bool {
        self.comparisons > COMPARISONS_MAX
    }

    pub fn only_match(&mut self, word: &str) -> Option<(&'a str, Likeness)> {
        let has_gap = word.contains(GAP);
        if self.is_exhausted() || (has_gap && !is_cut(word)) {
            return None;
        }
        let ends = Ends::of(word);
        let head = word.split(GAP).next().map(Ends::of).map(|ends| ends.head);
        let has_full_head = head == Some(ends.head);
        let mut only = None;
        for (known, known_ends) in self.known.iter().zip(&self.ends) {
            let is_worth_comparing = match has_gap {
                true => !has_full_head || ends.head == known_ends.head,
                false => ends.may_match(*known_ends),
            };
            if !is_worth_comparing {
                continue;
            }
            self.comparisons += 1;
            let Some(likeness) = likeness(word, known) else { continue };
            if only.is_some_and(|(first, _)| first != known) {
                return None;
            }
            only = Some((known.as_str(), likeness));
        }
        only.filter(|(meant, likeness)| *likeness == Likeness::Same || !self.has_rival(word, meant))
    }

    /// Whether the word is right as it is, being the host of a known URL or the end of a known path.
    fn has_rival(&mut self, word: &str, meant: &str) -> bool {
        self.comparisons += self.known.len();
        let mut holders = self.known.iter().filter(|known| *known != meant && known.contains(word));
        holders.any(|known| {
            known.split_once(word).is_some_and(|(before, after)| is_whole(before, word, after))
        })
    }
}
