//! The words of a summary that could be damaged identifiers.

use std::ops::Range;

use super::IDENTIFIER_BYTES_MAX;
use super::letters::{is_alphabetic, is_hex, is_number, is_spaced, is_word};
use super::shapes::token::without_algorithm;

/// Stands for an ellipsis, however it was typed.
pub(super) const GAP: char = '…';
/// Models set these in place of a hyphen.
const DASHES: [char; 4] = ['\u{2010}', '\u{2011}', '\u{2013}', '\u{2212}'];
const SUSPECT_BYTES_MIN: usize = 6;

pub(super) struct Suspect {
    pub place: Range<usize>,
    /// With ASCII dashes and colons, and one [`GAP`] for each ellipsis.
    pub spelling: String,
}

pub(super) fn suspects(summary: &str) -> impl Iterator<Item = Suspect> {
    let mut end = 0;
    let words = std::iter::from_fn(move || {
        let start = end + summary[end..].find(is_part)?;
        end = word_end(summary, start);
        Some(start..end)
    });
    words.filter_map(|word| {
        let place = without_surroundings(summary, word);
        let word = &summary[place.clone()];
        let fits = (SUSPECT_BYTES_MIN..=IDENTIFIER_BYTES_MAX).contains(&word.len());
        let is_prose = word.chars().all(|inner| is_spaced(inner) && !inner.is_ascii_digit());
        (fits && !is_prose && !is_number(word)).then(|| Suspect { spelling: spell(word), place })
    })
}

fn is_part(character: char) -> bool {
    is_word(character) || matches!(character, GAP | '⋯' | '\\')
}

fn word_end(text: &str, start: usize) -> usize {
    let is_digit = |character: char| character.is_ascii_digit();
    let mut is_url = false;
    for (offset, character) in text[start..].char_indices() {
        let (before, rest) = text.split_at(start + offset);
        let after = &rest[character.len_utf8()..];
        is_url |= rest.starts_with("://");
        let belongs = match character {
            '?' | '&' | '=' | '#' => is_url && after.starts_with(is_part),
            '：' => before.ends_with(is_digit) && after.starts_with(is_digit),
            _ => is_part(character) || (DASHES.contains(&character) && after.starts_with(is_part)),
        };
        if !belongs {
            return before.len();
        }
    }
    text.len()
}

/// Leaves out a label such as `host:`, and the punctuation of the sentence.
fn without_surroundings(text: &str, place: Range<usize>) -> Range<usize> {
    let mut word = &text[place.clone()];
    if let Some((label, value)) = word.split_once(':')
        && is_alphabetic(label)
        && !is_hex(label)
        && label.len() > 1
        && !value.starts_with("//")
        && !is_number(value.trim_end_matches('.'))
        && without_algorithm(word).is_none()
    {
        word = value;
    }
    word = word.trim_start_matches([':', '-']);
    let start = place.end - word.len();
    word = word.trim_end_matches([':', '-']);
    let stem = word.trim_end_matches('.');
    // Of four dots, three are an ellipsis and one ends the sentence.
    let ellipsis_bytes = if word.len() - stem.len() >= 3 { 3 } else { 0 };
    start..start + stem.len() + ellipsis_bytes
}

fn spell(word: &str) -> String {
    let mut spelling = String::with_capacity(word.len());
    let mut rest = word;
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        let is_dots = character == '.' && rest.starts_with("..");
        if is_dots {
            rest = &rest[2..];
        }
        match character {
            _ if is_dots || matches!(character, GAP | '⋯') => {
                if !spelling.ends_with(GAP) {
                    spelling.push(GAP);
                }
            }
            '：' => spelling.push(':'),
            _ if DASHES.contains(&character) => spelling.push('-'),
            _ => spelling.push(character),
        }
    }
    spelling
}
