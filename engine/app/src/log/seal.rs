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
    pub fn after(head: Head) -> Self {
        Self { events: Vec::new(), sealed_contents: Vec::new(), contents: Vec::new(), head }
    }

    pub fn seal(&mut self, entries: Vec<Entry>, rng: &mut impl CryptoRng) {
        self.events.reserve(entries.len());
        self.sealed_contents.reserve(entries.len());
        for Entry { record, content } in entries {
            let sealed = content.as_ref().map(|content| (rng.random::<Salt>(), to_json(content)));
            let digest = sealed.as_ref().map(|(salt, json)| Digest::of_content(salt, json));
            let facts = record.encode(digest);
            self.head = Head { seq: record.seq, hash: self.head.hash.chain(&facts) };
            self.contents.extend(content.map(|content| (record.seq, content)));
            self.sealed_contents.push(sealed);
            self.events.push(Stored { record, facts, hash: self.head.hash });
        }
    }
}
