//! The identifiers in a text.

use super::IDENTIFIER_BYTES_MAX;
use super::letters::{is_alphabetic, is_number, trim};
use super::shapes::file::SLASHES;
use super::shapes::is_identifier;
use super::words::words;

/// In order of appearance, repeats included. Takes linear time.
pub fn find(text: &str) -> impl Iterator<Item = &str> {
    words(text).flat_map(|range| {
        let (word, after) = (&text[range.clone()], &text[range.end..]);
        let mut found = Vec::new();
        let is_plain = word.len() < 3 || (is_alphabetic(word) && !word.ends_with("file"));
        if !is_plain && !is_call(word, after) {
            look_in(word, &mut found);
        }
        found
    })
}

/// `response.json()` is no file.
fn is_call(word: &str, after: &str) -> bool {
    let is_member = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b':');
    let ends_in_letter = word.ends_with(|last: char| last.is_ascii_alphabetic());
    after.starts_with('(') && word.contains('.') && ends_in_letter && word.bytes().all(is_member)
}

fn look_in<'a>(word: &'a str, found: &mut Vec<&'a str>) {
    if let Some(url) = url_in(word) {
        return found.extend(Some(url).filter(|url| is_identifier(url)));
    }
    if word.len() > IDENTIFIER_BYTES_MAX {
        return;
    }
    // An ellipsis, a range of commits, or a dash typed as two hyphens.
    let mark = ["...", "..", "--"].into_iter().find(|mark| has_pair(word) && word.contains(mark));
    match mark {
        Some(mark) if !word.contains(SLASHES) && !word.contains("xn--") => {
            word.split(mark).for_each(|piece| look_between_colons(piece, found));
        }
        _ => look_between_colons(word, found),
    }
}

fn has_pair(word: &str) -> bool {
    word.as_bytes().windows(2).any(|pair| matches!(pair, b".." | b"--"))
}

/// A word may be a label and its value, a file and a line number, or a list.
fn look_between_colons<'a>(word: &'a str, found: &mut Vec<&'a str>) {
    let word = trim(word);
    if is_identifier(word) {
        return found.push(word);
    }
    let Some((label, value)) = word.split_once(':') else { return };
    if is_alphabetic(label) && is_identifier(value) {
        return found.push(value);
    }
    // Two colons are a path in code.
    if !word.contains("::") {
        let pieces = word.split(':').filter(|piece| !is_number(piece)).map(trim);
        found.extend(pieces.filter(|piece| is_identifier(piece)));
    }
}

/// Without its query, if it is too long to keep whole.
fn url_in(word: &str) -> Option<&str> {
    let colon = word.as_bytes().windows(3).position(|bytes| bytes == b"://")?;
    let is_in_scheme = |inner: char| inner.is_ascii_alphanumeric() || inner == '+';
    let start = word[..colon].trim_end_matches(is_in_scheme).len();
    let url = word[start..].trim_end_matches(['.', ':', '?', '!', '(', '[', '~']);
    let url = if word.starts_with('_') { url.trim_end_matches('_') } else { url };
    if url.len() > IDENTIFIER_BYTES_MAX { url.split(['?', '#']).next() } else { Some(url) }
}
