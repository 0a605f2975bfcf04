//! Calling the model, and what to make of its answer or its failure.

use std::time::Duration;

use clawtrail_projections::{Step, Turn};
use clawtrail_schemas::events::{
    FailureReason, ModelFailed, ModelInterrupted, ModelRequested, ModelResponded, StopReason,
};
use clawtrail_schemas::rpc::{Lifecycle, Progress};
use clawtrail_schemas::step::{ModelError, ModelReply};
use clawtrail_schemas::{Content, ModelRef, Reasoning, Seq, SessionKey};

use crate::prompt::Role;
use crate::trail::{Draft, Trail, audience};
use crate::{ModelCall, Work, tool};

/// After the first, second and third failure that may pass.
const RETRY_WAITS: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(8)];

/// The model that a session's next call would use.
pub(crate) fn of<'a>(trail: &'a Trail, session: &SessionKey) -> Option<&'a ModelRef> {
    trail.session(session).model.as_ref().or_else(|| trail.config().agents.model(&session.agent()))
}

pub(crate) fn request(trail: &mut Trail, session: &SessionKey, turn: &Turn) {
    let Some(model) = of(trail, session).cloned() else {
        return failed(
            trail,
            session,
            turn,
            ModelError::new(FailureReason::ModelNotFound, "its agent has no model"),
        );
    };
    let role = Role::at_depth(trail.session(session).depth(), &trail.engine.rules);
    let prompt = trail.engine.versions.prompt(role);
    let requested = ModelRequested { model: model.clone(), attempt: turn.attempts + 1, prompt };
    let step = trail.emit(Draft::caused(session, turn.last, requested));

    trail.start(Work::CallModel(ModelCall {
        step,
        session: session.clone(),
        model,
        prompt,
        transcript: trail.session(session).transcript.clone(),
        audience: audience(turn),
    }));
}

pub(crate) fn done(
    trail: &mut Trail,
    session: &SessionKey,
    step: Seq,
    result: Result<ModelReply, ModelError>,
) {
    let awaits_it = |turn: &&Turn| turn.step == Step::Model && turn.last == step;
    let Some(turn) = trail.state().lanes.turn(session).filter(awaits_it).cloned() else { return };
    // With subagents still to report, a model may have nothing to say yet.
    let may_be_silent = crate::turn::will_be_woken(trail.state(), session, turn.origin.message);
    match result.and_then(|reply| usable(reply, may_be_silent)) {
        Ok(reply) => responded(trail, session, &turn, reply),
        Err(error) => failed(trail, session, &turn, error),
    }
}

pub(crate) fn interrupted(trail: &mut Trail, session: &SessionKey, turn: &Turn) {
    let restart = vec![trail.state().started];
    trail.emit(Draft::caused(session, turn.last, ModelInterrupted {}).inputs(restart));
}

fn usable(mut reply: ModelReply, may_be_silent: bool) -> Result<ModelReply, ModelError> {
    let cut_off_mark = match reply.stop {
        StopReason::Length => Some("\n[Cut off: the reply reached the model's length limit.]"),
        StopReason::Filtered => Some("\n[Cut off by the model provider's content filter.]"),
        StopReason::End | StopReason::ToolCalls => None,
    };
    if cut_off_mark.is_some() {
        // Half a tool call must never run.
        reply.calls.clear();
    }
    if reply.calls.is_empty() && reply.text.trim().is_empty() && !may_be_silent {
        return Err(ModelError::new(FailureReason::BadResponse, "the reply was empty"));
    }
    reply.text.extend(cut_off_mark);
    Ok(reply)
}

fn responded(trail: &mut Trail, session: &SessionKey, turn: &Turn, reply: ModelReply) {
    let ModelReply { text, mut calls, reasoning: blocks, stop, usage } = reply;
    let is_needed = !blocks.is_empty() || calls.iter().any(|call| call.extra.is_some());
    let model = turn.model.clone().filter(|_| is_needed);
    let reasoning = model.map(|model| Box::new(Reasoning { model, blocks }));
    for (index, call) in (0..).zip(&mut calls) {
        call.id = tool::call_id(session, trail.next_id(), index);
    }
    let responded = ModelResponded { stop, calls: calls.len() as u32, usage };
    trail.emit(Draft::caused(session, turn.last, responded).content(Content::Reply {
        text,
        calls,
        reasoning,
    }));
}

fn failed(trail: &mut Trail, session: &SessionKey, turn: &Turn, error: ModelError) {
    let ModelError { reason, status, detail, .. } = error;
    let wait = RETRY_WAITS.get(turn.failures as usize).filter(|_| may_pass(reason));
    let retry_at = wait.map(|wait| trail.now + *wait);
    let failed = ModelFailed { reason, status, retry_at };
    trail.emit(Draft::caused(session, turn.last, failed).content(Content::Note { text: detail }));
    if retry_at.is_some() {
        trail.tell(turn, || Progress::Lifecycle(Lifecycle::Retry));
    }
}

fn may_pass(reason: FailureReason) -> bool {
    use FailureReason::*;
    match reason {
        RateLimit | Timeout | Overloaded | ServerError | Network | BadResponse | Unknown => true,
        Auth | AuthPermanent | Billing | ModelNotFound | ContextOverflow | Format => false,
    }
}

/// For the person in the chat, who may be a stranger: the provider's own words stay in the log.
pub(crate) fn notice(reason: FailureReason) -> String {
    use FailureReason::*;
    let (cause, cure) = match reason {
        Auth | AuthPermanent => {
            ("the model provider rejected the key", "The operator needs to check it")
        }
        Billing => {
            ("the model provider's account is out of credit", "The operator needs to add some")
        }
        ModelNotFound => ("the provider has no such model", "The operator needs to check its name"),
        Format => ("the model provider refused the request", "The operator can see why in the log"),
        ContextOverflow => (
            "the conversation would be too long for the model",
            "Please send less, or start a new one",
        ),
        RateLimit | Overloaded => ("the model is too busy", "Please try again in a minute"),
        Timeout | Network => ("the model could not be reached", "Please try again later"),
        ServerError | BadResponse | Unknown => {
            ("the model gave no usable reply", "Please try again later")
        }
    };
    format!("I could not answer: {cause}. {cure}.")
}
