//! A cooldown's end never moves, a resting key is called only as a probe, and calls are bounded.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use clawtrail_schemas::events::{
    CooldownContinued, CooldownEnd, CooldownReset, FailureReason, ModelRequested, Stats,
};
use clawtrail_schemas::{Event, ProfileId, Record, Seq, SessionKey, Timestamp};

const PROBE_INTERVAL: Duration = Duration::from_secs(30);
/// For one reply or one summary, with three models and two keys.
const FAILURES_MAX: usize = 60;

#[derive(Default)]
pub struct Keys {
    resting: HashMap<ProfileId, Resting>,
    /// The latest event, if it was a probe.
    probe: Option<ProfileId>,
    /// The keys that have failed in each session since its last reply.
    failed: HashMap<SessionKey, Vec<ProfileId>>,
    restarted: HashSet<ProfileId>,
}

struct Resting {
    stats: Stats,
    probed_at: Option<Timestamp>,
}

impl Keys {
    pub fn committed(&mut self, record: &Record) {
        let (seq, probe) = (record.seq, self.probe.take());
        match (&record.event, &record.session) {
            (Event::GatewayStarted(_), _) => {
                self.restarted = self.resting.keys().cloned().collect()
            }
            (Event::CooldownStarted(started), _) => {
                assert!(started.until > record.at, "{seq} starts a cooldown that is over");
                let resting = Resting { stats: started.stats.clone(), probed_at: None };
                let earlier = self.resting.insert(started.profile.clone(), resting);
                assert!(earlier.is_none(), "{seq} starts a cooldown that has not ended");
            }
            (Event::CooldownContinued(CooldownContinued(failure)), _) => {
                let resting = self.resting.get_mut(&failure.profile).expect("it was started");
                let ends = |stats: &Stats| [stats.cooldown_until, stats.disabled_until];
                for (old, new) in ends(&resting.stats).into_iter().zip(ends(&failure.stats)) {
                    assert!(old <= Some(record.at) || old == new, "{seq} moves a cooldown's end");
                }
                resting.stats = failure.stats.clone();
            }
            (Event::CooldownEnded(ended), _) => {
                let resting = self.resting.remove(&ended.profile).expect("it was started");
                let is_due = resting.stats.until() <= Some(record.at);
                assert!(ended.by != CooldownEnd::Expiry || is_due, "{seq} comes early");
            }
            (Event::CooldownReset(CooldownReset(reset)), _) => {
                assert!(!self.resting.contains_key(&reset.profile), "{seq} resets a resting key");
            }
            (Event::CooldownProbed(probed), Some(session)) => {
                self.probed(record, session, &probed.profile)
            }
            (Event::ModelRequested(requested), _) => {
                let is_probe = probe.as_ref() == Some(&requested.profile);
                assert_eq!(self.rests(requested, record.at), is_probe, "{seq} calls a resting key");
            }
            (Event::ModelFailed(failed), Some(session)) => {
                let earlier = self.failed.entry(session.clone()).or_default();
                earlier.push(failed.profile.clone());
                assert!(earlier.len() <= FAILURES_MAX, "{seq} is one failure too many");
            }
            (Event::ModelResponded(responded), Some(_)) if responded.summary => {}
            (Event::ModelResponded(_) | Event::TurnEnded(_), Some(session)) => {
                self.failed.remove(session);
            }
            _ => {}
        }
    }

    pub fn round_is_over(&self, now: Timestamp) {
        for (profile, resting) in &self.resting {
            assert!(
                resting.stats.until() > Some(now),
                "the end of {profile}'s rest is not recorded"
            );
        }
    }

    /// A turn may go on to another model with a key that it has just seen fail, and a restart
    /// gives each key one more chance. Every other probe waits for the slot.
    fn probed(&mut self, record: &Record, session: &SessionKey, profile: &ProfileId) {
        let (seq, now): (Seq, _) = (record.seq, record.at);
        let goes_on = self.failed.get(session).is_some_and(|failed| failed.contains(profile));
        let resting = self.resting.get_mut(profile).expect("only a resting key is probed");
        let is_due = resting.probed_at.replace(now).is_none_or(|last| last + PROBE_INTERVAL <= now);
        let is_excused = goes_on || self.restarted.contains(profile);
        assert!(is_due || is_excused, "{seq} probes too soon");
        self.probe = Some(profile.clone());
    }

    fn rests(&self, requested: &ModelRequested, now: Timestamp) -> bool {
        use FailureReason::*;
        self.resting.get(&requested.profile).is_some_and(|Resting { stats, .. }| {
            let is_scoped =
                matches!(stats.cooldown_reason, Some(RateLimit | Timeout | ModelNotFound));
            let scope = stats.cooldown_model.as_ref().filter(|_| is_scoped);
            let applies = scope.is_none_or(|model| model.as_str() == requested.model.model());
            stats.disabled_until > Some(now) || (applies && stats.cooldown_until > Some(now))
        })
    }
}
