//! What the gateway keeps of its relay from one term as the writer to the next.

use std::time::Duration;

use clawtrail_schemas::Seq;
use clawtrail_schemas::config::{Nats, Secret};
use clawtrail_schemas::events::LogRestored;
use clawtrail_schemas::rpc::RelayStatus;
use tokio::sync::watch;
use tokio::time::timeout;

use super::{Feed, holder, stream};
use crate::current::Current;
use crate::dispatch::Link;
use crate::log::Log;
use crate::nats::{NatsError, connect, server_name};
use crate::runner::Steps;
use crate::writer::WriterHandle;

/// For a stream that has only just answered, and that has something to say.
const SURE_WAIT: Duration = Duration::from_secs(10);

#[derive(Debug, Default, Clone)]
pub(super) struct Position {
    pub published: Seq,
    pub problem: Option<String>,
}

#[derive(Clone)]
pub(crate) struct RelayHandle {
    pub(super) url: Secret,
    pub(super) config: Nats,
    pub(super) log: Log,
    pub(super) writer: WriterHandle,
    pub(super) position: watch::Sender<Position>,
    /// Set for good once the stream has been seen to be no other log's.
    pub(super) names_are_ours: watch::Sender<bool>,
    /// The relay has found the log restored, and the next start must not miss that.
    suspects_restore: Current<bool>,
}

impl RelayHandle {
    pub fn new(url: Secret, steps: &Steps) -> Self {
        let Link { names, are_ours, .. } = &steps.link;
        let (config, names_are_ours) = (names.0.clone(), are_ours.clone());
        let (log, writer) = (steps.log().clone(), steps.writer.clone());
        let (position, suspects_restore) = (watch::Sender::default(), Current::new(false));
        Self { url, config, log, writer, position, names_are_ours, suspects_restore }
    }

    pub fn prepare(&self) -> Feed {
        Feed::new(self.clone())
    }

    pub fn status(&self, head: Seq) -> RelayStatus {
        let Position { published, problem } = self.position.borrow().clone();
        RelayStatus {
            server: server_name(&self.url),
            stream: self.config.stream.clone(),
            subjects: stream::subjects(&self.config),
            lag: head.0.saturating_sub(published.0),
            problem,
        }
    }

    /// Returns when the stream has this event, or the relay is in trouble.
    pub async fn reach(&self, head: Seq, patience: Duration) {
        let mut position = self.position.subscribe();
        let _ =
            timeout(patience, position.wait_for(|at| at.published >= head || at.problem.is_some()))
                .await;
    }

    pub async fn check_server(&self) -> Result<(), NatsError> {
        connect(&self.url).await.map(drop)
    }

    /// For whoever has the log's lock. It passes if NATS does not answer.
    pub async fn check_names_are_free(&self) -> Result<(), NatsError> {
        match timeout(holder::ANSWER_WAIT, connect(&self.url)).await {
            Ok(Ok(client)) => holder::ensure_there_is_none(&client, &self.config).await,
            _ => Ok(()),
        }
    }

    pub async fn find_restore(&self, patience: Duration) -> Option<LogRestored> {
        let patience = if *self.suspects_restore.get() { SURE_WAIT } else { patience };
        self.suspects_restore.set(false);
        find_restore(&self.url, &self.config, &self.log, patience).await
    }

    /// Only a start can record a restore, and pause.
    pub(super) fn begin_again(&self, found: LogRestored) {
        tracing::warn!("{}", NatsError::Restored(found));
        self.suspects_restore.set(true);
        self.writer.resign();
    }
}

/// What the stream has that the log lacks. `None` also if it does not say in time.
pub(crate) async fn find_restore(
    url: &Secret,
    config: &Nats,
    log: &Log,
    patience: Duration,
) -> Option<LogRestored> {
    let looking = async { stream::position(connect(url).await?, config, log).await };
    match timeout(patience, looking).await {
        Ok(Err(NatsError::Restored(found))) => Some(found),
        _ => None,
    }
}
