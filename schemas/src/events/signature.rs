//! Signed heads, which let someone who trusts a key trust the log.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, EventId, Seq};

/// The gateway's key vouches for the event just before this one, and so for all before that.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogSigned {
    /// The id of the log's first event.
    pub log: EventId,
    pub head: Seq,
    pub head_hash: Digest,
    pub public_key: PublicKey,
    /// Ed25519, over [`LogSigned::message`].
    #[serde(with = "const_hex::serde::no_prefix")]
    #[schemars(with = "String", pattern("^[0-9a-f]{128}$"))]
    pub signature: [u8; 64],
}

impl LogSigned {
    pub const KIND: &str = "log.signed";

    pub fn message(log: EventId, head: Seq, head_hash: Digest) -> String {
        format!("clawtrail log.signed v1\n{log}\n{head}\n{head_hash}")
    }
}

/// An Ed25519 public key, written as lower-case hex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(#[serde(with = "const_hex::serde::no_prefix")] pub [u8; 32]);

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&const_hex::encode(self.0))
    }
}
