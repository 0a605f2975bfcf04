//! Names that machines make up: UUIDs, hashes, tickets and keys.

use crate::identifiers::letters::{
    has_digit, has_letter, has_lower_case, has_upper_case, is_alphabetic, is_hex, is_number,
};
use crate::identifiers::vocabulary::STANDARDS;

/// The shortest hash that git prints.
pub const HASH_DIGITS_MIN: usize = 7;
/// A line of base64 is longer.
const RANDOM_BYTES_MAX: usize = 48;

pub fn is_token(word: &str) -> bool {
    has_digit(word) && (is_opaque(word) || is_ticket(word) || is_numbered_name(word))
}

/// Random enough that a near miss is more likely a slip than a neighbour.
pub fn is_opaque(word: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    if !word.bytes().all(is_plain) {
        return is_digest(word);
    }
    is_uuid(word) || word.split(['-', '_']).any(|part| is_hash(part) || is_random(part))
}

/// `sha256:9f86d081`
pub fn is_digest(word: &str) -> bool {
    without_algorithm(word).is_some_and(|hex| hex.len() >= HASH_DIGITS_MIN && is_hex(hex))
}

pub fn without_algorithm(word: &str) -> Option<&str> {
    let labels = ["sha256:", "sha512:", "sha384:", "sha1:", "md5:", "blake3:"];
    labels.iter().find_map(|label| {
        let (start, rest) = word.split_at_checked(label.len())?;
        start.eq_ignore_ascii_case(label).then_some(rest)
    })
}

/// `react@18.2.0` or `nginx@sha256:9f86d081`
pub fn is_pinned_name(word: &str) -> bool {
    let is_version = |pin: &str| pin.contains('.') && pin.split('.').all(is_number);
    word.split_once('@')
        .is_some_and(|(name, pin)| has_letter(name) && (is_version(pin) || is_digest(pin)))
}

fn is_uuid(word: &str) -> bool {
    word.len() == 36
        && word.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && word.split('-').all(is_hex)
}

fn is_hash(word: &str) -> bool {
    // A shorter number after `0x` is a constant in code.
    let hex = word.strip_prefix("0x").filter(|hex| hex.len() > 16).unwrap_or(word);
    let is_binary = || word.strip_prefix("0b").is_some_and(|bits| bits.bytes().all(|b| b < b'2'));
    hex.len() >= HASH_DIGITS_MIN && is_hex(hex) && has_digit(hex) && has_letter(hex) && !is_binary()
}

/// Random text switches between digits and the two cases more often than camel case does.
fn is_random(word: &str) -> bool {
    if !(9..=RANDOM_BYTES_MAX).contains(&word.len()) || !has_digit(word) || word.starts_with("0x") {
        return false;
    }
    let is_switch = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    let switches = word.as_bytes().windows(2).filter(is_switch).count();
    if has_lower_case(word) && has_upper_case(word) {
        word.len() >= 12 && switches * 3 >= word.len()
    } else {
        switches >= 4 || is_ulid(word)
    }
}

fn is_ulid(word: &str) -> bool {
    word.len() == 26 && word.starts_with('0') && has_letter(word)
}

/// `PROJ-1234`, `CVE-2026-0042` or `order_1048576`
fn is_ticket(word: &str) -> bool {
    let Some((project, number)) = word.split_once(['-', '_']) else { return false };
    if project.len() < 2 || !project.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return false;
    }
    let is_key = !has_lower_case(word) && !word.contains('_') && !STANDARDS.contains(project);
    let is_serial = is_alphabetic(project) && is_number(number) && number.len() >= 5;
    is_serial || (is_key && number.rsplit('-').next().is_some_and(is_number))
}

/// `prod-db-3` or `web-01`, but not `top-10` or `5-year-old`.
pub fn is_numbered_name(word: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    if !word.starts_with(|first: char| first.is_ascii_lowercase()) || !word.bytes().all(is_plain) {
        return false;
    }
    let Some((name, last)) = word.rsplit_once('-') else { return false };
    let is_padded = last.len() > 1 && last.starts_with('0');
    is_padded || (name.contains('-') && has_digit(word))
}
