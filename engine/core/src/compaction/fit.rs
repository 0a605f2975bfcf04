//! Making a request fit: shorten what has just come in, summarise what is old, and then shorten more.

use std::ops::Range;
use std::time::Duration;

use clawtrail_projections::{Transcript, Turn};
use clawtrail_schemas::events::{CompactionTrigger, ContextShortened, TurnOutcome};
use clawtrail_schemas::{Passage, PassageKind, SessionKey};

use super::{Budget, OVERFLOWS_MAX, cut};
use crate::trail::{Draft, Trail};
use crate::turn::{self, Ending};

/// Enough for the mark, and for a line on each side of it.
const SHORTENED_TOKENS_MIN: u32 = 64;
/// After this many compactions in a row have failed, the budget sets off none for a while.
const FAILED_IN_A_ROW_MAX: u32 = 3;
const PAUSE: Duration = Duration::from_mins(10);

pub(crate) enum Fit {
    /// It fits, or is worth trying, without so many entries from the first.
    Ready {
        omitted: u32,
    },
    /// An event was recorded, so look again.
    Changed,
    Hopeless(Ending),
}

pub(super) fn fit(trail: &mut Trail, session: &SessionKey, turn: &Turn, budget: &Budget) -> Fit {
    let squeeze = &turn.squeeze;
    let is_half_done = squeeze.summarised > 0 && squeeze.outcome.is_none();
    if !budget.is_exceeded && !squeeze.is_refused && !is_half_done {
        return Fit::Ready { omitted: 0 };
    }
    let has_changed = squeeze.overflows <= OVERFLOWS_MAX
        && (shorten_unread(trail, session, turn, budget)
            || compact(trail, session, turn, budget)
            || shorten_turn(trail, session, turn, budget));
    match (has_changed, squeeze.is_refused) {
        (true, _) => Fit::Changed,
        (false, false) => Fit::Ready { omitted: 0 },
        (false, true) => Fit::Hopeless(give_up(trail, session, turn)),
    }
}

/// One huge result must not cost the session its history.
pub(super) fn shorten_unread(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    budget: &Budget,
) -> bool {
    let transcript = &trail.session(session).transcript;
    let last_reply = transcript.passages.iter().rposition(|it| it.kind == PassageKind::Reply);
    let unread = last_reply.unwrap_or(0).max(transcript.before_turn)..transcript.passages.len();
    shorten(trail, session, turn, unread, budget.part_max)
}

fn compact(trail: &mut Trail, session: &SessionKey, turn: &Turn, budget: &Budget) -> bool {
    let (kept, squeeze) = (trail.session(session), &turn.squeeze);
    let is_paused = kept.failed_compactions.is_some_and(|failed| {
        failed.count >= FAILED_IN_A_ROW_MAX && trail.now < failed.last_at + PAUSE
    });
    // Where the prompt is what fills the window, a summary in every turn would gain nothing.
    let is_worthwhile = squeeze.summarised > 0 || budget.history >= budget.window / 4;
    let is_wanted = is_worthwhile && trail.config().agents.defaults.compaction.enabled;
    let trigger = match squeeze.room {
        Some(_) => CompactionTrigger::Overflow,
        None if is_wanted && !is_paused => CompactionTrigger::Budget,
        None => return false,
    };
    // Nor must one huge message, for which no summary would make room.
    let could_help = asked_tokens(&kept.transcript) < budget.window;
    could_help && squeeze.outcome.is_none() && super::start(trail, session, turn, budget, trigger)
}

fn shorten_turn(trail: &mut Trail, session: &SessionKey, turn: &Turn, budget: &Budget) -> bool {
    let Transcript { passages, before_turn, .. } = &trail.session(session).transcript;
    let earlier = Passage::total(passages.get(..*before_turn).unwrap_or_default());
    let is_sure_to_fail = turn.squeeze.is_refused || budget.projected >= budget.window;
    let of_turn = *before_turn..passages.len();
    is_sure_to_fail && shorten(trail, session, turn, of_turn, budget.room.saturating_sub(earlier))
}

/// Shortens the longest results and reports in `range`, so that all of it takes at most `tokens`.
fn shorten(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    range: Range<usize>,
    tokens: u32,
) -> bool {
    let passages = trail.session(session).transcript.passages.get(range).unwrap_or_default();
    let is_data =
        |passage: &&Passage| matches!(passage.kind, PassageKind::Result | PassageKind::Aside);
    let data = || passages.iter().filter(is_data);
    let replies = passages.iter().filter(|passage| passage.kind == PassageKind::Reply);
    let left =
        replies.fold(tokens, |left, reply| left.saturating_sub(reply.tokens)).max(tokens / 2);
    let Some(level) = cut::level(data().map(|passage| passage.tokens), left) else { return false };

    let tokens = level.max(SHORTENED_TOKENS_MIN);
    let entries: Vec<_> = data().filter(|it| it.tokens > tokens).map(|it| it.seq).collect();
    let has_any = !entries.is_empty();
    if has_any {
        trail.emit(Draft::caused(session, turn.last, ContextShortened { entries, tokens }));
    }
    has_any
}

fn asked_tokens(transcript: &Transcript) -> u32 {
    let of_turn = transcript.passages.iter().skip(transcript.before_turn);
    let inputs = of_turn.filter(|passage| passage.kind == PassageKind::Input);
    inputs.fold(0, |total, input| total.saturating_add(input.tokens))
}

pub(super) fn give_up(trail: &Trail, session: &SessionKey, turn: &Turn) -> Ending {
    let notice = match turn.squeeze.outcome {
        Some(Err(reason)) => format!(
            "I could not answer: the conversation is too long for the model, and I could not \
            compact it because {reason}. Nothing earlier is lost. Please try again later, or start \
            afresh with /new."
        ),
        _ => "I could not answer: the conversation would be too long for the model. Please send \
            less, or start afresh with /new."
            .to_owned(),
    };
    Ending {
        forgotten: turn::may_be_forgotten(trail, session, turn),
        ..Ending::told(TurnOutcome::TooLong, notice)
    }
}
