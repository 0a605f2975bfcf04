//! File names that hold Chinese, Japanese, Korean or Thai letters.
//!
//! Such prose touches the names in it, so a change of script ends a word: `打开deploy.yaml`. It
//! does not where punctuation or a number joins the two (`报告_v2.xlsx`), or quotes enclose them.
//! Nothing shows where `请打开报告.xlsx` begins, so the whole clause is kept, which loses nothing.

use super::IDENTIFIER_BYTES_MAX;
use super::letters::{is_number, is_unspaced, is_word, run_end, trim};
use super::shapes::file::{SLASHES, has_extension, is_path};

/// Twenty letters.
const RUN_BYTES_MAX: usize = 60;
const RUNS_MAX: usize = 4;
const QUOTES: [(char, char); 4] = [('`', '`'), ('《', '》'), ('「', '」'), ('“', '”')];

/// The end of a name that begins at `start`, and goes on in an unspaced script at `from`.
pub(super) fn name_end(text: &str, start: usize, from: usize) -> Option<usize> {
    text[from..].strip_prefix(is_unspaced)?;
    let (before, after) = text.split_at(start);
    let window = &after[..after.floor_char_boundary(IDENTIFIER_BYTES_MAX)];
    if !window.contains('.') && !before.ends_with('`') && !text[start..from].contains(SLASHES) {
        return None;
    }
    let from = Some(from - start).filter(|from| *from < window.len())?;
    let end = quoted_end(before, window).or_else(|| joined_end(window, from))?;
    (end >= from).then_some(start + end)
}

/// Where to look next, when no name begins at the start of this run.
pub(super) fn next_start(text: &str, start: usize) -> usize {
    let end = run_end(text, start, is_unspaced);
    let last_letters = text.ceil_char_boundary(end.saturating_sub(RUN_BYTES_MAX));
    if last_letters > start { last_letters } else { end }
}

fn quoted_end(before: &str, text: &str) -> Option<usize> {
    let (_, close) = QUOTES.iter().find(|(open, _)| before.ends_with(*open))?;
    let end = run_end(text, 0, |inner| is_word(inner) || is_unspaced(inner) || inner == '\\');
    let name = &text[..end];
    let is_name = has_extension(name) || is_path(name);
    (text[end..].starts_with(*close) && is_name).then_some(end)
}

fn joined_end(text: &str, from: usize) -> Option<usize> {
    let mut word = &text[..from];
    let is_in_path = word.contains(SLASHES);
    let mut folder_end = None;
    let mut end = from;
    for _ in 0..RUNS_MAX {
        let leads_on = word.is_empty() || word.ends_with(['/', '\\', '_', '-']) || is_count(word);
        if !leads_on {
            break;
        }
        let run = end..run_end(text, end, is_unspaced);
        end = run_end(text, run.end, |inner| is_word(inner) || (is_in_path && inner == '\\'));
        word = &text[run.end..end];
        if run.is_empty() || run.len() > RUN_BYTES_MAX || !is_joined(word, is_in_path) {
            break;
        }
        if has_extension(word.trim_end_matches(['.', '-'])) {
            return Some(end);
        }
        if is_in_path && word.starts_with(SLASHES) {
            folder_end = Some(end);
        }
    }
    folder_end
}

/// Whether `word` carries on the name that the letters before it began.
fn is_joined(word: &str, is_in_path: bool) -> bool {
    if word.contains(':') || word.contains("..") || word.starts_with("./") || word.starts_with("__")
    {
        return false;
    }
    if word.starts_with(SLASHES) {
        return is_in_path || word.len() == 1;
    }
    let stem = word.split_once('.').map_or(word, |(stem, _)| stem);
    word.starts_with(['.', '_', '-']) || is_count(trim(stem))
}

/// A year, a month or a version.
fn is_count(word: &str) -> bool {
    word.len() <= 8 && is_number(word.strip_prefix(['v', 'V']).unwrap_or(word))
}
