//! WhatsApp, through Meta's Cloud API: signed webhooks in, and calls to the Graph API out.

mod failure;
mod graph;
mod incoming;
mod notification;
mod outgoing;
mod proof;
mod recent;

use std::convert::Infallible;
use std::time::Duration;

use clawtrail_sdk::http::request::Parts;
use clawtrail_sdk::http::{Method, StatusCode};
use clawtrail_sdk::schemas::config::{ChannelConfig, Secret};
use clawtrail_sdk::schemas::events::{ConnectionFailure, SendFailure};
use clawtrail_sdk::schemas::step::{ConnectionError, SendError, Sent};
use clawtrail_sdk::schemas::{Address, Digest, ExternalId, PeerKind};
use clawtrail_sdk::{
    Addressee, Channel, HttpRequest, HttpResponse, Inbox, Line, Outbound, Platform, RemoteFile,
    SetupError, SubmitError, async_trait, parse_settings, refusal,
};
use futures_util::future::try_join_all;
use serde::Deserialize;

use self::graph::Graph;
use self::notification::{Notification, Share};
use self::recent::Recent;

const SETTINGS: &[&str] = &["phoneNumberId", "accessToken", "appSecret", "verifyToken", "apiRoot"];
const TEXT_LIMIT: u32 = 4_000;
const SENDS_PER_SECOND: u32 = 80;
/// The sign lasts for 25 s.
const TYPING_INTERVAL: Duration = Duration::from_secs(20);
/// A status of a message that the log does not know takes a while, and must not hold up the rest.
const REPORTS_AT_ONCE: usize = 32;

pub struct WhatsApp {
    number_id: ExternalId,
    app_secret: Secret,
    verify_token: Secret,
    graph: Graph,
    recent: Recent,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    phone_number_id: ExternalId,
    access_token: Secret,
    app_secret: Secret,
    verify_token: Secret,
    api_root: Option<Secret>,
}

impl WhatsApp {
    pub fn new(config: &ChannelConfig) -> Result<Self, SetupError> {
        let settings: Settings = parse_settings(config)?;
        if !is_digits(settings.phone_number_id.as_str()) {
            let problem = "phoneNumberId must be the digits that Meta shows as the number's id, \
                           and not the number itself";
            return Err(SetupError(problem.to_owned()));
        }
        let graph = Graph::new(&settings)?;
        let Settings { phone_number_id: number_id, app_secret, verify_token, .. } = settings;
        Ok(Self { number_id, app_secret, verify_token, graph, recent: Recent::new() })
    }

    fn open(&self, request: &HttpRequest) -> Result<Notification, (StatusCode, &'static str)> {
        if !proof::is_signed(request, &self.app_secret) {
            let problem = "nothing was accepted, because the signature is wrong; \
                           appSecret must be that of the app that sends this";
            return Err((StatusCode::UNAUTHORIZED, problem));
        }
        let problem = "nothing was accepted, because the body is no notification of WhatsApp's";
        serde_json::from_slice(request.body()).map_err(|_| (StatusCode::BAD_REQUEST, problem))
    }

    async fn commit(&self, share: Share, inbox: &dyn Inbox) -> Result<(), SubmitError> {
        for message in share.messages {
            if let Some(arrival) = message.into_arrival(&self.recent) {
                inbox.take(arrival).await?;
            }
        }
        for reports in share.reports.chunks(REPORTS_AT_ONCE) {
            try_join_all(reports.iter().map(|report| inbox.report(report.clone()))).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Channel for WhatsApp {
    fn platform(&self) -> Platform {
        Platform {
            ignores_case: true,
            text_limit: Some(TEXT_LIMIT),
            send_interval: Duration::from_secs(1) / SENDS_PER_SECOND,
            typing_interval: Some(TYPING_INTERVAL),
            login: Some(login(&self.number_id)),
            settings: Some(SETTINGS),
            ..Platform::default()
        }
    }

    async fn connect(&self, line: &dyn Line) -> Result<Infallible, ConnectionError> {
        self.graph.read_number().await.map_err(|error| match error.reason {
            SendFailure::Rejected => {
                let cure = "check phoneNumberId, and that accessToken is for that number";
                let detail = format!("{}; {cure}", error.detail);
                ConnectionError::new(ConnectionFailure::Settings, detail)
            }
            _ => error.into(),
        })?;
        line.connected(self.number_id.clone());
        Ok(line.rest().await)
    }

    fn screen(&self, head: &Parts) -> Option<HttpResponse> {
        if head.method == Method::POST {
            let problem = "the body was not read, because it has no X-Hub-Signature-256";
            let is_unsigned = proof::signature(&head.headers).is_none();
            return is_unsigned.then(|| refusal(StatusCode::UNAUTHORIZED, problem));
        }
        let answer = proof::handshake(&head.uri, &self.verify_token);
        Some(answer).filter(|answer| !answer.status().is_success())
    }

    fn addressees(&self, request: &HttpRequest) -> Vec<Addressee> {
        let Ok(notification) = self.open(request) else { return Vec::new() };
        let addressee = |id| Addressee { login: login(id), name: format!("phoneNumberId {id}") };
        notification.number_ids().into_iter().map(addressee).collect()
    }

    async fn receive(&self, request: HttpRequest, inbox: &dyn Inbox) -> HttpResponse {
        if request.method() != Method::POST {
            return proof::handshake(request.uri(), &self.verify_token);
        }
        let share = match self.open(&request) {
            Ok(notification) => notification.share_of(&self.number_id),
            Err((status, problem)) => return refusal(status, problem),
        };
        match self.commit(share, inbox).await {
            Ok(()) => HttpResponse::new("{}".to_owned()),
            Err(error) => refusal(StatusCode::SERVICE_UNAVAILABLE, &error.to_string()),
        }
    }

    async fn send(&self, outbound: Outbound<'_>) -> Result<Sent, SendError> {
        let id = outgoing::send(&self.graph, outbound).await?;
        self.recent.note_text(&id, outbound.text);
        Ok(Sent { tracking_id: Some(id), ..Sent::default() })
    }

    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, SendError> {
        self.graph.download(&file.locator).await
    }

    async fn show_typing(&self, address: &Address, _chat: PeerKind) {
        if let Some(message_id) = self.recent.last_message_of(&address.to) {
            let _ = self.graph.show_typing(&message_id).await;
        }
    }
}

fn login(number_id: &ExternalId) -> Digest {
    Digest::of_parts(&["whatsapp", number_id.as_str()])
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
