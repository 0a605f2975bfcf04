//! Cuts a text into the words that might be identifiers. All looking ahead is bounded.

use std::ops::Range;

use super::letters::{is_hex, is_spaced, is_unspaced, is_word, run_end};
use super::shapes::file::{has_extension, has_windows_root};
use super::vocabulary::FOLDERS;
use super::{IDENTIFIER_BYTES_MAX, unspaced};

pub(super) fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at;
            let first = text[start..].chars().next()?;
            let end = match first {
                '[' => bracketed_address_end(text, start),
                '\\' => has_windows_root(&text[start..]).then(|| windows_end(text, start)),
                _ if is_word(first) => Some(word_end(text, start)),
                _ if is_unspaced(first) => unspaced::name_end(text, start, start),
                _ => None,
            };
            match end {
                Some(end) => {
                    at = end;
                    return Some(start..end);
                }
                None if first == '\\' => at += escape_bytes(&text[start..]).unwrap_or(1),
                None if is_unspaced(first) => at = unspaced::next_start(text, start),
                None => at += first.len_utf8(),
            }
        }
    })
}

fn word_end(text: &str, start: usize) -> usize {
    let end = run_end(text, start, is_word);
    let word = &text[start..end];
    if word.as_bytes().windows(3).any(|bytes| bytes == b"://") {
        return url_end(text, start, end);
    }
    let rest = &text[end..];
    let is_windows = rest.starts_with('\\')
        && (has_windows_root(&text[start..])
            || FOLDERS.contains(word)
            || escape_bytes(rest).is_none());
    if is_windows {
        return windows_end(text, start);
    }
    unspaced::name_end(text, start, end).unwrap_or(end)
}

/// The length of the JSON escape that the text begins with.
fn escape_bytes(text: &str) -> Option<usize> {
    match text.as_bytes().get(1)? {
        b'n' | b'r' | b't' | b'"' => Some(2),
        b'u' if text.get(2..6).is_some_and(is_hex) => Some(6),
        _ => None,
    }
}

/// `[2001:db8::1]:443`
fn bracketed_address_end(text: &str, start: usize) -> Option<usize> {
    let close = run_end(text, start + 1, |inner| inner.is_ascii_hexdigit() || inner == ':');
    if !text[start..close].contains(':') || !text[close..].starts_with("]:") {
        return None;
    }
    Some(run_end(text, close + 2, |digit| digit.is_ascii_digit()))
}

fn url_end(text: &str, start: usize, from: usize) -> usize {
    // Where prose touches the start of a URL, it will touch the end as well.
    let is_set_apart = !text[..start].ends_with(is_unspaced);
    let mut open_brackets = 0_usize;
    for (offset, character) in text[from..].char_indices() {
        let before = &text[..from + offset];
        let belongs = match character {
            '(' | '[' => {
                open_brackets += 1;
                true
            }
            ')' | ']' if open_brackets > 0 => {
                open_brackets -= 1;
                true
            }
            '?' | '#' | '&' | '=' | '!' | '$' => true,
            ',' | ';' => {
                let rest = &text[from + offset + 1..];
                rest.starts_with(is_spaced) && !rest.starts_with("http")
            }
            _ if is_unspaced(character) => {
                is_set_apart && (before.ends_with(['/', '=']) || before.ends_with(is_unspaced))
            }
            _ => is_word(character),
        };
        if !belongs {
            return from + offset;
        }
    }
    text.len()
}

fn windows_end(text: &str, start: usize) -> usize {
    let mut end = run_end(text, start, is_word);
    // In JSON the separators are doubled, and a single backslash begins an escape.
    let is_doubled = end > start && text[end..].starts_with("\\\\");
    let separator = if is_doubled { "\\\\" } else { "\\" };
    loop {
        if text[end..].starts_with(separator) {
            end = run_end(text, end + separator.len(), is_word);
        } else if end - start > IDENTIFIER_BYTES_MAX {
            return end;
        } else if let Some(further) = unspaced::name_end(text, start, end) {
            end = further;
        } else if let Some(further) = spaced_folder_end(text, start, end) {
            end = further;
        } else {
            return end;
        }
    }
}

/// The rest of a folder's name, such as ` Files (x86)` after `C:\Program`.
fn spaced_folder_end(text: &str, start: usize, mut end: usize) -> Option<usize> {
    const WORDS_MAX: usize = 3;
    let path = &text[start..end];
    if !has_windows_root(path) || !path.ends_with(is_spaced) || has_extension(path) {
        return None;
    }
    for _ in 0..WORDS_MAX {
        let rest = text[end..].strip_prefix(' ')?;
        rest.strip_prefix(|first: char| first.is_ascii_uppercase() || first == '(')?;
        end = run_end(text, end + 1, |inner| is_spaced(inner) || matches!(inner, '(' | ')'));
        if text[end..].starts_with('\\') {
            return Some(end);
        }
    }
    None
}
