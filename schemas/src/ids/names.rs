//! The ids that a config or a platform chooses.

use std::str::FromStr;

use smol_str::{SmolStr, StrExt, ToSmolStr};

use super::{IdError, check_printable, text_id};

pub(crate) const NAME_BYTES_MAX: usize = 64;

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
    let name: SmolStr = words.join("-").trim_matches('-').chars().take(NAME_BYTES_MAX).collect();
    // The cut may leave a dash last, which a name like this would lose when it is next read.
    if name.starts_with('_') { name.trim_end_matches('-').into() } else { name }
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
        folded_name(text).map(Self)
    }
}

fn folded_name(text: &str) -> Result<SmolStr, IdError> {
    let name = text.trim();
    if is_name(name) { Ok(name.to_ascii_lowercase_smolstr()) } else { Err(not_a_name(text)) }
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
    /// Where a job's result waits to be posted to its webhook.
    pub const CRON_WEBHOOK: Self = Self(SmolStr::new_inline("cron-webhook"));
    /// Where a channel is asked for: whichever last wrote.
    pub const LAST: Self = Self(SmolStr::new_inline("last"));

    pub fn is_last(&self) -> bool {
        *self == Self::LAST
    }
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
}

text_id!(
    /// Whom a token stands for. It is the `actor` of all that they do.
    TokenName
);

impl TokenName {
    /// Whoever holds the gateway's own token.
    pub const OPERATOR: Self = Self(SmolStr::new_inline("operator"));
}

impl FromStr for TokenName {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        folded_name(text).map(Self)
    }
}

text_id!(
    /// A request for a person's approval. It is short enough to type, in any letter case.
    ApprovalId
);

impl FromStr for ApprovalId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        folded_name(text).map(Self)
    }
}

impl From<TokenName> for ExternalId {
    fn from(name: TokenName) -> Self {
        Self(name.0)
    }
}

impl From<super::JobId> for ExternalId {
    fn from(id: super::JobId) -> Self {
        Self(id.as_str().into())
    }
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

text_id!(
    /// Names one key of one provider, by custom `provider:name`. It is no secret.
    ProfileId
);

impl ProfileId {
    /// The profile of a provider's own `apiKey`, or of a provider that needs none.
    pub fn default_for(provider: &str) -> Self {
        Self(smol_str::format_smolstr!("{provider}:default"))
    }
}

impl FromStr for ProfileId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        check_printable(text, ExternalId::BYTES_MAX)?;
        Ok(Self(text.trim().into()))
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
