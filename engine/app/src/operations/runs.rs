//! Subagent runs, as the log tells of them.

use clawtrail_projections::SubagentRegistry;
use clawtrail_schemas::events::RunStatus;
use clawtrail_schemas::rpc::{Listing, RunView};
use clawtrail_schemas::{Content, Event, OnceKey, Record, RunId, Seq, SessionKey};

use super::limit::Limit;
use super::{OperationError, Outcome, sessions, text_of};
use crate::log::Log;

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
        None => live(&log.rebuild().await?.state.subagents),
    };
    let Listing { items: runs, more } = Listing::first(limit.get(), runs);
    let mut items = Vec::new();
    for run in runs {
        let (mut view, _) = outline(log, run).await?;
        view.task = view.task.map(|task| task.chars().take(LISTED_TASK_CHARS_MAX).collect());
        items.push(view);
    }
    Ok(Listing { items, more })
}

fn live(registry: &SubagentRegistry) -> Vec<RunId> {
    let mut to_visit: Vec<_> =
        registry.iter().filter(|(_, run)| registry.run(&run.parent).is_none()).collect();
    to_visit.sort_by_key(|(_, run)| (run.registered_at, run.id));
    let mut runs = Vec::new();
    while let Some((child, run)) = to_visit.pop() {
        runs.extend(run.is_active().then_some(run.id));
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
    let (Event::SubagentRegistered(registered), Some(child)) = (record.event, record.session)
    else {
        return Err(NO_SUCH_RUN);
    };
    let ended = match log.latest_in(&child, "subagent.ended", 1).await?.pop() {
        Some(Record { event: Event::SubagentEnded(ended), .. }) => Some(ended),
        _ => None,
    };
    let status = match &ended {
        Some(ended) => ended.status,
        None if log.latest_in(&child, "turn.started", 1).await?.is_empty() => RunStatus::Pending,
        None => RunStatus::Running,
    };
    let (task, label) = match log.contents(&[seq]).await?.get(&seq).map(AsRef::as_ref) {
        Some(Content::Task { text, label, .. }) => (Some(text.clone()), label.clone()),
        _ => (None, None),
    };
    let view = RunView {
        run_id: run,
        status,
        child_session_key: child,
        parent_session_key: registered.parent,
        depth: registered.depth,
        model: registered.model,
        registered_at: record.at,
        duration_ms: ended.as_ref().map(|ended| ended.duration_ms),
        label,
        task,
        result: None,
    };
    Ok((view, ended.and_then(|ended| ended.result)))
}
