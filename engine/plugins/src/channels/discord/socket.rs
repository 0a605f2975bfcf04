//! The gateway's frames, on a WebSocket.

use std::time::Duration;

use clawtrail_sdk::schemas::events::ConnectionFailure::Unavailable;
use clawtrail_sdk::schemas::step::ConnectionError;
use futures_util::{SinkExt, StreamExt};
use reqwest::Url;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::ending::Ending;
use crate::channels::wire;

/// Any code but 1000 and 1001, which would end the session.
const CLOSE_TO_RESUME: u16 = 4900;
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) mod op {
    pub const DISPATCH: u8 = 0;
    pub const HEARTBEAT: u8 = 1;
    pub const IDENTIFY: u8 = 2;
    pub const RESUME: u8 = 6;
    pub const RECONNECT: u8 = 7;
    pub const INVALID_SESSION: u8 = 9;
    pub const HELLO: u8 = 10;
    pub const HEARTBEAT_ACK: u8 = 11;
}

#[derive(Deserialize)]
pub(super) struct Frame {
    pub op: u8,
    #[serde(rename = "s")]
    pub sequence: Option<u64>,
    #[serde(rename = "t")]
    pub event: Option<String>,
    #[serde(rename = "d")]
    data: Option<Box<RawValue>>,
}

impl Frame {
    pub fn data<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.data.as_ref()?.get()).ok()
    }
}

pub(super) struct Socket {
    inner: wire::Socket,
    is_closed_by_discord: bool,
}

impl Socket {
    pub async fn open(address: &str) -> Result<Self, ConnectionError> {
        let mut url = Url::parse(address)
            .map_err(|_| ConnectionError::unavailable("the gateway's address is not a URL"))?;
        url.set_query(Some("v=10&encoding=json"));
        Ok(Self { inner: wire::open_socket(url.as_str()).await?, is_closed_by_discord: false })
    }

    /// Skips what is not a frame. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Result<Frame, Ending> {
        loop {
            match self.inner.next().await.unwrap_or(Err(Error::ConnectionClosed)).map_err(cut)? {
                Message::Text(text) if let Ok(frame) = serde_json::from_str(&text) => {
                    return Ok(frame);
                }
                Message::Close(frame) => {
                    self.is_closed_by_discord = true;
                    let hung_up = Ending::resumable(Unavailable, "Discord hung up");
                    return Err(frame.map_or(hung_up, |it| Ending::closed_with(it.code.into())));
                }
                _ => {}
            }
        }
    }

    pub async fn send(&mut self, op: u8, data: Value) -> Result<(), Ending> {
        let frame = json!({ "op": op, "d": data }).to_string();
        self.inner.send(Message::text(frame)).await.map_err(cut)
    }

    pub async fn close(mut self) {
        // The library would answer with Discord's own code, which may be 1000 or 1001.
        if !self.is_closed_by_discord {
            let frame = CloseFrame { code: CLOSE_TO_RESUME.into(), reason: "resuming".into() };
            let _ = timeout(CLOSE_TIMEOUT, self.inner.close(Some(frame))).await;
        }
    }
}

fn cut(error: Error) -> Ending {
    Ending::resumable(Unavailable, format!("the connection was cut: {error}"))
}
