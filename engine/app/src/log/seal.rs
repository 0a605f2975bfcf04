//! Turning decided events into rows: each is serialised once, and chained to the one before.

use std::sync::Arc;

use clawtrail_schemas::{Content, Digest, Entry, Salt, Seq, to_json};
use rand::{CryptoRng, RngExt};

use super::{Head, Stored};

/// The rows of one commit.
pub(crate) struct Batch {
    pub events: Vec<Stored>,
    /// One for each event.
    pub(super) sealed_contents: Vec<Option<(Salt, String)>>,
    pub contents: Vec<(Seq, Arc<Content>)>,
    pub head: Head,
}

impl Batch {
    pub fn seal(entries: Vec<Entry>, after: Head, rng: &mut impl CryptoRng) -> Self {
        let mut batch = Self {
            events: Vec::with_capacity(entries.len()),
            sealed_contents: Vec::with_capacity(entries.len()),
            contents: Vec::new(),
            head: after,
        };
        for Entry { record, content } in entries {
            let sealed = content.as_ref().map(|content| (rng.random::<Salt>(), to_json(content)));
            let digest = sealed.as_ref().map(|(salt, json)| Digest::of_content(salt, json));
            let facts = record.encode(digest);
            batch.head = Head { seq: record.seq, hash: batch.head.hash.chain(&facts) };
            batch.contents.extend(content.map(|content| (record.seq, content)));
            batch.sealed_contents.push(sealed);
            batch.events.push(Stored { record, facts, hash: batch.head.hash });
        }
        batch
    }
}
