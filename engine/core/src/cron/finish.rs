//! The end of a run: its record, backoff, alerts, its webhook, and the end of a job that runs once.

use std::time::Duration;

use clawtrail_projections::{Job, JobRun, RunEnding};
use clawtrail_schemas::config::FailureAlert;
use clawtrail_schemas::events::{
    CronDisabled, CronFinished, CronRemoved, Disabling, JobDelivery, JobStatus, Overrides, Trigger,
    TurnOutcome,
};
use clawtrail_schemas::{
    AccountId, Address, ChannelId, Content, JobId, JobWords, PeerKind, Seq, Timestamp,
};
use serde_json::json;

use super::{heartbeat, run};
use crate::trail::{Draft, Trail};
use crate::{delivery, errand};

/// After each failure in a row; the last repeats.
const BACKOFF_SECONDS: [u64; 5] = [30, 60, 300, 900, 3_600];
const FAILURES_MAX: u32 = 10;
const RETRIES_MAX: u32 = 3;

enum Fate {
    GoesOn,
    Removed,
    Disabled(Disabling),
}

pub(super) fn record_if_ended(trail: &mut Trail, id: &JobId) {
    let Some(job) = &trail.state().jobs.get(id).cloned() else { return };
    let Some(run @ JobRun { ending: Some(ending), .. }) = job.run.as_deref() else { return };
    let (mut finished, fate) = judge(job, run, ending, trail.now);
    let is_given_up = matches!(fate, Fate::Disabled(Disabling::Failures));
    finished.alert =
        finished.status == JobStatus::Error && is_alert_due(trail, job, &finished, is_given_up);
    let content = trail.content(job.defined);
    let words = content.as_ref().and_then(|it| it.job());
    let post = post(trail, job, run, &finished, words);
    if post.is_some() {
        finished.delivery = Some(trail.next_seq().next());
    }

    let draft = Draft::caused(&job.home, ending.seq, finished.clone()).inputs(vec![run.fired]);
    let seq = trail.emit(draft);
    if let Some((address, body)) = post {
        delivery::plan_own(trail, &run.session, seq, (&address, PeerKind::Direct), body, None);
    }
    if finished.alert {
        let name = words.map_or(id.as_str(), |words| &words.name);
        alert(trail, job, run, seq, alert_text(trail, name, &finished, is_given_up));
    }
    let job_id = id.clone();
    match fate {
        Fate::GoesOn => {
            id.heartbeat_of().iter().for_each(|agent| heartbeat::follow(trail, agent, seq))
        }
        Fate::Removed => {
            trail.emit(Draft::caused(&job.home, seq, CronRemoved { job: job_id }));
        }
        Fate::Disabled(reason) => {
            trail.emit(Draft::caused(&job.home, seq, CronDisabled { job: job_id, reason }));
        }
    }
}

fn judge(job: &Job, run: &JobRun, ending: &RunEnding, now: Timestamp) -> (CronFinished, Fate) {
    let (status, failures) = match ending.outcome {
        TurnOutcome::Completed => (JobStatus::Ok, 0),
        TurnOutcome::Stopped | TurnOutcome::Superseded => (JobStatus::Skipped, job.failures),
        _ => (JobStatus::Error, job.failures + 1),
    };
    let wait = BACKOFF_SECONDS[(failures as usize).clamp(1, BACKOFF_SECONDS.len()) - 1];
    let rested_at = (status == JobStatus::Error).then(|| now + Duration::from_secs(wait));
    // It was not run on request, and has been given no new time meanwhile.
    let is_spent = job.runs_once() && run.trigger != Trigger::Request && job.next_at.is_none();
    let is_retried =
        is_spent && ending.may_pass && failures <= RETRIES_MAX && job.disabled.is_none();
    let fate = match status {
        _ if job.disabled.is_some() || is_retried => Fate::GoesOn,
        JobStatus::Ok if is_spent && !job.spec.keep_after_run => Fate::Removed,
        JobStatus::Error if is_spent => Fate::Disabled(Disabling::Failures),
        _ if is_spent => Fate::Disabled(Disabling::Done),
        // Only the config turns a heartbeat off.
        JobStatus::Error if failures >= FAILURES_MAX && !job.id.is_heartbeat() => {
            Fate::Disabled(Disabling::Failures)
        }
        _ => Fate::GoesOn,
    };
    let not_before = match status {
        _ if job.runs_once() => None,
        JobStatus::Ok => {
            job.not_before.map(|time| time.min(now)).filter(|it| Some(*it) > job.next_at)
        }
        JobStatus::Error => rested_at,
        JobStatus::Skipped => job.not_before,
    };
    let finished = CronFinished {
        job: job.id.clone(),
        run: run.fired,
        status,
        outcome: ending.outcome,
        reply: run.reply,
        delivery: run.delivery,
        duration_ms: ending.at.since(run.at).as_millis() as u64,
        failures,
        alert: false,
        not_before,
        next_at: if is_retried { rested_at } else { job.next_at },
    };
    (finished, fate)
}

/// A job that is given up is always told of, since it will not fail again.
fn is_alert_due(trail: &Trail, job: &Job, finished: &CronFinished, is_given_up: bool) -> bool {
    let FailureAlert { enabled, after, cooldown_ms, .. } = trail.config().cron.failure_alert;
    let is_rested = |last| trail.now.since(last) >= Duration::from_millis(cooldown_ms.into());
    enabled
        && (is_given_up
            || (finished.failures >= after.get() && job.alerted_at.is_none_or(is_rested)))
}

fn alert_text(trail: &Trail, name: &str, finished: &CronFinished, is_given_up: bool) -> String {
    let CronFinished { job, failures, reply, .. } = finished;
    let notice = reply.and_then(|seq| trail.content(seq));
    let notice = notice.as_deref().map_or("", Content::text);
    let times = if *failures == 1 { String::new() } else { format!(" {failures} times in a row") };
    let upshot = if is_given_up { ", and is now disabled" } else { "" };
    format!(
        "The job {name:?} has failed{times}{upshot}. {notice}\nSee `clawtrail cron runs {job}`."
    )
}

/// To where the config says, or else to the job's own recipient, or else to its maker.
fn alert(trail: &mut Trail, job: &Job, run: &JobRun, cause: Seq, text: String) {
    let FailureAlert { channel, to, account_id, .. } = trail.config().cron.failure_alert.clone();
    let wanted = Overrides { channel, to, account_id, thread_id: None };
    let is_chat = |(address, _): &(Address, PeerKind)| address.channel != ChannelId::WEBCHAT;
    let configured = errand::destination(trail, &run.session, None, &wanted);
    let maker = run::makers_origin(job);
    let (address, chat) = (configured.filter(|_| wanted != Overrides::default()))
        .or(run.destination.clone().filter(is_chat))
        .unwrap_or((maker.reply_to, maker.chat));
    delivery::plan_own(trail, &job.home, cause, (&address, chat), Content::Note { text }, None);
}

/// A silent run has nothing to post.
fn post(
    trail: &Trail,
    job: &Job,
    run: &JobRun,
    finished: &CronFinished,
    words: Option<&JobWords>,
) -> Option<(Address, Content)> {
    let JobWords { name, webhook, .. } =
        words.filter(|_| job.spec.delivery == JobDelivery::Webhook)?;
    let (url, reply) = (webhook.clone()?, trail.content(run.reply?)?);
    let body = json!({
        "jobId": job.id,
        "name": name,
        "run": run.fired,
        "runAt": run.at,
        "status": finished.status,
        "summary": reply.text(),
    });
    // Each definition has a queue of its own, so that an address that was wrong holds up no later one.
    let address = Address {
        channel: ChannelId::CRON_WEBHOOK,
        account_id: AccountId::DEFAULT,
        to: job.id.clone().into(),
        thread_id: Some(job.defined.0.into()),
    };
    let policy = &trail.config().session.send_policy;
    let is_denied = delivery::is_denied(policy, &run.session, &address, PeerKind::Direct);
    (!is_denied).then(|| (address, Content::Post { url, text: body.to_string() }))
}
