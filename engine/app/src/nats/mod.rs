//! What the relay, the pulse and the runners share of NATS.

mod connect;
mod error;

pub(crate) use connect::{connect, keep_connected, server_name};
pub use error::NatsError;

use std::time::Duration;

use async_nats::Client;
use async_nats::connection::State;
use bytes::Bytes;

const SEND_WAIT: Duration = Duration::from_secs(1);

/// For what is better lost than late. A client would otherwise keep it until it has reconnected.
pub(crate) async fn send_if_connected(client: &Client, subject: String, payload: Bytes) {
    if client.connection_state() == State::Connected {
        let _ = tokio::time::timeout(SEND_WAIT, client.publish(subject, payload)).await;
    }
}
