//! The stable name of a conversation.

use std::fmt::Display;
use std::str::FromStr;

use smol_str::{StrExt, format_smolstr};

use crate::ids::{NAME_BYTES_MAX, check_printable, is_name, text_id};
use crate::{AgentId, Digest, IdError, PeerKind, RunId};

text_id!(
    /// `agent:<agent>:<rest>`, in lower case.
    SessionKey
);

impl SessionKey {
    /// Room for a peer id and a thread id of which every byte had to be escaped.
    const BYTES_MAX: usize = 2048;
    /// What follows the agent may be put under another agent, and must still make a key.
    const REST_BYTES_MAX: usize = Self::BYTES_MAX - "agent::".len() - NAME_BYTES_MAX;

    /// `rest` must be printable and in lower case already.
    pub fn new(agent: &AgentId, rest: impl Display) -> Self {
        Self(format_smolstr!("agent:{agent}:{rest}"))
    }

    /// For a key that was put together with care elsewhere, where speed counts.
    pub fn from_built(key: &str) -> Self {
        debug_assert!(key.parse::<Self>().is_ok(), "{key}");
        Self(key.into())
    }

    pub fn main(agent: &AgentId) -> Self {
        Self::new(agent, "main")
    }

    pub fn subagent(agent: &AgentId, depth: u32, run: RunId) -> Self {
        let run = run.to_string().to_ascii_lowercase();
        Self::new(agent, format_args!("subagent:{depth}:{run}"))
    }

    /// Reads what a person typed: a whole key, or a short name for a session of `agent`.
    pub fn from_key_or_name(text: &str, agent: &AgentId) -> Result<Self, IdError> {
        check_printable(text, Self::BYTES_MAX)?;
        let folded = text.trim().to_lowercase_smolstr();
        let key: Self = if folded.starts_with("agent:") {
            folded.parse()?
        } else {
            format!("agent:{agent}:{folded}").parse()?
        };
        if key.rest().len() > Self::REST_BYTES_MAX {
            return Err(IdError::TooLong(Self::REST_BYTES_MAX));
        }
        Ok(key)
    }

    pub fn agent(&self) -> AgentId {
        AgentId::from_checked(self.parts().0)
    }

    /// What follows `agent:<agent>:`.
    pub fn rest(&self) -> &str {
        self.parts().1
    }

    pub fn is_main(&self) -> bool {
        self.rest() == "main"
    }

    pub fn is_subagent(&self) -> bool {
        self.rest().starts_with("subagent:")
    }

    /// As a config writes one: of the whole key, or of its rest.
    pub fn has_prefix(&self, prefix: &str) -> bool {
        let prefix = prefix.trim().to_lowercase();
        self.0.starts_with(&prefix) || self.rest().starts_with(&prefix)
    }

    /// The kind of chat, if the key is that of a group or a channel.
    pub fn group_kind(&self) -> Option<PeerKind> {
        let kind = self.rest().split(':').nth(1)?;
        [PeerKind::Group, PeerKind::Channel].into_iter().find(|it| it.as_str() == kind)
    }

    /// What the log indexes in place of the key: the first eight bytes of its SHA-256.
    pub fn index_hash(&self) -> i64 {
        Self::index_hash_of(&self.0)
    }

    pub(crate) fn index_hash_of(key: &str) -> i64 {
        i64::from_be_bytes(Digest::of(key.as_bytes()).prefix())
    }

    fn parts(&self) -> (&str, &str) {
        split(&self.0).unwrap_or_default()
    }
}

fn split(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix("agent:")?.split_once(':')
}

impl FromStr for SessionKey {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        check_printable(text, Self::BYTES_MAX)?;
        match split(text) {
            Some((agent, rest)) if is_name(agent) && !rest.is_empty() => Ok(Self(text.into())),
            _ => Err(IdError::NotASessionKey(text.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_and_the_whole_key_mean_the_same_session() {
        let typed = |text| SessionKey::from_key_or_name(text, &AgentId::MAIN);
        assert_eq!(typed(" Work ").unwrap().as_str(), "agent:main:work");
        assert_eq!(typed("AGENT:Main:work"), typed("work"));
        assert!(typed("agent:a.b:work").is_err());
        assert!(typed("agent:main:").is_err());
    }
}
