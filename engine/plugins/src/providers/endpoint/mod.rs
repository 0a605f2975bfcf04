//! What every protocol does alike: post a body with a key, read events, and explain a failure.

mod events;
mod models;
mod refusal;
mod retry_after;

use clawtrail_sdk::schemas::config::{AuthMode, ProviderConfig, Secret};
use clawtrail_sdk::schemas::events::FailureReason;
use clawtrail_sdk::schemas::step::{ModelError, ModelReply};
use clawtrail_sdk::{Credential, ModelRequest, SetupError, TokenSink};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url};
use serde::Serialize;
use tokio::time::timeout;

pub(super) use self::events::{Assembly, Fault, Progress, parse};
pub(super) use self::models::Model;
use self::models::Models;
use self::refusal::Refusal;
use crate::http_client;

/// How a protocol is addressed.
pub(super) struct Protocol {
    /// From the path of `baseUrl`, which has no slash at its end.
    pub path: fn(&str) -> String,
    /// Where an API key goes, unless it is a bearer token.
    pub key_header: Option<&'static str>,
    pub headers: &'static [(&'static str, &'static str)],
}

pub(super) struct Endpoint {
    url: Url,
    key_header: Option<HeaderName>,
    headers: HeaderMap,
    /// For a request that brings none.
    credential: Option<Credential>,
    models: Models,
    secrets: Vec<Secret>,
    client: Client,
}

impl Endpoint {
    pub fn new(config: &ProviderConfig, protocol: &Protocol) -> Result<Self, SetupError> {
        let missing = r#"baseUrl is missing; set it to an address like "http://127.0.0.1:8080/v1""#;
        let base = config.base_url.as_ref().ok_or_else(|| SetupError(missing.to_owned()))?;
        let mut url = http_client::parse_url("baseUrl", base)?;
        url.set_path(&(protocol.path)(url.path().trim_end_matches('/')));

        let mut headers = HeaderMap::new();
        for (name, value) in protocol.headers {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        for (name, value) in &config.headers {
            let invalid = |_| SetupError(format!("{name:?} is not a valid header name"));
            let header = HeaderName::try_from(name).map_err(invalid)?;
            headers.insert(header, header_value(name, value.expose())?);
        }
        if let Some(key) = &config.api_key {
            header_value("apiKey", key.expose())?;
        }

        let secrets = config.api_key.iter().chain(config.headers.values());
        Ok(Self {
            key_header: protocol.key_header.map(HeaderName::from_static),
            headers,
            credential: config
                .api_key
                .clone()
                .map(|key| Credential { key, mode: AuthMode::ApiKey }),
            models: Models::new(config),
            secrets: http_client::secrets_in(&url, secrets),
            client: http_client::patient_client()?,
            url,
        })
    }

    pub fn model(&self, name: &str) -> &Model {
        self.models.get(name)
    }

    /// One attempt. No error that it returns holds a secret.
    pub async fn call<A: Assembly>(
        &self,
        request: ModelRequest<'_>,
        body: &(impl Serialize + Sync),
        tokens: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError> {
        self.attempt::<A>(request, body, tokens).await.map_err(|error| self.scrub(error, request))
    }

    async fn attempt<A: Assembly>(
        &self,
        request: ModelRequest<'_>,
        body: &(impl Serialize + Sync),
        tokens: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError> {
        let post = self.client.post(self.url.clone()).headers(self.headers(request)?).json(body);
        let response = events::unless_silent(request.silence_max, post.send()).await?;

        let refusal = if response.status().is_success() {
            match events::read::<A>(response, request.silence_max, tokens).await {
                Ok(reply) => return Ok(reply),
                Err(Fault::Broken(error)) => return Err(error),
                Err(Fault::Reported(report)) => Refusal::under_success(&report),
            }
        } else {
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let body = timeout(request.silence_max, http_client::excerpt(response)).await;
            Refusal::new(status, headers, body.unwrap_or_default())
        };
        let dialect = self.model(request.model).compat.error_dialect.as_deref();
        Err(refusal.explain(dialect.unwrap_or_default(), request.messages))
    }

    fn headers(&self, request: ModelRequest<'_>) -> Result<HeaderMap, ModelError> {
        let mut headers = self.headers.clone();
        let Some(Credential { key, mode }) = request.credential.or(self.credential.as_ref()) else {
            return Ok(headers);
        };
        let is_bearer =
            *mode != AuthMode::ApiKey || self.model(request.model).compat.auth_header == Some(true);
        let (name, text) = match &self.key_header {
            Some(name) if !is_bearer => (name.clone(), key.expose().to_owned()),
            _ => (AUTHORIZATION, format!("Bearer {}", key.expose())),
        };
        let value = header_value("the key", &text)
            .map_err(|SetupError(problem)| ModelError::new(FailureReason::Auth, problem))?;
        // A header that the config spells out is meant as written.
        headers.entry(name).or_insert(value);
        Ok(headers)
    }

    fn scrub(&self, error: ModelError, request: ModelRequest<'_>) -> ModelError {
        let key = request.credential.map(|credential| &credential.key);
        let detail = http_client::scrub(&http_client::secrets_in(&self.url, key), error.detail);
        let mut detail = http_client::scrub(&self.secrets, detail);
        detail.truncate(detail.floor_char_boundary(http_client::EXCERPT_BYTES_MAX));
        ModelError { detail, ..error }
    }
}

fn header_value(key: &str, text: &str) -> Result<HeaderValue, SetupError> {
    let mut value = HeaderValue::try_from(text)
        .map_err(|_| SetupError(format!("{key} holds a character that a header cannot carry")))?;
    value.set_sensitive(true);
    Ok(value)
}
