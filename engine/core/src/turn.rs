//! A turn's next move, and its end.

use clawtrail_projections::{State, Step, Turn};
use clawtrail_schemas::events::{FailureReason, Lane, TurnEnded, TurnOutcome};
use clawtrail_schemas::rpc::{Lifecycle, Progress, TurnReply};
use clawtrail_schemas::{Content, SessionKey};

use crate::agenda::Subject;
use crate::trail::{Draft, Trail};
use crate::{Work, announce, delivery, lane, model, tool};

/// Makes at most one move. Any event that it records wakes the session for the next.
pub(crate) fn advance(trail: &mut Trail, session: &SessionKey) {
    let Some(turn) = trail.state().lanes.turn(session).cloned() else {
        return lane::ask_for_slot(trail, session);
    };
    let turn = &turn;
    let is_orphan = trail.state().is_orphan(turn.last);
    let steps_max = trail.config().clawtrail.max_steps.get();
    match turn.step {
        Step::Answered => end(trail, session, turn, TurnOutcome::Completed, None),
        Step::Failed(reason) => {
            end(trail, session, turn, TurnOutcome::ModelFailed, Some(model::notice(reason)));
        }
        Step::Model if is_orphan => model::interrupted(trail, session, turn),
        Step::Tool { calls, side_effects } if is_orphan => {
            tool::interrupted(trail, session, turn, calls, side_effects);
        }
        _ if turn.deadline <= trail.now => {
            let notice = "I ran out of time before I could answer. Please send it again.";
            abandon(trail, session, turn, TurnOutcome::TimedOut, notice.to_owned());
        }
        _ if turn.in_doubt && turn.lane == Lane::Subagent => {
            let notice = "A restart cut off one of its tools, which may or may not have acted.";
            abandon(trail, session, turn, TurnOutcome::Interrupted, notice.to_owned());
        }
        Step::NeedsModel { .. } if turn.replies >= steps_max => {
            let notice =
                format!("I stopped after {steps_max} steps with no answer. Try a smaller task.");
            abandon(trail, session, turn, TurnOutcome::StepCap, notice);
        }
        Step::NeedsModel { not_before } if not_before > trail.now => {
            let at = not_before.min(turn.deadline);
            trail.engine.agenda.wake_at(Subject::Session(session.clone()), at);
        }
        Step::NeedsModel { .. } => model::request(trail, session, turn),
        Step::NeedsTool(calls) => tool::run_next(trail, session, turn, calls),
        Step::Model | Step::Tool { .. } => {
            trail.engine.agenda.wake_at(Subject::Session(session.clone()), turn.deadline);
        }
    }
}

/// Whether this turn is the last that its message will cause in the session, as things stand.
pub(crate) fn is_settled(state: &State, session: &SessionKey, turn: &Turn) -> bool {
    !state.subagents.children(session).any(|run| run.origin.message == turn.origin.message)
}

/// Ends a turn that has not reached an answer.
fn abandon(trail: &mut Trail, session: &SessionKey, turn: &Turn, why: TurnOutcome, notice: String) {
    if matches!(turn.step, Step::Model | Step::Tool { .. }) {
        trail.start(Work::Cancel(turn.last));
    }
    tool::close_open_calls(trail, session, turn);
    end(trail, session, turn, why, Some(notice));
}

fn end(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    outcome: TurnOutcome,
    notice: Option<String>,
) {
    let settled = is_settled(trail.state(), session, turn);
    let reply = if notice.is_some() { trail.next_seq() } else { turn.last };
    let ended = TurnEnded {
        turn: turn.id,
        message: turn.origin.message,
        outcome,
        forgotten: turn.step == Step::Failed(FailureReason::ContextOverflow),
        reply,
        settled,
        duration_ms: trail.now.since(turn.started_at).as_millis() as u64,
        model: turn.model.clone(),
        usage: turn.usage,
    };
    let draft = Draft::caused(session, turn.last, ended);
    let seq = trail.emit(match notice {
        Some(text) => draft.content(Content::Note { text }),
        None => draft,
    });
    trail.engine.agenda.clear_timer(&Subject::Session(session.clone()));

    let content = trail.content(reply);
    let text = content.as_deref().map_or("", Content::text);
    trail.tell(turn, || {
        let (session_key, text) = (session.clone(), text.to_owned().into());
        Progress::Lifecycle(Lifecycle::End(TurnReply { seq, session_key, outcome, text, settled }))
    });
    match turn.lane {
        Lane::Main if !text.trim().is_empty() => {
            delivery::plan(trail, session, seq, &turn.origin.reply_to, reply);
        }
        Lane::Subagent if settled => {
            let result = announce::RunResult { outcome, source: reply, text };
            announce::end_run(trail, session, seq, result);
        }
        Lane::Main | Lane::Subagent => {}
    }
}
