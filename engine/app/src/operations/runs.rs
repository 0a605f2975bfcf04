//! Subagent runs, as the log tells of them.

use clawtrail_projections::{Run, SubagentRegistry};
use clawtrail_schemas::events::RunStatus;
use clawtrail_schemas::rpc::{Listing, RunView};
use clawtrail_schemas::{Content, Event, OnceKey, Record, RunId, Seq, SessionKey};

use super::limit::Limit;
use super::{OperationError, Outcome, sessions, text_of};
use crate::history::History;
use crate::log::{Filter, Log};

const LISTED_TASK_CHARS_MAX: usize = 200;
const NO_SUCH_RUN: OperationError = OperationError::NotFound { what: "run", noun: "subagents" };

pub(crate) async fn find(log: &Log, run: RunId) -> Outcome<RunView> {
    let (view, result) = outline(log, run).await?;
    Ok(RunView { result: text_of(log, result).await?, ..view })
}

/// Each run comes before the runs below it, and the newer of two siblings first.
pub(super) async fn list(
    log: &Log,
    session: Option<String>,
    limit: Limit,
) -> Outcome<Listing<RunView>> {
    let runs = match session {
        Some(name) => ever_below(log, &sessions::find(log, &name).await?.0, limit).await?,
        None => {
            let registry = log.rebuild().await?.state.subagents;
            let active = in_order(&registry).into_iter().filter(|(_, run)| run.is_active());
            active.map(|(_, run)| run.id).collect()
        }
    };
    let Listing { items: runs, more } = Listing::first(limit.get(), runs);
    let mut items = Vec::new();
    for run in runs {
        items.push(abridged(outline(log, run).await?.0));
    }
    Ok(Listing { items, more })
}

/// All that the registry holds, with nothing that happened after `until`.
pub(super) async fn as_they_stood(
    log: &impl History,
    registry: &SubagentRegistry,
    until: Seq,
    limit: Limit,
) -> Outcome<Listing<RunView>> {
    let Listing { items: runs, more } = Listing::first(limit.get(), in_order(registry));
    let mut items = Vec::new();
    for (child, run) in runs {
        let type_prefix = Some("subagent.".to_owned());
        let mut filter = Filter { until, type_prefix, ..Filter::within(Some(child), Seq::ZERO) };
        let events = log.next_page(&mut filter).await?.unwrap_or_default();
        let mut events = events.into_iter().map(|event| event.record);
        let registration = events.next().ok_or(NO_SUCH_RUN)?;
        items.push(abridged(view(log, registration, run.status, events.next()).await?.0));
    }
    Ok(Listing { items, more })
}

fn abridged(view: RunView) -> RunView {
    let task = view.task.map(|task| task.chars().take(LISTED_TASK_CHARS_MAX).collect());
    RunView { task, ..view }
}

fn in_order(registry: &SubagentRegistry) -> Vec<(&SessionKey, &Run)> {
    let mut to_visit: Vec<_> =
        registry.iter().filter(|(_, run)| registry.run(&run.parent).is_none()).collect();
    to_visit.sort_by_key(|(_, run)| (run.registered_at, run.id));
    let mut runs = Vec::new();
    while let Some((child, run)) = to_visit.pop() {
        runs.push((child, run));
        to_visit.extend(registry.children(child));
    }
    runs
}

async fn ever_below(log: &Log, session: &SessionKey, limit: Limit) -> Outcome<Vec<RunId>> {
    let (mut to_visit, mut runs) = (children(log, session, limit).await?, Vec::new());
    while runs.len() < limit.and_one()
        && let Some((run, child)) = to_visit.pop()
    {
        runs.push(run);
        to_visit.extend(children(log, &child, limit).await?);
    }
    Ok(runs)
}

/// The latest ones, oldest first.
async fn children(log: &Log, of: &SessionKey, limit: Limit) -> Outcome<Vec<(RunId, SessionKey)>> {
    let grants = log.latest_in(of, "spawn.granted", limit.and_one()).await?;
    let child = |grant: Record| match grant.event {
        Event::SpawnGranted(granted) => Some((RunId(grant.id), granted.child)),
        _ => None,
    };
    Ok(grants.into_iter().rev().filter_map(child).collect())
}

/// A run without its result, and the event that holds that.
async fn outline(log: &Log, run: RunId) -> Outcome<(RunView, Option<Seq>)> {
    let seq = log.position_of(OnceKey::of_run(run)).await?.ok_or(NO_SUCH_RUN)?;
    let record = log.event(seq).await?.ok_or(NO_SUCH_RUN)?.record;
    let child = record.session.as_ref().ok_or(NO_SUCH_RUN)?;
    let ending = log.latest_in(child, "subagent.ended", 1).await?.pop();
    let has_begun = ending.is_some() || !log.latest_in(child, "turn.started", 1).await?.is_empty();
    view(log, record, if has_begun { RunStatus::Running } else { RunStatus::Pending }, ending).await
}

/// `status` holds unless there is an ending.
async fn view(
    log: &impl History,
    registration: Record,
    status: RunStatus,
    ending: Option<Record>,
) -> Outcome<(RunView, Option<Seq>)> {
    let Record {
        seq, at, event: Event::SubagentRegistered(registered), session: Some(child), ..
    } = registration
    else {
        return Err(NO_SUCH_RUN);
    };
    let ended = match ending.map(|ending| ending.event) {
        Some(Event::SubagentEnded(ended)) => Some(ended),
        _ => None,
    };
    let (task, label) = match log.contents(&[seq]).await?.get(&seq).map(AsRef::as_ref) {
        Some(Content::Task { text, label, .. }) => (Some(text.clone()), label.clone()),
        _ => (None, None),
    };
    let view = RunView {
        run_id: registered.run,
        status: ended.as_ref().map_or(status, |ended| ended.status),
        child_session_key: child,
        parent_session_key: registered.parent,
        depth: registered.depth,
        model: registered.model,
        registered_at: at,
        duration_ms: ended.as_ref().map(|ended| ended.duration_ms),
        label,
        task,
        result: None,
    };
    Ok((view, ended.and_then(|ended| ended.result)))
}
