//! A session's next move, and a turn's end.

use clawtrail_projections::{State, Step, Turn};
use clawtrail_schemas::config::{Orphans, QueueMode};
use clawtrail_schemas::events::{
    CompactionFailure, FallbackSummaryError, Lane, RunStatus, Suppression, TurnEnded, TurnOutcome,
    TurnSteered,
};
use clawtrail_schemas::{Content, PassageKind, Seq, SessionKey, Timestamp};

use crate::agenda::Subject;
use crate::tool::Slot;
use crate::trail::{Draft, Trail};
use crate::{Work, announce, approval, compaction, delivery, errand, lane, model, suspicion, tool};

pub(crate) const OUT_OF_TIME: &str =
    "I ran out of time before I could answer. Please send it again.";
const IN_DOUBT: &str = "A restart cut off one of its tools, which may or may not have acted.";
const ORPHANED: &str = "A restart cut it off. It may have done part of the task.";

/// Makes at most one move. Any event that it records wakes the session for the next.
pub(crate) fn advance(trail: &mut Trail, session: &SessionKey) {
    let run = trail.state().subagents.run(session).filter(|run| run.is_active());
    let run_deadline = run.and_then(|run| run.deadline);
    if run_deadline.is_some_and(|deadline| deadline <= trail.now) {
        let latest = trail.session(session).last;
        announce::end_by_force(trail, session, latest.into(), RunStatus::Error);
        return;
    }
    let wake_at = match trail.state().lanes.turn(session).cloned() {
        Some(turn) => advance_turn(trail, session, &turn),
        None => lane::ask_for_slot(trail, session),
    };
    let subject = Subject::Session(session.clone());
    match wake_at.into_iter().chain(run_deadline).min() {
        Some(time) => trail.engine.agenda.wake_at(subject, time),
        None => trail.engine.agenda.clear_timer(&subject),
    }
}

/// Returns when to look again, if the turn can only wait.
fn advance_turn(trail: &mut Trail, session: &SessionKey, turn: &Turn) -> Option<Timestamp> {
    let (state, own) = (trail.state(), &trail.config().clawtrail);
    let (lost_by, steps_max) = (turn.lost_by(), own.max_steps.get());
    let must_fail =
        own.orphans == Orphans::Fail && turn.lane == Lane::Subagent && state.is_orphan(turn.id);
    let superseding = lane::aimed_at(state, session, turn, QueueMode::Interrupt);
    let mut steering = lane::aimed_at(state, session, turn, QueueMode::Steer);
    steering.retain(|_| turn.squeeze.compacting.is_none());
    let failure = |outcome, notice: &str| Ending::told(outcome, notice.to_owned());
    let ending = match turn.step {
        Step::Answered => Some(Ending::quiet(TurnOutcome::Completed, Vec::new())),
        _ if must_fail => Some(Ending {
            inputs: vec![state.started],
            ..failure(TurnOutcome::Interrupted, ORPHANED)
        }),
        _ if lost_by.is_some() => None,
        _ if !superseding.is_empty() => Some(Ending::quiet(TurnOutcome::Superseded, superseding)),
        _ if turn.parked_at.is_some() => None,
        _ if turn.deadline <= trail.now => Some(failure(TurnOutcome::TimedOut, OUT_OF_TIME)),
        _ if turn.in_doubt && turn.lane == Lane::Subagent => {
            Some(failure(TurnOutcome::Interrupted, IN_DOUBT))
        }
        Step::NeedsModel { .. } if turn.yielded => {
            Some(Ending::quiet(TurnOutcome::Completed, Vec::new()))
        }
        Step::NeedsModel { .. } if turn.replies >= steps_max => {
            let notice =
                format!("I stopped after {steps_max} steps with no answer. Try a smaller task.");
            Some(failure(TurnOutcome::StepCap, &notice))
        }
        _ => None,
    };
    if let Some(ending) = ending {
        end(trail, session, turn, ending);
        return None;
    }
    if suspicion::holds_back(trail, session, turn) {
        return Some(turn.deadline).filter(|_| lost_by.is_none() && turn.parked_at.is_none());
    }
    match (lost_by, turn.step, steering.split_first()) {
        (Some(by), Step::Model, _) => model::interrupted(trail, session, turn, by),
        (Some(by), Step::Examining(calls) | Step::Tool { calls, .. }, _) => {
            tool::interrupted(trail, Slot { session, turn, calls }, by)
        }
        (_, Step::AwaitingApproval { calls, expires_at }, _) => {
            trail.hold(calls.reply);
            turn.approval.iter().for_each(|it| approval::expire_if_due(trail, &it.id));
            return Some(expires_at);
        }
        (_, Step::NeedsTool(calls), _) if turn.parked_at.is_some() => {
            trail.hold(calls.reply);
            trail.engine.agenda.wait_for_slot(turn.lane, turn.id, session);
        }
        (_, Step::NeedsModel { not_before }, _) if not_before > trail.now => {
            return Some(not_before.min(turn.deadline));
        }
        (_, Step::NeedsModel { .. }, Some((first, rest))) => {
            trail.emit(Draft::caused(session, *first, TurnSteered {}).inputs(rest.to_vec()));
        }
        (_, Step::NeedsModel { not_before }, None) => {
            match model::next(trail, session, turn, not_before) {
                Move::Made => {}
                Move::Wait(until) => return Some(until.min(turn.deadline)),
                Move::End(ending) => end(trail, session, turn, ending),
            }
        }
        (_, Step::NeedsTool(_), Some(_)) => {
            tool::close_open_calls(trail, session, turn, "a new message came first")
        }
        (_, Step::NeedsTool(calls), None) => tool::run_next(trail, Slot { session, turn, calls }),
        (_, Step::Model | Step::Examining(_) | Step::Tool { .. } | Step::Answered, _) => {
            return Some(turn.deadline);
        }
    }
    None
}

/// Whether nothing else in the session, as things stand, is for this message.
pub(crate) fn is_settled(state: &State, session: &SessionKey, message: Seq) -> bool {
    !state.subagents.children(session).any(|(_, run)| run.origin.message == message)
        && !has_queued(state, session, message)
}

/// Whether a later turn is due for this message, which a quiet child does not bring about.
pub(crate) fn will_be_woken(state: &State, session: &SessionKey, message: Seq) -> bool {
    let is_always_told = state.subagents.serves(session, message);
    let mut children = state.subagents.children(session);
    children.any(|(_, run)| run.origin.message == message && (is_always_told || !run.quiet))
        || has_queued(state, session, message)
}

pub(crate) fn has_queued(state: &State, session: &SessionKey, message: Seq) -> bool {
    state
        .lanes
        .get(session)
        .is_some_and(|lane| lane.queue.iter().any(|input| input.origin.message == message))
}

/// Whether it has done nothing, and has read what someone asked and can ask again.
pub(crate) fn may_be_forgotten(trail: &Trail, session: &SessionKey, turn: &Turn) -> bool {
    let transcript = &trail.session(session).transcript;
    let mut of_turn = transcript.passages.iter().skip(transcript.before_turn);
    turn.replies == 0 && of_turn.any(|passage| passage.kind == PassageKind::Input)
}

/// Ends the turn, if there is one, with no reply and no result for a parent.
pub(crate) fn stop(trail: &mut Trail, session: &SessionKey, request: Option<Seq>) {
    if let Some(turn) = trail.state().lanes.turn(session).cloned() {
        end(trail, session, &turn, Ending::quiet(TurnOutcome::Stopped, Vec::from_iter(request)));
    }
}

/// What a turn that needs a model does next.
pub(crate) enum Move {
    /// An event was recorded.
    Made,
    Wait(Timestamp),
    End(Ending),
}

pub(crate) struct Ending {
    pub outcome: TurnOutcome,
    pub notice: Option<String>,
    /// What ended it, if that came from outside the turn.
    pub inputs: Vec<Seq>,
    pub error: Option<Box<FallbackSummaryError>>,
    pub forgotten: bool,
}

impl Ending {
    fn quiet(outcome: TurnOutcome, inputs: Vec<Seq>) -> Self {
        Self { outcome, notice: None, inputs, error: None, forgotten: false }
    }

    pub fn told(outcome: TurnOutcome, notice: String) -> Self {
        Self { notice: Some(notice), ..Self::quiet(outcome, Vec::new()) }
    }
}

pub(crate) fn end(trail: &mut Trail, session: &SessionKey, turn: &Turn, ending: Ending) {
    let Ending { outcome, notice, inputs, error, forgotten } = ending;
    if turn.is_in_flight() {
        trail.start(Work::Cancel(turn.last));
    }
    tool::close_open_calls(trail, session, turn, "the turn ended first");
    compaction::roll_back(trail, session, turn.last, CompactionFailure::TurnEnded, None);

    let settled = is_settled(trail.state(), session, turn.origin.message);
    let is_answered = turn.step == Step::Answered && outcome == TurnOutcome::Completed;
    let answer = is_answered.then_some(turn.last);
    let is_silent = answer.and_then(|seq| trail.content(seq)).is_some_and(|reply| {
        delivery::is_silent(reply.text()) || errand::is_all_well(turn, reply.text())
    });
    let forgotten = forgotten || (is_silent && errand::is_not_worth_keeping(trail, session, turn));
    let reply =
        if notice.is_some() { Some(trail.next_seq()) } else { answer.filter(|_| !is_silent) };
    let ended = TurnEnded {
        turn: turn.id,
        message: turn.origin.message,
        others: turn.others.clone(),
        outcome,
        reply,
        settled,
        forgotten,
        duration_ms: trail.now.since(turn.started_at).as_millis() as u64,
        model: turn.asked.as_ref().map(|asked| asked.model.clone()),
        usage: turn.usage,
        error,
    };
    let draft = Draft::caused(session, turn.last, ended).inputs(inputs);
    let seq = trail.emit(match notice {
        Some(text) => draft.content(Content::Note { text }),
        None => draft,
    });

    match (turn.lane, reply) {
        (Lane::Subagent, _) if settled && outcome != TurnOutcome::Stopped => {
            // The status comes from what happened, never from the child's words.
            let status = if outcome == TurnOutcome::Completed {
                RunStatus::Complete
            } else {
                RunStatus::Error
            };
            announce::end_run(trail, session, seq, status, reply);
        }
        (Lane::Subagent, _) => {}
        (_, Some(reply)) if turn.origin.errand.is_some() => {
            errand::reply(trail, session, seq, &turn.origin, reply)
        }
        (_, Some(reply)) => delivery::reply(trail, session, seq, &turn.origin, reply),
        (_, None) if is_silent => {
            delivery::suppress(trail, session, seq, &turn.origin.answered(), Suppression::Silent)
        }
        (_, None) => {}
    }
    if answer.is_some() && turn.lane.is_top_level() {
        model::note_change(trail, session, turn, seq, reply.is_some());
    }
}
