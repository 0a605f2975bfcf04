//! File names and paths.

use super::token::is_token;
use crate::identifiers::letters::{has_digit, has_letter, has_upper_case, is_number, is_spaced};
use crate::identifiers::vocabulary::{BARE_FILES, EXTENSIONS, FOLDERS, has_in_any_case};

pub const SLASHES: [char; 2] = ['/', '\\'];

pub fn is_file_name(word: &str) -> bool {
    let Some((stem, extension)) = word.rsplit_once('.') else { return false };
    if stem.is_empty() || word.starts_with(".env.") {
        return !stem.is_empty() || BARE_FILES.contains(word);
    }
    if stem.ends_with('.') {
        return false;
    }
    // `syslog.log.1` and `libssl.so.3`
    if is_number(extension) {
        return has_extension(stem);
    }
    // "B.C" and "N.H" are initials.
    let is_initial = extension.len() == 1 && (stem.len() == 1 || has_upper_case(extension));
    has_extension(word) && !is_initial
}

pub fn has_extension(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(_, extension)| has_in_any_case(&EXTENSIONS, extension))
}

/// `C:\`, `\\server`, `.\` or `..\`
pub fn has_windows_root(text: &str) -> bool {
    match text.as_bytes() {
        [drive, b':', b'\\', ..] => drive.is_ascii_alphabetic(),
        // A sentence ends, and then a line, in JSON.
        [b'.', b'\\', b'n' | b'r' | b'"', ..] => false,
        [b'\\', b'\\', ..] | [b'.', b'\\', ..] | [b'.', b'.', b'\\', ..] => true,
        _ => false,
    }
}

pub fn is_path(word: &str) -> bool {
    let has_drive = matches!(word.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..]);
    let path = if has_drive { &word[2..] } else { word };
    if path.contains(':') || path.contains("...") || !has_letter(path) || is_base64(path) {
        return false;
    }
    let names = || path.split(SLASHES).filter(|name| !name.is_empty());
    let is_anchored = ["./", "../", "~/", ".\\", "..\\"].iter().any(|dots| path.starts_with(dots));
    if has_drive || is_anchored || names().next_back().is_some_and(is_file_name) {
        return true;
    }
    let is_deep = names().nth(1).is_some();
    let has_folder = || names().any(|name| FOLDERS.contains(name));
    if path.starts_with("\\\\") {
        // Unlike an escape in a pattern, such as `\\d\\w`.
        return is_deep && names().all(|name| name.len() > 2);
    }
    if path.starts_with('/') {
        return !path.starts_with("//") && (is_deep || has_folder());
    }
    // Words alone are a choice: "and/or", "read/write/execute".
    let is_folder = path.ends_with('/') && path.starts_with(is_spaced);
    is_deep && (is_folder || has_folder() || names().any(is_token))
}

fn is_base64(path: &str) -> bool {
    let is_in_alphabet = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'/' | b'+');
    let is_jumble = |name: &str| name.len() >= 12 && has_digit(name) && has_upper_case(name);
    path.bytes().all(is_in_alphabet)
        && (path.contains('+') || (path.len() >= 60 && path.split('/').any(is_jumble)))
}
