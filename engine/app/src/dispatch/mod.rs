//! The gateway's side of its runners: offering steps, answering for them, and noticing silence.
//!
//! Whatever could make a runner drop a step is said only once the writer has shown that it still
//! holds the log, so a gateway that has been replaced can do no harm here.

mod answer;
mod ledger;
mod queue;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_nats::Client;
use clawtrail_core::Command;
use clawtrail_projections::State;
use clawtrail_schemas::rpc::RunnersStatus;
use clawtrail_schemas::{ClaimId, Seq, to_json};
use futures_util::StreamExt;
use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use self::ledger::Ledger;
use crate::current::Current;
use crate::nats;
use crate::runner::wire::{self, Names, Queue, Request};
use crate::runner::{Steps, Task};

const TICK: Duration = Duration::from_secs(1);

/// A connection that outlasts any one term as the writer.
pub(crate) struct Link {
    pub client: Client,
    pub names: Names,
    /// Until the relay has seen that, the runners on these subjects may be another log's.
    pub are_ours: watch::Sender<bool>,
}

pub(crate) struct Dispatcher {
    desk: Arc<Desk>,
    _serving: AbortOnDropHandle<()>,
}

struct Desk {
    steps: Arc<Steps>,
    ledger: Mutex<Ledger>,
    /// Subjects and payloads, for those who cannot wait to send them.
    outbox: mpsc::UnboundedSender<(String, bytes::Bytes)>,
    has_echo: AtomicBool,
    queue_problem: Current<Option<String>>,
}

impl Dispatcher {
    pub fn new(steps: &Arc<Steps>, state: &State) -> Self {
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let (steps, ledger) = (steps.clone(), Mutex::new(Ledger::of(state)));
        let (has_echo, queue_problem) = (AtomicBool::new(false), Current::new(None));
        let desk = Arc::new(Desk { steps, ledger, outbox, has_echo, queue_problem });
        Self { _serving: AbortOnDropHandle::new(tokio::spawn(desk.clone().serve(outgoing))), desk }
    }

    pub fn offer(&self, task: Task) {
        let (queue, step) = (Queue::of(&task), task.step().step);
        self.desk.ledger().waiting.entry(queue.clone()).or_default().insert(step, task.into());
        self.desk.send_ticket(&queue, step);
    }

    pub fn withdraw(&self, step: Seq) {
        let claim = self.desk.ledger().withdraw(step);
        claim.into_iter().for_each(|claim| self.desk.cancel(&[claim]));
    }
}

impl Drop for Dispatcher {
    fn drop(&mut self) {
        *self.desk.ledger() = Ledger::default();
        self.desk.steps.runners.set(None);
    }
}

impl Desk {
    async fn serve(self: Arc<Self>, mut outgoing: mpsc::UnboundedReceiver<(String, bytes::Bytes)>) {
        // A gateway with no runners needs no permission for their subjects.
        while self.queues().is_empty() && self.ledger().claims.is_empty() {
            sleep(TICK).await;
        }
        let problem = Some("NATS has not shown that their subjects are this log's".to_owned());
        self.steps.runners.set(Some(RunnersStatus { problem, ..self.ledger().status() }));
        let _ = self.steps.link.are_ours.subscribe().wait_for(|ours| *ours).await;
        self.steps.runners.set(Some(self.ledger().status()));
        let sending = async {
            while let Some((subject, payload)) = outgoing.recv().await {
                nats::send_if_connected(&self.steps.link.client, subject, payload).await;
            }
        };
        tokio::join!(self.listen(), sending, self.keep_time(), queue::keep_filled(&self));
    }

    async fn listen(self: &Arc<Self>) {
        let Link { client, names, .. } = &self.steps.link;
        let Ok(mut messages) = client.subscribe(names.gateway()).await else { return };
        let mut answering = JoinSet::new();
        while let Some(message) = messages.next().await {
            while answering.try_join_next().is_some() {}
            match wire::decode(&message.payload) {
                None => {}
                Some((Request::Echo, _)) => self.has_echo.store(true, Ordering::Relaxed),
                // Here and now, so that they keep their order.
                Some((Request::Tokens { claim, audience }, delta))
                    if self.ledger().claims.contains_key(&claim) =>
                {
                    self.steps.runs.stream(audience, &String::from_utf8_lossy(&delta));
                }
                Some((request, part)) => {
                    answering.spawn(answer::answer(self.clone(), request, part, message.reply));
                }
            }
        }
    }

    async fn keep_time(&self) {
        loop {
            let _ = self
                .outbox
                .send((self.steps.link.names.gateway(), wire::encode(&Request::Echo, &[])));
            sleep(TICK).await;
            let has_echo = self.has_echo.swap(false, Ordering::Relaxed);
            if has_echo {
                let silence_max = self.steps.executor.plugins.get().runners.claim_seconds.get();
                for (runner, mut steps) in self.ledger().pass_a_second(silence_max) {
                    tracing::warn!(
                        "runner {runner} has fallen silent on {} of its steps; check its log, and see `clawtrail recovery list`",
                        steps.len()
                    );
                    steps.sort_unstable_by_key(|of| of.step);
                    self.steps.writer.hand_in(Command::Lapse(steps));
                }
            }
            let cut_off = (!has_echo).then(|| "NATS does not carry their messages".to_owned());
            let problem = cut_off.or(Option::clone(&self.queue_problem.get()));
            self.steps.runners.set(Some(RunnersStatus { problem, ..self.ledger().status() }));
        }
    }

    /// Those of the config, and any that has steps from an earlier one.
    fn queues(&self) -> Vec<Queue> {
        let config = &self.steps.executor.plugins.get().runners;
        let models = config.models.then_some(Queue::Models);
        let configured = models.into_iter().chain(config.tools.iter().cloned().map(Queue::Tools));
        let mut ledger = self.ledger();
        configured.for_each(|queue| _ = ledger.waiting.entry(queue).or_default());
        ledger.waiting.keys().cloned().collect()
    }

    /// With no acknowledgement, since the queue is counted and made up each second.
    fn send_ticket(&self, queue: &Queue, step: Seq) {
        let ticket = to_json(&json!({ "step": step }));
        let _ = self.outbox.send((self.steps.link.names.queue(queue), ticket.into()));
    }

    fn cancel(&self, claims: &[ClaimId]) {
        let _ = self.outbox.send((self.steps.link.names.cancel(), wire::encode(&claims, &[])));
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
