//! A job's history, read from the end of its own session.

use clawtrail_schemas::events::{CronFinished, JobStatus};
use clawtrail_schemas::rpc::{JobRunView, Listing};
use clawtrail_schemas::{AgentId, Event, Record, SessionKey};

use super::find;
use crate::history::History;
use crate::log::{Log, LogError};
use crate::operations::{Limit, Outcome, deliveries, text_of};

pub(crate) async fn history(
    log: &Log,
    typed: &str,
    agent: Option<&AgentId>,
    limit: Limit,
) -> Outcome<Listing<JobRunView>> {
    let (id, home) = find(log, typed, agent).await?;
    let (state, records) = (log.rebuild().await?.state, latest(log, &home, limit).await?);
    let running = state.jobs.get(&id).and_then(|job| Some(job.run.as_ref()?.fired));
    let mut listing = Listing::first(limit.get(), records.iter().filter_map(beginning));
    for run in &mut listing.items {
        run.running = running == Some(run.seq);
        let finished = records.iter().find_map(|record| match &record.event {
            Event::CronFinished(finished) if finished.run == run.seq => Some(finished),
            _ => None,
        });
        if let Some(CronFinished { status, duration_ms, reply, delivery, .. }) = finished.cloned() {
            (run.status, run.duration_ms, run.running) = (Some(status), Some(duration_ms), false);
            (run.summary, run.delivery) = (text_of(log, reply).await?, delivery);
        }
        if let Some(delivery) = run.delivery {
            let view = deliveries::find(log, &state.deliveries, delivery).await?;
            run.delivery_status = view.map(|it| it.status);
        }
    }
    Ok(listing)
}

/// Enough for one more run than the limit, if there are so many.
async fn latest(log: &Log, home: &SessionKey, limit: Limit) -> Result<Vec<Record>, LogError> {
    let mut wanted = 2 * limit.and_one();
    loop {
        let records = log.latest_in(home, "cron.", wanted).await?;
        if records.len() < wanted || records.iter().filter_map(beginning).count() > limit.get() {
            return Ok(records);
        }
        wanted *= 4;
    }
}

fn beginning(record: &Record) -> Option<JobRunView> {
    let blank = JobRunView { seq: record.seq, at: record.at, ..JobRunView::default() };
    match &record.event {
        Event::CronFired(fired) => {
            Some(JobRunView { trigger: Some(fired.trigger), slot: fired.slot, ..blank })
        }
        Event::CronSkipped(skipped) => Some(JobRunView {
            status: Some(JobStatus::Skipped),
            slot: Some(skipped.first),
            reason: Some(skipped.reason),
            slots: Some(skipped.slots),
            ..blank
        }),
        _ => None,
    }
}
