//! Running a reply's tool calls, one after another. Every call gets exactly one result, since a
//! provider refuses a transcript in which one is missing.

use clawtrail_projections::{Calls, Step, Turn};
use clawtrail_schemas::events::{ToolFinished, ToolOutcome, ToolStarted};
use clawtrail_schemas::rpc::Progress;
use clawtrail_schemas::step::ToolOutput;
use clawtrail_schemas::{Content, Digest, EventId, Seq, SessionKey};

use crate::session_tools::{self, Call, Done};
use crate::trail::{Draft, Trail};
use crate::{HistoryRead, ToolRun, Work};

const OUTCOME_UNKNOWN: &str = "Interrupted, outcome unknown: this call may or may not have had \
    its effect. Check before you repeat it.";

/// The same each time a request is retried, and different when a model repeats a call.
pub(crate) fn call_id(session: &SessionKey, reply: EventId, index: u32) -> String {
    let digest = Digest::of_parts(&[session.as_str(), &reply.to_string(), &index.to_string()]);
    format!("call_{digest:.24}")
}

pub(crate) fn run_next(trail: &mut Trail, session: &SessionKey, turn: &Turn, calls: Calls) {
    start(trail, session, turn, calls, Vec::new());
}

fn start(trail: &mut Trail, session: &SessionKey, turn: &Turn, calls: Calls, inputs: Vec<Seq>) {
    let reply = trail.content(calls.reply);
    let Some(call) = reply.as_ref().and_then(|reply| reply.calls().get(calls.next as usize)) else {
        let text = "Not run: the call has been erased.".to_owned();
        trail.emit(result(session, turn.last, calls, ToolOutcome::Skipped, text));
        return;
    };
    trail.tell(turn, || Progress::Tool { name: call.name.clone().into() });

    let started = |side_effects, source| {
        let started =
            ToolStarted { tool: call.name.clone(), call: calls.next, side_effects, source };
        Draft::caused(session, turn.last, started).inputs(inputs)
    };
    if let Some(tool) = trail.role(session).tool(&call.name) {
        match session_tools::run(
            trail,
            tool,
            &Call { session, turn, reply: calls.reply, arguments: &call.arguments },
        ) {
            Done::Result { cause, output } => {
                finish(trail, session, cause.unwrap_or(turn.last), calls, output)
            }
            Done::Yield => {
                trail.emit(result(
                    session,
                    turn.last,
                    calls,
                    ToolOutcome::Yielded,
                    "Waiting for them.".to_owned(),
                ));
            }
            Done::ReadHistory { of, entries } => {
                let step = trail.emit(started(false, Some(of.clone())));
                trail.start(Work::ReadHistory(HistoryRead {
                    step,
                    session: session.clone(),
                    of,
                    entries,
                }));
            }
        }
    } else if let Some(tool) = trail.engine.rules.tool(&call.name) {
        let step = trail.emit(started(tool.side_effects, None));
        trail.start(Work::RunTool(ToolRun { step, session: session.clone(), call: call.clone() }));
    } else {
        let problem = format!("There is no tool named {:?}. Use one of those listed.", call.name);
        finish(trail, session, turn.last, calls, Err(problem));
    }
}

pub(crate) fn done(trail: &mut Trail, session: &SessionKey, step: Seq, output: ToolOutput) {
    if let Some(turn) = trail.state().lanes.turn(session)
        && let Step::Tool { calls, .. } = turn.step
        && turn.last == step
    {
        finish(trail, session, step, calls, output);
    }
}

/// A tool without side effects is simply run again. One with them never is.
pub(crate) fn interrupted(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    calls: Calls,
    side_effects: bool,
) {
    let restart = vec![trail.state().started];
    if side_effects {
        let text = OUTCOME_UNKNOWN.to_owned();
        trail.emit(result(session, turn.last, calls, ToolOutcome::Unknown, text).inputs(restart));
    } else {
        start(trail, session, turn, calls, restart);
    }
}

/// Gives a result to each call that a turn leaves behind.
pub(crate) fn close_open_calls(trail: &mut Trail, session: &SessionKey, turn: &Turn, why: &str) {
    let Some(calls) = turn.calls() else { return };
    for next in calls.next..calls.count {
        let (outcome, text) = match turn.step {
            Step::Tool { .. } if next == calls.next => {
                (ToolOutcome::Unknown, OUTCOME_UNKNOWN.to_owned())
            }
            _ => (ToolOutcome::Skipped, format!("Not run: {why}.")),
        };
        trail.emit(result(session, turn.last, Calls { next, ..calls }, outcome, text));
    }
}

fn finish(trail: &mut Trail, session: &SessionKey, cause: Seq, calls: Calls, output: ToolOutput) {
    let (outcome, text) = match output {
        Ok(text) => (ToolOutcome::Ok, text),
        Err(text) => (ToolOutcome::Error, text),
    };
    trail.emit(result(session, cause, calls, outcome, text));
}

fn result(
    session: &SessionKey,
    cause: Seq,
    calls: Calls,
    outcome: ToolOutcome,
    text: String,
) -> Draft {
    let call_id = call_id(session, calls.reply_id, calls.next);
    let failed = !matches!(outcome, ToolOutcome::Ok | ToolOutcome::Yielded);
    Draft::caused(session, cause, ToolFinished { call: calls.next, outcome })
        .content(Content::ToolResult { call_id, text, failed })
}
