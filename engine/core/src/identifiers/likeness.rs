//! The ways in which a word can be a damaged form of an identifier.

use super::letters::{has_digit, has_letter, is_alphabetic, is_hex, is_spaced};
use super::shapes::file::{SLASHES, is_file_name};
use super::shapes::is_identifier;
use super::shapes::network::without_port;
use super::shapes::token::{HASH_DIGITS_MIN, is_opaque, without_algorithm};
use super::suspects::GAP;

/// How much of an identifier must show around an ellipsis.
const SHOWN_MIN: usize = 6;
/// Shorter random ids have neighbours by chance.
const MISTYPED_TOKEN_BYTES_MIN: usize = 16;
/// Shorter words have neighbours by design: `jan` and `jun`.
const MISSPELT_WORD_BYTES_MIN: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    /// It can mean nothing else: only case, dashes, or a stretch that is plainly cut, differ.
    Same,
    /// It could also name something else.
    Near,
    /// The host without its port.
    Portless,
}

pub(super) fn likeness(word: &str, known: &str) -> Option<Likeness> {
    if word.contains(GAP) {
        return fills_gaps(word, known).then_some(Likeness::Same);
    }
    if lacks_only_dashes(word, known) || is_start_of_token(word, known) {
        return Some(Likeness::Same);
    }
    if lacks_port(word, known) {
        return Some(Likeness::Portless);
    }
    let is_near = is_mistyped(word, known) || lacks_version(word, known);
    is_near.then_some(Likeness::Near)
}

/// Whether an ellipsis in the word marks a cut, rather than a pause or "and so on".
pub(super) fn is_cut(word: &str) -> bool {
    let pieces = || word.split(GAP).filter(|piece| !piece.is_empty());
    let shown = word.chars().filter(|character| is_spaced(*character)).count();
    if shown < SHOWN_MIN || pieces().all(is_alphabetic) {
        return false;
    }
    if pieces().count() > 1 {
        return true;
    }
    let piece = word.trim_matches(GAP);
    let marks = ['-', '_', '.', '/', '\\', ':'];
    let is_broken_off =
        if word.ends_with(GAP) { piece.ends_with(marks) } else { piece.starts_with(marks) };
    // `PROJ-12…` is a ticket, and not the start of `PROJ-123`.
    let is_whole = is_identifier(piece) && !is_opaque(piece);
    is_broken_off || (has_digit(piece) && !is_whole)
}

fn fills_gaps(word: &str, known: &str) -> bool {
    let Some((head, rest)) = word.split_once(GAP) else { return false };
    let (middle, tail) = rest.rsplit_once(GAP).unwrap_or(("", rest));
    // Dashes on both sides may only set the ellipsis off: `550e8400-…-440000`.
    let (head, tail) = match (head.strip_suffix('-'), tail.strip_prefix('-')) {
        (Some(head), Some(tail)) if is_hex(head) => (head, tail),
        _ => (head, tail),
    };
    let inner = strip_start(known, head).or_else(|| strip_start(without_algorithm(known)?, head));
    let Some(inner) = inner.and_then(|inner| strip_end(inner, tail)) else { return false };
    let left = middle.split(GAP).try_fold(inner, |left, piece| Some(left.split_once(piece)?.1));
    // A number that trails off is an amount or a date, unless the identifier is random.
    let is_amount = !has_letter(head) && !has_letter(tail) && (head.is_empty() || tail.is_empty());
    !inner.is_empty() && left.is_some() && (!is_amount || is_opaque(known))
}

/// Or nothing but its case.
fn lacks_only_dashes(word: &str, known: &str) -> bool {
    let mut rest = word.bytes().peekable();
    let is_matched =
        |byte: u8| rest.next_if(|next| next.eq_ignore_ascii_case(&byte)).is_some() || byte == b'-';
    known.bytes().all(is_matched) && rest.next().is_none()
}

/// `550e8400`, or a commit's first seven digits.
fn is_start_of_token(word: &str, known: &str) -> bool {
    let rest = strip_start(known, word).or_else(|| strip_start(without_algorithm(known)?, word));
    let Some(rest) = rest else { return false };
    // `build-9f86d08` is whole, though `build-9f86d08-arm64` begins with it.
    let is_cut_in_token = !rest.starts_with(['-', '_']) || !has_words(known);
    word.len() >= HASH_DIGITS_MIN && is_cut_in_token && is_opaque(word) && is_opaque(known)
}

fn has_words(known: &str) -> bool {
    known.bytes().any(|byte| byte.is_ascii_alphabetic() && !byte.is_ascii_hexdigit())
}

fn lacks_port(word: &str, known: &str) -> bool {
    known.len() > word.len()
        && known.trim_start_matches('[').starts_with(word)
        && without_port(known) == Some(word)
        && is_identifier(word)
}

/// One or two slips in a random token, or one inside a long word of a name.
fn is_mistyped(word: &str, known: &str) -> bool {
    if word.len().abs_diff(known.len()) > 2 || known.len() < MISTYPED_TOKEN_BYTES_MIN {
        return false;
    }
    let (typed, meant) = (word.as_bytes(), known.as_bytes());
    if !is_within(2, typed, meant) {
        return false;
    }
    let at = common_bytes(typed, meant);
    if is_opaque(known) {
        // The slip must be in the random part: `9f86d081884c-1` and `9f86d081884c-2` are two.
        return !has_words(known) || is_opaque(run_around(known, at, u8::is_ascii_alphanumeric));
    }
    let is_letter = |text: &[u8], at: usize| text.get(at).is_some_and(u8::is_ascii_alphabetic);
    // The first and last letters tell siblings apart: `reader-a`, `service` and `services`.
    let is_inside = at > 0 && is_letter(meant, at - 1) && is_letter(meant, at + 1);
    is_inside
        && is_letter(meant, at)
        && is_letter(typed, at)
        && is_within(1, typed, meant)
        && run_around(known, at, u8::is_ascii_alphabetic).len() >= MISSPELT_WORD_BYTES_MIN
}

/// A slip is a byte changed, lost, added, or swapped with the next.
fn is_within(slips: usize, left: &[u8], right: &[u8]) -> bool {
    let common = common_bytes(left, right);
    let (left, right) = (&left[common..], &right[common..]);
    if left.is_empty() || right.is_empty() {
        return left.len().max(right.len()) <= slips;
    }
    let Some(slips) = slips.checked_sub(1) else { return false };
    let is_swap = left.get(1) == right.first() && right.get(1) == left.first();
    is_within(slips, &left[1..], &right[1..])
        || is_within(slips, &left[1..], right)
        || is_within(slips, left, &right[1..])
        || (is_swap && is_within(slips, &left[2..], &right[2..]))
}

/// `deploy-config.yaml` for `deploy-config-2026-04-21-v3.yaml`: only numbered parts are gone.
fn lacks_version(word: &str, known: &str) -> bool {
    const MARKS: [char; 3] = ['-', '_', '.'];
    let Some((stem, extension)) = word.rsplit_once('.') else { return false };
    let full_stem = known.strip_suffix(extension).and_then(|stem| stem.strip_suffix('.'));
    let Some(full_stem) = full_stem.filter(|full| full.len() > stem.len()) else { return false };
    let mut kept = stem.split(MARKS).peekable();
    let is_accounted_for = |part: &str| {
        kept.next_if_eq(&part).is_some() || (has_digit(part) && !part.contains(SLASHES))
    };
    if !full_stem.split(MARKS).all(is_accounted_for) || kept.next().is_some() {
        return false;
    }
    // `app.log` is as likely to stand beside `app-2026.log` as for it.
    let name = stem.rsplit(SLASHES).next().unwrap_or(stem);
    name.contains(MARKS) && is_file_name(word)
}

fn common_bytes(left: &[u8], right: &[u8]) -> usize {
    left.iter().zip(right).take_while(|(left, right)| left.eq_ignore_ascii_case(right)).count()
}

fn run_around(text: &str, at: usize, belongs: fn(&u8) -> bool) -> &str {
    let (before, after) = text.as_bytes().split_at(at);
    let start = at - before.iter().rev().take_while(|byte| belongs(byte)).count();
    let end = at + after.iter().take_while(|byte| belongs(byte)).count();
    text.get(start..end).unwrap_or_default()
}

fn strip_start<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    let (found, rest) = text.split_at_checked(start.len())?;
    found.eq_ignore_ascii_case(start).then_some(rest)
}

fn strip_end<'a>(text: &'a str, end: &str) -> Option<&'a str> {
    let (rest, found) = text.split_at_checked(text.len().checked_sub(end.len())?)?;
    found.eq_ignore_ascii_case(end).then_some(rest)
}
