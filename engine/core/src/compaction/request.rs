//! Compacting on request. It takes a turn of its own, so that it waits its place in the queue.

use clawtrail_projections::{InputKind, Turn};
use clawtrail_schemas::events::{CompactionRequested, CompactionTrigger, TurnOutcome};
use clawtrail_schemas::{Content, ModelRef, Origin, Seq, SessionKey, tokens};

use super::Budget;
use crate::trail::{Draft, Trail, Why};
use crate::turn::{Ending, Move};

/// It has to fit in the margin that the summariser is left.
const FOCUS_TOKENS_MAX: u32 = 150;

/// `focus` is passed on to the summariser. The error is a sentence for whoever asked.
pub(crate) fn request(
    trail: &mut Trail,
    session: &SessionKey,
    why: Why,
    origin: Origin,
    focus: String,
) -> Result<Seq, &'static str> {
    if trail.state().lanes.get(session).is_some_and(|lane| lane.queued(InputKind::Compaction) > 0) {
        return Err("A compaction is waiting its turn already.");
    }
    if tokens::estimate(&focus) > FOCUS_TOKENS_MAX {
        return Err(
            "The focus is too long, so nothing was compacted. Say it in a sentence or two.",
        );
    }
    let draft = Draft::caused(session, why, CompactionRequested { origin });
    Ok(trail.emit(if focus.is_empty() {
        draft
    } else {
        draft.content(Content::Note { text: focus })
    }))
}

pub(crate) fn next_on_request(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    model: &ModelRef,
) -> Move {
    let (budget, squeeze) = (Budget::of(trail, session, turn, model), &turn.squeeze);
    if squeeze.outcome.is_none()
        && super::start(trail, session, turn, &budget, CompactionTrigger::Request)
    {
        return Move::Made;
    }
    let (outcome, notice) = match (squeeze.outcome, squeeze.summarised) {
        (Some(Err(reason)), 0) => {
            (TurnOutcome::TooLong, format!("I could not compact: {reason}. Nothing has changed."))
        }
        (Some(Err(reason)), _) => {
            (TurnOutcome::TooLong, format!("I compacted only the oldest part: {reason}."))
        }
        (_, 0) => (TurnOutcome::Completed, "There is nothing to compact.".to_owned()),
        _ => {
            let Budget { projected, window, .. } = budget;
            let notice =
                format!("Compacted. The context is now about {projected} of {window} tokens.");
            (TurnOutcome::Completed, notice)
        }
    };
    Move::End(Ending::told(outcome, notice))
}
