//! The relay: copies the log to JetStream, in order and with no event twice.
//!
//! It saves no place of its own. Postgres is the truth, and the stream's tail says where to go on.

mod abridge;
mod connect;
mod error;
mod stream;

pub(crate) use connect::{connect, server_name};
pub use error::RelayError;

use std::time::Duration;

use clawtrail_schemas::Seq;
use clawtrail_schemas::config::{Nats, Secret};
use clawtrail_schemas::rpc::RelayStatus;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use self::stream::Stream;
use crate::log::{Filter, Log, LogError, Stored};
use crate::writer::Progress;

const FEED_BATCHES_MAX: usize = 128;
/// Between publishes. A lone event goes out at once; under load they go in fewer, larger writes.
const PAUSE: Duration = Duration::from_millis(3);
/// With this many to publish at once the relay is catching up, and does not pause.
const BACKLOG_EVENTS: usize = 1024;
/// How soon an idle relay finds that NATS, or the stream, has gone.
const IDLE_CHECK: Duration = Duration::from_secs(3);
const RETRY_WAIT_MIN: Duration = Duration::from_millis(20);
const RETRY_WAIT_MAX: Duration = Duration::from_secs(1);

/// Fresh commits, which save the relay from reading them back.
pub(crate) struct Feed(mpsc::Sender<Vec<Stored>>);

impl Feed {
    /// Never holds the writer up: what does not fit is read from the log instead.
    pub fn offer(&self, events: Vec<Stored>) {
        let _ = self.0.try_send(events);
    }
}

#[derive(Debug, Default, Clone)]
struct Position {
    published: Seq,
    problem: Option<String>,
}

#[derive(Clone)]
pub(crate) struct RelayHandle {
    server: String,
    stream: String,
    subjects: String,
    position: watch::Receiver<Position>,
}

impl RelayHandle {
    pub fn status(&self, head: Seq) -> RelayStatus {
        let Position { published, problem } = self.position.borrow().clone();
        let lag = head.0.saturating_sub(published.0);
        RelayStatus {
            server: self.server.clone(),
            stream: self.stream.clone(),
            subjects: self.subjects.clone(),
            lag,
            problem,
        }
    }

    /// Returns when the stream has this event, or the relay is in trouble.
    pub async fn reach(&mut self, head: Seq) {
        let _ = self.position.wait_for(|at| at.published >= head || at.problem.is_some()).await;
    }
}

pub(crate) struct Relay {
    url: Secret,
    config: Nats,
    log: Log,
    feed: mpsc::Receiver<Vec<Stored>>,
    writer: watch::Receiver<Progress>,
    position: watch::Sender<Position>,
}

impl Relay {
    pub fn new(
        url: Secret,
        config: Nats,
        log: Log,
        writer: watch::Receiver<Progress>,
    ) -> (Self, Feed) {
        let (sender, feed) = mpsc::channel(FEED_BATCHES_MAX);
        (Self { url, config, log, feed, writer, position: watch::Sender::default() }, Feed(sender))
    }

    /// Once the log has its first event.
    pub fn spawn(self) -> (RelayHandle, JoinHandle<()>) {
        let handle = RelayHandle {
            server: server_name(&self.url),
            stream: self.config.stream.clone(),
            subjects: stream::subjects(&self.config),
            position: self.position.subscribe(),
        };
        (handle, tokio::spawn(self.run()))
    }

    async fn run(mut self) {
        let mut wait = RETRY_WAIT_MIN;
        loop {
            let before = self.position.borrow().published;
            let Err(error) = self.copy().await;
            let has_advanced = self.position.borrow().published > before;
            wait = if has_advanced { RETRY_WAIT_MIN } else { RETRY_WAIT_MAX.min(wait * 2) };
            // A single miss is routine: a killed gateway's last events may still have been landing.
            if wait > RETRY_WAIT_MIN * 2 {
                self.report(error.to_string());
            }
            tokio::time::sleep(wait).await;
        }
    }

    async fn copy(&mut self) -> Result<std::convert::Infallible, RelayError> {
        let mut stream = Stream::attach(connect(&self.url).await?, &self.config, &self.log).await?;
        self.position.send_modify(|position| position.published = stream.published());
        loop {
            let published = stream.published();
            if timeout(IDLE_CHECK, self.writer_passes(published)).await.is_err() {
                stream.check().await?;
                self.position.send_modify(|position| position.problem = None);
                continue;
            }
            let events = self.events_after(published).await?;
            stream.publish(&events).await?;
            let earlier = self
                .position
                .send_replace(Position { published: stream.published(), problem: None });
            if earlier.problem.is_some() {
                tracing::info!("NATS is back, and the stream is catching up");
            }
            if events.len() < BACKLOG_EVENTS {
                tokio::time::sleep(PAUSE).await;
            }
        }
    }

    async fn writer_passes(&mut self, published: Seq) {
        if self.writer.wait_for(|writer| writer.head > published).await.is_err() {
            // The writer has stopped, and the stream has all that it wrote.
            std::future::pending().await
        }
    }

    async fn events_after(&mut self, published: Seq) -> Result<Vec<Stored>, LogError> {
        let mut events = Vec::new();
        let mut next = published.next();
        while let Ok(batch) = self.feed.try_recv() {
            if batch.first().is_some_and(|first| first.record.seq == next) {
                next = Seq(next.0 + batch.len() as u64);
                events.extend(batch);
            }
        }
        if events.is_empty() {
            events = self.log.next_page(&mut Filter::after(published)).await?.unwrap_or_default();
        }
        let is_gapless = events
            .last()
            .is_some_and(|last| last.record.seq.0 == published.0 + events.len() as u64);
        if is_gapless { Ok(events) } else { Err(LogError::Gap(published.next())) }
    }

    fn report(&self, problem: String) {
        if self.position.borrow().problem.as_ref() != Some(&problem) {
            tracing::warn!("{problem}. Turns go on, and the stream will be filled in from the log");
            self.position.send_modify(|position| position.problem = Some(problem));
        }
    }
}
