//! The methods `agent` and `agent.wait`.

use std::time::Duration;

use clawtrail_core::Message;
use clawtrail_core::route::Target;
use clawtrail_schemas::rpc::{AgentParams, RunResult, RunState, TurnReply, Until, WaitParams};
use clawtrail_schemas::{ExternalId, Seq};
use clawtrail_sdk::{Accepted, SubmitError};
use tokio::time::sleep;

use super::outbox::Outbox;
use super::{Caller, Failure, approvals, runs};
use crate::gateway::Shared;
use crate::log::{Filter, LogError};

pub(super) fn start(
    Caller { name, shared }: Caller,
    outbox: Outbox,
    params: AgentParams,
    id: ExternalId,
) -> Result<(), Failure> {
    let target = Target::parse(params.agent_id.clone(), params.session_key.as_deref())
        .map_err(Failure::invalid)?;
    let AgentParams { message: text, attachments, idempotency_key: run_id, until, .. } = params;
    let mut message = Message::from_rpc(name, target, run_id.clone(), text);
    let attached = message.inbound.attach(&attachments.unwrap_or_default());
    attached.map_err(|error| Failure::invalid(SubmitError::from(error)))?;

    shared.writer.clone().submit_then(message, move |outcome| {
        let Accepted { seq, duplicate } = match outcome {
            Ok(accepted) => accepted,
            Err(error) => return outbox.fail(id, error.into()),
        };
        outbox.respond(
            id.clone(),
            RunResult { run_id: run_id.clone(), status: RunState::Accepted { seq, duplicate } },
        );
        if !duplicate {
            shared.runs.follow(seq, outbox.clone(), run_id, (id, until));
            if !shared.runs.approvals.is_quiet() {
                // Only a notice is lost if this fails, and the run is still answered.
                let _ = outbox.clone().answer_later(async move {
                    let _ = approvals::catch_up(&shared, seq, &outbox).await;
                });
            }
            return;
        }
        let (connection, request) = (outbox.clone(), id.clone());
        let rejoin = async move {
            let reply = reply(&shared, seq, until, Some((&outbox, &run_id)), None).await;
            respond(&outbox, id, run_id, reply);
        };
        if let Err(failure) = connection.answer_later(rejoin) {
            connection.fail(request, failure);
        }
    });
    Ok(())
}

pub(super) async fn wait(caller: Caller, outbox: Outbox, params: WaitParams, id: ExternalId) {
    let WaitParams { run_id, started_by, timeout_ms, until } = params;
    let (token, shared) = (started_by.unwrap_or(caller.name), caller.shared);
    let message = Message::from_rpc(token, Target::default(), run_id.clone(), String::new());
    let key = message.facts().once_key();
    let outcome = match shared.log.position_of(key).await {
        Ok(Some(seq)) => {
            let patience =
                Duration::from_millis(timeout_ms.unwrap_or(WaitParams::TIMEOUT_DEFAULT_MS));
            reply(&shared, seq, until, None, Some(patience)).await
        }
        Ok(None) => {
            let problem = "there is no such run; a run's id is the idempotencyKey that `agent` accepted, \
                and another token's run takes `startedBy`";
            return outbox.fail(id, Failure::invalid(problem));
        }
        Err(error) => Err(error),
    };
    respond(&outbox, id, run_id, outcome);
}

/// The reply that ends the wait, from the log, so that it is the same after any restart.
/// `None` if patience runs out first.
pub(super) async fn reply(
    shared: &Shared,
    message: Seq,
    until: Until,
    stream: Option<(&Outbox, &ExternalId)>,
    patience: Option<Duration>,
) -> Result<Option<TurnReply<'static>>, LogError> {
    // Joining comes before looking, so that no turn can end unnoticed between the two.
    let joined = shared.runs.join(message, stream);
    let session = shared.log.event(message).await?.and_then(|event| event.record.session);
    let session_key = session.ok_or(LogError::Gap(message))?;
    let mut later = Filter { session: Some(session_key.clone()), ..Filter::after(message) };
    let mut patience = std::pin::pin!(sleep(patience.unwrap_or(Duration::MAX)));
    let mut yet_to_catch_up = stream;
    loop {
        while let Some(events) = shared.log.next_page(&mut later).await? {
            for record in events.into_iter().map(|event| event.record) {
                let Some(answer) = record.answer() else { continue };
                let ends_wait = |(answered, settled): &(Seq, bool)| {
                    *answered == message && runs::ends_wait(until, *settled)
                };
                let Some((_, settled)) = answer.messages().find(ends_wait) else { continue };
                let content = shared.contents.get(answer.reply.as_slice()).await?;
                let text = content
                    .iter()
                    .flatten()
                    .next()
                    .map_or("", |content| content.text())
                    .to_owned()
                    .into();
                return Ok(Some(TurnReply {
                    seq: record.seq,
                    session_key,
                    outcome: answer.outcome,
                    text,
                    settled,
                    error: answer.error.cloned(),
                }));
            }
        }
        if let Some((outbox, _)) = yet_to_catch_up.take() {
            approvals::catch_up(shared, message, outbox).await?;
        }
        tokio::select! {
            () = joined.turn_ended() => {}
            () = &mut patience => return Ok(None),
        }
    }
}

fn respond(
    outbox: &Outbox,
    id: ExternalId,
    run_id: ExternalId,
    outcome: Result<Option<TurnReply>, LogError>,
) {
    match outcome {
        Ok(Some(reply)) => outbox.respond(id, runs::result(run_id, reply)),
        Ok(None) => outbox.respond(id, RunResult { run_id, status: RunState::Timeout }),
        Err(error) => outbox.fail(id, error.into()),
    }
}
