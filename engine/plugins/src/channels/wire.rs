//! What the chat platforms' plugins share of HTTP and WebSockets.

use std::time::Duration;

use clawtrail_sdk::SetupError;
use clawtrail_sdk::schemas::config::Secret;
use clawtrail_sdk::schemas::events::SendFailure;
use clawtrail_sdk::schemas::step::{ConnectionError, SendError};
use clawtrail_sdk::schemas::upload::IMAGE_BYTES_MAX;
use reqwest::{RequestBuilder, Response, Url};
use tokio::net::TcpStream;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use crate::http_client;

/// For any call but a long poll.
pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// Far more than any answer of a platform's API.
const ANSWER_BYTES_MAX: usize = 16 * 1024 * 1024;

pub(super) type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// The setting `apiRoot`, or else the platform's own address.
pub(super) fn api_root(setting: Option<Secret>, usual: &str) -> Result<Url, SetupError> {
    let root = setting.or(Secret::new(usual)).expect("the usual address is not blank");
    http_client::parse_url("apiRoot", &root)
}

/// Each step is escaped, so that an id from outside cannot change the path.
pub(super) fn below<'a>(root: &Url, steps: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = root.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(steps);
    }
    url
}

/// Once a request may have gone out, a failure leaves its outcome unknown.
pub(super) async fn call(request: RequestBuilder) -> Result<Response, SendError> {
    request.send().await.map_err(|error| {
        let never_left = error.is_connect() || error.is_builder();
        let reason = if never_left { SendFailure::Unavailable } else { SendFailure::Unknown };
        SendError::new(reason, http_client::describe(error))
    })
}

pub(super) async fn body(response: Response) -> Result<Vec<u8>, SendError> {
    read_up_to(response, ANSWER_BYTES_MAX).await
}

pub(super) async fn download(request: RequestBuilder) -> Result<Vec<u8>, SendError> {
    let response = call(request.timeout(CALL_TIMEOUT)).await?;
    match response.status() {
        status if status.is_success() => read_up_to(response, IMAGE_BYTES_MAX).await,
        status if status.is_server_error() || status == 429 => {
            Err(SendError::unavailable(format!("HTTP {status}")))
        }
        status => Err(SendError::rejected(format!("HTTP {status}"))),
    }
}

async fn read_up_to(mut response: Response, bytes_max: usize) -> Result<Vec<u8>, SendError> {
    let cut_off = |error| SendError::new(SendFailure::Unknown, http_client::describe(error));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(cut_off)? {
        body.extend_from_slice(&chunk);
        if body.len() > bytes_max {
            return Err(SendError::rejected(format!("over {bytes_max} bytes")));
        }
    }
    Ok(body)
}

/// The error does not quote the address, which may hold a ticket.
pub(super) async fn open_socket(url: &str) -> Result<Socket, ConnectionError> {
    match connect_async(url).await {
        Ok((socket, _)) => Ok(socket),
        Err(error) => {
            Err(ConnectionError::unavailable(error.to_string().replace(url, "its address")))
        }
    }
}
