//! Whether one word, taken whole, is an identifier.

pub(super) mod file;
pub(super) mod network;
pub(super) mod token;

use super::IDENTIFIER_BYTES_MAX;
use super::vocabulary::{BARE_FILES, LOOKALIKES};

pub(super) fn is_identifier(word: &str) -> bool {
    if !(3..=IDENTIFIER_BYTES_MAX).contains(&word.len()) {
        return false;
    }
    let has = |mark: u8| word.bytes().any(|byte| byte == mark);
    if has(b'/') || has(b'\\') {
        return network::is_url(word) || network::is_remote_path(word) || file::is_path(word);
    }
    if has(b'@') {
        return network::is_mailbox(word) || token::is_pinned_name(word);
    }
    if has(b':') {
        return token::is_digest(word) || network::is_address(word);
    }
    if has(b'.') {
        let is_code = word.starts_with("self.") || word.starts_with("this.");
        return (file::is_file_name(word) || network::is_host(word))
            && !is_code
            && !LOOKALIKES.contains(word);
    }
    token::is_token(word) || (word.ends_with("file") && BARE_FILES.contains(word))
}
