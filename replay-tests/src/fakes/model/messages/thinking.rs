//! Thinking is signed, together with all that came before it.

use serde::Deserialize;

use crate::fakes::model::meter::prefixes;
use crate::fakes::model::wire::{Refusal, fingerprint, require};
use crate::fakes::{Chat, ChatMessage};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Mode {
    Adaptive,
    Enabled { budget_tokens: u32 },
    Disabled,
}

impl Mode {
    pub fn check(self, chat: &Chat, max_tokens: u32) -> Result<(), Refusal> {
        let Self::Enabled { budget_tokens } = self else { return Ok(()) };
        require((1024..max_tokens).contains(&budget_tokens), || {
            "thinking.budget_tokens must be at least 1024, and less than `max_tokens`".into()
        })?;
        let opens_turn = |pair: &[ChatMessage]| pair[1].role == "user" && pair[0].role != "tool";
        let start = chat.messages.windows(2).rposition(opens_turn).map_or(0, |before| before + 1);
        let first_reply = chat.messages[start..].iter().find(|message| message.role == "assistant");
        require(first_reply.is_none_or(|reply| !reply.reasoning.is_empty()), || {
            "Expected `thinking` or `redacted_thinking`, but found `tool_use`.".into()
        })
    }
}

pub(super) struct Signed {
    /// The index of the message that holds it.
    pub message: usize,
    pub thinking: String,
    pub signature: String,
}

pub(super) fn sign(thinking: &str, seal: u64) -> String {
    format!("{:x}.{seal:x}", fingerprint(thinking))
}

/// Returns the seal for the thoughts of the next reply.
pub(super) fn verify(chat: &Chat, thoughts: &[Signed]) -> Result<u64, Refusal> {
    let prefixes = prefixes(chat);
    let seal = |message: usize| prefixes[..message].last().map_or(0, |prefix| prefix.fingerprint);
    for Signed { message, thinking, signature } in thoughts {
        let expected = sign(thinking, seal(*message));
        let invalid = "Invalid `signature` in `thinking` block";
        require(signature.split('.').next() == expected.split('.').next(), || invalid.into())?;
        require(*signature == expected, || {
            format!("{invalid}. The block is bound to a different conversation.")
        })?;
    }
    Ok(seal(prefixes.len()))
}
