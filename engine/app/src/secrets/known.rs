//! Telling a secret from a setting, and from text so ordinary that hiding it would do harm.

use std::collections::BTreeSet;
use std::fmt;

use percent_encoding::percent_decode_str;
use url::Url;

const SECRET_BYTES_MIN: usize = 8;
/// `postgres` and `not-needed` stand where secrets do, and in ordinary text as well.
const WORDS_BYTES_MIN: usize = 12;
/// The last word of a name that holds a secret.
const SECRET_WORDS: &str = "apikey auth authorization cookie credential credentials key pass \
    passphrase passwd password pat secret token";
const HARMLESS_KEYS: [&str; 3] = ["mainKey", "publicKey", "sessionKey"];

#[derive(Default, Clone)]
pub(crate) struct KnownSecrets(BTreeSet<String>);

impl KnownSecrets {
    pub(super) fn texts(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.texts().cloned());
    }

    /// Also the parts that show up by themselves: what follows `Bearer`, or one line of a key.
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        let after_scheme = ["Bearer ", "Basic ", "Token "].map(|it| secret.strip_prefix(it));
        let parts = secret.split_whitespace().filter(|part| looks_random(part));
        let all = parts.chain(after_scheme.into_iter().flatten()).chain([secret]);
        self.0.extend(all.filter(|text| is_distinctive(text)).map(str::to_owned));
    }

    /// For a value that may or may not be secret.
    pub fn add_by_name(&mut self, name: &str, value: &str) {
        if names_a_secret(name) {
            self.add(value);
        }
        self.add_from_url(value);
    }

    pub fn add_if_random(&mut self, value: &str) {
        if looks_random(value) {
            self.add(value);
        }
    }

    /// The credentials in it, if it is a URL. The server's name is no secret.
    pub fn add_from_url(&mut self, text: &str) {
        let Some(url) = Url::parse(text.trim()).ok().filter(Url::has_authority) else { return };
        match url.password() {
            Some(password) => {
                self.add_encoded(password);
                // Even a password that is a plain word is told apart by what stands before it.
                self.add_encoded(&format!("{}:{password}", url.username()));
            }
            None if url.scheme().starts_with("postgres") => {}
            None => self.add_encoded(url.username()),
        }
        let pairs = url.query().unwrap_or_default().split('&').filter_map(|it| it.split_once('='));
        for (name, value) in pairs {
            if names_a_secret(name) || looks_random(value) {
                self.add_encoded(value);
            }
        }
        url.path().split('/').for_each(|segment| self.add_if_random(segment));
    }

    fn add_encoded(&mut self, secret: &str) {
        self.add(secret);
        self.add(&percent_decode_str(secret).decode_utf8_lossy());
    }
}

impl fmt::Debug for KnownSecrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KnownSecrets").finish_non_exhaustive()
    }
}

fn is_distinctive(text: &str) -> bool {
    let is_words = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    text.len() >= if is_words { WORDS_BYTES_MIN } else { SECRET_BYTES_MIN }
}

/// `botToken`, `X-Api-Key` and `DB_PASSWORD` do; `tokenFile` and `mickey` do not.
fn names_a_secret(name: &str) -> bool {
    let last = name.rsplit(['_', '-', '.']).next().unwrap_or(name);
    let hump = last.rfind(char::is_uppercase).unwrap_or(0);
    let is_secret = |word: &str| SECRET_WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    (is_secret(last) || is_secret(&last[hump..])) && !HARMLESS_KEYS.contains(&name)
}

/// Letters and digits, longer or less broken up than a name that a person would choose.
fn looks_random(text: &str) -> bool {
    let is_mixed = |text: &str| {
        text.contains(|it: char| it.is_ascii_digit()) && text.contains(char::is_alphabetic)
    };
    let mut runs = text.split(|it: char| !it.is_ascii_alphanumeric());
    let is_one_long_word = text.len() >= 32 && !text.contains([' ', '/', ',']);
    (is_one_long_word && is_mixed(text)) || runs.any(|run| run.len() >= 16 && is_mixed(run))
}

/// Errs towards yes: a long word counts wherever it stands in the name.
pub(crate) fn may_name_a_secret(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let mut telling =
        SECRET_WORDS.split_whitespace().filter(|word| !matches!(*word, "pass" | "pat"));
    names_a_secret(name) || telling.any(|word| lower.contains(word))
}
