//! A fallback with a smaller window. It lasts one turn, and so must its effect on the context: it is
//! shown only the end of the history, and nothing is summarised for its sake.

use clawtrail_projections::{Transcript, Turn};
use clawtrail_schemas::{ModelRef, PassageKind, SessionKey};

use super::fit::{self, Fit};
use super::{Budget, OVERFLOWS_MAX};
use crate::trail::Trail;

/// `budget` is that of the model that is to be called, and `primary` is the session's own.
pub(crate) fn fit_for(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    budget: &Budget,
    primary: &ModelRef,
) -> Fit {
    if budget.model == *primary {
        return fit::fit(trail, session, turn, budget);
    }
    let (home, squeeze) = (Budget::of(trail, session, turn, primary), &turn.squeeze);
    let has_overflowed = squeeze.room.is_some();
    if !has_overflowed && budget.window >= home.window {
        return fit::fit(trail, session, turn, budget);
    }
    if !has_overflowed && matches!(fit::fit(trail, session, turn, &home), Fit::Changed) {
        return Fit::Changed;
    }
    if !budget.is_exceeded && !squeeze.is_refused {
        Fit::Ready { omitted: 0 }
    } else if squeeze.overflows > OVERFLOWS_MAX {
        Fit::Hopeless(fit::give_up(trail, session, turn))
    } else if fit::shorten_unread(trail, session, turn, budget) {
        Fit::Changed
    } else {
        Fit::Ready { omitted: omitted(&trail.session(session).transcript, budget.room) }
    }
}

/// The fewest entries, from the first, without which the rest takes at most `room`.
fn omitted(transcript: &Transcript, room: u32) -> u32 {
    let passages = &transcript.passages;
    let stays = |index: &usize| transcript.is_being_answered(*index);
    let kept = (0..passages.len()).filter(stays).map(|index| passages[index].tokens);
    let (mut taken, mut first) = (kept.fold(0, u32::saturating_add), passages.len());
    for (index, passage) in passages.iter().enumerate().rev() {
        taken = taken.saturating_add(if stays(&index) { 0 } else { passage.tokens });
        // The last calls and their results stay whatever they take, or it would make them again.
        if taken > room && first < passages.len() {
            break;
        }
        if !matches!(passage.kind, PassageKind::Result | PassageKind::Heartbeat(_)) {
            first = index;
        }
    }
    first as u32
}
