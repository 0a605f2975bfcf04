//! Each slot is fired or skipped exactly once and never early, a job never overlaps itself, and
//! nothing from a hook is read with an owner's rights.

use std::collections::{BTreeMap, HashSet};

use clawtrail_schemas::config::Config;
use clawtrail_schemas::events::{CronAdded, CronUpdated, JobSpec, Schedule, SkipReason, Trigger};
use clawtrail_schemas::{ErrandKind, Event, JobId, Record, Seq, Timestamp};

#[derive(Default)]
pub struct Jobs {
    jobs: BTreeMap<JobId, Job>,
    of_hooks: HashSet<Seq>,
}

struct Job {
    spec: JobSpec,
    is_enabled: bool,
    /// The first slot that is neither fired nor skipped.
    next: Option<Timestamp>,
    not_before: Option<Timestamp>,
    run: Option<Seq>,
    /// Its latest definition or end of a run, which the next round is the first to act on.
    changed: Seq,
}

impl Job {
    fn account_for(
        &mut self,
        record: &Record,
        first: Timestamp,
        slots: u64,
        next: Option<Timestamp>,
    ) {
        let seq = record.seq;
        assert!(self.is_enabled, "{seq} is of a job that is disabled");
        assert_eq!(Some(first), self.next, "{seq} repeats a slot, or loses one");
        assert!(first <= record.at, "{seq} comes before its slot");
        assert!(next.is_none_or(|next| next > first), "{seq} goes back");
        if let (Schedule::Every { every_ms, .. }, None) =
            (&self.spec.schedule, &self.spec.active_hours)
        {
            let passed = next.map(|next| next.since(first).as_millis() as u64);
            assert_eq!(passed, Some(slots * every_ms), "{seq} miscounts its slots");
        }
        self.next = next;
    }
}

impl Jobs {
    pub fn committed(&mut self, record: &Record, config: &Config) {
        let seq = record.seq;
        match &record.event {
            Event::CronAdded(it) | Event::CronUpdated(CronUpdated(it)) => self.define(seq, it),
            Event::CronFired(fired) => {
                let job = self.get(&fired.job);
                assert_eq!(job.run.replace(seq), None, "{seq} overlaps a run of its job");
                let may_fire = fired.trigger == Trigger::Request || config.cron.enabled;
                assert!(may_fire, "{seq} fires while cron is off");
                match fired.slot {
                    Some(slot) => job.account_for(record, slot, 1, fired.next_at),
                    None => assert_eq!(fired.next_at, job.next, "{seq} moves a slot"),
                }
            }
            Event::CronSkipped(skipped) => {
                let job = self.get(&skipped.job);
                job.account_for(record, skipped.first, skipped.slots, skipped.next_at);
                let is_running = job.run.is_some();
                assert!(
                    skipped.reason != SkipReason::StillRunning || is_running,
                    "{seq} skips for no run"
                );
                assert!(
                    !(skipped.catch_up && config.cron.skip_missed_jobs),
                    "{seq} must not catch up"
                );
            }
            Event::CronFinished(finished) => {
                let job = self.get(&finished.job);
                assert_eq!(job.run.take(), Some(finished.run), "{seq} ends no run");
                assert!(job.next.is_none() || job.next == finished.next_at, "{seq} moves a slot");
                (job.next, job.not_before, job.changed) =
                    (finished.next_at, finished.not_before, seq);
            }
            Event::CronDisabled(disabled) => {
                let job = self.get(&disabled.job);
                (job.is_enabled, job.next) = (false, None);
            }
            Event::CronRemoved(removed) => drop(self.jobs.remove(&removed.job).expect("it exists")),
            Event::ErrandQueued(errand) => {
                let is_hook = errand.origin.errand_kind() == Some(ErrandKind::Hook);
                let is_untrusted =
                    is_hook || record.inputs.iter().any(|it| self.of_hooks.contains(it));
                assert!(
                    !(is_untrusted && errand.origin.owner),
                    "{seq} gives a hook an owner's rights"
                );
                self.of_hooks.extend(is_hook.then_some(seq));
            }
            _ => {}
        }
    }

    /// For a round that began after the event `since`, and was asked what is due by `now`.
    pub fn none_is_overdue(&self, since: Seq, now: Timestamp, config: &Config) {
        for (id, job) in self.jobs.iter().filter(|(_, job)| job.changed <= since) {
            let waits_for_run =
                job.run.is_some() && matches!(job.spec.schedule, Schedule::At { .. });
            let is_due = job.next.is_some_and(|slot| slot <= now) && job.not_before <= Some(now);
            assert!(!is_due || waits_for_run || !config.cron.enabled, "job {id} is overdue");
        }
    }

    pub fn all_work_has_ended(&self) {
        assert!(self.jobs.values().all(|job| job.run.is_none()), "a run never ends");
    }

    fn define(&mut self, seq: Seq, defined: &CronAdded) {
        let (spec, is_enabled, next) = (*defined.spec.clone(), defined.enabled, defined.next_at);
        let (mut run, mut not_before) = (None, None);
        if let Some(old) = self.jobs.remove(&defined.job) {
            let is_same = (&old.spec.schedule, &old.spec.active_hours)
                == (&spec.schedule, &spec.active_hours);
            assert!(
                !(is_same && old.is_enabled && is_enabled) || old.next == next,
                "{seq} moves a slot"
            );
            (run, not_before) = (old.run, old.not_before);
        }
        self.jobs.insert(
            defined.job.clone(),
            Job { spec, is_enabled, next, not_before, run, changed: seq },
        );
    }

    fn get(&mut self, id: &JobId) -> &mut Job {
        self.jobs.get_mut(id).unwrap_or_else(|| panic!("job {id} is gone, and goes on"))
    }
}
