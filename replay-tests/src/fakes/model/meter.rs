//! Counting tokens, crudely, and remembering which prefixes are cached.

use std::collections::HashSet;

use super::wire::fingerprint;
use super::{Chat, ChatMessage};

const IMAGE_TOKENS: u64 = 1000;
const LOOK_BACK_BLOCKS: usize = 20;
const PREFIXES_MAX: usize = 100_000;

pub(super) fn count(text: &str) -> u64 {
    text.len().div_ceil(4) as u64
}

impl Chat {
    /// A token for each four bytes, and a thousand for an image. Reasoning is free.
    pub fn tokens(&self) -> u64 {
        self.tool_tokens() + self.messages.iter().map(message_tokens).sum::<u64>()
    }

    fn tool_tokens(&self) -> u64 {
        let texts =
            self.tools.iter().flat_map(|tool| [&tool.name, &tool.description, &tool.parameters]);
        texts.map(|text| count(text)).sum()
    }
}

fn message_tokens(message: &ChatMessage) -> u64 {
    let calls = message.calls.iter().flat_map(|call| [&call.name, &call.arguments]);
    let texts = message.content.iter().chain(calls).map(|text| count(text));
    texts.sum::<u64>() + IMAGE_TOKENS * message.images.len() as u64
}

/// A request up to the end of one of its messages.
pub(super) struct Prefix {
    pub fingerprint: u64,
    tokens: u64,
}

/// One for each message.
pub(super) fn prefixes(chat: &Chat) -> Vec<Prefix> {
    let (mut hash, mut tokens) = (fingerprint((&chat.model, &chat.tools)), chat.tool_tokens());
    let extend = |message| {
        hash = fingerprint((hash, message));
        tokens += message_tokens(message);
        Prefix { fingerprint: hash, tokens }
    };
    chat.messages.iter().map(extend).collect()
}

#[derive(Default)]
pub(super) struct CacheMarks {
    /// Indexes of messages.
    pub marked: Vec<usize>,
    /// For each message, how many blocks there are up to its end.
    pub blocks: Vec<usize>,
}

impl CacheMarks {
    fn can_find(&self, message: usize) -> bool {
        let is_near = |mark: usize| self.blocks[mark] - self.blocks[message] < LOOK_BACK_BLOCKS;
        self.marked.iter().any(|mark| *mark >= message && is_near(*mark))
    }
}

#[derive(Default)]
pub(super) struct Tokens {
    /// With those that were read from the cache or written to it.
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
}

#[derive(Default)]
pub(super) struct Cache(HashSet<u64>);

impl Cache {
    /// With marks, only what is marked is written, and writing is charged for.
    pub fn charge(
        &mut self,
        input: u64,
        prefixes: &[Prefix],
        marks: Option<&CacheMarks>,
    ) -> Tokens {
        if self.0.len() > PREFIXES_MAX {
            self.0.clear();
        }
        let found = prefixes.iter().enumerate().rfind(|(message, prefix)| {
            self.0.contains(&prefix.fingerprint)
                && marks.is_none_or(|marks| marks.can_find(*message))
        });
        let cached = found.map_or(0, |(_, prefix)| prefix.tokens);

        let mut tokens = Tokens { input, cached, ..Tokens::default() };
        match marks {
            None => self.0.extend(prefixes.iter().map(|prefix| prefix.fingerprint)),
            Some(marks) => {
                for prefix in marks.marked.iter().filter_map(|mark| prefixes.get(*mark)) {
                    self.0.insert(prefix.fingerprint);
                    tokens.cache_write = prefix.tokens.saturating_sub(cached);
                }
            }
        }
        tokens
    }
}
