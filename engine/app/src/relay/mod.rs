//! The relay: copies the log to JetStream, in order and with no event twice.
//!
//! It saves no place of its own. Postgres is the truth, and the stream's tail says where to go on.

mod abridge;
mod handle;
mod holder;
mod stream;
mod tail;

pub(crate) use handle::{RelayHandle, find_restore};

use std::sync::Arc;
use std::time::Duration;

use clawtrail_schemas::Seq;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use self::handle::Position;
use self::stream::Stream;
use crate::log::{Filter, LogError, Stored, within_reason};
use crate::nats::{NatsError, connect};
use crate::writer::Progress;

const FEED_EVENTS_MAX: usize = 32_768;
/// A client whose server has gone silent takes messages until it is full, and then waits.
const PUBLISH_WAIT: Duration = Duration::from_secs(30);
/// Between publishes. A lone event goes out at once; under load they go in fewer, larger writes.
const PAUSE: Duration = Duration::from_millis(3);
/// With this many to publish at once the relay is catching up, and does not pause.
const BACKLOG_EVENTS: usize = 1024;
/// How soon an idle relay finds that NATS, or the stream, has gone.
const IDLE_CHECK: Duration = Duration::from_secs(3);
const RETRY_WAIT_MIN: Duration = Duration::from_millis(20);
const RETRY_WAIT_MAX: Duration = Duration::from_secs(1);

type Commit = (Vec<Stored>, OwnedSemaphorePermit);

/// The relay of one term as the writer.
pub(crate) struct Feed {
    /// Fresh commits, which save it from reading them back.
    commits: mpsc::UnboundedSender<Commit>,
    room: Arc<Semaphore>,
    waiting: Option<Relay>,
    running: Option<AbortOnDropHandle<()>>,
}

impl Feed {
    fn new(handle: RelayHandle) -> Self {
        let (commits, feed) = mpsc::unbounded_channel();
        let relay = Relay { writer: handle.writer.watch_progress(), handle, feed, holding: None };
        Self {
            commits,
            room: Arc::new(Semaphore::new(FEED_EVENTS_MAX)),
            waiting: Some(relay),
            running: None,
        }
    }

    /// Once the start is committed, since that may be what mends a restored log.
    pub fn open(&mut self) {
        self.running =
            self.waiting.take().map(|relay| AbortOnDropHandle::new(tokio::spawn(relay.run())));
    }

    /// Never holds the writer up: what does not fit is read from the log instead.
    pub fn offer(&self, events: Vec<Stored>) {
        if let Ok(room) = self.room.clone().try_acquire_many_owned(events.len() as u32) {
            let _ = self.commits.send((events, room));
        }
    }
}

struct Relay {
    handle: RelayHandle,
    feed: mpsc::UnboundedReceiver<Commit>,
    writer: watch::Receiver<Progress>,
    /// Set once it has been attached to the stream.
    holding: Option<AbortOnDropHandle<()>>,
}

impl Relay {
    async fn run(mut self) {
        let mut wait = RETRY_WAIT_MIN;
        loop {
            let before = self.handle.position.borrow().published;
            let error = match self.copy().await {
                Err(NatsError::Restored(found)) => return self.handle.begin_again(found),
                Err(error) => error,
            };
            let has_advanced = self.handle.position.borrow().published > before;
            wait = if has_advanced { RETRY_WAIT_MIN } else { RETRY_WAIT_MAX.min(wait * 2) };
            // A single miss is routine: a killed gateway's last events may still have been landing.
            if wait > RETRY_WAIT_MIN * 2 {
                self.report(error.to_string());
            }
            tokio::time::sleep(wait).await;
        }
    }

    async fn copy(&mut self) -> Result<std::convert::Infallible, NatsError> {
        let attached = self.attach().await;
        // A stream that is full or has no leader is no reason to hold steps back.
        if matches!(attached, Ok(_) | Err(NatsError::JetStream(_))) {
            self.handle.names_are_ours.send_replace(true);
        }
        let mut stream = attached?;
        self.handle.position.send_modify(|position| position.published = stream.published());
        loop {
            let published = stream.published();
            if timeout(IDLE_CHECK, self.writer_passes(published)).await.is_err() {
                stream.check().await?;
                self.handle.position.send_modify(|position| position.problem = None);
                continue;
            }
            let events = self.events_after(published).await?;
            timeout(PUBLISH_WAIT, stream.publish(&events))
                .await
                .map_err(NatsError::jetstream)??;
            let earlier = self
                .handle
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

    async fn attach(&mut self) -> Result<Stream, NatsError> {
        let RelayHandle { url, config, log, writer, .. } = &self.handle;
        let client = connect(url).await?;
        if self.holding.is_none() {
            holder::ensure_there_is_none(&client, config).await?;
        }
        let attaching = timeout(PUBLISH_WAIT, Stream::attach(client.clone(), config, log));
        let stream = attaching.await.map_err(NatsError::jetstream)??;
        self.holding = Some(holder::become_it(client, config, writer.clone()).await?);
        Ok(stream)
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
        while let Ok((batch, _)) = self.feed.try_recv() {
            if batch.first().is_some_and(|first| first.record.seq == next) {
                next = Seq(next.0 + batch.len() as u64);
                events.extend(batch);
            }
        }
        if events.is_empty() {
            let page =
                within_reason(self.handle.log.next_page(&mut Filter::after(published))).await;
            events = page?.unwrap_or_default();
        }
        let is_gapless = events
            .last()
            .is_some_and(|last| last.record.seq.0 == published.0 + events.len() as u64);
        if is_gapless { Ok(events) } else { Err(LogError::Gap(published.next())) }
    }

    fn report(&self, problem: String) {
        if self.handle.position.borrow().problem.as_ref() != Some(&problem) {
            tracing::warn!("{problem}. Turns go on, and the stream will be filled in from the log");
            self.handle.position.send_modify(|position| position.problem = Some(problem));
        }
    }
}
