//! A channel whose settings say how its connections go, and that reports on what it sent.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};

use clawtrail::schemas::config::ChannelConfig;
use clawtrail::schemas::events::{ConnectionFailure, DeliveryStatus};
use clawtrail::schemas::step::{ConnectionError, SendError, Sent};
use clawtrail::schemas::{Digest, ExternalId, Inbound, Peer};
use clawtrail::sdk::http::request::Parts;
use clawtrail::sdk::*;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Radio {
    key: String,
    /// How many connections are lost before one stays.
    #[serde(default)]
    drops: u64,
    #[serde(skip)]
    connections: AtomicU64,
    #[serde(skip)]
    sends: AtomicU64,
}

impl Radio {
    pub fn new(config: &ChannelConfig) -> Result<Self, SetupError> {
        parse_settings(config)
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Incoming {
    Message { id: ExternalId, peer: Peer, text: String },
    Report { sent: ExternalId, status: DeliveryStatus },
}

#[async_trait]
impl Channel for Radio {
    fn platform(&self) -> Platform {
        Platform { login: Some(Digest::of(self.key.as_bytes())), ..Platform::default() }
    }

    async fn connect(&self, line: &dyn Line) -> Result<Infallible, ConnectionError> {
        if self.key == "revoked" {
            return Err(ConnectionError::new(ConnectionFailure::Credentials, "get a new key"));
        }
        if self.key == "silent" {
            return std::future::pending().await;
        }
        line.connected(1_u64.into());
        if self.connections.fetch_add(1, Ordering::Relaxed) < self.drops {
            return Err(ConnectionError::unavailable("static"));
        }
        Ok(line.rest().await)
    }

    async fn send(&self, _: Outbound<'_>) -> Result<Sent, SendError> {
        let number = self.sends.fetch_add(1, Ordering::Relaxed) + 1;
        Ok(Sent { tracking_id: Some(number.into()), ..Sent::default() })
    }

    fn screen(&self, _: &Parts) -> Option<HttpResponse> {
        None
    }

    async fn receive(&self, request: HttpRequest, inbox: &dyn Inbox) -> HttpResponse {
        let outcome = match serde_json::from_slice(request.body()).unwrap() {
            Incoming::Message { id, peer, text } => {
                inbox.take(Inbound::new(id, peer, text).into()).await
            }
            Incoming::Report { sent, status } => {
                let detail = (status == DeliveryStatus::Failed).then(|| "out of range".to_owned());
                inbox.report(StatusReport { tracking_id: sent, status, detail }).await
            }
        };
        outcome.unwrap();
        HttpResponse::default()
    }
}
