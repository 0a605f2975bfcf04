//! What to make of a model's answer, or of its failure.

use std::time::Duration;

use clawtrail_projections::{Asked, Step, Turn};
use clawtrail_schemas::events::{
    CompactionFailure, FailureReason, ModelFailed, ModelInterrupted, ModelResponded, StopReason,
    Usage,
};
use clawtrail_schemas::rpc::{Lifecycle, Progress};
use clawtrail_schemas::step::{ModelError, ModelReply};
use clawtrail_schemas::{Content, Reasoning, Seq, SessionKey};

use crate::compaction::{self, Identifiers};
use crate::trail::{Draft, Trail};
use crate::{cooldown, tool, turn};

/// After each failure of a kind that is often gone a moment later. The last two are only for a
/// server error where there is nothing else to try, since that turn will not probe.
const RETRY_WAITS_MS: [u64; 4] = [250, 1_000, 2_000, 4_000];
const RETRY_AFTER_MAX: Duration = Duration::from_hours(24);

/// `identifiers` come with a summary, and with nothing else.
pub(crate) fn done(
    trail: &mut Trail,
    session: &SessionKey,
    step: Seq,
    result: Result<ModelReply, ModelError>,
    identifiers: &Identifiers,
) {
    let awaits_it = |turn: &&Turn| turn.step == Step::Model && turn.awaits(step);
    let Some(turn) = trail.state().lanes.turn(session).filter(awaits_it).cloned() else { return };
    let Some(asked) = &turn.asked else { return };
    let call = Call { session, turn: &turn, asked };
    match (result, &turn.squeeze.compacting) {
        (Ok(reply), Some(round)) => {
            let reply = ModelReply { calls: Vec::new(), reasoning: Vec::new(), ..reply };
            let event = call.responded(trail, reply.clone());
            compaction::judge(trail, session, &turn, round, event, &reply, identifiers);
        }
        (Ok(reply), None) => {
            // With subagents still to report, a model may have nothing to say yet.
            let may_be_silent = turn::will_be_woken(trail.state(), session, turn.origin.message);
            let usage = reply.usage;
            match usable(reply, may_be_silent) {
                Ok(reply) => drop(call.responded(trail, reply)),
                Err(error) => call.failed(trail, error, usage),
            }
        }
        (Err(error), _) => call.failed(trail, error, Usage::default()),
    }
}

pub(crate) fn interrupted(trail: &mut Trail, session: &SessionKey, turn: &Turn, by: Seq) {
    let event = trail.emit(Draft::caused(session, turn.last, ModelInterrupted {}).inputs(vec![by]));
    compaction::roll_back(trail, session, event, CompactionFailure::Interrupted, None);
}

fn usable(mut reply: ModelReply, may_be_silent: bool) -> Result<ModelReply, ModelError> {
    let cut_off_mark = match reply.stop {
        StopReason::Length => Some("\n[Cut off: the reply reached the model's length limit.]"),
        StopReason::Filtered => Some("\n[Cut off by the model provider's content filter.]"),
        StopReason::End | StopReason::ToolCalls => None,
    };
    if cut_off_mark.is_some() {
        // Half a tool call must never run, and the reasoning may refer to it.
        (reply.calls, reply.reasoning) = Default::default();
    }
    // A refusal is an answer: another model is not asked in its place.
    let may_be_empty = may_be_silent || reply.stop == StopReason::Filtered;
    if reply.calls.is_empty() && reply.text.trim().is_empty() && !may_be_empty {
        return Err(ModelError::new(FailureReason::BadResponse, "the reply was empty"));
    }
    if let Some(mark) = cut_off_mark {
        reply.text.push_str(if reply.text.is_empty() { mark.trim_start() } else { mark });
    }
    Ok(reply)
}

/// The one in flight.
struct Call<'a> {
    session: &'a SessionKey,
    turn: &'a Turn,
    asked: &'a Asked,
}

impl Call<'_> {
    fn is_summary(&self) -> bool {
        self.turn.squeeze.compacting.is_some()
    }

    fn responded(&self, trail: &mut Trail, reply: ModelReply) -> Seq {
        let ModelReply { text, mut calls, reasoning: blocks, stop, usage } = reply;
        for (index, call) in (0..).zip(&mut calls) {
            call.id = tool::call_id(self.session, trail.next_id(), index);
        }
        let is_needed = !blocks.is_empty() || calls.iter().any(|call| call.extra.is_some());
        let reasoning =
            is_needed.then(|| Box::new(Reasoning { model: self.asked.model.clone(), blocks }));
        let (step, summary) = (self.turn.last, self.is_summary());
        let responded = ModelResponded { stop, calls: calls.len() as u32, usage, summary };
        let draft = Draft::caused(self.session, step, responded);
        let event = trail.emit(draft.content(Content::Reply { text, calls, reasoning }));
        cooldown::note_success(trail, self.asked, step, event);
        event
    }

    fn failed(&self, trail: &mut Trail, error: ModelError, usage: Usage) {
        let Self { session, turn, asked } = *self;
        let ModelError { reason, status, retry_after, window, rejected, .. } = error;
        let is_overflow = reason == FailureReason::ContextOverflow;
        let retry_at = self.retry_wait(trail, &error).map(|wait| trail.now + wait);
        let failed = ModelFailed {
            model: asked.model.clone(),
            profile: asked.profile.clone(),
            reason,
            status,
            retry_at,
            rejected,
            window: window.filter(|_| is_overflow),
            room: is_overflow.then(|| compaction::room_after_overflow(trail, session, turn)),
            usage,
        };
        let (step, text) = (turn.last, error.detail);
        let event =
            trail.emit(Draft::caused(session, step, failed).content(Content::Note { text }));
        if !self.is_summary() {
            trail.tell(turn, || Progress::Lifecycle(Lifecycle::Retry));
        }

        if is_overflow || rejected.is_some() {
            // The provider read the request, so the key works.
            cooldown::note_success(trail, asked, step, event);
        } else if retry_at.is_none() && self.is_held_against_key(reason) {
            let retry_after = retry_after.map(|wait| trail.now + wait.min(RETRY_AFTER_MAX));
            let failure = cooldown::Failure { asked, step, event, reason, retry_after };
            cooldown::note_failure(trail, failure);
        }
        if is_overflow {
            compaction::roll_back(trail, session, event, CompactionFailure::Overflow, None);
        }
    }

    /// `None` unless the very same call is worth making again.
    fn retry_wait(&self, trail: &Trail, error: &ModelError) -> Option<Duration> {
        use FailureReason::*;
        let failed = self.turn.tries().failed.iter();
        let earlier = failed.filter(|attempt| attempt.model == self.asked.model).count();
        if error.rejected.is_some() {
            // It may go on to refuse the other kind of part.
            return (earlier < RETRY_WAITS_MS.len()).then_some(Duration::ZERO);
        }
        let stats = trail.state().cooldowns.get(&self.asked.profile).map(|known| &known.stats);
        let model = Some(self.asked.model.model());
        let rests = stats.and_then(|stats| cooldown::rest(stats, model, trail.now)).is_some();
        let is_blip =
            matches!(error.reason, Overloaded | ServerError | Network | BadResponse | Unknown);
        let is_all_there_is = || {
            let keys = trail.engine.rules.profiles(self.asked.model.provider());
            keys.len() == 1 && super::chain::for_turn(trail, self.session, self.turn).len() == 1
        };
        let goes_on = error.reason == ServerError && !self.is_summary() && is_all_there_is();
        let waits = RETRY_WAITS_MS.map(Duration::from_millis);
        let waits = &waits[..if goes_on { 4 } else { 2 }];
        let wait = *waits.get(earlier).filter(|_| is_blip && !rests)?;
        let wait = wait.max(error.retry_after.unwrap_or_default());
        waits.iter().any(|brief| wait <= *brief).then_some(wait)
    }

    /// What one conversation's own words may have caused must not close a key to all the others.
    fn is_held_against_key(&self, reason: FailureReason) -> bool {
        use FailureReason::*;
        match reason {
            Auth | AuthPermanent | Billing | RateLimit | ModelNotFound => true,
            Timeout | Overloaded | ServerError | Network => !self.is_summary(),
            ContextOverflow | Format | BadResponse | Unknown => false,
        }
    }
}
