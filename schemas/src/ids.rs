//! Identifiers. Each is its own type, and one that comes from outside is checked when it is made.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};
use smol_str::{SmolStr, StrExt, ToSmolStr};
use ulid::Ulid;

use crate::Timestamp;

const NAME_BYTES_MAX: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum IdError {
    #[error("an id cannot be blank")]
    Blank,
    #[error("an id can be at most {0} bytes long")]
    TooLong(usize),
    #[error("an id cannot hold control characters")]
    ControlCharacter,
    #[error("{0:?} is not a valid name: use up to 64 letters, digits, `-` and `_`")]
    NotAName(String),
    #[error("{0:?} is not a model: write it as \"provider/model\"")]
    NotAModel(String),
    #[error("{0:?} is not a session key: write it as \"agent:<agent>:<name>\"")]
    NotASessionKey(String),
}

/// A position in the log. The first event is 1, and there are no gaps.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Seq(pub u64);

impl Seq {
    /// The position before the first event.
    pub const ZERO: Self = Self(0);
    /// Beyond every event, yet within Postgres's `bigint`.
    pub const END: Self = Self(i64::MAX as u64);

    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    #[must_use]
    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

impl fmt::Display for Seq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Unlike a position, which a restored backup uses again, an event's id is never repeated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EventId(Ulid);

impl EventId {
    pub fn new(at: Timestamp, entropy: u128) -> Self {
        Self(Ulid::from_parts(at.millis().unsigned_abs(), entropy))
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One execution of a subagent: the id of the event that granted it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId(pub EventId);

impl FromStr for RunId {
    type Err = ulid::DecodeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim().parse().map(|id| Self(EventId(id)))
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Declares a cheaply cloned text id whose only constructor is its `FromStr`.
macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": ["string", "integer"] })
            }
        }

        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub struct $name(smol_str::SmolStr);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $crate::ids::text_or_integer(input)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use text_id;

/// Platforms and people write numeric ids without quotes.
pub(crate) fn text_or_integer<'de, D: Deserializer<'de>>(input: D) -> Result<SmolStr, D::Error> {
    struct Visitor;

    impl de::Visitor<'_> for Visitor {
        type Value = SmolStr;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string or an integer")
        }

        fn visit_str<E>(self, text: &str) -> Result<SmolStr, E> {
            Ok(text.into())
        }

        fn visit_i64<E>(self, number: i64) -> Result<SmolStr, E> {
            Ok(number.to_smolstr())
        }

        fn visit_u64<E>(self, number: u64) -> Result<SmolStr, E> {
            Ok(number.to_smolstr())
        }
    }

    input.deserialize_any(Visitor)
}

pub(crate) fn check_printable(text: &str, bytes_max: usize) -> Result<(), IdError> {
    if text.trim().is_empty() {
        Err(IdError::Blank)
    } else if text.len() > bytes_max {
        Err(IdError::TooLong(bytes_max))
    } else if text.contains(char::is_control) {
        Err(IdError::ControlCharacter)
    } else {
        Ok(())
    }
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
}

/// A name is safe inside a session key, and as a token of a NATS subject.
pub(crate) fn is_name(text: &str) -> bool {
    (1..=NAME_BYTES_MAX).contains(&text.len()) && text.chars().all(is_name_character)
}

/// The nearest name, in lower case: `My Bot!` becomes `my-bot`. It may be empty.
fn slug(text: &str) -> SmolStr {
    let folded = text.trim().to_lowercase_smolstr();
    if is_name(&folded) && !folded.starts_with(['-', '_']) {
        return folded;
    }
    let words: Vec<_> =
        folded.split(|c| !is_name_character(c)).filter(|word| !word.is_empty()).collect();
    words.join("-").trim_matches('-').chars().take(NAME_BYTES_MAX).collect()
}

text_id!(
    /// Any text is taken as the nearest name, and text with nothing usable in it as `main`.
    AgentId
);

impl FromStr for AgentId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        Ok(Some(slug(text)).filter(|name| !name.is_empty()).map_or(Self::MAIN, Self))
    }
}

text_id!(
    /// A chat platform, or another way in and out.
    ChannelId
);

impl FromStr for ChannelId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        let name = text.trim();
        if is_name(name) {
            Ok(Self(name.to_ascii_lowercase_smolstr()))
        } else {
            Err(not_a_name(text))
        }
    }
}

text_id!(
    /// One of our identities on a channel; never the sender. Text is taken as the nearest name.
    AccountId
);

impl FromStr for AccountId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        match slug(text) {
            // OpenClaw reserves these, so a config that has one means no account by it.
            name if ["", "__proto__", "prototype", "constructor"].contains(&name.as_str()) => {
                Err(not_a_name(text))
            }
            name => Ok(Self(name)),
        }
    }
}

fn not_a_name(text: &str) -> IdError {
    IdError::NotAName(text.chars().take(80).collect())
}

text_id!(
    /// Text from a config that is compared with an id. It may be blank, and then matches nothing.
    Pattern
);

impl FromStr for Pattern {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        Ok(Self(text.into()))
    }
}

impl AgentId {
    pub const MAIN: Self = Self(SmolStr::new_inline("main"));

    pub(crate) fn from_checked(name: &str) -> Self {
        Self(name.into())
    }
}

impl ChannelId {
    /// The gateway's own RPC clients. Internal: they read replies from the log, so none is sent.
    pub const WEBCHAT: Self = Self(SmolStr::new_inline("webchat"));
}

impl AccountId {
    pub const DEFAULT: Self = Self(SmolStr::new_inline("default"));
}

text_id!(
    /// An id that another system chose, kept exactly as it was received.
    ExternalId
);

impl ExternalId {
    pub const BYTES_MAX: usize = 256;
    /// In a config's list or map: everyone, or every other.
    pub const ANY: Self = Self(SmolStr::new_inline("*"));
    /// Whoever holds the gateway's token.
    pub const OPERATOR: Self = Self(SmolStr::new_inline("operator"));
}

impl From<u64> for ExternalId {
    fn from(number: u64) -> Self {
        Self(number.to_smolstr())
    }
}

impl From<i64> for ExternalId {
    fn from(number: i64) -> Self {
        Self(number.to_smolstr())
    }
}

impl FromStr for ExternalId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        check_printable(text, Self::BYTES_MAX)?;
        Ok(Self(text.into()))
    }
}

text_id!(
    /// `provider/model`. The model's own name may hold further slashes.
    ModelRef
);

impl ModelRef {
    pub fn provider(&self) -> &str {
        self.0.split_once('/').map_or("", |(provider, _)| provider)
    }

    pub fn model(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, model)| model)
    }
}

impl FromStr for ModelRef {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        check_printable(text, ExternalId::BYTES_MAX)?;
        match text.trim().split_once('/') {
            Some((provider, model)) if is_name(provider) && !model.is_empty() => {
                let provider = provider.to_ascii_lowercase_smolstr();
                Ok(Self(smol_str::format_smolstr!("{provider}/{model}")))
            }
            _ => Err(IdError::NotAModel(text.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outside_id_is_kept_exactly_or_refused() {
        assert_eq!(" A.b *".parse::<ExternalId>().unwrap().as_str(), " A.b *");
        assert_eq!(serde_json::from_str::<ExternalId>("-100").unwrap().as_str(), "-100");
        assert_eq!(" \t".parse::<ExternalId>(), Err(IdError::Blank));
        assert_eq!("a\0b".parse::<ExternalId>(), Err(IdError::ControlCharacter));
        assert_eq!("x".repeat(257).parse::<ExternalId>(), Err(IdError::TooLong(256)));
    }

    #[test]
    fn a_name_folds_case_and_cannot_break_a_subject() {
        assert_eq!(" Main ".parse(), Ok(AgentId::MAIN));
        for (text, name) in
            [("a.b", "a-b"), ("My Bot!", "my-bot"), ("a- b", "a--b"), ("*", "main"), ("_x", "_x")]
        {
            assert_eq!(text.parse::<AgentId>().unwrap().as_str(), name);
        }
        assert!("a.b".parse::<ChannelId>().is_err() && ">".parse::<AccountId>().is_err());
    }

    #[test]
    fn a_model_keeps_its_own_slashes_and_case() {
        let model: ModelRef = "OpenRouter/Qwen/Qwen3".parse().unwrap();
        assert_eq!((model.provider(), model.model()), ("openrouter", "Qwen/Qwen3"));
        assert!("small".parse::<ModelRef>().is_err());
    }
}
