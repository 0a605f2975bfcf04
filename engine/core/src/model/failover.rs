//! Which model and key to call next: the same again, another key, the next model, a probe, or none.

use std::time::Duration;

use clawtrail_projections::{Cooldown, State, Step, Tries};
use clawtrail_schemas::events::{Attempt, FailureReason, FallbackSummaryError};
use clawtrail_schemas::{ModelRef, ProfileId, Timestamp};

use crate::Rules;
use crate::cooldown::{self, Profile, Rest};

/// Between two calls with a provider's resting keys.
const PROBE_INTERVAL: Duration = Duration::from_secs(30);
/// Before going back to a key that has failed for this reply. It doubles with each return.
const RETURN_WAIT: Duration = Duration::from_secs(1);
const FAILURES_PER_KEY_MAX: usize = 8;
/// A waiting turn looks this often whether another's probe, or an operator, has freed a key.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

pub(crate) struct Search<'a> {
    pub rules: &'a Rules,
    pub state: &'a State,
    pub now: Timestamp,
    pub chain: &'a [ModelRef],
    /// The keys that have worked for the session, the latest last.
    pub worked: &'a [ProfileId],
    pub tries: &'a Tries,
    /// With nothing ready, it waits no later than this. Unset, it neither waits nor probes.
    pub patient_until: Option<Timestamp>,
}

pub(crate) enum Verdict {
    Call(Choice),
    Wait(Timestamp),
    Exhausted(FallbackSummaryError),
}

pub(crate) struct Choice {
    pub model: ModelRef,
    pub profile: ProfileId,
    pub is_probe: bool,
    pub passed_over: Vec<Attempt>,
    /// Another model is left to try if this one fails.
    pub has_fallback: bool,
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    model: &'a ModelRef,
    profile: &'a ProfileId,
    rest: Option<Rest>,
}

impl<'a> Search<'a> {
    pub fn run(&self) -> Verdict {
        let candidates: Vec<_> = self.chain.iter().flat_map(|model| self.keys_for(model)).collect();
        let open = || candidates.iter().filter(|each| !self.is_spent(each.model));
        let repeated = open().find(|each| self.is_to_repeat(each));
        let fresh = || open().find(|each| self.is_fresh(each, &candidates));
        if let Some(chosen) = repeated.or_else(fresh) {
            return Verdict::Call(self.choice(chosen, &candidates));
        }

        let chances = open().filter_map(|each| Some((self.next_chance(each, &candidates)?, each)));
        let is_in_time = |(time, each): &(Timestamp, &Candidate)| {
            self.patient_until.is_some_and(|limit| {
                *time <= limit || (*time <= self.now && self.failures(each).count() == 0)
            })
        };
        match chances.filter(is_in_time).min_by_key(|(time, _)| *time) {
            Some((time, chosen)) if time <= self.now => {
                Verdict::Call(self.choice(chosen, &candidates))
            }
            Some((time, _)) => Verdict::Wait(time.min(self.now + LOOK_AGAIN)),
            None => Verdict::Exhausted(self.summary(&candidates)),
        }
    }

    /// The session's own key first, so that the provider's cache stays warm.
    fn keys_for(&self, model: &'a ModelRef) -> Vec<Candidate<'a>> {
        let cooldowns = &self.state.cooldowns;
        let profiles = self.rules.profiles(model.provider()).iter().map(|rule| Profile {
            id: &rule.id,
            mode: rule.mode,
            last_used: cooldowns.last_used(&rule.id),
            stats: cooldowns.get(&rule.id).map(|cooldown| &cooldown.stats),
        });
        let (auth, name) = (&self.rules.config.auth, Some(model.model()));
        let ranked = cooldown::order(auth, model.provider(), name, profiles.collect(), self.now);
        let mut keys: Vec<_> = ranked
            .into_iter()
            .map(|(each, rest)| Candidate { model, profile: each.id, rest })
            .collect();
        let pinned = self.worked.iter().rev().find(|id| keys.iter().any(|key| key.profile == *id));
        keys.sort_by_key(|key| !(Some(key.profile) == pinned && key.rest.is_none()));
        keys
    }

    /// No other key would fare better with this request.
    fn is_spent(&self, model: &ModelRef) -> bool {
        use FailureReason::*;
        let failed = &self.tries.failed;
        let is_repeated =
            self.tries.repeats_last && failed.last().is_some_and(|it| it.model == *model);
        let last = failed.iter().rfind(|attempt| attempt.model == *model);
        !is_repeated
            && last.is_some_and(|last| matches!(last.reason, Format | BadResponse | Unknown))
    }

    fn is_to_repeat(&self, candidate: &Candidate) -> bool {
        let last = self.tries.failed.last().filter(|_| self.tries.repeats_last);
        last.is_some_and(|last| {
            // A request that was refused for what it held has shown that the key works.
            is_of(last, candidate) && (candidate.rest.is_none() || !last.reason.is_transient())
        })
    }

    /// Whether it is worth a call before any later model is.
    fn is_fresh(&self, candidate: &Candidate, all: &[Candidate]) -> bool {
        let Some(rest) = candidate.rest else { return self.failures(candidate).count() == 0 };
        let failed = &self.tries.failed;
        if !rest.reason.is_transient() || failed.iter().any(|it| it.model == *candidate.model) {
            return false;
        }
        // That one model failed just now says little about the next on the same key.
        let is_sibling = failed.iter().any(|it| it.profile.as_ref() == Some(candidate.profile));
        let last_failure = self.cooldown(candidate).and_then(|it| it.stats.last_failure_at);
        let has_been_left_alone = last_failure.is_none_or(|time| time + PROBE_INTERVAL <= self.now);
        let may_probe = self.patient_until.is_some() && has_been_left_alone;
        is_sibling
            || (may_probe && self.probe_time(candidate, all).is_some_and(|at| at <= self.now))
    }

    /// When it could next be called, now that nothing better is left.
    fn next_chance(&self, candidate: &Candidate, all: &[Candidate]) -> Option<Timestamp> {
        let failures: Vec<_> = self.failures(candidate).collect();
        let may_pass = failures.last().is_none_or(|last| last.reason.is_transient());
        if !may_pass || failures.len() >= FAILURES_PER_KEY_MAX {
            return None;
        }
        let waited = self.tries.last_failed_at.filter(|_| !failures.is_empty());
        let waited = waited.map(|time| time + RETURN_WAIT * (1 << (failures.len() - 1)));
        let free = match candidate.rest {
            None => self.now,
            Some(_) if self.is_being_probed(candidate) => self.now + LOOK_AGAIN,
            // This very request may be what breaks the server, and must not use up the probe slot.
            Some(Rest { until, reason: FailureReason::ServerError }) if !failures.is_empty() => {
                until
            }
            Some(Rest { until, reason }) if reason.is_transient() => {
                self.probe_time(candidate, all).map_or(until, |time| time.min(until))
            }
            // The operator may have put it right and restarted.
            Some(_) if self.state.is_orphan(self.cooldown(candidate)?.counted) => self.now,
            Some(_) => return None,
        };
        Some(free.max(waited.unwrap_or_default()).max(self.now))
    }

    /// There is one probe slot for a provider, and only while all of its keys rest.
    fn probe_time(&self, candidate: &Candidate, all: &[Candidate]) -> Option<Timestamp> {
        let keys = || all.iter().filter(|other| other.model == candidate.model);
        let probes = keys().filter_map(|key| self.cooldown(key)?.probe.as_ref());
        let slot = probes.map(|probe| probe.at + PROBE_INTERVAL).max();
        let asked_for = self.cooldown(candidate)?.retry_after;
        keys().all(|key| key.rest.is_some()).then(|| slot.max(asked_for).unwrap_or_default())
    }

    fn is_being_probed(&self, candidate: &Candidate) -> bool {
        let probe = self.cooldown(candidate).and_then(|cooldown| cooldown.probe.as_ref());
        probe.is_some_and(|probe| {
            let turn = self.state.lanes.turn(&probe.session);
            turn.is_some_and(|turn| turn.step == Step::Model && turn.last == probe.step)
        })
    }

    fn cooldown(&self, candidate: &Candidate) -> Option<&'a Cooldown> {
        self.state.cooldowns.get(candidate.profile)
    }

    fn failures(&self, candidate: &Candidate) -> impl Iterator<Item = &'a Attempt> {
        self.tries.failed.iter().filter(|attempt| is_of(attempt, candidate))
    }

    fn choice(&self, chosen: &Candidate, all: &[Candidate]) -> Choice {
        let reached =
            self.chain.iter().position(|model| model == chosen.model).map_or(0, |at| at + 1);
        let mut passed_over = self.not_called(&self.chain[..reached], all);
        passed_over.retain(|attempt| !is_of(attempt, chosen));
        Choice {
            model: chosen.model.clone(),
            profile: chosen.profile.clone(),
            is_probe: chosen.rest.is_some(),
            passed_over,
            has_fallback: reached < self.chain.len(),
        }
    }

    fn summary(&self, all: &[Candidate]) -> FallbackSummaryError {
        let mut attempts = [self.tries.failed.clone(), self.not_called(self.chain, all)].concat();
        attempts.sort_by_key(|attempt| self.chain.iter().position(|model| *model == attempt.model));
        let ends = all.iter().filter_map(|candidate| Some(candidate.rest?.until));
        FallbackSummaryError { attempts, soonest_cooldown_expiry: ends.min() }
    }

    /// The resting keys of these models that have not been tried, and the models that have no key.
    fn not_called(&self, models: &[ModelRef], all: &[Candidate]) -> Vec<Attempt> {
        let attempt = |model: &ModelRef, profile: Option<&ProfileId>, reason, resting_until| {
            let (model, profile) = (model.clone(), profile.cloned());
            Attempt { model, profile, reason, status: None, resting_until }
        };
        let resting = all.iter().filter_map(|each| {
            let Rest { until, reason } = each.rest?;
            let is_passed = models.contains(each.model) && self.failures(each).count() == 0;
            is_passed.then(|| attempt(each.model, Some(each.profile), reason, Some(until)))
        });
        let keyless = models.iter().filter(|model| !all.iter().any(|each| each.model == *model));
        resting
            .chain(keyless.map(|model| attempt(model, None, FailureReason::Auth, None)))
            .collect()
    }
}

fn is_of(attempt: &Attempt, candidate: &Candidate) -> bool {
    attempt.model == *candidate.model && attempt.profile.as_ref() == Some(candidate.profile)
}
