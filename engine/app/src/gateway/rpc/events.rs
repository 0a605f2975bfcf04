//! The methods `events.subscribe` and `events.unsubscribe`.
//!
//! Old events and new ones alike are read from the log, so there is no seam to lose one in. They
//! are read only as fast as the client takes them, and the writer does not know that anyone listens.

use std::sync::Arc;
use std::time::Duration;

use clawtrail_schemas::rpc::{Subscribed, SubscriptionFailed};
use clawtrail_schemas::{AgentId, Digest, ExternalId, Seq};
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Failure;
use super::outbox::Outbox;
use crate::gateway::Shared;
use crate::log::{Filter, Log, LogError};
use crate::operations::When;
use crate::selection;

/// How much of the log one read covers, however little of it matches.
const STRETCH_EVENTS: u64 = 1024;
/// Between reads once it has caught up, so that under load one read covers many commits.
const PAUSE: Duration = Duration::from_millis(10);

/// A misspelt `after` would silently skip the past, so unknown keys are refused.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Params {
    after: Option<Seq>,
    /// Of the event at `after`, as the client saw it.
    hash: Option<Digest>,
    since: Option<When>,
    #[serde(rename = "type")]
    type_prefix: Option<String>,
    agent_id: Option<AgentId>,
    session_key: Option<String>,
}

/// It runs on the connection's own task, so that no push can follow the answer to an unsubscribe.
#[derive(Default)]
pub(super) struct Subscription(Option<BoxFuture<'static, ()>>);

impl Subscription {
    /// Answers the request, and then pushes for as long as [`Self::run`] is awaited.
    pub async fn start(
        &mut self,
        shared: Arc<Shared>,
        outbox: Outbox,
        params: Params,
        id: ExternalId,
    ) -> Result<(), Failure> {
        if self.0.is_some() {
            let problem = "this connection has a subscription; call `events.unsubscribe` first";
            return Err(Failure::invalid(problem));
        }
        let head = shared.log.head().await?.seq;
        let filter = params.filter(params.position(&shared.log, head).await?)?;
        outbox.respond(id, Subscribed { after: filter.after, head });
        self.0 = Some(Box::pin(Reader { shared, outbox, filter }.follow()));
        Ok(())
    }

    /// Whether there was one.
    pub fn end(&mut self) -> bool {
        self.0.take().is_some()
    }

    /// Returns if it fails. Safe to cancel.
    pub async fn run(&mut self) {
        let Some(following) = &mut self.0 else { return std::future::pending().await };
        following.await;
        self.end();
    }
}

impl Params {
    async fn position(&self, log: &Log, head: Seq) -> Result<Seq, Failure> {
        let after = match (self.after, self.since, self.hash) {
            (Some(after), None, _) => after,
            (None, Some(since), None) => since.position_before(log).await?,
            (None, None, None) => head,
            _ => {
                return Err(Failure::invalid("give `after`, perhaps with `hash`, or else `since`"));
            }
        };
        let is_known = match self.hash {
            Some(hash) => {
                log.event(after).await?.map(|event| event.hash).unwrap_or_default() == hash
            }
            None => true,
        };
        if is_known && after <= head {
            return Ok(after);
        }
        Err(Failure::invalid(format!(
            "the log ends at {head}, and lacks the event {after} that you name. If you saw it, this \
             is another log, or one restored from a backup; subscribe from an earlier position"
        )))
    }

    fn filter(&self, after: Seq) -> Result<Filter, Failure> {
        let filter = selection::filter(&self.type_prefix, &self.agent_id, &self.session_key);
        Ok(Filter { after, ..filter.map_err(Failure::invalid)? })
    }
}

struct Reader {
    shared: Arc<Shared>,
    outbox: Outbox,
    filter: Filter,
}

impl Reader {
    async fn follow(mut self) {
        let mut progress = self.shared.writer.watch_progress();
        loop {
            let after = self.filter.after;
            let passed = progress.wait_for(|writer| writer.head > after).await;
            // The writer has stopped, and the connection is about to say so.
            let Ok(head) = passed.map(|writer| writer.head) else { return };
            self.filter.until = head.min(Seq(after.0 + STRETCH_EVENTS));
            if let Err(error) = self.push_stretch().await {
                let Failure { message: error, retryable } = error.into();
                let failed = SubscriptionFailed { error, retryable, after: self.filter.after };
                return self.outbox.push("events.failed", failed);
            }
            if self.filter.after == head {
                tokio::time::sleep(PAUSE).await;
            }
        }
    }

    async fn push_stretch(&mut self) -> Result<(), LogError> {
        while self.filter.after < self.filter.until {
            let turn = self.shared.subscribers_turn.lock().await;
            let page = self.shared.log.next_page(&mut self.filter).await?;
            drop(turn);
            let Some(events) = page else { break };
            for event in events {
                self.outbox.room().await;
                self.outbox.push("event", RawValue::from_string(event.json()).ok());
            }
        }
        self.filter.after = self.filter.until;
        Ok(())
    }
}
