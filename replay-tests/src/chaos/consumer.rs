//! A consumer that reads the stream throughout, and takes up its place again after any trouble.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::jetstream;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use futures_util::StreamExt;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

const ANSWER_WAIT: Duration = Duration::from_secs(3);

type Bodies = Arc<Mutex<Vec<String>>>;

pub(super) struct Consumer {
    /// One for each of the stream's own sequence numbers, in order.
    pub bodies: Bodies,
    _reading: AbortOnDropHandle<()>,
}

impl Consumer {
    pub fn start(servers: Vec<SocketAddr>) -> Self {
        let bodies = Bodies::default();
        let kept = bodies.clone();
        let reading = async move {
            for server in servers.iter().cycle() {
                let _ = read(*server, &kept).await;
                sleep(Duration::from_millis(100)).await;
            }
        };
        Self { bodies, _reading: AbortOnDropHandle::new(tokio::spawn(reading)) }
    }
}

/// Returns at any failure, and when a message has gone astray on its way here.
async fn read(server: SocketAddr, bodies: &Bodies) -> Result<(), async_nats::Error> {
    let next = || bodies.lock().unwrap().len() as u64 + 1;
    let config = pull::Config {
        deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: next() },
        ack_policy: AckPolicy::None,
        ..pull::Config::default()
    };
    let client = timeout(ANSWER_WAIT, async_nats::connect(server.to_string())).await??;
    let jetstream = jetstream::new(client);
    let consumer =
        timeout(ANSWER_WAIT, jetstream.create_consumer_on_stream(config, "CLAWTRAIL")).await??;
    let mut messages = consumer.messages().await?;
    while let Some(message) = timeout(ANSWER_WAIT, messages.next()).await? {
        let message = message?;
        if message.info()?.stream_sequence != next() {
            break;
        }
        bodies.lock().unwrap().push(String::from_utf8_lossy(&message.payload).into());
    }
    Ok(())
}
