//! Webhook mode: Telegram posts each update, again and again until the answer is a success.

use clawtrail_sdk::http::request::Parts;
use clawtrail_sdk::http::{Method, StatusCode};
use clawtrail_sdk::schemas::config::Secret;
use clawtrail_sdk::schemas::events::ConnectionFailure;
use clawtrail_sdk::schemas::step::ConnectionError;
use clawtrail_sdk::{HttpResponse, Inbox, SetupError, refusal};
use serde_json::json;

use super::api::{Api, Failure, Refusal};
use super::settings::Settings;
use super::update::Update;
use super::{Telegram, arrival};
use crate::http_client;

const SECRET_HEADER: &str = "x-telegram-bot-api-secret-token";
const SECRET_BYTES_MAX: usize = 256;

pub(super) struct Hook {
    url: Secret,
    secret: Secret,
}

impl Hook {
    pub fn of(settings: &Settings) -> Result<Option<Self>, SetupError> {
        let Some(url) = settings.webhook_url.clone() else { return Ok(None) };
        http_client::parse_url("webhookUrl", &url)?;
        let secret = settings.webhook_secret.clone().ok_or_else(|| {
            SetupError("webhookUrl needs a webhookSecret, or anyone could pose as Telegram; set it to one from `openssl rand -hex 16`".into())
        })?;
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        if secret.expose().len() > SECRET_BYTES_MAX || !secret.expose().bytes().all(is_allowed) {
            let rule = format!("at most {SECRET_BYTES_MAX} of A-Z, a-z, 0-9, _ and -");
            return Err(SetupError(format!("webhookSecret can have {rule}")));
        }
        Ok(Some(Self { url, secret }))
    }

    pub async fn register(&self, api: &Api) -> Result<(), ConnectionError> {
        let arguments = json!({
            "url": self.url.expose(),
            "secret_token": self.secret.expose(),
            "allowed_updates": Update::KINDS,
            // With more, one update could overtake another.
            "max_connections": 1,
        });
        api.tell("setWebhook", &arguments).await.map_err(|failure| match failure {
            Failure::Refused(Refusal { error_code: 400, description, .. }) => refused(&description),
            failure => failure.into(),
        })
    }

    pub fn screen(&self, head: &Parts) -> Option<HttpResponse> {
        let offered = head.headers.get(SECRET_HEADER).and_then(|value| value.to_str().ok());
        if !offered.is_some_and(|offered| self.secret.matches(offered)) {
            let problem = format!("the update was not read; send webhookSecret as {SECRET_HEADER}");
            return Some(refusal(StatusCode::UNAUTHORIZED, &problem));
        }
        (head.method != Method::POST).then(|| refusal(StatusCode::METHOD_NOT_ALLOWED, "use POST"))
    }
}

fn refused(description: &str) -> ConnectionError {
    // A name that Telegram cannot look up now may work later.
    let reason = match description.contains("resolve host") {
        true => ConnectionFailure::Unavailable,
        false => ConnectionFailure::Settings,
    };
    let cure = "it must be a public https:// address on port 443, 80, 88 or 8443";
    ConnectionError::new(reason, format!("Telegram refused webhookUrl ({description}); {cure}"))
}

pub(super) async fn receive(telegram: &Telegram, body: &[u8], inbox: &dyn Inbox) -> HttpResponse {
    let done = HttpResponse::new("{}".to_owned());
    // If it were refused, it would hold up all that follow.
    let Ok(update) = serde_json::from_slice(body) else { return done };
    let Ok(me) = telegram.me().await else {
        let problem = "the update was not accepted, because the account is not connected";
        return refusal(StatusCode::SERVICE_UNAVAILABLE, problem);
    };
    if let Some(arrival) = arrival::of(&update, &me)
        && let Err(error) = inbox.take(arrival).await
    {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, &error.to_string());
    }
    telegram.answer_press(&update);
    done
}
