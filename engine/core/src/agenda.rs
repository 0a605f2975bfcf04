//! What to look at next, so that no decision has to scan all live work.
//!
//! It is only an index: waking every subject once rebuilds it from the state.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use clawtrail_schemas::events::Lane;
use clawtrail_schemas::{Account, ProfileId, Seq, SessionKey, Timestamp};
use foldhash::HashMap;

use crate::suspicion::Suspects;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Subject {
    Session(SessionKey),
    Delivery(Seq),
    Cooldown(ProfileId),
    Channel(Account),
}

#[derive(Debug, Default)]
pub(crate) struct Agenda {
    awake: VecDeque<Subject>,
    timers: BTreeSet<(Timestamp, Subject)>,
    timer_of: HashMap<Subject, Timestamp>,
    /// For each global lane, the sessions that want a slot, by the position of their oldest input.
    waiting: [BTreeMap<Seq, SessionKey>; Lane::COUNT],
    pub suspects: Suspects,
}

impl Agenda {
    pub fn wake(&mut self, subject: Subject) {
        if self.awake.back() != Some(&subject) {
            self.awake.push_back(subject);
        }
    }

    pub fn next_awake(&mut self) -> Option<Subject> {
        self.awake.pop_front()
    }

    /// A subject has at most one timer, which this replaces.
    pub fn wake_at(&mut self, subject: Subject, at: Timestamp) {
        if self.timer_of.get(&subject) != Some(&at) {
            self.clear_timer(&subject);
            self.timers.insert((at, subject.clone()));
            self.timer_of.insert(subject, at);
        }
    }

    pub fn clear_timer(&mut self, subject: &Subject) {
        if let Some((subject, at)) = self.timer_of.remove_entry(subject) {
            self.timers.remove(&(at, subject));
        }
    }

    pub fn wake_due(&mut self, now: Timestamp) {
        while let Some((_, subject)) = self.timers.first().filter(|(at, _)| *at <= now).cloned() {
            self.clear_timer(&subject);
            self.wake(subject);
        }
    }

    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.timers.first().map(|(at, _)| *at)
    }

    pub fn wait_for_slot(&mut self, lane: Lane, oldest_input: Seq, session: &SessionKey) {
        self.waiting[lane as usize].insert(oldest_input, session.clone());
    }

    pub fn count_waiting(&self, lane: Lane) -> usize {
        self.waiting[lane as usize].len()
    }

    pub fn next_for_slot(&mut self, lane: Lane) -> Option<(Seq, SessionKey)> {
        self.waiting[lane as usize].pop_first()
    }
}
