//! The methods `agent` and `agent.wait`.

use std::sync::Arc;
use std::time::Duration;

use clawtrail_core::{Message, Source};
use clawtrail_schemas::rpc::{AgentParams, RunResult, RunState, TurnReply, Until, WaitParams};
use clawtrail_schemas::{AgentId, Event, ExternalId, Inbound, Peer, PeerKind, Seq, SessionKey};
use clawtrail_sdk::Accepted;
use tokio::time::sleep;

use super::outbox::Outbox;
use super::{Failure, runs};
use crate::gateway::Shared;
use crate::log::{Filter, LogError};

const WAIT_DEFAULT_MS: u64 = 30_000;

pub(super) fn start(
    shared: Arc<Shared>,
    outbox: Outbox,
    params: AgentParams,
    id: ExternalId,
) -> Result<(), Failure> {
    let session = session(&params)?;
    let AgentParams { message: text, idempotency_key: run_id, until, .. } = params;
    let message = message(run_id.clone(), session, text);

    shared.writer.clone().submit_then(message, move |outcome| {
        let Accepted { seq, duplicate } = match outcome {
            Ok(accepted) => accepted,
            Err(error) => {
                return outbox.fail(
                    id,
                    Failure { message: error.to_string(), retryable: error.is_retryable() },
                );
            }
        };
        outbox.respond(
            id.clone(),
            RunResult { run_id: run_id.clone(), status: RunState::Accepted { seq, duplicate } },
        );
        if !duplicate {
            return shared.runs.follow(seq, outbox, run_id, (id, until));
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

pub(super) async fn wait(shared: Arc<Shared>, outbox: Outbox, params: WaitParams, id: ExternalId) {
    let WaitParams { run_id, timeout_ms, until } = params;
    let key = message(run_id.clone(), None, String::new()).facts().once_key();
    let outcome = match shared.log.position_of(key).await {
        Ok(Some(seq)) => {
            let patience = Duration::from_millis(timeout_ms.unwrap_or(WAIT_DEFAULT_MS));
            reply(&shared, seq, until, None, Some(patience)).await
        }
        Ok(None) => {
            let problem =
                "there is no such run; a run's id is the idempotencyKey that `agent` accepted";
            return outbox.fail(id, Failure::invalid(problem));
        }
        Err(error) => Err(error),
    };
    respond(&outbox, id, run_id, outcome);
}

fn message(run_id: ExternalId, session: Option<SessionKey>, text: String) -> Message {
    let peer = Peer { kind: PeerKind::Direct, id: ExternalId::OPERATOR };
    let inbound = Inbound { id: run_id, peer, sender_id: None, thread_id: None, text };
    Message { source: Source::Rpc { session }, inbound }
}

fn session(params: &AgentParams) -> Result<Option<SessionKey>, Failure> {
    let Some(name) = &params.session_key else {
        return Ok(params.agent_id.as_ref().map(SessionKey::main));
    };
    let key =
        SessionKey::from_key_or_name(name, params.agent_id.as_ref().unwrap_or(&AgentId::MAIN));
    let key = key.map_err(|error| Failure::invalid(format!("sessionKey is wrong: {error}")))?;
    if params.agent_id.as_ref().is_some_and(|agent| *agent != key.agent()) {
        return Err(Failure::invalid(
            "sessionKey belongs to another agent than agentId; leave one out",
        ));
    }
    Ok(Some(key))
}

/// The reply that ends the wait, from the log, so that it is the same after any restart.
/// `None` if patience runs out first.
async fn reply(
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
    let type_prefix = Some("turn.ended".to_owned());
    let mut turns =
        Filter { session: Some(session_key.clone()), type_prefix, ..Filter::after(message) };
    let mut patience = std::pin::pin!(sleep(patience.unwrap_or(Duration::MAX)));
    loop {
        while let Some(events) = shared.log.next_page(&mut turns).await? {
            for record in events.into_iter().map(|event| event.record) {
                if let Event::TurnEnded(ended) = record.event
                    && ended.message == message
                    && runs::ends_wait(until, ended.settled)
                {
                    let content = shared.contents.get(&[ended.reply]).await?;
                    let text =
                        content.first().map_or("", |content| content.text()).to_owned().into();
                    let (seq, outcome, settled) = (record.seq, ended.outcome, ended.settled);
                    return Ok(Some(TurnReply { seq, session_key, outcome, text, settled }));
                }
            }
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
        Err(error) => {
            outbox.fail(id, Failure { retryable: error.may_pass(), message: error.to_string() })
        }
    }
}
