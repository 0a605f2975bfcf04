//! Stopping a session, resetting it, and saying how it stands.

use std::time::Duration;

use clawtrail_projections::{Step, Turn};
use clawtrail_schemas::config::{Reset, ResetMode};
use clawtrail_schemas::events::{
    MessageReceived, ResetTrigger, RunStatus, SessionReset, SessionStopped,
};
use clawtrail_schemas::{ModelRef, PeerKind, Seq, SessionKey, Timestamp};

use crate::trail::{Draft, Trail, Why};
use crate::{announce, model, turn};

const DAILY_RESET_HOUR: u8 = 4;
const HOUR_MS: i64 = 60 * 60 * 1000;

/// How many subagents were killed; `None` if there was nothing to stop.
pub(crate) fn stop_if_busy(trail: &mut Trail, session: &SessionKey, why: Why) -> Option<u32> {
    let state = trail.state();
    let has_run = state.subagents.run(session).is_some_and(|run| run.is_active());
    let is_busy =
        state.lanes.get(session).is_some() || state.subagents.children(session).next().is_some();
    if has_run {
        return Some(announce::end_by_force(trail, session, why, RunStatus::Killed).1);
    }
    is_busy.then(|| stop(trail, session, why).1)
}

/// Ends its turn and every run below it, and empties its queue. Nobody is woken, and nothing is
/// sent. Returns the `session.stopped`, and how many subagents were killed.
pub(crate) fn stop(trail: &mut Trail, session: &SessionKey, why: Why) -> (Seq, u32) {
    let active = trail.state().subagents.children(session).filter(|(_, run)| run.is_active());
    let active: Vec<_> = active.map(|(child, _)| child.clone()).collect();
    let mut killed = 0;
    for child in &active {
        let (stopped, below) = stop(trail, child, why.clone());
        announce::record_end(trail, child, stopped, RunStatus::Killed, None);
        killed += 1 + below;
    }
    turn::stop(trail, session, why.event());

    let state = trail.state();
    let queued = state
        .lanes
        .get(session)
        .into_iter()
        .flat_map(|lane| &lane.queue)
        .map(|input| &input.origin);
    let origins = queued.chain(state.subagents.children(session).map(|(_, run)| &run.origin));
    let messages = origins
        .map(|origin| origin.message)
        .filter(|message| !state.subagents.serves(session, *message));
    let mut messages: Vec<_> = messages.collect();
    messages.sort_unstable();
    messages.dedup();
    (trail.emit(Draft::caused(session, why, SessionStopped { messages, killed })), killed)
}

pub(crate) fn reset(
    trail: &mut Trail,
    session: &SessionKey,
    why: Why,
    trigger: ResetTrigger,
    model: Option<ModelRef>,
) -> Seq {
    trail.emit(Draft::caused(session, why, SessionReset { trigger, model }))
}

/// Asked as a message arrives. A session with work in it is never reset by the clock.
pub(crate) fn due_reset(
    trail: &Trail,
    key: &SessionKey,
    message: &MessageReceived,
) -> Option<ResetTrigger> {
    let config = &trail.config().session;
    let of_type = match message.peer.kind {
        _ if message.thread_id.is_some() => &config.reset_by_type.thread,
        PeerKind::Direct => &config.reset_by_type.direct,
        PeerKind::Group | PeerKind::Channel => &config.reset_by_type.group,
    };
    let Reset { mode, at_hour, idle_minutes } = config
        .reset_by_channel
        .get(&message.channel)
        .or(of_type.as_ref())
        .or(config.reset.as_ref())?;
    let (state, session) = (trail.state(), trail.session(key));
    let is_busy = state.lanes.get(key).is_some() || state.subagents.children(key).next().is_some();
    if is_busy || *mode == ResetMode::None || session.transcript.is_empty() {
        return None;
    }
    let idle_for = trail.now.since(session.spoken_to_at?);
    if idle_minutes
        .is_some_and(|minutes| minutes > 0 && idle_for >= Duration::from_mins(minutes.into()))
    {
        return Some(ResetTrigger::Idle);
    }
    let boundary =
        latest_hour(trail.now, trail.utc_offset_seconds, at_hour.unwrap_or(DAILY_RESET_HOUR));
    (*mode == ResetMode::Daily && session.began_at? < boundary).then_some(ResetTrigger::Daily)
}

/// The last time that the host's clock struck this hour.
fn latest_hour(now: Timestamp, utc_offset_seconds: i32, hour: u8) -> Timestamp {
    let local = now.millis() + i64::from(utc_offset_seconds) * 1000;
    Timestamp::from_millis(
        now.millis() - (local - i64::from(hour) * HOUR_MS).rem_euclid(24 * HOUR_MS),
    )
}

pub(crate) fn status(trail: &Trail, key: &SessionKey) -> String {
    let (state, session) = (trail.state(), trail.session(key));
    let lane = state.lanes.get(key);
    let turn = match state.lanes.turn(key) {
        Some(turn) if turn.crashes.parked.is_some() => "a turn is parked",
        Some(Turn { step: Step::AwaitingApproval { .. }, .. }) => "a command waits for approval",
        Some(_) => "a turn is running",
        None => "idle",
    };
    let model = model::primary(trail, key);
    let name = model.map_or("none".to_owned(), ModelRef::to_string);
    let fallback = if session.on_fallback { ", for which a fallback last answered" } else { "" };
    let tokens = session.transcript.projected_tokens(trail.prompt(key).tokens);
    let window = model.and_then(|model| trail.engine.rules.window(model));
    let mut lines = vec![
        format!("Session: {key}"),
        format!("Model: {name}{fallback}"),
        format!(
            "Context: {} entries, about {tokens}{} tokens",
            session.transcript.with_content().count(),
            window.map(|window| format!(" of {window}")).unwrap_or_default(),
        ),
        format!("Now: {turn}, {} queued", lane.map_or(0, |lane| lane.queue.len())),
        format!(
            "Active subagents: {}",
            state.subagents.children(key).filter(|(_, run)| run.is_active()).count()
        ),
    ];
    let failed = session.failed_compactions;
    lines
        .extend(failed.map(|failed| format!("The last compaction failed: {}", failed.last_reason)));
    lines.join("\n")
}
