//! Answering a runner. With no answer it asks again, perhaps another gateway.

use std::sync::Arc;

use async_nats::Subject;
use bytes::Bytes;
use clawtrail_core::{Command, StepRef};
use clawtrail_schemas::events::StepClaimed;
use clawtrail_schemas::{ClaimId, RunnerId, Seq, to_json};
use clawtrail_sdk::SubmitError;
use tokio_util::task::AbortOnDropHandle;

use super::Desk;
use crate::runner::wire::{self, Input, PROTOCOL, Queue, Reply, Request};
use crate::runner::{Outcome, Task};

/// The longest reply, with every character escaped.
const RESULT_BYTES_MAX: usize = 64 * 1024 * 1024;

pub(super) async fn answer(desk: Arc<Desk>, request: Request, part: Bytes, to: Option<Subject>) {
    let reply = match request {
        Request::Claim { protocol, .. } if protocol != PROTOCOL => {
            let why = format!(
                "the gateway speaks protocol {PROTOCOL}, and this runner {protocol}; upgrade the older"
            );
            Some(wire::encode(&Reply::Refused(why), &[]))
        }
        Request::Claim { runner, claim, queue, offset, .. } => {
            desk.claim(runner, claim, &queue, offset).await
        }
        Request::Result { claim, step, offset, total } => {
            match desk.take_part(&claim, step, (offset, total), &part) {
                Some(offset) => Some(wire::encode(&Reply::More { offset }, &[])),
                None => desk.vouched(Reply::Done).await,
            }
        }
        Request::Pulse { runner, claims, hungry } => {
            let unknown = desk.ledger().renew(runner, claims, hungry);
            if !unknown.is_empty() && desk.steps.writer.is_sure_of_the_log().await {
                desk.cancel(&unknown);
            }
            None
        }
        Request::Tokens { .. } | Request::Echo => None,
    };
    if let Some((to, reply)) = to.zip(reply) {
        let _ = desk.outbox.send((to.to_string(), reply));
    }
}

impl Desk {
    async fn claim(
        &self,
        runner: RunnerId,
        claim: ClaimId,
        queue: &Queue,
        offset: usize,
    ) -> Option<Bytes> {
        let held = {
            let mut ledger = self.ledger();
            if offset == 0 && !ledger.claims.contains_key(&claim) {
                ledger.hand_out(queue, &claim, &runner);
            }
            ledger.claims.get_mut(&claim).map(|held| {
                held.silence = 0;
                (held.of.clone(), held.task.clone(), held.input.clone())
            })
        };
        let (step, input) = match held {
            None => return self.vouched(Reply::Done).await,
            Some((of, None, _)) => return self.vouched(Reply::NoInput { step: of.step }).await,
            Some((of, _, Some(input))) => (of.step, input),
            Some((of, Some(task), None)) => {
                let claimed = StepClaimed { runner, claim: claim.clone() };
                match self.steps.writer.claim(of.clone(), claimed).await {
                    Ok(_) if let Some(input) = self.input(&claim, &task).await => (of.step, input),
                    Ok(_) | Err(SubmitError::Refused(_)) => {
                        self.ledger().claims.remove(&claim);
                        return self.vouched(Reply::Done).await;
                    }
                    Err(_) => return None,
                }
            }
        };
        let part = wire::part_of(&input, offset, &self.steps.link.client);
        let mut ledger = self.ledger();
        let held = ledger.claims.get_mut(&claim)?;
        held.input = (offset + part.len() < input.len()).then(|| input.clone());
        Some(wire::encode(&Reply::Input { step, total: input.len() }, part))
    }

    /// `None` if the step has failed for want of it.
    async fn input(&self, claim: &ClaimId, task: &Task) -> Option<Bytes> {
        let inputs = self.steps.inputs(task).await;
        let inputs = inputs.map_err(|failure| self.steps.report(task.step(), failure)).ok()?;
        if let Some(chat) = task.model_call().and_then(|call| call.typing.clone()) {
            let steps = self.steps.clone();
            let typing =
                async move { steps.with_typing(Some(&chat), std::future::pending()).await };
            self.ledger().claims.get_mut(claim)?.typing =
                Some(AbortOnDropHandle::new(tokio::spawn(typing)));
        }
        Some(to_json(&Input { task, inputs }).into())
    }

    /// Returns where to go on from, unless the writer now has the result or wants none.
    fn take_part(
        &self,
        claim: &ClaimId,
        step: Seq,
        (offset, total): (usize, usize),
        part: &[u8],
    ) -> Option<usize> {
        let mut ledger = self.ledger();
        let held = ledger.claims.get_mut(claim).filter(|held| held.of.step == step)?;
        if offset == held.result.len() {
            held.result.extend_from_slice(part);
        }
        if held.result.len() < total && total <= RESULT_BYTES_MAX {
            return Some(held.result.len());
        }
        // Under the lock, so that whoever finds the claim gone is behind its result in the writer's inbox.
        let held = ledger.claims.remove(claim)?;
        self.hand_in(held.of, &held.result);
        None
    }

    fn hand_in(&self, of: StepRef, result: &[u8]) {
        match serde_json::from_slice::<Outcome>(result) {
            Ok(outcome) => self.steps.report(of, self.steps.executor.cleaned(outcome)),
            Err(_) => {
                tracing::warn!(
                    "a runner's result for step {} cannot be read; use one build for both",
                    of.step
                );
                self.steps.writer.hand_in(Command::Lapse(vec![of]));
            }
        }
    }

    /// Only once all that was handed in is committed, by a writer that still has the log.
    async fn vouched(&self, reply: Reply) -> Option<Bytes> {
        self.steps.writer.is_sure_of_the_log().await.then(|| wire::encode(&reply, &[]))
    }
}
