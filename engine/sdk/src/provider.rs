//! Providers: one wire protocol each.

use std::sync::Arc;

use async_trait::async_trait;
use clawtrail_schemas::step::{ModelError, ModelReply};
use clawtrail_schemas::{Content, Prompt};

#[async_trait]
pub trait Provider: Send + Sync {
    /// Makes one attempt. A stream that ends early is an error, never a short reply.
    async fn complete(
        &self,
        request: ModelRequest<'_>,
        tokens: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError>;

    /// Whether it can serve a model of this name. Asked once, at start.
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
    pub prompt: &'a Prompt,
    /// Oldest first. Each tool call is followed by its result.
    pub transcript: &'a [Arc<Content>],
}
