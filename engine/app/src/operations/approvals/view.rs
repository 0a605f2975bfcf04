//! Putting a request together from the log: its command, who set it off, and how it ended.

use clawtrail_projections::State;
use clawtrail_schemas::events::ApprovalOutcome;
use clawtrail_schemas::rpc::{
    ApprovalStatus, ApprovalView, Deed, Hidden, Requester, Resolution, ShownCommand,
};
use clawtrail_schemas::{Actor, Event, Origin, Record, Seq};

use crate::clock;
use crate::history::History;
use crate::log::{Filter, Log, LogError, Stored};

/// The `approval.requested` that this event ends or takes back.
pub(crate) fn request_of(record: &Record) -> Option<Seq> {
    match record.event {
        Event::ApprovalResolved(_) | Event::ApprovalRevoked(_) => {
            record.cause.or(record.inputs.first().copied())
        }
        _ => None,
    }
}

/// Its `approval.resolved` and its `approval.revoked`, as far as it has them.
pub(crate) async fn endings(log: &impl History, request: &Record) -> Result<Vec<Stored>, LogError> {
    let mut later = Filter {
        type_prefix: Some("approval.re".to_owned()),
        ..Filter::within(request.session.as_ref(), request.seq)
    };
    let mut found = Vec::new();
    while let Some(events) = log.next_page(&mut later).await? {
        found.extend(events.into_iter().filter(|it| request_of(&it.record) == Some(request.seq)));
        let is_final = |ending: &Stored| match &ending.record.event {
            Event::ApprovalResolved(resolved) => resolved.outcome != ApprovalOutcome::AllowAlways,
            _ => true,
        };
        if found.iter().any(is_final) {
            break;
        }
    }
    Ok(found)
}

/// As it stood just after its `approval.requested` or its `approval.resolved`.
pub(crate) async fn as_of(log: &Log, record: &Record) -> Result<ApprovalView, LogError> {
    let request = event(log, request_of(record).unwrap_or(record.seq)).await?;
    let mut view = open(log, &request, origin(log, &request).await?).await?;
    apply(&mut view, record);
    Ok(view)
}

pub(super) async fn latest(log: &Log, request: Seq) -> Result<ApprovalView, LogError> {
    let request = event(log, request).await?;
    let mut view = open(log, &request, origin(log, &request).await?).await?;
    if view.expires_at <= clock::now() {
        view.status = ApprovalStatus::Expired;
    }
    endings(log, &request).await?.iter().for_each(|ending| apply(&mut view, &ending.record));
    Ok(view)
}

/// As it stood when it was made.
pub(super) async fn open(
    log: &impl History,
    request: &Record,
    origin: Option<Origin>,
) -> Result<ApprovalView, LogError> {
    let (Event::ApprovalRequested(asked), Some(session)) = (&request.event, &request.session)
    else {
        return Err(LogError::Damaged(format!("event {} is no request for approval", request.seq)));
    };
    let requested_by = match origin {
        Some(origin) => Some(requester(log, origin).await?),
        None => None,
    };
    Ok(ApprovalView {
        id: asked.id.clone(),
        seq: request.seq,
        status: ApprovalStatus::Pending,
        tool: asked.tool.clone(),
        command: command(log, request.seq).await?,
        agent_id: session.agent(),
        session_key: session.clone(),
        requested_by,
        verdict: asked.verdict.clone(),
        requested_at: request.at,
        expires_at: asked.expires_at,
        resolved: None,
        revoked: None,
    })
}

pub(super) async fn event(log: &impl History, seq: Seq) -> Result<Record, LogError> {
    Ok(log.event(seq).await?.ok_or(LogError::Gap(seq))?.record)
}

fn apply(view: &mut ApprovalView, record: &Record) {
    let deed = |channel| Deed { seq: record.seq, at: record.at, by: record.actor.clone(), channel };
    match &record.event {
        Event::ApprovalResolved(resolved) => {
            let (outcome, deed) = (resolved.outcome, deed(resolved.channel.clone()));
            (view.status, view.resolved) = (outcome.into(), Some(Resolution { outcome, deed }));
        }
        Event::ApprovalRevoked(_) => {
            (view.status, view.revoked) = (ApprovalStatus::Revoked, Some(deed(None)));
        }
        _ => {}
    }
}

async fn command(log: &impl History, request: Seq) -> Result<ShownCommand, LogError> {
    let content = log.contents(&[request]).await?.remove(&request);
    if let Some(line) = content.as_ref().and_then(|content| content.command()) {
        return Ok(ShownCommand::Shown(line.into()));
    }
    let is_erased = log.withheld(&[request]).await?.is_empty();
    Ok(ShownCommand::Hidden { hidden: if is_erased { Hidden::Erased } else { Hidden::Withheld } })
}

async fn requester(log: &impl History, origin: Origin) -> Result<Requester, LogError> {
    let Origin { message, reply_to: address, chat, owner, .. } = origin;
    let first = event(log, message).await?;
    let sender = match (first.event, first.actor) {
        (Event::MessageReceived(received), _) if received.anonymous => None,
        (_, Some(Actor::Sender(id) | Actor::Token(id))) => Some(id),
        _ => None,
    };
    Ok(Requester { message, sender, address, chat, owner })
}

/// By folding its turn again, since what a turn reads on its way can lessen its rights.
async fn origin(log: &Log, request: &Record) -> Result<Option<Origin>, LogError> {
    let Some(session) = &request.session else { return Ok(None) };
    let earlier = Filter { until: request.seq, ..Filter::within(Some(session), Seq::ZERO) };
    let start = log.latest(&earlier.of_type("turn.started"), 1).await?.pop();
    let Some(Stored { record: start, .. }) = start else { return Ok(None) };
    let first_read = start.cause.iter().chain(&start.inputs).min().unwrap_or(&start.seq);
    let mut turn =
        Filter { until: request.seq, ..Filter::within(Some(session), first_read.previous()) };
    let mut state = State::default();
    while let Some(events) = log.next_page(&mut turn).await? {
        events.iter().for_each(|event| state.apply(&event.record));
    }
    Ok(state.lanes.turn(session).map(|turn| turn.origin.clone()))
}
