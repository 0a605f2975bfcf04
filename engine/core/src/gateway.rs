//! Starting and stopping. A start records the rules in force, and wakes all live work.

use clawtrail_projections::State;
use clawtrail_schemas::events::{
    ConfigApplied, ConfigRejected, GatewayStarted, GatewayStopped, LogCreated, LogSigned,
    PreviousRun,
};
use clawtrail_schemas::{Actor, Content, Seq};

use crate::agenda::Subject;
use crate::trail::{Draft, Trail};
use crate::{Rules, Start, channel, cooldown, cron, policy_change, recovery, versions};

const LOG_FORMAT: u32 = 1;

pub(crate) fn start(trail: &mut Trail, start: Start) {
    let state = trail.state();
    let (after, found) = (previous_run(state), state.live_work());
    let Start { build, base, standby, paused, restored } = start;
    let replayed = state.head.0 - base.unwrap_or_default().0;
    let is_new = state.head == Seq::ZERO;
    let downtime_ms = if is_new { 0 } else { trail.now.since(state.at).as_millis() as u64 };
    if is_new {
        trail.emit(Draft::new(Actor::Gateway, LogCreated { format: LOG_FORMAT }));
    }
    // First, so that a consumer reads it before any position that is used again.
    let restored = restored.map(|restored| trail.emit(Draft::new(Actor::Gateway, restored)));

    let (previous, config) = (trail.state().config, versions::record(trail));
    if let Some(Content::Config(old)) = trail.content(previous).as_deref() {
        policy_change::record(trail, previous, old);
    }
    let snapshot = base.filter(|_| !standby);
    let started =
        GatewayStarted { build, config, after, snapshot, replayed, found, downtime_ms, standby };
    let started = trail.emit(Draft::new(Actor::Gateway, started));
    if let Some(cause) = restored.or(paused.then_some(started)) {
        recovery::pause(trail, cause);
    }
    if let Some(restored) = restored {
        recovery::doubt_pending_effects(trail, restored);
    }
    channel::follow_config(trail, None, started);
    cron::follow_config(trail, started);
    wake_everything(trail);
}

pub(crate) fn stop(trail: &mut Trail) {
    trail.emit(Draft::new(Actor::Gateway, GatewayStopped {}));
}

pub(crate) fn sign(trail: &mut Trail, signed: LogSigned) {
    trail.emit(Draft::new(Actor::Gateway, signed));
}

pub(crate) fn reconfigure(trail: &mut Trail, rules: Result<Box<Rules>, String>) {
    match rules {
        Ok(rules) => {
            let old = std::mem::replace(&mut trail.engine.rules, *rules);
            let (previous, config) = (trail.state().config, versions::record(trail));
            policy_change::record(trail, previous, &old.logged_config);
            let applied = trail.emit(Draft::new(Actor::ConfigFile, ConfigApplied { config }));
            cooldown::forget_changed_keys(trail, &old, applied);
            channel::follow_config(trail, Some(&old), applied);
            cron::follow_config(trail, applied);
        }
        Err(text) => {
            let rejected = ConfigRejected { config: trail.config_version() };
            trail.emit(Draft::new(Actor::ConfigFile, rejected).content(Content::Note { text }));
        }
    }
}

fn previous_run(state: &State) -> PreviousRun {
    match (state.started, state.stopped) {
        (Seq::ZERO, _) => PreviousRun::None,
        (_, true) => PreviousRun::Stop,
        (_, false) => PreviousRun::Crash,
    }
}

pub(crate) fn wake_everything(trail: &mut Trail) {
    let state = trail.state();
    let sessions = state
        .lanes
        .iter()
        .map(|(session, _)| session)
        .chain(state.subagents.iter().map(|(child, _)| child));
    let sessions = sessions.map(|session| Subject::Session(session.clone()));
    let deliveries = state.deliveries.iter().map(|(id, _)| Subject::Delivery(*id));
    let cooldowns = state.cooldowns.iter().map(|(profile, _)| Subject::Cooldown(profile.clone()));
    let mut subjects: Vec<_> = sessions.chain(deliveries).chain(cooldowns).collect();
    // The order of a hash map would make the same state give different events.
    subjects.sort_unstable();
    for subject in subjects {
        trail.engine.agenda.wake(subject);
    }
}
