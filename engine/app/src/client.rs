//! A client for the gateway's WebSocket RPC.

use std::time::Duration;

use clawtrail_schemas::ExternalId;
use clawtrail_schemas::config::Secret;
use clawtrail_schemas::rpc::{ConnectAuth, ConnectParams, Hello, Request};
use futures_util::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("no gateway answers at {address} ({problem}). Start one with `clawtrail serve`")]
    Unreachable { address: String, problem: String },
    #[error("the connection to the gateway was lost. What it had accepted is safe; connect again")]
    Disconnected,
    #[error(
        "the gateway refused the token. Set CLAWTRAIL_TOKEN to the one that it was started with, or to \
         a named one that is not revoked"
    )]
    BadToken,
    #[error("{message}")]
    Refused { message: String, retryable: bool },
    #[error(
        "the gateway sent something that this client cannot read ({0}). Use the same version for both"
    )]
    Protocol(#[from] serde_json::Error),
}

#[derive(Debug)]
pub enum Frame {
    Response { id: ExternalId, outcome: Result<Payload, ClientError> },
    Push { event: String, payload: Payload },
}

/// JSON whose type the method or the event determines.
#[derive(Debug, Default, Deserialize)]
pub struct Payload(Box<RawValue>);

impl Payload {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ClientError> {
        Ok(serde_json::from_str(self.0.get())?)
    }
}

/// A response or a push.
#[derive(Deserialize)]
struct AnyFrame {
    id: Option<ExternalId>,
    #[serde(default, alias = "payload")]
    result: Payload,
    error: Option<String>,
    #[serde(default)]
    retryable: bool,
    #[serde(default)]
    event: String,
}

pub struct Client {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    requests: u64,
}

impl Client {
    /// `address` is `HOST:PORT`.
    pub async fn connect(address: &str, token: &Secret) -> Result<Self, ClientError> {
        let unreachable =
            |problem: String| ClientError::Unreachable { address: address.to_owned(), problem };
        let config = WebSocketConfig::default().read_buffer_size(8 * 1024);
        let connecting =
            connect_async_with_config(format!("ws://{address}/rpc"), Some(config), true);
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await;
        let (socket, _) =
            connected.map_err(|_| unreachable("it timed out".to_owned()))?.map_err(|error| {
                unreachable(error.to_string().trim_start_matches("IO error: ").to_owned())
            })?;

        let mut client = Self { socket, requests: 0 };
        let params = ConnectParams { auth: ConnectAuth { token: token.expose().to_owned() } };
        match client.call::<Hello>("connect", params).await {
            Ok(_) => Ok(client),
            Err(ClientError::Refused { retryable: false, .. }) => Err(ClientError::BadToken),
            Err(error) => Err(error),
        }
    }

    /// Returns the id that its responses will carry.
    pub async fn send(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<ExternalId, ClientError> {
        self.requests += 1;
        let request =
            Request { id: ExternalId::from(self.requests), method: method.to_owned(), params };
        let frame = Message::text(serde_json::to_string(&request)?);
        self.socket.send(frame).await.map_err(|_| ClientError::Disconnected)?;
        Ok(request.id)
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Frame, ClientError> {
        let text = loop {
            match self.socket.next().await {
                Some(Ok(Message::Text(text))) => break text,
                Some(Ok(Message::Close(_)) | Err(_)) | None => {
                    return Err(ClientError::Disconnected);
                }
                Some(Ok(_)) => {}
            }
        };
        let AnyFrame { id, result, error, retryable, event } = serde_json::from_str(&text)?;
        Ok(match (id, error) {
            (Some(id), None) => Frame::Response { id, outcome: Ok(result) },
            (Some(id), Some(message)) => {
                Frame::Response { id, outcome: Err(ClientError::Refused { message, retryable }) }
            }
            (None, _) => Frame::Push { event, payload: result },
        })
    }

    /// Sends a request and returns its first response, dropping any frame that comes before it.
    pub async fn call<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, ClientError> {
        let request = self.send(method, params).await?;
        loop {
            if let Frame::Response { id, outcome } = self.next().await?
                && id == request
            {
                return outcome?.parse();
            }
        }
    }
}
