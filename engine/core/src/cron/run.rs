//! Beginning a run.

use clawtrail_projections::Job;
use clawtrail_schemas::events::{
    CronDisabled, CronFired, JobDelivery, JobSpec, Maker, Overrides, ResetTrigger, Trigger, Wake,
};
use clawtrail_schemas::{Errand, ErrandKind, JobId, Origin, Seq, SessionKey, Timestamp};

use super::{Move, finish, heartbeat, next_move, rule};
use crate::trail::{Draft, Trail, Why};
use crate::{errand, session};

pub(super) struct Firing {
    pub why: Why,
    pub trigger: Trigger,
    pub slot: Option<Timestamp>,
    pub next_at: Option<Timestamp>,
}

/// Does all that is due for one job.
pub(crate) fn advance(trail: &mut Trail, id: &JobId) {
    finish::record_if_ended(trail, id);
    while let Some(job) = trail.state().jobs.get(id).cloned() {
        let (home, defined) = (&job.home, job.defined);
        match next_move(&trail.engine.rules, trail.state(), &job, trail.now) {
            Move::Wait => return,
            Move::Fire { slot, next_at } => {
                let (why, trigger) = (defined.into(), Trigger::Schedule);
                fire(trail, &job, Firing { why, trigger, slot: Some(slot), next_at });
            }
            Move::Skip(skipped) => {
                let (catch_up, next_at) = (skipped.catch_up, skipped.next_at);
                let why = trail.emit(Draft::caused(home, defined, skipped)).into();
                if catch_up {
                    fire(
                        trail,
                        &job,
                        Firing { why, trigger: Trigger::CatchUp, slot: None, next_at },
                    );
                }
            }
            Move::Disable { reason } => {
                trail.emit(Draft::caused(home, defined, CronDisabled { job: id.clone(), reason }));
            }
        }
    }
}

/// Where its next run takes place. What was deferred waits in the main session.
pub(super) fn session_of(job: &Job) -> SessionKey {
    match job.deferred[..] {
        [] => job.spec.session_key.clone(),
        _ => SessionKey::main(&job.home.agent()),
    }
}

pub(super) fn fire(trail: &mut Trail, job: &Job, firing: Firing) -> Seq {
    let (Firing { why, trigger, slot, next_at }, session) = (firing, &session_of(job));
    let fired =
        CronFired { job: job.id.clone(), trigger, slot, session_key: session.clone(), next_at };
    let fired = trail.emit(Draft::caused(&job.home, why, fired));
    let is_idle = trail.state().lanes.get(session).is_none();
    if *session == job.home && is_idle && !trail.session(session).transcript.is_empty() {
        session::reset(trail, session, fired.into(), ResetTrigger::Job, None);
    }
    let request = errand::Request {
        session,
        cause: fired,
        job: Some(job.id.clone()),
        origin: origin(trail, job, session),
        wake: wake(&job.spec),
        text: text(trail, job),
        reads: job.deferred.iter().map(|(seq, _)| *seq).collect(),
    };
    errand::queue(trail, request);
    fired
}

/// A heartbeat's reply goes to its own target, so a job that names a recipient cannot wait for one.
fn wake(spec: &JobSpec) -> Wake {
    match &spec.delivery {
        JobDelivery::Announce(wanted) if *wanted == Overrides::default() => spec.wake_mode,
        JobDelivery::None => spec.wake_mode,
        JobDelivery::Announce(_) | JobDelivery::Owner | JobDelivery::Webhook => Wake::Now,
    }
}

/// The rights of its maker, in the chat that they made it in.
pub(super) fn makers_origin(job: &Job) -> Origin {
    origin_of(job, &job.spec.maker)
}

fn origin_of(job: &Job, maker: &Maker) -> Origin {
    let Maker { address, chat, within, .. } = maker.clone();
    Origin { chat, within, ..Origin::direct(job.defined, address, true) }
}

/// The owner whom its run acts for. A heartbeat has no more rights than any of what it reads.
fn acts_for<'a>(trail: &Trail, job: &'a Job, session: &SessionKey) -> Option<&'a Maker> {
    if job.id.is_heartbeat() && trail.session(session).has_unseen_hook {
        return None;
    }
    let is_an_owner =
        |maker: &&Maker| rule::is_still_an_owner(&trail.engine.rules, trail.state(), maker);
    let mut makers = job.deferred.iter().map(|(_, maker)| maker.as_ref().filter(is_an_owner));
    makers.try_fold(&job.spec.maker, |_, maker| maker)
}

fn origin(trail: &Trail, job: &Job, session: &SessionKey) -> Origin {
    let (spec, maker, owner) = (&job.spec, makers_origin(job), acts_for(trail, job, session));
    let wanted = match &spec.delivery {
        JobDelivery::Announce(wanted) => Some(wanted.clone()),
        JobDelivery::Owner => heartbeat::owners_chat(trail, &job.home.agent()),
        JobDelivery::Webhook | JobDelivery::None => None,
    };
    let found = wanted.and_then(|it| errand::destination(trail, session, Some(&maker), &it));
    let (address, chat) = found.unwrap_or_else(errand::nowhere);
    let errand = Errand {
        kind: if job.id.is_heartbeat() { ErrandKind::Heartbeat } else { ErrandKind::Job },
        by: owner.unwrap_or(&spec.maker).by.clone(),
        address,
        chat,
        model: spec.model.clone(),
        timeout_seconds: spec.timeout_seconds,
    };
    let rights = origin_of(job, owner.unwrap_or(&spec.maker));
    Origin { owner: owner.is_some(), errand: Some(Box::new(errand)), ..rights }
}

fn text(trail: &Trail, job: &Job) -> String {
    if let Some(agent) = job.id.heartbeat_of() {
        return heartbeat::text(trail, &agent, !job.deferred.is_empty());
    }
    let content = trail.content(job.defined);
    let words = content.as_ref().and_then(|it| it.job()).cloned().unwrap_or_default();
    format!("[The scheduled job {:?} is due.]\n{}", words.name, words.text)
}
