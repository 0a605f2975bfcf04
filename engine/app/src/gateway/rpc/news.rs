//! Committed events, for the connections that subscribe and the requests that wait.
//!
//! The writer hands each event over once, however many listen, and never waits for any of them.

use std::sync::Arc;

use clawtrail_schemas::{Event, RunId};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{Receiver, Sender};

use super::outbox::Outbox;
use crate::log::Stored;

/// How far a listener may fall behind before it misses something, and is told so.
const BACKLOG_MAX: usize = 8192;

/// The name of a push, and the event's published JSON.
type Notice = (&'static str, Arc<str>);

pub(crate) struct News {
    notices: Sender<Notice>,
    ended_runs: Sender<RunId>,
}

impl Default for News {
    fn default() -> Self {
        Self { notices: Sender::new(BACKLOG_MAX), ended_runs: Sender::new(BACKLOG_MAX) }
    }
}

impl News {
    pub fn committed(&self, events: &[Stored]) {
        let has_subscribers = self.notices.receiver_count() > 0;
        for stored in events {
            if let Event::SubagentEnded(ended) = &stored.record.event {
                let _ = self.ended_runs.send(ended.run);
            }
            if has_subscribers && let Some(name) = push_name(&stored.record.event) {
                let _ = self.notices.send((name, stored.json().into()));
            }
        }
    }

    /// Pushes whatever is committed from this call on, for as long as the future is kept.
    pub(super) fn subscribe(&self, outbox: Outbox) -> impl Future<Output = ()> + use<> {
        let mut notices = self.notices.subscribe();
        async move {
            loop {
                match notices.recv().await {
                    Ok((name, json)) => {
                        outbox.push(name, serde_json::from_str::<&RawValue>(&json).ok());
                    }
                    Err(RecvError::Lagged(missed)) => {
                        outbox.push("gap", json!({ "missed": missed }))
                    }
                    Err(RecvError::Closed) => return,
                }
            }
        }
    }

    pub(super) fn watch_endings(&self) -> Endings {
        Endings(self.ended_runs.subscribe())
    }
}

pub(super) struct Endings(Receiver<RunId>);

impl Endings {
    /// Resolves when the run has ended, or may have: its end could be among those missed.
    pub async fn of(&mut self, run: RunId) {
        while self.0.recv().await.is_ok_and(|ended| ended != run) {}
    }
}

fn push_name(event: &Event) -> Option<&'static str> {
    match event {
        Event::TurnEnded(_) | Event::SessionStopped(_) | Event::SessionReset(_) => {
            Some("sessions.changed")
        }
        Event::SubagentRegistered(_) | Event::SubagentEnded(_) => Some("task"),
        Event::DeliveryFailed(failed) if failed.retry_at.is_none() => Some("delivery"),
        Event::DeliveryExpired(_) => Some("delivery"),
        Event::DeliveryReported(reported) if reported.undelivered.is_some() => Some("delivery"),
        // A probe leaves the account as failed as it was.
        Event::ChannelConnecting(connecting) if !connecting.probe => Some("health"),
        Event::ChannelStarted(_)
        | Event::ChannelConnected(_)
        | Event::ChannelDisconnected(_)
        | Event::ChannelFailed(_)
        | Event::ChannelStopped(_) => Some("health"),
        Event::PairingRequested(_) | Event::PairingResolved(_) => Some("pairing"),
        Event::ConfigApplied(_) => Some("config.changed"),
        _ => None,
    }
}
