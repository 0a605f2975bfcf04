//! The hashes of the stored format. `docs/log-format.md` states each formula.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

use crate::{ExternalId, RunId};

/// Random bytes that keep erased content from being guessed from its digest.
pub type Salt = [u8; 16];

/// A SHA-256 value, written as lower-case hex. The default, all zeros, precedes the first event.
#[derive(Default, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// No part may hold a NUL, which ends each of them.
    pub fn of_parts(parts: &[&str]) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update(part);
            hasher.update([0]);
        }
        Self(hasher.finalize().into())
    }

    pub fn of_content(salt: &Salt, content: &str) -> Self {
        Self(Sha256::new_with_prefix(salt).chain_update(content).finalize().into())
    }

    /// The hash of the event with these facts, where `self` is the hash of the event before it.
    #[must_use]
    pub fn chain(self, facts: &str) -> Self {
        self.chain_digest(Self::of(facts.as_bytes()))
    }

    /// The same from the digest of the facts, which discloses none of them.
    #[must_use]
    pub fn chain_digest(self, facts: Self) -> Self {
        Self(Sha256::new_with_prefix(self.0).chain_update(facts.0).finalize().into())
    }

    pub fn prefix<const BYTES: usize>(&self) -> [u8; BYTES] {
        std::array::from_fn(|index| self.0[index])
    }

    /// With nothing that can be misread: no 0, O, 1 or I.
    pub fn readable<const LENGTH: usize>(&self) -> String {
        const ALPHABET: &[u8; 32] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";
        self.prefix::<LENGTH>()
            .map(|byte| char::from(ALPHABET[usize::from(byte % 32)]))
            .iter()
            .collect()
    }

    pub fn hex(&self) -> const_hex::Buffer<32> {
        const_hex::Buffer::new().const_format(&self.0)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.hex().as_str())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(self.hex().as_str())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        const_hex::serde::deserialize(input).map(Self)
    }
}

/// The first eight bytes of a digest, as hex: enough to notice a mistake, where the chain of
/// hashes guards against malice.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShortDigest(#[serde(with = "const_hex::serde::no_prefix")] pub [u8; 8]);

/// Names something that the log holds at most once, such as an inbound message or a caller's request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct OnceKey(pub [u8; 16]);

impl OnceKey {
    pub fn of_spawn(token: &ExternalId, key: &ExternalId) -> Self {
        Self::of(&["spawn", token.as_str(), key.as_str()])
    }

    pub fn of_send(token: &ExternalId, key: &ExternalId) -> Self {
        Self::of(&["send", token.as_str(), key.as_str()])
    }

    pub fn of_run(run: RunId) -> Self {
        Self::of(&["run", &run.to_string()])
    }

    pub fn of_hook(key: Digest) -> Self {
        Self::of(&["hook", key.hex().as_str()])
    }

    pub(crate) fn of(parts: &[&str]) -> Self {
        Self(Digest::of_parts(parts).prefix())
    }
}
