//! All jobs. Their timers are an index over this state, and are kept nowhere else.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clawtrail_schemas::events::{CronAdded, CronUpdated, ErrandQueued, TurnOutcome};
use clawtrail_schemas::{Answer, Event, JobId, Record, Seq, SessionKey, Timestamp};
use foldhash::HashMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Job, JobRun, RunEnding};

#[derive(Debug, Default, Clone, PartialEq, Deserialize)]
#[serde(from = "Vec<Job>")]
pub struct Jobs {
    /// Shared, so that copying the state costs little for the many jobs that only wait.
    jobs: BTreeMap<JobId, Arc<Job>>,
    /// These three are indexes over `jobs`, and so not saved.
    due: BTreeSet<(Timestamp, JobId)>,
    by_errand: HashMap<Seq, JobId>,
    ended: BTreeSet<JobId>,
}

impl Jobs {
    pub fn get(&self, id: &JobId) -> Option<&Job> {
        self.jobs.get(id).map(Arc::as_ref)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Job> {
        self.jobs.values().map(Arc::as_ref)
    }

    /// The job whose words are in this session. A heartbeat's are in the config.
    pub fn at_home_in(&self, session: &SessionKey) -> Option<&Job> {
        let id: JobId = session.rest().strip_prefix("cron:")?.parse().ok()?;
        self.get(&id).filter(|job| job.home == *session && !id.is_heartbeat())
    }

    /// The soonest first.
    pub fn timers(&self) -> impl Iterator<Item = &(Timestamp, JobId)> {
        self.due.iter()
    }

    /// Those whose run is over, and has yet to be recorded as that.
    pub fn ended(&self) -> impl Iterator<Item = &JobId> {
        self.ended.iter()
    }

    pub(crate) fn apply(&mut self, session: &SessionKey, record: &Record) {
        match &record.event {
            Event::CronAdded(CronAdded { job, .. })
            | Event::CronUpdated(CronUpdated(CronAdded { job, .. })) => {
                let earlier = self.remove(job);
                Job::defined(record, earlier.as_deref())
                    .into_iter()
                    .for_each(|it| self.insert(it.into()));
            }
            Event::CronFired(it) => self.update(&it.job, |job| job.fire(record, it)),
            Event::CronSkipped(it) => self.update(&it.job, |job| job.next_at = it.next_at),
            Event::CronFinished(it) => self.update(&it.job, |job| job.finish(record, it)),
            Event::CronDisabled(it) => {
                self.update(&it.job, |job| (job.disabled, job.next_at) = (Some(it.reason), None))
            }
            Event::CronRemoved(removed) => drop(self.remove(&removed.job)),
            Event::ErrandQueued(errand) => self.queue(session, record, errand),
            Event::SessionErased(_) if session.is_main() => {
                self.update(&JobId::heartbeat(&session.agent()), |job| job.deferred.clear())
            }
            Event::DeliveryPlanned(_) | Event::DeliverySuppressed(_) => self.note_delivery(record),
            _ => {}
        }
        if !self.by_errand.is_empty() {
            record.answer().iter().for_each(|answer| self.hear(session, record, answer));
        }
    }

    fn queue(&mut self, session: &SessionKey, record: &Record, queued: &ErrandQueued) {
        let ErrandQueued { origin, job, deferred } = queued;
        if *deferred {
            let heartbeat = JobId::heartbeat(&session.agent());
            let maker = job.as_ref().and_then(|id| self.get(id)).map(|it| it.spec.maker.clone());
            self.update(&heartbeat, |job| job.deferred.push((record.seq, maker)));
        }
        let Some(id) = job else { return };
        self.update(id, |job| {
            job.deferred.clear();
            let Some(run) = &mut job.run else { return };
            run.errand = record.seq;
            run.destination = origin.errand.as_ref().map(|it| (it.address.clone(), it.chat));
            let (seq, at, outcome) = (record.seq, record.at, TurnOutcome::Completed);
            run.ending = deferred.then_some(RunEnding { seq, at, outcome, may_pass: false });
        });
    }

    fn hear(&mut self, session: &SessionKey, record: &Record, answer: &Answer) {
        for (message, settled) in answer.messages() {
            let Some(id) = self.by_errand.get(&message).cloned() else { continue };
            self.update(&id, |job| {
                // Its subagents' turns name the same message.
                let own = job.run.as_mut().filter(|run| run.session == *session);
                own.into_iter().for_each(|run| run.hear(record, answer, settled));
            });
        }
    }

    /// It comes straight after the turn's end, and so before the run is recorded as finished.
    fn note_delivery(&mut self, record: &Record) {
        let is_its = |id: &&JobId| {
            let run = self.get(id).and_then(|job| job.run.as_ref());
            run.is_some_and(|run| Some(run.answered) == record.cause)
        };
        if let Some(id) = self.ended.iter().find(is_its).cloned() {
            self.update(&id, |job| {
                job.run.iter_mut().for_each(|run| run.delivery = Some(record.seq))
            });
        }
    }

    fn update(&mut self, id: &JobId, change: impl FnOnce(&mut Job)) {
        if let Some(mut job) = self.remove(id) {
            change(Arc::make_mut(&mut job));
            self.insert(job);
        }
    }

    fn insert(&mut self, job: Arc<Job>) {
        self.due.extend(job.due_at().map(|time| (time, job.id.clone())));
        match job.run.as_deref() {
            Some(JobRun { ending: Some(_), .. }) => drop(self.ended.insert(job.id.clone())),
            Some(run) => drop(self.by_errand.insert(run.errand, job.id.clone())),
            None => {}
        }
        self.jobs.insert(job.id.clone(), job);
    }

    fn remove(&mut self, id: &JobId) -> Option<Arc<Job>> {
        let job = self.jobs.remove(id)?;
        if let Some(time) = job.due_at() {
            self.due.remove(&(time, id.clone()));
        }
        if let Some(run) = &job.run {
            self.by_errand.remove(&run.errand);
        }
        self.ended.remove(id);
        Some(job)
    }
}

impl Serialize for Jobs {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(self.iter())
    }
}

impl From<Vec<Job>> for Jobs {
    fn from(saved: Vec<Job>) -> Self {
        let mut jobs = Self::default();
        saved.into_iter().for_each(|job| jobs.insert(job.into()));
        jobs
    }
}
