//! When a turn may start and what it reads: one at a time in a session, so many at once in a
//! global lane, and each message as its queue mode says.

use std::collections::VecDeque;
use std::time::Duration;

use chrono::Offset;
use clawtrail_projections::{Input, InputKind, State, Step, Turn};
use clawtrail_schemas::config::QueueMode;
use clawtrail_schemas::events::{Lane, TurnStarted};
use clawtrail_schemas::rpc::{Lifecycle, Progress};
use clawtrail_schemas::{Origin, Seq, SessionKey, Timestamp};

use crate::agenda::Subject;
use crate::tool::{self, Slot};
use crate::trail::{Draft, Trail};

/// For a session with no turn running. Returns when to ask again, if it is waiting for quiet.
pub(crate) fn ask_for_slot(trail: &mut Trail, session: &SessionKey) -> Option<Timestamp> {
    let state = trail.state();
    let queue = &state.lanes.get(session)?.queue;
    let oldest = queue.front()?;
    if let Some(time) = awaited_quiet(queue, trail.now) {
        return Some(time);
    }
    let (lane, oldest) = (lane_for(state, session, oldest), oldest.seq);
    trail.engine.agenda.wait_for_slot(lane, oldest, session);
    None
}

/// The oldest input gets the next free slot. Returns whether there may be more to do.
pub(crate) fn start_next_turn(trail: &mut Trail) -> bool {
    for lane in Lane::ALL {
        if trail.state().lanes.running(lane) < trail.config().lane_width(lane)
            && let Some((oldest, session)) = trail.engine.agenda.next_for_slot(lane)
        {
            match trail.state().lanes.turn(&session).filter(|turn| turn.id == oldest).cloned() {
                Some(turn) => resume_turn(trail, &session, &turn),
                None => start_turn(trail, &session, oldest, lane),
            }
            return true;
        }
    }
    false
}

/// The queued messages that came in `mode` for this turn. One from another conversation, or from
/// someone with other rights, waits for a turn of its own.
pub(crate) fn aimed_at(
    state: &State,
    session: &SessionKey,
    turn: &Turn,
    mode: QueueMode,
) -> Vec<Seq> {
    let queue = state.lanes.get(session).into_iter().flat_map(|lane| &lane.queue);
    let aimed = queue.filter(|input| {
        input.mode == mode && input.seq > turn.id && may_share(&input.origin, &turn.origin)
    });
    let has_no_answer_to_steer = mode == QueueMode::Steer && turn.compacts_for.is_some();
    aimed
        .filter(|_| turn.lane.is_top_level() && !has_no_answer_to_steer)
        .map(|input| input.seq)
        .collect()
}

fn may_share(one: &Origin, other: &Origin) -> bool {
    (&one.reply_to, &one.within, one.owner) == (&other.reply_to, &other.within, other.owner)
        && one.errand == other.errand
}

fn lane_for(state: &State, session: &SessionKey, input: &Input) -> Lane {
    let is_for_a_parent = state.subagents.serves(session, input.origin.message);
    if is_for_a_parent { Lane::Subagent } else { top_level(session) }
}

/// An errand in a session that people use takes their lane, or they would wait behind it for its own.
pub(crate) fn top_level(session: &SessionKey) -> Lane {
    match session.rest().split_once(':') {
        Some(("cron", _)) => Lane::Cron,
        Some(("hook", _)) => Lane::Hook,
        _ => Lane::Main,
    }
}

/// Until when the next turn must wait for more to arrive, unless that time has come.
fn awaited_quiet(queue: &VecDeque<Input>, now: Timestamp) -> Option<Timestamp> {
    let inputs = companions(queue).chain(queue.front());
    inputs.filter_map(|input| input.quiet_until).max().filter(|time| *time > now)
}

/// The later inputs that share a turn with the first.
fn companions(queue: &VecDeque<Input>) -> impl Iterator<Item = &Input> {
    let mut inputs = queue.iter();
    let first = inputs.next();
    let mut latest = first;
    inputs.filter(move |input| {
        let (Some(first), Some(before)) = (first, latest) else { return false };
        let joins = match (first.kind, input.kind) {
            // Results that answer the same message are read together, so that they make one reply.
            (InputKind::Announce, InputKind::Announce) => {
                input.origin.message == first.origin.message
            }
            (InputKind::Message, InputKind::Message) if may_share(&first.origin, &input.origin) => {
                let is_debounced = input.actor == before.actor
                    && before.quiet_until.is_some_and(|time| input.at < time);
                is_debounced || matches!(input.mode, QueueMode::Collect | QueueMode::Interrupt)
            }
            _ => false,
        };
        latest = if joins { Some(input) } else { latest };
        joins
    })
}

/// For one that a person has answered.
fn resume_turn(trail: &mut Trail, session: &SessionKey, turn: &Turn) {
    if let (Step::NeedsTool(calls), Some(_)) = (turn.step, turn.parked_at) {
        trail.release(calls.reply);
        tool::run_next(trail, Slot { session, turn, calls });
    }
}

fn start_turn(trail: &mut Trail, session: &SessionKey, oldest: Seq, lane: Lane) {
    // The queue may have been emptied since the session asked for this slot.
    let Some(queue) = trail.state().lanes.get(session).map(|lane| &lane.queue) else { return };
    let Some(first) = queue.front().filter(|first| first.seq == oldest) else { return };
    // Or a further message may have joined it, or the clock been set back.
    if awaited_quiet(queue, trail.now).is_some() {
        return trail.engine.agenda.wake(Subject::Session(session.clone()));
    }
    let companions = companions(queue).map(|input| input.seq);
    let inputs: Vec<_> = companions.chain(first.deferred.iter().copied()).collect();

    let address = &first.origin.reply_to;
    let of_account =
        trail.engine.rules.account(&address.channel, &address.account_id).history_limit;
    let limit = of_account.unwrap_or(trail.config().messages.group_chat.history_limit) as usize;
    let heard = &trail.session(session).overheard;
    let before = heard.partition_point(|it| first.kind == InputKind::Message && it.seq < oldest);
    let overheard = heard[before.saturating_sub(limit)..before].iter().map(|it| it.seq).collect();

    let errand = first.origin.errand.as_ref().filter(|_| lane.is_top_level());
    let own_limit = errand.and_then(|errand| errand.timeout_seconds);
    let seconds = own_limit.unwrap_or(trail.config().agents.defaults.timeout_seconds.get());
    let started = TurnStarted {
        lane,
        deadline: trail.now + Duration::from_secs(seconds.into()),
        overheard,
        utc_offset_minutes: utc_offset_minutes(trail),
        host: trail.engine.rules.surroundings.host.clone(),
        compacts: first.kind == InputKind::Compaction,
    };
    trail.emit(Draft::caused(session, oldest, started).inputs(inputs));
    if let Some(turn) = trail.state().lanes.turn(session).cloned() {
        trail.tell(&turn, || Progress::Lifecycle(Lifecycle::Start));
    }
}

/// Of the user's time zone.
fn utc_offset_minutes(trail: &Trail) -> i16 {
    let seconds = trail.engine.rules.time_zone.map_or(trail.utc_offset_seconds, |zone| {
        trail.now.to_utc().with_timezone(&zone).offset().fix().local_minus_utc()
    });
    i16::try_from(seconds / 60).unwrap_or_default()
}
