//! OpenAI's Responses protocol, with nothing stored on the server.

mod request;
pub(super) mod stream;

use clawtrail_sdk::schemas::config::ProviderConfig;
use clawtrail_sdk::schemas::step::{ModelError, ModelReply};
use clawtrail_sdk::{ModelRequest, Provider, SetupError, TokenSink, async_trait};

use super::endpoint::{Endpoint, Protocol};

const PROTOCOL: Protocol =
    Protocol { path: |base| format!("{base}/responses"), key_header: None, headers: &[] };

pub struct OpenAiResponses(Endpoint);

impl OpenAiResponses {
    pub fn new(config: &ProviderConfig) -> Result<Self, SetupError> {
        Endpoint::new(config, &PROTOCOL).map(Self)
    }
}

#[async_trait]
impl Provider for OpenAiResponses {
    async fn complete(
        &self,
        request: ModelRequest<'_>,
        tokens: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError> {
        let body = request::Body::new(request, self.0.model(request.model));
        self.0.call::<stream::Reply>(request, &body, tokens).await
    }
}
