//! Anthropic's Messages protocol.

mod history;
mod request;
pub(super) mod stream;

use clawtrail_sdk::schemas::config::ProviderConfig;
use clawtrail_sdk::schemas::step::{ModelError, ModelReply};
use clawtrail_sdk::{ModelRequest, Provider, SetupError, TokenSink, async_trait};

use super::endpoint::{Endpoint, Protocol};

const PROTOCOL: Protocol = Protocol {
    path: |base| format!("{}/v1/messages", base.strip_suffix("/v1").unwrap_or(base)),
    key_header: Some("x-api-key"),
    headers: &[("anthropic-version", "2023-06-01")],
};

pub struct AnthropicMessages(Endpoint);

impl AnthropicMessages {
    pub fn new(config: &ProviderConfig) -> Result<Self, SetupError> {
        Endpoint::new(config, &PROTOCOL).map(Self)
    }
}

#[async_trait]
impl Provider for AnthropicMessages {
    async fn complete(
        &self,
        request: ModelRequest<'_>,
        tokens: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError> {
        let body = request::Body::new(request, self.0.model(request.model));
        self.0.call::<stream::Reply>(request, &body, tokens).await
    }
}
