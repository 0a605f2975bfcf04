//! The tools that ship with clawtrail.

mod exec;
pub mod files;

pub use exec::Exec;

/// As in Linux.
const LINKS_MAX: usize = 40;
const PATH_BYTES_MAX: usize = 4096;

/// Longer than any key.
const WORD_BYTES_MAX: usize = 256;

/// How many bytes beside a cut may be half of a secret, which scrubbing would not know.
fn torn_word<'a>(from_the_cut: impl Iterator<Item = &'a u8>) -> usize {
    let ends_word = |byte: &u8| byte.is_ascii_whitespace() || b"\"',".contains(byte);
    from_the_cut.take(WORD_BYTES_MAX).position(ends_word).unwrap_or(0)
}
