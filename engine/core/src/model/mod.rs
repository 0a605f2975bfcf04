//! Getting a reply from some model: choose one, make the transcript fit it, and call it.

mod chain;
mod failover;
mod notice;
mod outcome;

pub(crate) use chain::{note_change, primary};
pub(crate) use outcome::{done, interrupted};

use std::time::Duration;

use clawtrail_projections::{Compacting, Turn};
use clawtrail_schemas::events::{
    CompactionFailure, CompactionTrigger, CooldownProbed, FallbackSummaryError, Lane,
    ModelRequested, TurnOutcome,
};
use clawtrail_schemas::{ModelRef, SessionKey, Timestamp};

use self::failover::{Choice, Search, Verdict};
use crate::compaction::{self, Budget, Fit};
use crate::request::Ask;
use crate::trail::{Draft, Trail, audience};
use crate::turn::{self, Ending, Move};
use crate::{ModelCall, Work, delivery};

/// How long a turn waits for a resting key. A person who has only just asked can ask again, but
/// work that is under way, or that nobody watches, would be lost.
const PATIENCE_OF_A_PERSON: Duration = Duration::from_secs(15);
const PATIENCE_OF_WORK: Duration = Duration::from_secs(90);
const SILENCE_MAX: Duration = Duration::from_secs(300);

/// For a turn that has needed a model `since` then.
pub(crate) fn next(trail: &mut Trail, session: &SessionKey, turn: &Turn, since: Timestamp) -> Move {
    if let Some(round) = &turn.squeeze.compacting {
        return next_for_summary(trail, session, turn, round, since);
    }
    let chain = chain::for_turn(trail, session, turn);
    if let (Some(_), Some(model)) = (turn.compacts_for, chain.first()) {
        return compaction::next_on_request(trail, session, turn, model);
    }
    let choice = match search(trail, session, turn, &chain, Some(since)) {
        Verdict::Call(choice) => choice,
        Verdict::Wait(until) => return Move::Wait(until),
        Verdict::Exhausted(error) => return Move::End(give_up(trail, session, turn, error)),
    };
    let budget = Budget::of(trail, session, turn, &choice.model);
    let primary = primary(trail, session).unwrap_or(&choice.model).clone();
    match compaction::fit_for(trail, session, turn, &budget, &primary) {
        Fit::Changed => {}
        Fit::Hopeless(ending) => return Move::End(ending),
        Fit::Ready { omitted } => {
            let limit = trail.config().models.describe(&choice.model).and_then(|it| it.max_tokens);
            let limit = limit.map(|limit| budget.output_max(limit.get()));
            call(trail, session, turn, choice, limit, omitted);
        }
    }
    Move::Made
}

/// A message that every model refuses would have all later ones refused with it. It takes a
/// second refusal to show that.
fn give_up(
    trail: &Trail,
    session: &SessionKey,
    turn: &Turn,
    error: FallbackSummaryError,
) -> Ending {
    let is_refused = error.is_refusal();
    let is_stuck = is_refused && trail.session(session).was_refused;
    let forgotten = is_stuck && turn::may_be_forgotten(trail, session, turn);
    let mut notice = notice::no_answer(&error, trail.now);
    if forgotten {
        notice.push_str(" The messages since my last answer are left out of the conversation.");
    } else if is_stuck {
        notice.push_str(" Starting afresh with /new may help.");
    }
    Ending {
        error: Some(error.into()),
        forgotten,
        ..Ending::told(TurnOutcome::ModelFailed, notice)
    }
}

fn next_for_summary(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    round: &Compacting,
    since: Timestamp,
) -> Move {
    let own = trail.config().agents.defaults.compaction.model.clone();
    let chain = own.map_or_else(|| chain::for_turn(trail, session, turn), |model| vec![model]);
    // There is still room for the reply, which matters more and may need the probe slot.
    let since = (round.trigger != CompactionTrigger::Budget).then_some(since);
    match search(trail, session, turn, &chain, since) {
        Verdict::Wait(until) => return Move::Wait(until),
        Verdict::Exhausted(error) => {
            let reason = CompactionFailure::ModelFailed;
            compaction::roll_back(trail, session, turn.last, reason, Some(error));
        }
        Verdict::Call(choice) => {
            let limit = compaction::summariser_output_max(trail, turn, &choice.model);
            call(trail, session, turn, choice, Some(limit), 0);
        }
    }
    Move::Made
}

fn search(
    trail: &Trail,
    session: &SessionKey,
    turn: &Turn,
    chain: &[ModelRef],
    since: Option<Timestamp>,
) -> Verdict {
    let is_under_way =
        turn.replies > 0 || turn.lane == Lane::Subagent || turn.origin.errand.is_some();
    let patience = if is_under_way { PATIENCE_OF_WORK } else { PATIENCE_OF_A_PERSON };
    let tries = turn.tries();
    let search = Search {
        rules: &trail.engine.rules,
        state: trail.state(),
        now: trail.now,
        chain,
        worked: &trail.session(session).worked,
        tries,
        patient_until: since.map(|since| tries.first_failed_at.unwrap_or(since) + patience),
    };
    search.run()
}

fn call(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    choice: Choice,
    output_tokens_max: Option<u32>,
    omitted: u32,
) {
    let silence_max = silence_max(trail, turn, &choice);
    let Choice { model, profile, is_probe, passed_over, .. } = choice;
    let (round, transcript) =
        (turn.squeeze.compacting.as_ref(), &trail.session(session).transcript);
    let prompt = round.map_or_else(|| trail.prompt(session).seq, |round| round.checkpoint);
    let inputs = trail.config().models.describe(&model).and_then(|model| model.input.as_ref());
    let text_only = inputs.is_some_and(|kinds| !kinds.iter().any(|kind| kind == "image"));
    let ask = match round {
        Some(round) => Ask::for_summary(transcript, round.cut, turn.compacts_for),
        None => Ask::for_reply(transcript, prompt, omitted, !text_only),
    };
    let seconds = trail.config().agents.defaults.compaction.timeout_seconds.get();
    let timeout = round.map(|_| Duration::from_secs(seconds.into()));
    let queued = trail.config().clawtrail.runners.models;
    let requested = ModelRequested {
        model: model.clone(),
        profile: profile.clone(),
        attempt: turn.tries().calls + 1,
        prompt,
        digest: ask.digest(),
        max_tokens: output_tokens_max,
        omitted,
        text_only,
        summary: round.is_some(),
        passed_over,
        queued,
    };
    let mut cause = turn.last;
    if is_probe {
        cause =
            trail.emit(Draft::caused(session, cause, CooldownProbed { profile: profile.clone() }));
    }
    let step = trail.emit(Draft::caused(session, cause, requested));
    let chat = &turn.origin.reply_to;
    let shows_typing = turn.lane.is_top_level()
        && turn.origin.waiting_chat().is_some()
        && trail.engine.rules.channel(&chat.channel).shows_typing
        && delivery::may_reply(trail, session, &turn.origin);
    let call = Work::CallModel(ModelCall {
        step,
        session: session.clone(),
        model,
        profile,
        prompt,
        ask,
        output_tokens_max,
        silence_max,
        timeout,
        audience: audience(turn).filter(|_| round.is_none()),
        typing: shows_typing.then(|| (chat.clone(), turn.origin.chat)),
    });
    trail.start(call.queued_if(queued));
}

/// A model that has stalled must leave the next one time to answer.
fn silence_max(trail: &Trail, turn: &Turn, choice: &Choice) -> Duration {
    let provider = trail.config().models.provider(choice.model.provider());
    let configured = provider.and_then(|provider| provider.timeout_seconds);
    let limit = configured.map_or(SILENCE_MAX, |seconds| Duration::from_secs(seconds.get().into()));
    if choice.has_fallback { limit.min(turn.deadline.since(trail.now) / 2) } else { limit }
}
