//! Running a reply's tool calls, one after another. Every call gets exactly one result, since a
//! provider refuses a transcript in which one is missing.

mod attempt;

use clawtrail_projections::{Calls, Step, Turn};
use clawtrail_schemas::events::{ToolFinished, ToolGranted, ToolOutcome};
use clawtrail_schemas::step::{ToolError, ToolOutput};
use clawtrail_schemas::{Content, Digest, EventId, Seq, SessionKey};

use self::attempt::Attempt;
use crate::trail::{Draft, Trail};
use crate::{Examined, StepRef, approval, claim};

const OUTCOME_UNKNOWN: &str = "Interrupted, outcome unknown: this call may or may not have had \
    its effect. Check before you repeat it.";

/// The same each time a request is retried, and different when a model repeats a call.
pub(crate) fn call_id(session: &SessionKey, reply: EventId, index: u32) -> String {
    let digest = Digest::of_parts(&[session.as_str(), &reply.to_string(), &index.to_string()]);
    format!("call_{digest:.24}")
}

/// A turn's present call.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a> {
    pub session: &'a SessionKey,
    pub turn: &'a Turn,
    pub calls: Calls,
}

pub(crate) fn run_next(trail: &mut Trail, slot: Slot) {
    Attempt::with(trail, slot, |trail, attempt| attempt.decide(trail, None, Vec::new()));
}

pub(crate) fn examined(
    trail: &mut Trail,
    session: &SessionKey,
    step: Seq,
    result: Result<Examined, ToolError>,
) {
    let Some(turn) = awaiting(trail, session, step) else { return };
    let Step::Examining(calls) = turn.step else { return };
    let slot = Slot { session, turn: &turn, calls };
    match result {
        // A verdict would start the command, so it is read again after the pause.
        Ok(_) if trail.state().paused.is_some() => {
            claim::decline(trail, &StepRef { session: session.clone(), step })
        }
        Ok(examined) => Attempt::with(trail, slot, |trail, attempt| {
            attempt.decide(trail, Some(examined), Vec::new())
        }),
        Err(error) => fail(trail, slot, error),
    }
}

pub(crate) fn done(trail: &mut Trail, session: &SessionKey, step: Seq, output: ToolOutput) {
    let Some(turn) = awaiting(trail, session, step) else { return };
    let Step::Tool { calls, .. } = turn.step else { return };
    let slot = Slot { session, turn: &turn, calls };
    match output {
        Ok(text) => drop(trail.emit(slot.result(step, ToolOutcome::Ok, text))),
        Err(error) => fail(trail, slot, error),
    }
}

fn awaiting(trail: &Trail, session: &SessionKey, step: Seq) -> Option<Turn> {
    trail.state().lanes.turn(session).filter(|turn| turn.awaits(step)).cloned()
}

fn fail(trail: &mut Trail, slot: Slot, ToolError { text, refused }: ToolError) {
    match refused {
        Some(rule) => Attempt::with(trail, slot, |trail, it| it.refused_by_tool(trail, rule, text)),
        None => drop(trail.emit(slot.result(slot.turn.last, ToolOutcome::Error, text))),
    }
}

/// A step without side effects is simply taken again. One with them never is.
pub(crate) fn interrupted(trail: &mut Trail, slot: Slot, by: Seq) {
    if slot.turn.may_have_had_an_effect() {
        trail.emit(slot.unknown().inputs(vec![by]));
    } else {
        judge_again(trail, slot, by);
    }
}

pub(crate) fn judge_again(trail: &mut Trail, slot: Slot, because_of: Seq) {
    Attempt::with(trail, slot, |trail, attempt| attempt.decide(trail, None, vec![because_of]));
}

/// None of them runs, since each may have in the events that a restored log has lost.
pub(crate) fn doubt_open_calls(trail: &mut Trail, session: &SessionKey, turn: &Turn, by: Seq) {
    let Some(calls) = turn.calls() else { return };
    approval::withdraw(trail, turn);
    for next in calls.next..calls.count {
        trail.emit(
            Slot { session, turn, calls: Calls { next, ..calls } }.unknown().inputs(vec![by]),
        );
    }
}

/// Gives a result to each call that a turn leaves behind.
pub(crate) fn close_open_calls(trail: &mut Trail, session: &SessionKey, turn: &Turn, why: &str) {
    let Some(calls) = turn.calls() else { return };
    approval::withdraw(trail, turn);
    trail.release(calls.reply);
    for next in calls.next..calls.count {
        let slot = Slot { session, turn, calls: Calls { next, ..calls } };
        trail.emit(match turn.step {
            Step::Tool { .. } if next == calls.next && turn.holder.may_have_begun() => {
                slot.unknown()
            }
            _ => slot.result(turn.last, ToolOutcome::Skipped, format!("Not run: {why}.")),
        });
    }
}

impl Slot<'_> {
    fn unknown(self) -> Draft {
        self.result(self.turn.last, ToolOutcome::Unknown, OUTCOME_UNKNOWN.to_owned())
    }

    fn result(self, cause: Seq, outcome: ToolOutcome, text: String) -> Draft {
        self.granted_result(cause, outcome, text, None)
    }

    fn granted_result(
        self,
        cause: Seq,
        outcome: ToolOutcome,
        text: String,
        granted: Option<Box<ToolGranted>>,
    ) -> Draft {
        let Self { session, calls, .. } = self;
        let call_id = call_id(session, calls.reply_id, calls.next);
        let failed = !matches!(outcome, ToolOutcome::Ok | ToolOutcome::Yielded);
        Draft::caused(session, cause, ToolFinished { call: calls.next, outcome, granted })
            .content(Content::ToolResult { call_id, text, failed })
    }
}
