//! One claim, from asking for a step until its result is committed. Its step runs at most once.

use std::time::Duration;

use bytes::Bytes;
use clawtrail_schemas::{ClaimId, Seq, to_json};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Process;
use crate::runner::Outcome;
use crate::runner::wire::{self, Input, PROTOCOL, Queue, Reply, Request};

const ANSWER_WAIT: Duration = Duration::from_secs(2);
const RETRY_WAIT: Duration = Duration::from_millis(100);
/// A runner that can do nothing with its steps must not keep them from the others.
const REFUSAL_WAIT: Duration = Duration::from_secs(30);

struct Claim<'a> {
    process: &'a Process,
    id: ClaimId,
}

pub(super) async fn see_through(process: &Process, queue: Queue) {
    let claim = Claim { process, id: rand::random::<u64>().into() };
    let Some((step, input)) = claim.fetch(queue).await else { return };
    let cancelled = CancellationToken::new();
    process.claims().insert(claim.id.clone(), cancelled.clone());
    let input =
        input.map(|input| serde_json::from_slice::<Input>(&input).map_err(|it| it.classify()));
    let is_unreadable = matches!(input, Some(Err(_)));
    let working = async {
        let outcome = match input {
            Some(Ok(input)) => claim.execute(input).await,
            Some(Err(_)) | None => Outcome::Declined,
        };
        claim.report(step, &outcome).await
    };
    cancelled.run_until_cancelled(working).await;
    process.claims().remove(&claim.id);
    if is_unreadable {
        claim.stand_aside("this build cannot read what the gateway sends; upgrade it").await;
    }
}

impl Claim<'_> {
    /// The step, and its input if that is to be had. `None` if there is no step for it.
    async fn fetch(&self, queue: Queue) -> Option<(Seq, Option<Vec<u8>>)> {
        let (runner, mut input) = (&self.process.id, Vec::new());
        loop {
            let (runner, claim, queue) = (runner.clone(), self.id.clone(), queue.clone());
            let request =
                Request::Claim { protocol: PROTOCOL, runner, claim, queue, offset: input.len() };
            match self.ask(&request, &[]).await {
                Some((Reply::Input { step, total }, part)) => {
                    input.extend_from_slice(&part);
                    if input.len() >= total {
                        return Some((step, Some(input)));
                    }
                }
                Some((Reply::NoInput { step }, _)) => return Some((step, None)),
                Some((Reply::Done | Reply::More { .. }, _)) => return None,
                Some((Reply::Refused(why), _)) => {
                    self.stand_aside(&why).await;
                    return None;
                }
                None if self.process.stopping.is_cancelled() => return None,
                None => {}
            }
        }
    }

    async fn execute(&self, Input { task, inputs }: Input) -> Outcome {
        let audience = task.model_call().and_then(|call| call.audience);
        let (sender, mut deltas) = mpsc::unbounded_channel();
        let executing = async {
            let sender = audience.map(|_| sender);
            let tokens = |delta: &str| drop(sender.as_ref().map(|it| it.send(delta.to_owned())));
            self.process.executor.execute(&task, inputs, &tokens).await
        };
        // It ends with the call, and only once all is sent, so that no token follows the result.
        let streaming = async {
            while let Some((audience, delta)) = audience.zip(deltas.recv().await) {
                let request = Request::Tokens { claim: self.id.clone(), audience };
                let mut rest = delta.as_str();
                while !rest.is_empty() {
                    let fits = wire::part_of(rest.as_bytes(), 0, &self.process.client).len();
                    let piece;
                    (piece, rest) = rest.split_at(rest.ceil_char_boundary(fits.max(1)));
                    self.process.tell(&request, piece.as_bytes()).await;
                }
            }
        };
        tokio::join!(executing, streaming).0
    }

    /// Returns once some gateway has committed it, or has no use for it, however long that takes.
    async fn report(&self, step: Seq, outcome: &Outcome) {
        let (whole, mut offset) = (to_json(outcome).into_bytes(), 0);
        loop {
            let request =
                Request::Result { claim: self.id.clone(), step, offset, total: whole.len() };
            match self.ask(&request, wire::part_of(&whole, offset, &self.process.client)).await {
                Some((Reply::More { offset: next }, _)) => offset = next,
                Some(_) => return,
                None => {}
            }
        }
    }

    /// `None`, after a short wait, if no gateway has answered.
    async fn ask(&self, request: &Request, part: &[u8]) -> Option<(Reply, Bytes)> {
        let Process { client, names, .. } = self.process;
        let asking = client.request(names.gateway(), wire::encode(request, part));
        let answer = timeout(ANSWER_WAIT, asking).await.ok().and_then(Result::ok);
        let reply = answer.and_then(|message| wire::decode(&message.payload));
        if reply.is_none() {
            sleep(RETRY_WAIT).await;
        }
        reply
    }

    async fn stand_aside(&self, why: &str) {
        tracing::warn!("a step is left to other runners, because {why}");
        self.process.stopping.run_until_cancelled(sleep(REFUSAL_WAIT)).await;
    }
}
