//! Replacing old history, in the model's view only, by a summary.
//!
//! A round begins with a checkpoint, and changes the transcript in one event or not at all.

mod budget;
mod checkpoint;
mod cut;
mod fit;
mod request;
mod stand_in;
mod summary;

pub(crate) use budget::{Budget, room_after_overflow, summariser_output_max};
pub use checkpoint::Checkpoint;
pub(crate) use checkpoint::{branch, restore};
pub(crate) use cut::level;
pub(crate) use fit::Fit;
pub(crate) use request::{next_on_request, request};
pub(crate) use stand_in::fit_for;
pub use summary::Identifiers;

use clawtrail_projections::{Compacting, Turn};
use clawtrail_schemas::config::IdentifierPolicy;
use clawtrail_schemas::events::{
    CompactionCompleted, CompactionFailed, CompactionFailure, CompactionStarted, CompactionTrigger,
    FallbackSummaryError, StopReason,
};
use clawtrail_schemas::step::ModelReply;
use clawtrail_schemas::{Content, Passage, Seq, SessionKey, tokens};

use crate::delivery;
use crate::trail::{Draft, Trail};

/// For one reply.
const OVERFLOWS_MAX: u32 = 3;
/// For the summariser's prompt, the request's own words, and the error of an estimate.
const READ_MARGIN_TOKENS: u32 = 300;
const READ_TOKENS_MIN: u32 = 128;
const NOTICE: &str = "[I have summarised the earlier part of this conversation, to make room.]";

/// Records the checkpoint. False if there is nothing to summarise.
fn start(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    budget: &Budget,
    trigger: CompactionTrigger,
) -> bool {
    let config = &trail.config().agents.defaults.compaction;
    let summariser = config.model.as_ref().unwrap_or(&budget.model);
    let input = budget::window(trail, turn, summariser)
        .saturating_sub(summariser_output_max(trail, turn, summariser));
    let input = (input / 10 * 9).saturating_sub(READ_MARGIN_TOKENS);
    let after_overflow = turn.squeeze.room.filter(|_| *summariser == budget.model);
    let limits = [turn.squeeze.read_tokens_max, after_overflow].into_iter().flatten();
    let read_tokens_max = limits.fold(input, u32::min).max(READ_TOKENS_MIN);

    let transcript = &trail.session(session).transcript;
    // The next round must be able to read this one's summary, and something more.
    let Some(mut cut) = cut::find(transcript, config, budget.part_max, read_tokens_max) else {
        return false;
    };
    cut.summary_tokens_max = cut.summary_tokens_max.min(read_tokens_max / 2);
    let prompt = Content::Prompt(summary::prompt(config, cut.summary_tokens_max));
    let started = CompactionStarted {
        trigger,
        window: budget.window,
        tokens_before: budget.projected,
        cut,
        identifier_policy: config.identifier_policy,
        request: turn.compacts_for,
        config: trail.config_version(),
    };
    trail.emit(Draft::caused(session, turn.last, started).content(prompt));
    true
}

/// Keeps the summary that the event `cause` holds, or rolls back.
pub(crate) fn judge(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    round: &Compacting,
    cause: Seq,
    reply: &ModelReply,
    known: &Identifiers,
) {
    let passages = &trail.session(session).transcript.passages;
    let (replaced, kept) = passages.split_at(passages.len().min(round.cut.entries as usize));
    let (replaced_tokens, tokens_max) = (Passage::total(replaced), round.cut.summary_tokens_max);
    // One that ran into the output limit is kept if it is about as long as it may be.
    let limit = if reply.stop == StopReason::Length { tokens_max } else { u32::MAX };
    if reply.text.trim().is_empty() || reply.stop == StopReason::Filtered {
        return roll_back(trail, session, cause, CompactionFailure::Empty, None);
    }
    let written = tokens::estimate(&reply.text);
    if reply.stop == StopReason::Length && written < tokens_max / 2 {
        return roll_back(trail, session, cause, CompactionFailure::CutShort, None);
    }
    if written.min(limit) >= replaced_tokens {
        return roll_back(trail, session, cause, CompactionFailure::NoShrink, None);
    }

    let (summary, identifiers) = if round.identifier_policy == IdentifierPolicy::Strict {
        let (summary, check) = summary::checked(&reply.text, known, tokens_max);
        (summary, Some(check))
    } else {
        (
            Content::Summary { text: summary::within(&reply.text, tokens_max), given: Vec::new() },
            None,
        )
    };
    let completed = CompactionCompleted {
        checkpoint: round.checkpoint,
        entries: round.cut.entries,
        first_kept: kept.first().map(|passage| passage.seq),
        replaced_tokens,
        summary_tokens: summary.tokens(),
        identifiers,
    };
    let event = trail.emit(Draft::caused(session, cause, completed).content(summary));

    let is_news = round.trigger != CompactionTrigger::Request && !round.cut.partial;
    let has_chat = turn.lane.is_top_level() && turn.origin.waiting_chat().is_some();
    if is_news && has_chat && trail.config().agents.defaults.compaction.notify_user {
        delivery::tell(trail, session, event, &turn.origin, NOTICE);
    }
}

/// Ends the session's round, if it is in one, with the transcript as it was.
pub(crate) fn roll_back(
    trail: &mut Trail,
    session: &SessionKey,
    cause: Seq,
    reason: CompactionFailure,
    error: Option<FallbackSummaryError>,
) {
    use CompactionFailure::*;
    let Some(squeeze) = trail.state().lanes.turn(session).map(|turn| &turn.squeeze) else { return };
    let Some(round) = &squeeze.compacting else { return };
    let guard = &trail.config().agents.defaults.compaction.quality_guard;
    let will_retry = match reason {
        Empty | CutShort | NoShrink => guard.enabled && squeeze.failures < guard.max_retries.into(),
        Interrupted => squeeze.failures == 0,
        Overflow => squeeze.overflows <= OVERFLOWS_MAX,
        ModelFailed | TurnEnded => false,
    };
    let failed = CompactionFailed { checkpoint: round.checkpoint, reason, will_retry, error };
    trail.emit(Draft::caused(session, cause, failed));
}
