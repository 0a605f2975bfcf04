use std::convert::Infallible;

use clawtrail::sdk::schemas::config::{ChannelConfig, Secret};
use clawtrail::sdk::schemas::events::{ConnectionFailure, SendFailure};
use clawtrail::sdk::schemas::step::{ConnectionError, SendError, Sent};
use clawtrail::sdk::schemas::{Digest, ExternalId, Inbound, Peer, PeerKind};
use clawtrail::sdk::{Channel, Line, Outbound, Platform, SetupError, async_trait, parse_settings};
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

/// A platform that speaks lines of JSON over TCP.
#[derive(Deserialize)]
pub struct Pager {
    server: String,
    key: Secret,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Frame {
    Welcome { bot: ExternalId },
    Denied,
    Page { id: ExternalId, from: ExternalId, text: String },
}

impl Pager {
    pub fn new(config: &ChannelConfig) -> Result<Self, SetupError> {
        parse_settings(config)
    }

    async fn open(&self, request: serde_json::Value) -> std::io::Result<BufReader<TcpStream>> {
        let mut socket = TcpStream::connect(&self.server).await?;
        socket.write_all(format!("{} {request}\n", self.key.expose()).as_bytes()).await?;
        Ok(BufReader::new(socket))
    }
}

#[async_trait]
impl Channel for Pager {
    fn platform(&self) -> Platform {
        let login = Some(Digest::of(self.key.expose().as_bytes()));
        Platform { login, text_limit: Some(240), ..Platform::default() }
    }

    async fn connect(&self, line: &dyn Line) -> Result<Infallible, ConnectionError> {
        let lost = |error: std::io::Error| ConnectionError::unavailable(error.to_string());
        let mut frames = self.open(json!("listen")).await.map_err(lost)?.lines();
        while let Some(frame) = frames.next_line().await.map_err(lost)? {
            line.alive();
            match serde_json::from_str(&frame) {
                Ok(Frame::Welcome { bot }) => line.connected(bot),
                Ok(Frame::Denied) => {
                    let cure = "the key is refused; put a new one in channels.pager.key";
                    return Err(ConnectionError::new(ConnectionFailure::Credentials, cure));
                }
                Ok(Frame::Page { id, from, text }) => {
                    let ack = format!("ack {id}\n");
                    let peer = Peer { kind: PeerKind::Direct, id: from };
                    line.take(Inbound::new(id, peer, text).into()).await;
                    frames.get_mut().write_all(ack.as_bytes()).await.map_err(lost)?;
                }
                Err(_) => {} // A heartbeat, or something new.
            }
        }
        Err(ConnectionError::unavailable("the server hung up"))
    }

    async fn send(&self, outbound: Outbound<'_>) -> Result<Sent, SendError> {
        let socket = self.open(json!({ "to": outbound.address.to, "text": outbound.text })).await;
        let socket = socket.map_err(|error| SendError::unavailable(error.to_string()))?;
        match socket.lines().next_line().await {
            Ok(Some(answer)) if answer == "ok" => Ok(Sent::default()),
            Ok(Some(_)) => Err(SendError::rejected("there is no such pager")),
            _ => Err(SendError::new(SendFailure::Unknown, "the server did not answer")),
        }
    }
}
