//! Calling the Bot API, and what its refusals mean. The token is in every address, so no error
//! quotes one.

use std::time::Duration;

use clawtrail_sdk::SetupError;
use clawtrail_sdk::schemas::config::Secret;
use clawtrail_sdk::schemas::events::{ConnectionFailure, SendFailure};
use clawtrail_sdk::schemas::step::{ConnectionError, SendError};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::settings::Settings;
use crate::channels::wire;
use crate::http_client;

const USUAL_ROOT: &str = "https://api.telegram.org";
const DESCRIPTION_CHARS_MAX: usize = 500;

pub(super) struct Api {
    client: Client,
    methods: Url,
    files: Url,
    secrets: Vec<Secret>,
}

pub(super) enum Failure {
    /// In Telegram's own words.
    Refused(Refusal),
    /// No answer came, or none that could be read.
    Lost(SendError),
}

#[derive(Deserialize)]
pub(super) struct Refusal {
    pub error_code: u16,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub parameters: Advice,
}

#[derive(Default, Deserialize)]
pub(super) struct Advice {
    /// In seconds.
    retry_after: Option<u64>,
    pub migrate_to_chat_id: Option<i64>,
}

#[derive(Deserialize)]
struct Success<T> {
    result: T,
}

#[derive(Deserialize)]
struct StoredFile {
    file_path: Option<String>,
}

impl Api {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        let root = wire::api_root(settings.api_root.clone(), USUAL_ROOT)?;
        let bot = format!("bot{}", settings.bot_token.expose());
        Ok(Self {
            client: http_client::patient_client()?,
            methods: wire::below(&root, [bot.as_str()]),
            files: wire::below(&root, ["file", &bot]),
            secrets: http_client::secrets_in(&root, &settings.secrets()),
        })
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        arguments: &impl Serialize,
    ) -> Result<T, Failure> {
        self.answer(self.request(method, arguments).timeout(wire::CALL_TIMEOUT)).await
    }

    /// For a call whose result is of no use.
    pub async fn tell(&self, method: &str, arguments: &impl Serialize) -> Result<(), Failure> {
        self.call::<IgnoredAny>(method, arguments).await.map(drop)
    }

    /// Has no time limit, since the engine notices a stall.
    pub async fn poll<T: DeserializeOwned>(&self, query: &impl Serialize) -> Result<T, Failure> {
        self.answer(self.request("getUpdates", query)).await
    }

    pub async fn download(&self, file_id: &str) -> Result<Vec<u8>, SendError> {
        let file: StoredFile = self.call("getFile", &json!({ "file_id": file_id })).await?;
        let path = file.file_path.ok_or_else(|| SendError::rejected("Telegram gave no path"))?;
        wire::download(self.client.get(wire::below(&self.files, path.split('/')))).await
    }

    fn request(&self, method: &str, arguments: &impl Serialize) -> RequestBuilder {
        self.client.post(wire::below(&self.methods, [method])).json(arguments)
    }

    async fn answer<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let response = wire::call(request).await.map_err(Failure::Lost)?;
        let status = response.status();
        let body = wire::body(response).await.map_err(Failure::Lost)?;
        if status.is_success()
            && let Ok(Success { result }) = serde_json::from_slice(&body)
        {
            return Ok(result);
        }
        let mut refusal: Refusal =
            serde_json::from_slice(&body).map_err(|_| Failure::Lost(unreadable(status)))?;
        let description = http_client::scrub(&self.secrets, refusal.description);
        refusal.description = description.chars().take(DESCRIPTION_CHARS_MAX).collect();
        Err(Failure::Refused(refusal))
    }
}

/// It comes from a proxy or another server, so it says nothing of the token or the chat.
fn unreadable(status: StatusCode) -> SendError {
    let may_have_arrived = status.is_success() || status == StatusCode::GATEWAY_TIMEOUT;
    let reason = if may_have_arrived { SendFailure::Unknown } else { SendFailure::Unavailable };
    let detail = format!("the answer (HTTP {status}) is not the Bot API's");
    SendError::new(reason, format!("{detail}; if this lasts, check apiRoot"))
}

impl From<Failure> for SendError {
    fn from(failure: Failure) -> Self {
        let Refusal { error_code, description, parameters } = match failure {
            Failure::Refused(refusal) => refusal,
            Failure::Lost(error) => return error,
        };
        let (reason, cure) = match error_code {
            // A token of the wrong shape gets 404.
            401 | 404 => (SendFailure::Unauthorized, "; set botToken to a token from @BotFather"),
            403 => (SendFailure::Rejected, "; the bot must be started, unblocked or added there"),
            429 => (SendFailure::RateLimited, ""),
            504 => (SendFailure::Unknown, ""),
            400..500 => (SendFailure::Rejected, ""),
            _ => (SendFailure::Unavailable, ""),
        };
        Self {
            retry_after: parameters.retry_after.map(Duration::from_secs),
            ..Self::new(reason, format!("Telegram said {error_code} ({description}){cure}"))
        }
    }
}

impl From<Failure> for ConnectionError {
    fn from(failure: Failure) -> Self {
        let Failure::Refused(Refusal { error_code: 409, description, .. }) = &failure else {
            return SendError::from(failure).into();
        };
        let rival = match description.to_lowercase().contains("webhook") {
            true => "has set a webhook for this bot",
            false => "polls with this bot's token",
        };
        let detail = format!("another program {rival}; stop it, or give each a bot of its own");
        Self::new(ConnectionFailure::Conflict, detail)
    }
}
