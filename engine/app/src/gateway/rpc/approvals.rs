//! Telling clients of requests for approval: approvers of every one, and others of those that
//! their message waits on. The writer never waits for any of it.

use std::sync::Arc;

use clawtrail_projections::State;
use clawtrail_schemas::rpc::{ApprovalView, Progress};
use clawtrail_schemas::{ApprovalId, Event, Record, Seq, SessionKey};
use serde_json::json;
use tokio::sync::OnceCell;
use tokio::sync::broadcast::Sender;
use tokio::sync::broadcast::error::RecvError;

use super::outbox::Outbox;
use crate::current::Current;
use crate::gateway::Shared;
use crate::log::{Log, LogError, Stored};
use crate::operations::approvals;

/// How far an approver may fall behind before it misses something, and is told so.
const BACKLOG_MAX: usize = 1024;

pub(crate) struct ApprovalNews {
    notices: Sender<Arc<Notice>>,
    waiting: Current<Vec<Waiting>>,
}

struct Notice {
    push: &'static str,
    record: Record,
    /// Read from the log by whichever connection comes to it first.
    view: OnceCell<ApprovalView>,
}

struct Waiting {
    id: ApprovalId,
    request: Seq,
    session: SessionKey,
    /// The message that set its turn off.
    message: Option<Seq>,
}

impl Default for ApprovalNews {
    fn default() -> Self {
        Self { notices: Sender::new(BACKLOG_MAX), waiting: Current::new(Vec::new()) }
    }
}

impl ApprovalNews {
    /// `state` is as these events have left it.
    pub fn committed(&self, events: &[Stored], state: &State) {
        let mut has_changed = false;
        for Stored { record, .. } in events {
            let push = match record.event {
                Event::ApprovalRequested(_) => Some("exec.approval.requested"),
                Event::ApprovalResolved(_) => Some("exec.approval.resolved"),
                Event::GatewayStarted(_) => None,
                _ => continue,
            };
            has_changed = true;
            if let Some(push) = push {
                let notice = Notice { push, record: record.clone(), view: OnceCell::new() };
                let _ = self.notices.send(Arc::new(notice));
            }
        }
        if has_changed {
            self.waiting.set(Waiting::all(state));
        }
    }

    /// Pushes whatever is committed from this call on, for as long as the future is kept.
    pub(super) fn subscribe(&self, log: Log, outbox: Outbox) -> impl Future<Output = ()> + use<> {
        let mut notices = self.notices.subscribe();
        async move {
            let gap = |missed: u64| outbox.push("gap", json!({ "missed": missed }));
            loop {
                let notice = match notices.recv().await {
                    Ok(notice) => notice,
                    Err(RecvError::Lagged(missed)) => {
                        gap(missed);
                        continue;
                    }
                    Err(RecvError::Closed) => return,
                };
                match notice.view.get_or_try_init(|| approvals::as_of(&log, &notice.record)).await {
                    Ok(view) => outbox.push(notice.push, view),
                    Err(_) => gap(1),
                }
            }
        }
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.waiting.get().is_empty()
    }
}

impl Waiting {
    fn all(state: &State) -> Vec<Self> {
        let pending = state.approvals.pending.iter().map(|(id, pending)| Self {
            id: id.clone(),
            request: pending.request,
            session: pending.session.clone(),
            message: state.lanes.turn(&pending.session).map(|turn| turn.origin.message),
        });
        pending.collect()
    }
}

/// For a client that has begun to follow a message after a request was made: one of that
/// message's own work, or of the turn that it is queued behind.
pub(super) async fn catch_up(shared: &Shared, message: Seq, to: &Outbox) -> Result<(), LogError> {
    let waiting = shared.runs.approvals.waiting.get();
    if waiting.is_empty() {
        return Ok(());
    }
    let session = shared.log.event(message).await?.and_then(|event| event.record.session);
    let holds_it_up =
        |it: &&Waiting| it.message == Some(message) || Some(&it.session) == session.as_ref();
    for Waiting { id, request, .. } in waiting.iter().filter(holds_it_up) {
        let contents = shared.contents.get(&[*request]).await?;
        if let Some(command) = contents.iter().flatten().find_map(|content| content.command()) {
            let progress = Progress::Approval { id: id.clone(), preview: command.into() };
            shared.runs.tell_one(message, to, &progress);
        }
    }
    Ok(())
}
