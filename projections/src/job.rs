//! One job: its definition, its next slot, and the run that it is in.

use clawtrail_schemas::events::{
    CronAdded, CronFinished, CronFired, CronUpdated, Disabling, JobSpec, JobStatus, Maker,
    Schedule, Trigger, TurnOutcome,
};
use clawtrail_schemas::{
    Address, Answer, Event, JobId, PeerKind, Record, Seq, SessionKey, Timestamp,
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    /// Its own session, which has its events.
    pub home: SessionKey,
    pub spec: JobSpec,
    /// Its latest definition, whose content is its words.
    pub defined: Seq,
    pub disabled: Option<Disabling>,
    pub next_at: Option<Timestamp>,
    /// It is backing off until then.
    pub not_before: Option<Timestamp>,
    pub run: Option<Box<JobRun>>,
    pub last_status: Option<JobStatus>,
    pub failures: u32,
    pub alerted_at: Option<Timestamp>,
    /// The latest that it has fired.
    pub last_slot: Option<Timestamp>,
    /// For a heartbeat: the errands that wait for it, each with its maker if that was an owner.
    pub deferred: Vec<(Seq, Option<Maker>)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobRun {
    pub fired: Seq,
    pub at: Timestamp,
    pub trigger: Trigger,
    pub session: SessionKey,
    /// Its `errand.queued`, and where that has its replies go.
    pub errand: Seq,
    pub destination: Option<(Address, PeerKind)>,
    /// The latest, and the event that planned or suppressed it.
    pub reply: Option<Seq>,
    pub delivery: Option<Seq>,
    /// Its latest turn's end.
    pub(crate) answered: Seq,
    pub ending: Option<RunEnding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RunEnding {
    pub seq: Seq,
    pub at: Timestamp,
    pub outcome: TurnOutcome,
    /// It failed in a way that may well pass.
    pub may_pass: bool,
}

impl Job {
    /// As this event leaves it, where `earlier` is how it stood before.
    pub fn defined(record: &Record, earlier: Option<&Self>) -> Option<Self> {
        let (Event::CronAdded(defined) | Event::CronUpdated(CronUpdated(defined))) = &record.event
        else {
            return None;
        };
        let CronAdded { job, spec, enabled, next_at, .. } = defined.clone();
        let was_disabled = earlier.and_then(|it| it.disabled);
        // Being enabled again gives it a clean record.
        let record_of = earlier.filter(|_| !enabled || was_disabled.is_none());
        Some(Self {
            id: job,
            home: record.session.clone()?,
            defined: record.seq,
            disabled: (!enabled).then(|| was_disabled.unwrap_or(Disabling::Request)),
            next_at,
            not_before: record_of
                .filter(|it| it.spec.schedule == spec.schedule)
                .and_then(|it| it.not_before),
            failures: record_of.map_or(0, |it| it.failures),
            alerted_at: record_of.and_then(|it| it.alerted_at),
            run: earlier.and_then(|it| it.run.clone()),
            last_status: earlier.and_then(|it| it.last_status),
            last_slot: earlier.and_then(|it| it.last_slot),
            deferred: earlier.map(|it| it.deferred.clone()).unwrap_or_default(),
            spec: *spec,
        })
    }

    pub fn runs_once(&self) -> bool {
        matches!(self.spec.schedule, Schedule::At { .. })
    }

    /// When there is something to decide. One that runs once has no slot to spare, and so waits for its run to end.
    pub fn due_at(&self) -> Option<Timestamp> {
        let slot = self.next_at.filter(|_| !self.runs_once() || self.run.is_none())?;
        Some(self.not_before.map_or(slot, |time| time.max(slot)))
    }

    pub(crate) fn fire(&mut self, record: &Record, fired: &CronFired) {
        (self.next_at, self.last_slot) = (fired.next_at, fired.slot.or(self.last_slot));
        self.run = Some(Box::new(JobRun {
            fired: record.seq,
            at: record.at,
            trigger: fired.trigger,
            session: fired.session_key.clone(),
            errand: Seq::ZERO,
            destination: None,
            reply: None,
            delivery: None,
            answered: Seq::ZERO,
            ending: None,
        }));
    }

    pub(crate) fn finish(&mut self, record: &Record, finished: &CronFinished) {
        (self.run, self.last_status) = (None, Some(finished.status));
        (self.failures, self.not_before) = (finished.failures, finished.not_before);
        self.next_at = finished.next_at;
        if finished.alert {
            self.alerted_at = Some(record.at);
        }
    }
}

impl JobRun {
    pub(crate) fn hear(&mut self, record: &Record, answer: &Answer, settled: bool) {
        let Answer { outcome, error, reply, .. } = *answer;
        (self.answered, self.reply) = (record.seq, reply.or(self.reply));
        let may_pass = outcome == TurnOutcome::TimedOut || error.is_some_and(|it| it.may_pass());
        if settled {
            self.ending = Some(RunEnding { seq: record.seq, at: record.at, outcome, may_pass });
        }
    }
}
