//! The frames on their way to one client. Sending never waits, so no client can slow the gateway.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::ws::{Message, WebSocket};
use clawtrail_schemas::rpc::{Push, Response};
use clawtrail_schemas::{ExternalId, to_json};
use futures_util::SinkExt;
use futures_util::stream::SplitSink;
use serde::Serialize;
use tokio::sync::{Notify, Semaphore, mpsc};

use super::Failure;

/// A client that falls this far behind is disconnected. It can ask for its runs again.
const QUEUED_BYTES_MAX: usize = 50 * 1024 * 1024;
/// What can wait does so at this, which leaves room for answers.
const BULK_BYTES_MAX: usize = 256 * 1024;
const WAITING_MAX: usize = 10_000;
const FRAMES_PER_FLUSH_MAX: usize = 1024;

type Sink = SplitSink<WebSocket, Message>;

#[derive(Default)]
struct Backlog {
    bytes: AtomicUsize,
    overflowed: Notify,
    flushed: Notify,
}

#[derive(Clone)]
pub(super) struct Outbox {
    /// `None` marks the end.
    frames: mpsc::UnboundedSender<Option<String>>,
    backlog: Arc<Backlog>,
    waiting: Arc<Semaphore>,
}

pub(super) struct Outgoing {
    frames: mpsc::UnboundedReceiver<Option<String>>,
    backlog: Arc<Backlog>,
}

impl Outbox {
    pub fn new() -> (Self, Outgoing) {
        let ((sender, frames), backlog) = (mpsc::unbounded_channel(), Arc::<Backlog>::default());
        (
            Self {
                frames: sender,
                backlog: backlog.clone(),
                waiting: Arc::new(Semaphore::new(WAITING_MAX)),
            },
            Outgoing { frames, backlog },
        )
    }

    pub fn respond(&self, id: ExternalId, result: impl Serialize) {
        self.send(Response { id, ok: true, result: Some(result), error: None, retryable: false });
    }

    pub fn fail(&self, id: ExternalId, Failure { message, retryable }: Failure) {
        self.send(Response::<()> { id, ok: false, result: None, error: Some(message), retryable });
    }

    pub fn push(&self, event: &str, payload: impl Serialize) {
        self.send(Push { event: event.into(), payload });
    }

    /// Waits until the client has taken most of what is queued. For one waiter at a time.
    pub async fn room(&self) {
        while self.backlog.bytes.load(Ordering::Relaxed) > BULK_BYTES_MAX {
            self.backlog.flushed.notified().await;
        }
    }

    /// What is queued is still written; nothing after it is.
    pub fn finish(&self) {
        let _ = self.frames.send(None);
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.frames.same_channel(&other.frames)
    }

    /// Runs a request that has to wait. It ends with the connection, if not before.
    pub fn answer_later(
        &self,
        request: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), Failure> {
        let place = self.waiting.clone().try_acquire_owned().map_err(|_| Failure {
            message: format!(
                "{WAITING_MAX} requests are waiting on this connection; let one finish"
            ),
            retryable: true,
        })?;
        let frames = self.frames.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = request => {}
                () = frames.closed() => {}
            }
            drop(place);
        });
        Ok(())
    }

    fn send(&self, frame: impl Serialize) {
        let frame = to_json(&frame);
        if self.backlog.bytes.fetch_add(frame.len(), Ordering::Relaxed) > QUEUED_BYTES_MAX {
            self.backlog.overflowed.notify_one();
        } else {
            let _ = self.frames.send(Some(frame));
        }
    }
}

impl Outgoing {
    /// Returns when the outbox is finished and empty, or the client is gone or too far behind.
    pub async fn write_to(&mut self, sink: &mut Sink) {
        let backlog = self.backlog.clone();
        tokio::select! {
            biased;
            () = backlog.overflowed.notified() => {}
            _ = self.write_frames(sink) => {}
        }
    }

    async fn write_frames(&mut self, sink: &mut Sink) -> Result<(), axum::Error> {
        let mut frames = Vec::new();
        while self.frames.recv_many(&mut frames, FRAMES_PER_FLUSH_MAX).await > 0 {
            for frame in frames.drain(..) {
                let Some(frame) = frame else { return sink.flush().await };
                self.backlog.bytes.fetch_sub(frame.len(), Ordering::Relaxed);
                sink.feed(Message::text(frame)).await?;
            }
            sink.flush().await?;
            self.backlog.flushed.notify_one();
        }
        Ok(())
    }
}
