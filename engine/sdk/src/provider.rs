//! Providers: one wire protocol each.

use std::time::Duration;

use async_trait::async_trait;
use clawtrail_schemas::Prompt;
use clawtrail_schemas::config::{AuthMode, Secret};
use clawtrail_schemas::request::{Message, Speaker};
use clawtrail_schemas::step::{ModelError, ModelReply};

#[async_trait]
pub trait Provider: Send + Sync {
    /// Makes one attempt. A stream that ends early is an error, never a short reply.
    async fn complete(
        &self,
        request: ModelRequest<'_>,
        tokens: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError>;

    /// Whether it can serve a model of this name. Asked whenever a config is checked or taken up.
    fn serves(&self, _model: &str) -> bool {
        true
    }
}

/// Takes the reply's text as it arrives, for clients to watch. None of it is logged.
pub type TokenSink<'a> = &'a (dyn Fn(&str) + Send + Sync);

#[derive(Debug, Clone, Copy)]
pub struct ModelRequest<'a> {
    /// Without the provider's name.
    pub model: &'a str,
    /// The one that was chosen for this call. It takes the place of the config's `apiKey`.
    pub credential: Option<&'a Credential>,
    /// The same bytes from turn to turn.
    pub prompt: &'a Prompt,
    /// Oldest first. Each request repeats those of the one before, until a compaction.
    pub messages: &'a [Message<'a>],
    /// Whether a later request will begin as this one does, so that caching it pays.
    pub is_continued: bool,
    pub output_tokens_max: Option<u32>,
    /// A provider that sends nothing for this long has timed out.
    pub silence_max: Duration,
}

#[derive(Debug, Clone)]
pub struct Credential {
    pub key: Secret,
    pub mode: AuthMode,
}

impl<'a> ModelRequest<'a> {
    /// What is to be answered: the last message that is not the gateway's own.
    pub fn latest(&self) -> Option<&'a Message<'a>> {
        let is_ours = |message| matches!(message, &Message::User { speaker: Speaker::Gateway, .. });
        self.messages.iter().rfind(|message| !is_ours(message))
    }
}
