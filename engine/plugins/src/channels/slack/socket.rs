//! Socket Mode: reading envelopes, acknowledging them, and changing sockets when Slack asks.

use std::convert::Infallible;
use std::future::pending;

use clawtrail_sdk::Line;
use clawtrail_sdk::schemas::ExternalId;
use clawtrail_sdk::schemas::events::ConnectionFailure;
use clawtrail_sdk::schemas::step::ConnectionError;
use futures_util::future::{Fuse, FusedFuture};
use futures_util::{FutureExt, SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::{Receiver, Sender};
use tokio::time::{MissedTickBehavior, interval};
use tokio_tungstenite::tungstenite::Message;

use super::api::Api;
use crate::channels::wire::{self, Socket};

pub(super) struct Envelope {
    pub kind: String,
    pub payload: Value,
    pub receipt: Receipt,
}

/// To be handed back once its envelope is dealt with.
pub(super) struct Receipt {
    envelope_id: String,
    socket: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Frame {
    #[serde(rename = "type")]
    kind: String,
    reason: String,
    envelope_id: Option<String>,
    payload: Value,
}

struct Link {
    socket: Socket,
    number: u64,
}

/// Nothing here waits for a message to be taken, so pings are answered however long that lasts.
pub(super) async fn listen(
    api: &Api,
    line: &dyn Line,
    identity: &ExternalId,
    to_take: Sender<Envelope>,
    mut receipts: Receiver<Receipt>,
) -> Result<Infallible, ConnectionError> {
    let (mut current, mut retiring, mut opened) = (None::<Link>, None::<Link>, 0);
    let mut opening = Box::pin(Fuse::terminated());
    // A quiet workspace would otherwise look like a stall.
    let mut pings = interval(line.stall_limit() / 3);
    pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        if current.is_none() && opening.is_terminated() {
            opening.set(open(api).fuse());
        }
        tokio::select! {
            socket = &mut opening => {
                opened += 1;
                current = Some(Link { socket: socket?, number: opened });
            }
            frame = read(&mut current, &to_take) => {
                let frame = frame?;
                line.alive();
                match (frame.kind.as_str(), frame.reason.as_str()) {
                    ("hello", _) => line.connected(identity.clone()),
                    ("disconnect", "warning" | "refresh_requested") => retiring = current.take(),
                    ("disconnect", reason) => return Err(dismissal(reason)),
                    _ => {}
                }
            }
            frame = read(&mut retiring, &to_take) => {
                if frame.is_err() {
                    retiring = None;
                }
            }
            Some(receipt) = receipts.recv(), if current.is_some() || retiring.is_some() => {
                let own = retiring.as_mut().filter(|link| link.number == receipt.socket);
                let acknowledgement = json!({ "envelope_id": receipt.envelope_id }).to_string();
                write(own.or(current.as_mut()), Message::text(acknowledgement)).await;
            }
            _ = pings.tick() => write(current.as_mut(), Message::Ping(Default::default())).await,
        }
    }
}

async fn open(api: &Api) -> Result<Socket, ConnectionError> {
    wire::open_socket(&api.socket_url().await?).await
}

/// Passes an envelope on, and returns any other frame. One that says nothing to us is blank.
async fn read(
    link: &mut Option<Link>,
    to_take: &Sender<Envelope>,
) -> Result<Frame, ConnectionError> {
    let Some(Link { socket, number }) = link else { return pending().await };
    let lost = |why| ConnectionError::unavailable(format!("the socket to Slack was lost: {why}"));
    let frame = match socket.next().await {
        Some(Ok(Message::Text(text))) => serde_json::from_str(&text).unwrap_or_default(),
        Some(Ok(Message::Close(_))) | None => return Err(lost("Slack closed it".to_owned())),
        Some(Ok(_)) => Frame::default(),
        Some(Err(error)) => return Err(lost(error.to_string())),
    };
    let Frame { envelope_id: Some(envelope_id), kind, payload, .. } = frame else {
        return Ok(frame);
    };
    let receipt = Receipt { envelope_id, socket: *number };
    // One that finds no room goes unacknowledged, so Slack sends it again.
    let _ = to_take.try_send(Envelope { kind, payload, receipt });
    Ok(Frame::default())
}

/// A socket that is broken says so when it is next read.
async fn write(link: Option<&mut Link>, message: Message) {
    if let Some(link) = link {
        let _ = link.socket.send(message).await;
    }
}

fn dismissal(reason: &str) -> ConnectionError {
    match reason {
        "link_disabled" => ConnectionError::new(
            ConnectionFailure::Settings,
            "Socket Mode is turned off for the app; turn it on in the app's settings",
        ),
        "too_many_websockets" => ConnectionError::new(
            ConnectionFailure::Conflict,
            "the app has too many sockets open; stop whatever else uses it",
        ),
        _ => ConnectionError::unavailable(format!("Slack ended the connection: {reason:.200}")),
    }
}
