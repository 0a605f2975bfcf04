//! Resting a key that has failed, and ending its rest.

mod order;
mod rule;

pub use order::{Profile, order};
pub use rule::{Rest, after_failure, rest};

use clawtrail_projections::Asked;
use clawtrail_schemas::events::{
    CooldownContinued, CooldownEnd, CooldownEnded, CooldownReset, CooldownStarted, FailureReason,
};
use clawtrail_schemas::{ProfileId, Seq, Timestamp};

use crate::Rules;
use crate::agenda::Subject;
use crate::trail::{Draft, Trail, Why};

pub(crate) struct Failure<'a> {
    pub asked: &'a Asked,
    /// Its `model.requested` and its `model.failed`.
    pub step: Seq,
    pub event: Seq,
    pub reason: FailureReason,
    pub retry_after: Option<Timestamp>,
}

pub(crate) fn note_failure(trail: &mut Trail, failure: Failure) {
    let Failure { asked: Asked { model, profile }, step, event, reason, retry_after } = failure;
    if !order::may_rest(model.provider()) {
        return;
    }
    advance(trail, profile);
    let (known, now) = (trail.state().cooldowns.get(profile), trail.now);
    let is_probe = known.and_then(|known| known.probe.as_ref()).is_some_and(|it| it.step == step);
    let before = known.map(|known| known.stats.clone()).unwrap_or_default();
    // Calls that were in flight together met one fault, and must not double its cooldown each.
    let is_counted = rest(&before, Some(model.model()), now)
        .is_some_and(|rest| rest.reason == reason || reason.is_transient());
    if is_counted && !is_probe {
        return;
    }

    let was_resting = known.is_some_and(|known| !known.is_over);
    let stats = after_failure(&before, reason, Some(model.model()), retry_after, now);
    let (profile, model, until) = (profile.clone(), model.clone(), stats.until().unwrap_or(now));
    trail.engine.agenda.wake(Subject::Cooldown(profile.clone()));
    let started = CooldownStarted { profile, model, reason, until, retry_after, before, stats };
    trail.emit(if was_resting {
        Draft::new(event, CooldownContinued(started))
    } else {
        Draft::new(event, started)
    });
}

/// A call that began before the failure, or that was for another model, proves nothing.
pub(crate) fn note_success(trail: &mut Trail, asked: &Asked, step: Seq, event: Seq) {
    let known = trail.state().cooldowns.get(&asked.profile);
    let model = Some(asked.model.model());
    if known.is_some_and(|known| known.counted < step && rule::concerns(&known.stats, model)) {
        forget(trail, &asked.profile, event.into(), CooldownEnd::Success);
    }
}

/// Records the end of a cooldown whose time has come.
pub(crate) fn advance(trail: &mut Trail, profile: &ProfileId) {
    let subject = Subject::Cooldown(profile.clone());
    let resting = trail.state().cooldowns.get(profile).filter(|known| !known.is_over);
    match resting.map(|known| (known.stats.until().unwrap_or_default(), known.counted)) {
        Some((until, _)) if until > trail.now => trail.engine.agenda.wake_at(subject, until),
        Some((_, counted)) => {
            let ended = CooldownEnded { profile: profile.clone(), by: CooldownEnd::Expiry };
            trail.emit(Draft::new(counted, ended));
        }
        None => trail.engine.agenda.clear_timer(&subject),
    }
}

/// For an operator: one key's, or every key's. Returns the last event.
pub(crate) fn clear(trail: &mut Trail, why: Why, only: Option<&ProfileId>) -> Result<Seq, String> {
    let profiles = failing(trail, |profile| only.is_none_or(|only| only == profile));
    let forget = |profile| forget(trail, profile, why.clone(), CooldownEnd::Operator);
    let events: Vec<_> = profiles.iter().filter_map(forget).collect();
    let nothing = "no such key has failed lately; `clawtrail cooldowns list` shows those that have";
    events.last().copied().ok_or_else(|| nothing.to_owned())
}

/// What an old key did is not held against the one that replaces it.
pub(crate) fn forget_changed_keys(trail: &mut Trail, old: &Rules, cause: Seq) {
    let new = &trail.engine.rules;
    for profile in failing(trail, |profile| old.profile(profile) != new.profile(profile)) {
        forget(trail, &profile, cause.into(), CooldownEnd::KeyChanged);
    }
}

fn failing(trail: &Trail, which: impl Fn(&ProfileId) -> bool) -> Vec<ProfileId> {
    let profiles = trail.state().cooldowns.iter().map(|(profile, _)| profile);
    profiles.filter(|profile| which(profile)).cloned().collect()
}

fn forget(trail: &mut Trail, profile: &ProfileId, why: Why, by: CooldownEnd) -> Option<Seq> {
    let is_over = trail.state().cooldowns.get(profile)?.is_over;
    let ended = CooldownEnded { profile: profile.clone(), by };
    trail.engine.agenda.clear_timer(&Subject::Cooldown(profile.clone()));
    Some(trail.emit(if is_over {
        Draft::new(why, CooldownReset(ended))
    } else {
        Draft::new(why, ended)
    }))
}
