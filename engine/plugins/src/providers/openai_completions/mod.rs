//! OpenAI's Chat Completions protocol, which most other servers speak too.

mod request;
mod stream;

use std::time::Duration;

use clawtrail_sdk::schemas::config::{ModelConfig, ProviderConfig, Secret};
use clawtrail_sdk::schemas::events::FailureReason;
use clawtrail_sdk::schemas::step::{ModelError, ModelReply};
use clawtrail_sdk::{ModelRequest, Provider, SetupError, TokenSink, async_trait};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};

use self::request::{Body, OutputLimit};
use super::failure::classify;
use crate::http_client;

/// A model on a small machine can think this long before its first token.
const SILENCE_MAX: Duration = Duration::from_secs(300);

pub struct OpenAiCompletions {
    url: reqwest::Url,
    headers: HeaderMap,
    models: Vec<ModelConfig>,
    secrets: Vec<Secret>,
    client: reqwest::Client,
}

impl OpenAiCompletions {
    pub fn new(config: &ProviderConfig) -> Result<Self, SetupError> {
        let missing = r#"baseUrl is missing; set it to an address like "http://127.0.0.1:8080/v1""#;
        let base = config.base_url.as_ref().ok_or_else(|| SetupError(missing.to_owned()))?;
        let mut url = http_client::parse_url("baseUrl", base)?;
        url.set_path(&format!("{}/chat/completions", url.path().trim_end_matches('/')));

        let mut headers = HeaderMap::new();
        if let Some(key) = &config.api_key {
            headers.insert(
                AUTHORIZATION,
                header_value("apiKey", &format!("Bearer {}", key.expose()))?,
            );
        }
        for (name, value) in &config.headers {
            let invalid = |_| SetupError(format!("{name:?} is not a valid header name"));
            headers.insert(
                HeaderName::try_from(name).map_err(invalid)?,
                header_value(name, value.expose())?,
            );
        }

        let secrets =
            http_client::secrets_in(&url, config.api_key.iter().chain(config.headers.values()));
        let client = http_client::client(SILENCE_MAX)?;
        Ok(Self { url, headers, models: config.models.clone(), secrets, client })
    }

    fn output_limit(&self, model: &str) -> Option<OutputLimit> {
        let tokens = self.models.iter().find(|listed| listed.id == model)?.max_tokens?.get();
        // OpenAI's reasoning models refuse the older name, and Ollama reads only that one.
        Some(match self.url.host_str() {
            Some("api.openai.com") => OutputLimit::MaxCompletionTokens(tokens),
            _ => OutputLimit::MaxTokens(tokens),
        })
    }

    async fn call(
        &self,
        request: ModelRequest<'_>,
        tokens: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError> {
        let body = Body::new(request, self.output_limit(request.model));
        let call = self.client.post(self.url.clone()).headers(self.headers.clone()).json(&body);
        let response = call.send().await.map_err(transport_error)?;
        if !response.status().is_success() {
            let status = response.status().as_u16();
            return Err(refusal(status, http_client::excerpt(response).await));
        }
        stream::read(response, tokens).await
    }
}

#[async_trait]
impl Provider for OpenAiCompletions {
    async fn complete(
        &self,
        request: ModelRequest<'_>,
        tokens: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError> {
        self.call(request, tokens).await.map_err(|error| ModelError {
            detail: http_client::scrub(&self.secrets, error.detail),
            ..error
        })
    }
}

fn header_value(key: &str, text: &str) -> Result<HeaderValue, SetupError> {
    let mut value = HeaderValue::try_from(text)
        .map_err(|_| SetupError(format!("{key} holds a character that a header cannot carry")))?;
    value.set_sensitive(true);
    Ok(value)
}

fn refusal(status: u16, body: String) -> ModelError {
    ModelError { status: Some(status), ..ModelError::new(classify(status, &body), body) }
}

fn transport_error(error: reqwest::Error) -> ModelError {
    let reason = if error.is_timeout() { FailureReason::Timeout } else { FailureReason::Network };
    ModelError::new(reason, http_client::describe(error))
}
