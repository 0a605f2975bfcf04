//! The channel that connects any system: JSON in by POST, and JSON out by POST.

use std::time::Duration;

use clawtrail_sdk::http::request::Parts;
use clawtrail_sdk::http::{Method, StatusCode};
use clawtrail_sdk::schemas::config::{ChannelConfig, Secret};
use clawtrail_sdk::schemas::events::DropReason;
use clawtrail_sdk::schemas::step::{SendError, Sent};
use clawtrail_sdk::schemas::upload::Upload;
use clawtrail_sdk::schemas::{AccountId, ExternalId, Inbound, Peer, RouteContext};
use clawtrail_sdk::{
    Channel, HttpRequest, HttpResponse, Inbox, Outbound, Platform, SetupError, SubmitError,
    async_trait, bearer_token, parse_settings, refusal,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::http_client;

const SEND_TIMEOUT: Duration = Duration::from_secs(30);
/// Roles are facts, and an event must fit in a NATS message.
const ROLES_MAX: usize = 256;

pub struct Webhook {
    token: Secret,
    deliver_to: reqwest::Url,
    secrets: Vec<Secret>,
    client: reqwest::Client,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Settings {
    token: Secret,
    deliver_to: Secret,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming {
    id: ExternalId,
    peer: Peer,
    #[serde(default)]
    text: String,
    sender_id: Option<ExternalId>,
    thread_id: Option<ExternalId>,
    #[serde(default)]
    mentioned: bool,
    parent_peer: Option<Peer>,
    guild_id: Option<ExternalId>,
    team_id: Option<ExternalId>,
    #[serde(default)]
    member_role_ids: Vec<ExternalId>,
    attachments: Option<Vec<Upload>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outgoing<'a> {
    account_id: &'a AccountId,
    to: &'a ExternalId,
    #[serde(skip_serializing_if = "Option::is_none")]
    thread_id: Option<&'a ExternalId>,
    text: &'a str,
}

impl Webhook {
    pub fn new(config: &ChannelConfig) -> Result<Self, SetupError> {
        let Settings { token, deliver_to } = parse_settings(config)?;
        let deliver_to = http_client::parse_url("deliverTo", &deliver_to)?;
        let secrets = http_client::secrets_in(&deliver_to, [&token]);
        Ok(Self { token, deliver_to, secrets, client: http_client::client(SEND_TIMEOUT)? })
    }
}

#[async_trait]
impl Channel for Webhook {
    fn platform(&self) -> Platform {
        Platform { deduplicates: true, ..Platform::default() }
    }

    fn screen(&self, head: &Parts) -> Option<HttpResponse> {
        if !bearer_token(&head.headers).is_some_and(|token| self.token.matches(token)) {
            let cure = "send the channel's token as `Authorization: Bearer <token>`";
            let problem = format!("the message was not read; {cure}");
            return Some(refusal(StatusCode::UNAUTHORIZED, &problem));
        }
        (head.method != Method::POST).then(|| refusal(StatusCode::METHOD_NOT_ALLOWED, "use POST"))
    }

    async fn receive(&self, request: HttpRequest, inbox: &dyn Inbox) -> HttpResponse {
        let (mut message, uploads) = match parse(request.into_body().as_ref()) {
            Ok(parsed) => parsed,
            Err(problem) => {
                let problem = format!("the message was not accepted: {problem}");
                return refusal(StatusCode::BAD_REQUEST, &problem);
            }
        };
        let attached = message.attach(&uploads);
        // The writer counts the message against its room, but not this copy of its files.
        drop(uploads);
        let outcome = match attached {
            Ok(()) => inbox.submit(message).await,
            Err(error) => Err(error.into()),
        };
        match outcome {
            Ok(accepted) => {
                let mut response = HttpResponse::new(json!(accepted).to_string());
                *response.status_mut() = StatusCode::ACCEPTED;
                response
            }
            Err(error) => refusal(status_of(&error), &error.to_string()),
        }
    }

    async fn send(&self, outbound: Outbound<'_>) -> Result<Sent, SendError> {
        let Outbound { idempotency_key, address, text, .. } = outbound;
        let body = Outgoing {
            account_id: &address.account_id,
            to: &address.to,
            thread_id: address.thread_id.as_ref(),
            text,
        };
        let request = self.client.post(self.deliver_to.clone()).timeout(SEND_TIMEOUT);
        let request = request.header("idempotency-key", idempotency_key).json(&body);
        let response = request
            .send()
            .await
            .map_err(|error| SendError::unavailable(http_client::describe(error)))?;
        http_client::outcome_of_post(response, &self.secrets).await
    }
}

fn parse(body: &[u8]) -> Result<(Inbound, Vec<Upload>), String> {
    const EXAMPLE: &str =
        r#"{"id": "m1", "peer": {"kind": "direct", "id": "u1"}, "text": "Hello"}"#;
    // Windows tools put a byte-order mark at the start of a JSON file.
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let incoming: Incoming = serde_json::from_slice(body)
        .map_err(|error| format!("{error}; send UTF-8 JSON like {EXAMPLE}"))?;
    if incoming.member_role_ids.len() > ROLES_MAX {
        return Err(format!("memberRoleIds can hold at most {ROLES_MAX} roles"));
    }
    let Incoming {
        id,
        peer,
        text,
        sender_id,
        thread_id,
        mentioned,
        parent_peer,
        guild_id,
        team_id,
        attachments,
        ..
    } = incoming;
    let member_role_ids =
        incoming.member_role_ids.iter().filter_map(|role| role.as_str().parse().ok()).collect();
    let context = RouteContext { parent_peer, guild_id, team_id, member_role_ids, amendment: None };
    let message =
        Inbound { sender_id, thread_id, context, mentioned, ..Inbound::new(id, peer, text) };
    Ok((message, attachments.unwrap_or_default()))
}

fn status_of(error: &SubmitError) -> StatusCode {
    match error {
        SubmitError::Upload(error) if error.is_too_much() => StatusCode::PAYLOAD_TOO_LARGE,
        SubmitError::Blank | SubmitError::Upload(_) | SubmitError::Refused(_) => {
            StatusCode::BAD_REQUEST
        }
        SubmitError::TooLong => StatusCode::PAYLOAD_TOO_LARGE,
        SubmitError::Busy | SubmitError::Dropped { reason: DropReason::QueueFull, .. } => {
            StatusCode::TOO_MANY_REQUESTS
        }
        SubmitError::Dropped { .. } => StatusCode::FORBIDDEN,
        SubmitError::Unconfirmed(_) => StatusCode::SERVICE_UNAVAILABLE,
    }
}
