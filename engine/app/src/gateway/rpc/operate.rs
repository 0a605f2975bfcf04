//! The operator's methods, which `operations` defines.

use std::time::Duration;

use clawtrail_core::Operation;
use clawtrail_schemas::rpc::{Cleared, Done, JobView, RunView, TurnReply, Until};
use clawtrail_schemas::{Event, ExternalId, ProfileId, RunId, Seq};
use clawtrail_sdk::{Accepted, SubmitError};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::outbox::Outbox;
use super::{Call, Caller, Failure, agent, params};
use crate::gateway::Shared;
use crate::operations::cron::{self, Definition};
use crate::operations::{
    self, Approvals, Channels, Cooldowns, Cron, Deliveries, EraseMethod, Noun, OperationError,
    Pairing, Plan, Query, Recovery, Sessions, Subagents, Tokens, UsageMethod,
};

type Planner = fn(&Call) -> Result<Plan, Failure>;

const NOUNS: [(&[&str], Planner); 13] = [
    (Recovery::METHODS, plan_as::<Recovery>),
    (Sessions::METHODS, plan_as::<Sessions>),
    (Subagents::METHODS, plan_as::<Subagents>),
    (Deliveries::METHODS, plan_as::<Deliveries>),
    (Approvals::METHODS, plan_as::<Approvals>),
    (Pairing::METHODS, plan_as::<Pairing>),
    (Channels::METHODS, plan_as::<Channels>),
    (Cooldowns::METHODS, plan_as::<Cooldowns>),
    (Cron::METHODS, plan_as::<Cron>),
    (Tokens::METHODS, plan_as::<Tokens>),
    (EraseMethod::METHODS, plan_as::<EraseMethod>),
    (UsageMethod::METHODS, plan_as::<UsageMethod>),
    (Query::METHODS, plan_as::<Query>),
];

pub(super) fn methods() -> impl Iterator<Item = &'static str> {
    NOUNS.into_iter().flat_map(|(methods, _)| methods).copied()
}

/// `None` if the method is none of these.
pub(super) fn plan(call: &Call) -> Option<Result<Plan, Failure>> {
    let (_, plan) = NOUNS.iter().find(|(methods, _)| methods.contains(&call.method.as_str()))?;
    Some(plan(call))
}

fn plan_as<N: Noun>(call: &Call) -> Result<Plan, Failure> {
    let request = json!({ &call.method: params::<Value>(call)? });
    serde_json::from_value(request).map(N::plan).map_err(Failure::wrong_params)
}

pub(super) async fn answer(caller: Caller, outbox: Outbox, plan: Plan, id: ExternalId) {
    let log = caller.shared.log.clone();
    match plan {
        Plan::Read(read) | Plan::Review(read) => respond(&outbox, id, read(log).await),
        Plan::Do(operation) => respond(&outbox, id, act(&caller, operation).await),
        Plan::Act(find) => match find(log).await {
            Ok(operation) => respond(&outbox, id, act(&caller, operation).await),
            Err(error) => outbox.fail(id, error.into()),
        },
        Plan::Turn(find) => match find(log).await {
            Ok(operation) => respond(&outbox, id, take_turn(&caller, operation).await),
            Err(error) => outbox.fail(id, error.into()),
        },
        Plan::ClearCooldowns(only) => respond(&outbox, id, clear_cooldowns(&caller, only).await),
        Plan::DefineJob(definition) => respond(&outbox, id, define_job(&caller, definition).await),
        Plan::Erase(query) => respond(&outbox, id, super::erase::erase(&caller, query).await),
        Plan::IssueToken { name, scopes } => respond(&outbox, id, caller.issue(name, scopes).await),
        Plan::Wait { run, patience } => {
            respond(&outbox, id, wait(&caller.shared, run, patience).await)
        }
    }
}

async fn act(caller: &Caller, operation: Operation) -> Result<Done, Failure> {
    let Accepted { seq, duplicate } = caller.operate(operation).await?;
    let stored = caller.shared.log.event(seq).await.ok().flatten().ok_or_else(|| unread(seq))?;
    let event = RawValue::from_string(stored.json()).map_err(|_| unread(seq))?;
    let (run_id, child_session_key) = match stored.record.event {
        Event::SpawnGranted(granted) => (Some(RunId(stored.record.id)), Some(granted.child)),
        _ => (None, None),
    };
    Ok(Done { seq, duplicate, run_id, child_session_key, event })
}

async fn take_turn(caller: &Caller, operation: Operation) -> Result<TurnReply<'static>, Failure> {
    let Accepted { seq, .. } = caller.operate(operation).await?;
    let reply = agent::reply(&caller.shared, seq, Until::Turn, None, None).await;
    reply.ok().flatten().ok_or_else(|| unread(seq))
}

async fn define_job(caller: &Caller, definition: Definition) -> Result<JobView, Failure> {
    let Shared { log, writer, .. } = &*caller.shared;
    let action = definition.action(log, caller.name.as_str(), None).await?;
    let Accepted { seq, .. } = caller.operate(Operation::Job(action)).await?;
    cron::view_after(log, writer, seq).await.map_err(|_| unread(seq))
}

async fn clear_cooldowns(caller: &Caller, only: Option<ProfileId>) -> Result<Cleared, Failure> {
    let shared = &caller.shared;
    let (before, is_for_all) = (shared.writer.progress().head, only.is_none());
    let last = match caller.operate(Operation::ClearCooldown(only)).await {
        // A name that matches nothing may be a typo, but "all" has none to get wrong.
        Err(SubmitError::Refused(_)) if is_for_all => return Ok(Cleared::default()),
        outcome => outcome?.seq,
    };
    operations::cooldowns::cleared(&shared.log, before, last).await.map_err(|_| unread(last))
}

fn unread(seq: Seq) -> Failure {
    Failure {
        message: format!(
            "it was done, as event {seq}, but that cannot be read back now; see `clawtrail status`"
        ),
        retryable: true,
    }
}

/// The answer comes from the log, so that it is the same after any restart.
async fn wait(shared: &Shared, run: RunId, patience: Duration) -> Result<RunView, OperationError> {
    // Watching comes before looking, so that the run cannot end unnoticed between the two.
    let mut endings = shared.runs.news.watch_endings();
    let mut patience = std::pin::pin!(sleep(patience));
    loop {
        let view = operations::find_run(&shared.log, run).await?;
        if view.has_ended() {
            return Ok(view);
        }
        tokio::select! {
            () = endings.of(run) => {}
            () = &mut patience => return operations::find_run(&shared.log, run).await,
        }
    }
}

fn respond(outbox: &Outbox, id: ExternalId, outcome: Result<impl Serialize, impl Into<Failure>>) {
    match outcome {
        Ok(result) => outbox.respond(id, result),
        Err(error) => outbox.fail(id, error.into()),
    }
}

impl From<SubmitError> for Failure {
    fn from(error: SubmitError) -> Self {
        Self { message: error.to_string(), retryable: error.is_retryable() }
    }
}

impl From<OperationError> for Failure {
    fn from(error: OperationError) -> Self {
        let retryable = matches!(&error, OperationError::Log(error) if error.may_pass());
        Self { message: error.to_string(), retryable }
    }
}
