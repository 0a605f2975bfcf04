//! Jobs as people and clients see them.

use clawtrail_core::cron::schedule;
use clawtrail_projections::Job;
use clawtrail_schemas::rpc::{JobView, Listing};
use clawtrail_schemas::{AgentId, JobWords, Seq};

use super::{NO_SUCH_JOB, find};
use crate::history::History;
use crate::log::Log;
use crate::operations::{Limit, Outcome};
use crate::writer::WriterHandle;

const FIRINGS_SHOWN: usize = 3;

pub(crate) async fn listing<'a>(
    log: &impl History,
    jobs: impl Iterator<Item = &'a Job>,
    limit: Limit,
) -> Outcome<Listing<JobView>> {
    let mut jobs: Vec<_> = jobs.collect();
    jobs.sort_by_key(|job| (job.disabled.is_some(), job.due_at()));
    let Listing { items: jobs, more } = Listing::first(limit.get(), jobs);
    let are_on = jobs.is_empty() || log.latest_rules().await?.config().cron.enabled;
    let views = jobs.iter().zip(words(log, &jobs).await?).map(|(job, it)| view(job, it, are_on));
    Ok(Listing { items: views.collect(), more })
}

pub(crate) async fn show(log: &Log, typed: &str, agent: Option<&AgentId>) -> Outcome<JobView> {
    let ((id, _), state) = (find(log, typed, agent).await?, log.rebuild().await?.state);
    listing(log, state.jobs.get(&id).into_iter(), Limit::default())
        .await?
        .items
        .pop()
        .ok_or(NO_SUCH_JOB)
}

/// The job that this event defines. If it has run and gone already, as it was then.
pub(crate) async fn view_after(log: &Log, writer: &WriterHandle, defined: Seq) -> Outcome<JobView> {
    let event = log.event(defined).await?;
    let as_defined = event.and_then(|it| Job::defined(&it.record, None)).ok_or(NO_SUCH_JOB)?;
    let id = as_defined.id.clone();
    let seen = writer.peek(move |engine| {
        (engine.state().jobs.get(&id).cloned(), engine.rules().config().cron.enabled)
    });
    let (job, are_on) = seen.await.unwrap_or((None, true));
    let job = job.unwrap_or(as_defined);
    Ok(view(&job, words(log, &[&job]).await?.pop().flatten(), are_on))
}

/// One for each job, unless this reader may not see it.
pub(super) async fn words(log: &impl History, jobs: &[&Job]) -> Outcome<Vec<Option<JobWords>>> {
    let contents = log.contents(&Vec::from_iter(jobs.iter().map(|job| job.defined))).await?;
    let of = |job: &&Job| match job.id.is_heartbeat() {
        true => Some(JobWords { name: "heartbeat".to_owned(), ..JobWords::default() }),
        false => contents.get(&job.defined)?.job().cloned(),
    };
    Ok(jobs.iter().map(of).collect())
}

fn view(job: &Job, words: Option<JobWords>, are_on: bool) -> JobView {
    let (name, message, webhook) =
        words.map(|it| (Some(it.name), Some(it.text), it.webhook)).unwrap_or_default();
    JobView {
        id: job.id.clone(),
        name,
        message: message.filter(|text| !text.is_empty()),
        webhook,
        agent_id: job.home.agent(),
        enabled: job.disabled.is_none(),
        disabled_by: job.disabled,
        spec: job.spec.clone(),
        next_firings: schedule::next_firings(job, if are_on { FIRINGS_SHOWN } else { 0 }),
        running_since: job.run.as_ref().map(|run| run.at),
        last_status: job.last_status,
        failures: job.failures,
        seq: job.defined,
    }
}
