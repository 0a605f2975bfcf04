//! Which keys have failed lately, and when each was last used.

use std::collections::BTreeMap;

use clawtrail_schemas::events::{CooldownContinued, CooldownEnd, CooldownReset, Stats};
use clawtrail_schemas::{Event, ProfileId, Record, Seq, SessionKey, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cooldowns {
    /// Only the keys that have failed since they last worked.
    failing: BTreeMap<ProfileId, Cooldown>,
    last_used: BTreeMap<ProfileId, Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cooldown {
    pub stats: Stats,
    /// The event that last counted a failure.
    pub counted: Seq,
    pub retry_after: Option<Timestamp>,
    pub probe: Option<Probe>,
    /// Its end has been recorded.
    pub is_over: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub at: Timestamp,
    pub session: SessionKey,
    /// Its `model.requested`.
    pub step: Seq,
}

impl Cooldowns {
    pub fn get(&self, profile: &ProfileId) -> Option<&Cooldown> {
        self.failing.get(profile)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ProfileId, &Cooldown)> {
        self.failing.iter()
    }

    pub fn last_used(&self, profile: &ProfileId) -> Option<Timestamp> {
        self.last_used.get(profile).copied()
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::ModelRequested(requested) => {
                self.last_used.insert(requested.profile.clone(), record.at);
            }
            Event::CooldownStarted(failure)
            | Event::CooldownContinued(CooldownContinued(failure)) => {
                let earlier = self.failing.remove(&failure.profile);
                let cooldown = Cooldown {
                    stats: failure.stats.clone(),
                    counted: record.seq,
                    retry_after: failure.retry_after,
                    probe: earlier.and_then(|earlier| earlier.probe),
                    is_over: false,
                };
                self.failing.insert(failure.profile.clone(), cooldown);
            }
            Event::CooldownProbed(probed) => {
                if let Some(cooldown) = self.failing.get_mut(&probed.profile) {
                    let (at, step) = (record.at, record.seq.next());
                    cooldown.probe =
                        record.session.clone().map(|session| Probe { at, session, step });
                }
            }
            Event::CooldownEnded(ended) if ended.by == CooldownEnd::Expiry => {
                if let Some(cooldown) = self.failing.get_mut(&ended.profile) {
                    cooldown.is_over = true;
                }
            }
            Event::CooldownEnded(ended) | Event::CooldownReset(CooldownReset(ended)) => {
                self.failing.remove(&ended.profile);
            }
            _ => {}
        }
    }
}
