//! When to take a snapshot. The writer only copies the state; a task encodes and saves it.

use std::time::{Duration, Instant};

use clawtrail_projections::{Session, State};
use clawtrail_schemas::{Seq, SessionKey};
use tokio::task::JoinHandle;

use crate::log::{Head, Log, SNAPSHOT_DUE_AFTER};

const EVENTS_APART_MIN: u64 = 500;
/// A snapshot costs in proportion to the live work, so more of it spaces them further apart.
const EVENTS_APART_PER_LIVE_ITEM: u64 = 10;
const TIME_APART_MIN: Duration = Duration::from_secs(1);

pub(super) struct Snapshots {
    log: Log,
    last: Seq,
    /// The latest save, and when it began.
    saving: Option<(JoinHandle<()>, Instant)>,
}

impl Snapshots {
    pub fn new(log: Log, last: Seq) -> Self {
        Self { log, last, saving: None }
    }

    pub fn save_if_due(&mut self, state: &State, head: Head) {
        let apart = EVENTS_APART_MIN + EVENTS_APART_PER_LIVE_ITEM * state.size() as u64;
        // However fast the log grows, no moment in it may be far from a snapshot.
        let is_urgent = head.seq.0 >= self.last.0 + SNAPSHOT_DUE_AFTER;
        let is_over = |(task, began): &(JoinHandle<()>, Instant)| {
            task.is_finished() && (is_urgent || began.elapsed() >= TIME_APART_MIN)
        };
        if head.seq.0 >= self.last.0 + apart && self.saving.as_ref().is_none_or(is_over) {
            self.last = head.seq;
            let task = tokio::spawn(save(self.log.clone(), state.clone(), head));
            self.saving = Some((task, Instant::now()));
        }
    }

    pub async fn save_last(self, state: &State, head: Head) {
        if let Some((saving, _)) = self.saving {
            let _ = saving.await;
        }
        save(self.log, state.clone(), head).await;
    }
}

async fn save(log: Log, state: State, head: Head) {
    let encoding = tokio::task::spawn_blocking(move || serde_json::to_string(&state));
    let Ok(Ok(json)) = encoding.await else { return };
    if let Err(error) = log.save_snapshot(&json, head).await {
        tracing::warn!("a snapshot was not saved, so the next start will replay more: {error}");
    }
}

pub(super) fn save_sessions(log: &Log, sessions: Vec<(SessionKey, Session)>) {
    for (key, session) in sessions {
        let log = log.clone();
        tokio::spawn(async move {
            if let Err(error) = log.save_session(&key, &session).await {
                tracing::warn!(
                    "a session's snapshot was not saved, so it will load slowly: {error}"
                );
            }
        });
    }
}
