//! Adding, editing, removing and running a job on request, for an operator and for a model alike.

use clawtrail_projections::{Job, Step};
use clawtrail_schemas::events::{CronAdded, CronRemoved, CronUpdated, Schedule, Trigger};
use clawtrail_schemas::rpc::JobRequest;
use clawtrail_schemas::{Content, Event, JobId, OnceKey, Origin, Seq, SessionKey};

use super::request::{self, Wanted};
use super::rule;
use super::run::{self, Firing};
use super::schedule::Slots;
use super::timing;
use crate::trail::{Draft, Trail, Why};
use crate::{Receipt, tool};

const JOBS_MAX: usize = 100_000;
const NO_SUCH_JOB: &str = "there is no such job; `clawtrail cron list` shows what there is";

#[derive(Debug, Clone, PartialEq)]
pub enum JobAction {
    /// `cron.added`
    Add(JobId, Box<JobRequest>),
    /// `cron.updated`
    Edit(JobId, Box<JobRequest>),
    /// `cron.removed`
    Remove(JobId),
    /// `cron.fired`
    Run(JobId),
}

impl JobAction {
    pub fn job(&self) -> &JobId {
        let (Self::Add(job, _) | Self::Edit(job, _) | Self::Remove(job) | Self::Run(job)) = self;
        job
    }

    pub(crate) fn once_key(&self) -> Option<OnceKey> {
        self.job().once_key().filter(|_| matches!(self, Self::Add(..)))
    }

    pub(crate) fn text_bytes(&self) -> usize {
        match self {
            Self::Add(_, request) | Self::Edit(_, request) => request.text().map_or(0, String::len),
            Self::Remove(_) | Self::Run(_) => 0,
        }
    }
}

pub(crate) struct Asker<'a> {
    pub why: Why,
    pub origin: &'a Origin,
    /// Set if it is a model that asks.
    pub session: Option<&'a SessionKey>,
}

/// The tool policy has let the call start. This only makes sure that it is still that call.
pub(crate) fn use_tool(
    trail: &mut Trail,
    session: &SessionKey,
    call: &str,
    action: JobAction,
) -> Receipt {
    let turn = trail.state().lanes.turn(session).filter(|turn| match turn.step {
        Step::Tool { calls, .. } => tool::call_id(session, calls.reply_id, calls.next) == call,
        _ => false,
    });
    let Some(turn) = turn.filter(|turn| turn.origin.owner).cloned() else {
        return Receipt::Refused("no owner's turn is waiting for it".to_owned());
    };
    if let Some(seq) = action.once_key().and_then(|key| trail.seen(key)) {
        return Receipt::Accepted { seq, duplicate: true };
    }
    let asker = Asker { why: turn.last.into(), origin: &turn.origin, session: Some(session) };
    match act(trail, asker, action) {
        Ok(seq) => Receipt::Accepted { seq, duplicate: false },
        Err(reason) => Receipt::Refused(reason),
    }
}

/// The error says why nothing was done.
pub(crate) fn act(trail: &mut Trail, asker: Asker, action: JobAction) -> Result<Seq, String> {
    if let JobAction::Add(id, request) = &action {
        if trail.state().jobs.iter().len() >= JOBS_MAX {
            return Err(format!("there are {JOBS_MAX} jobs already; remove some"));
        }
        return define(trail, &asker, id, None, request);
    }
    // A model has only its own agent's jobs, or it could have another's tools work for it.
    let is_theirs = |job: &&Job| asker.session.is_none_or(|it| it.agent() == job.home.agent());
    let job = trail.state().jobs.get(action.job()).filter(is_theirs).cloned().ok_or(NO_SUCH_JOB)?;
    match action {
        JobAction::Run(_) => run_now(trail, asker.why, &job),
        _ if job.id.is_heartbeat() => {
            Err("the config defines that job; edit the agent's `heartbeat` there".to_owned())
        }
        JobAction::Add(id, request) | JobAction::Edit(id, request) => {
            define(trail, &asker, &id, Some(&job), &request)
        }
        JobAction::Remove(id) => {
            Ok(trail.emit(Draft::caused(&job.home, asker.why, CronRemoved { job: id })))
        }
    }
}

fn define(
    trail: &mut Trail,
    asker: &Asker,
    id: &JobId,
    old: Option<&Job>,
    request: &JobRequest,
) -> Result<Seq, String> {
    let Wanted { spec, words } = request::apply(trail, asker, id, old, request)?;
    let was_enabled = old.is_none_or(|job| job.disabled.is_none());
    let enabled = request.enabled.unwrap_or(was_enabled);
    let next_at = match old.filter(|job| job.spec.schedule == spec.schedule) {
        Some(job) if was_enabled || !enabled => job.next_at,
        Some(job) if is_spent(job) && job.run.is_some() => None,
        Some(job) if is_spent(job) => {
            return Err("it has had its one run; give it a new time".to_owned());
        }
        _ => Some(timing::first_slot(&Slots::new(id, &spec.schedule), trail.now)?),
    };
    let next_at = next_at.filter(|_| enabled);
    let (home, source) = (id.session(&spec.session_key.agent()), asker.session.cloned());
    let defined = CronAdded { job: id.clone(), spec: spec.into(), enabled, next_at, source };
    let event: Event = if old.is_some() { CronUpdated(defined).into() } else { defined.into() };
    Ok(trail.emit(Draft::caused(&home, asker.why.clone(), event).content(Content::Job(words))))
}

fn is_spent(job: &Job) -> bool {
    matches!(job.spec.schedule, Schedule::At { at } if job.last_slot >= Some(at))
}

/// Its slots stay as they are, and it may be disabled.
fn run_now(trail: &mut Trail, why: Why, job: &Job) -> Result<Seq, String> {
    if let Some(run) = &job.run {
        return Err(format!(
            "it is running already, since event {}; wait for that run to end",
            run.fired
        ));
    }
    if let Some(reason) = rule::obstacle(&trail.engine.rules, trail.state(), job) {
        return Err(format!("it cannot run, as {reason}; mend that, or edit the job"));
    }
    if trail.engine.sessions.get(&run::session_of(job)).is_none() {
        return Err("it has only this moment been defined; ask again".to_owned());
    }
    let firing = Firing { why, trigger: Trigger::Request, slot: None, next_at: job.next_at };
    Ok(run::fire(trail, job, firing))
}

/// For a session that is being erased. A job cannot outlast its words.
pub(crate) fn forget_words(trail: &mut Trail, session: &SessionKey, why: Why) {
    if let Some(job) = trail.state().jobs.at_home_in(session).map(|job| job.id.clone()) {
        trail.emit(Draft::caused(session, why, CronRemoved { job }));
    }
}
