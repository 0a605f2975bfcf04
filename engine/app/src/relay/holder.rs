//! Keeping gateways on two databases from sharing one set of names on NATS.
//!
//! The one that publishes answers a question, and only while it has its log's lock. So whoever has
//! a lock and still gets an answer is on another database.

use std::time::Duration;

use async_nats::Client;
use bytes::Bytes;
use clawtrail_schemas::config::Nats;
use futures_util::StreamExt;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::nats::NatsError;
use crate::writer::WriterHandle;

/// Only a frozen gateway, or a subscriber to every subject, makes anyone wait this long.
pub(super) const ANSWER_WAIT: Duration = Duration::from_millis(500);

pub(super) async fn ensure_there_is_none(client: &Client, config: &Nats) -> Result<(), NatsError> {
    match timeout(ANSWER_WAIT, client.request(subject(config), Bytes::new())).await {
        Ok(Ok(_)) => Err(NatsError::Taken(config.subject_prefix.to_string())),
        _ => Ok(()),
    }
}

/// Answers until the handle is dropped.
pub(super) async fn become_it(
    client: Client,
    config: &Nats,
    writer: WriterHandle,
) -> Result<AbortOnDropHandle<()>, NatsError> {
    let mut questions = client.subscribe(subject(config)).await.map_err(NatsError::jetstream)?;
    let answering = async move {
        while let Some(question) = questions.next().await {
            if let Some(asker) = question.reply
                && writer.is_sure_of_the_log().await
            {
                let _ = client.publish(asker, Bytes::new()).await;
            }
        }
    };
    Ok(AbortOnDropHandle::new(tokio::spawn(answering)))
}

fn subject(config: &Nats) -> String {
    format!("{}.holder", config.subject_prefix)
}
