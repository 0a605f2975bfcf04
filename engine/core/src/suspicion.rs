//! Finding the turn that brings the process down, without failing those that ran beside it.
//!
//! Turns that have met several crashes go on in ever smaller groups. Any that gets somewhere is
//! cleared, and only one that goes on meeting crashes alone is parked.

use std::collections::BTreeMap;

use clawtrail_projections::{Crashes, State, Step, Turn};
use clawtrail_schemas::events::TurnParked;
use clawtrail_schemas::{Seq, SessionKey};

use crate::agenda::Subject;
use crate::delivery;
use crate::trail::{Draft, Trail};

const SUSPECT_AFTER: u32 = 3;
/// How many may run at once, after that crash and after each further one.
const GROUP_SIZES: [usize; 4] = [64, 16, 4, 1];
const PARKED_AFTER: u32 = 5;
/// One could be the fault of a turn that had only just begun.
const ALONE_MIN: u32 = 2;
const PARKED: &str = "I had to set that aside, because I kept crashing while working on it. \
    An operator can look into it, or you can start afresh with /new.";

/// A turn's crashes, and its id. The least suspect go first.
type Rank = (u32, Seq);

/// Only an index: waking every session once rebuilds it from the state.
#[derive(Debug, Default)]
pub(crate) struct Suspects {
    running: BTreeMap<Rank, SessionKey>,
    waiting: BTreeMap<Rank, SessionKey>,
}

fn rank(turn: &Turn) -> Rank {
    (turn.crashes.count, turn.id)
}

/// Whether the turn must not make its next move now.
pub(crate) fn holds_back(trail: &mut Trail, session: &SessionKey, turn: &Turn) -> bool {
    let Crashes { count, alone, parked, .. } = turn.crashes;
    if parked.is_some() || count < SUSPECT_AFTER || turn.parked_at.is_some() {
        return parked.is_some();
    }
    let (rank, reply) = (rank(turn), turn.calls().map(|calls| calls.reply));
    let suspects = &mut trail.engine.agenda.suspects;
    if turn.awaits(turn.last) {
        suspects.running.insert(rank, session.clone());
        false
    } else if suspects.running.contains_key(&rank) || !would_start_a_step(turn) {
        reply.into_iter().for_each(|reply| trail.release(reply));
        false
    } else if count >= PARKED_AFTER && alone >= ALONE_MIN {
        park(trail, session, turn);
        true
    } else {
        suspects.waiting.insert(rank, session.clone());
        reply.into_iter().for_each(|reply| trail.hold(reply));
        true
    }
}

/// Otherwise its next move only records what was cut off.
fn would_start_a_step(turn: &Turn) -> bool {
    turn.step != Step::Model && !turn.may_have_had_an_effect()
}

fn park(trail: &mut Trail, session: &SessionKey, turn: &Turn) {
    let parked = TurnParked { crashes: turn.crashes.count, alone: turn.crashes.alone };
    let parked = trail.emit(Draft::caused(session, turn.last, parked));
    if turn.lane.is_top_level() && turn.origin.waiting_chat().is_some() {
        delivery::tell(trail, session, parked, &turn.origin, PARKED);
    }
}

/// Returns whether there may be more to do.
pub(crate) fn let_next_run(trail: &mut Trail) -> bool {
    let (state, agenda) = (&trail.engine.state, &mut trail.engine.agenda);
    let Suspects { running, waiting } = &mut agenda.suspects;
    running.retain(|rank, session| is_current(state, *rank, session));
    let Some(next) = waiting.first_entry() else { return false };
    let (rank, most) = (*next.key(), running.keys().next_back().copied().unwrap_or_default());
    if !is_current(state, rank, next.get()) {
        next.remove();
    } else if running.len() < group_size(rank.max(most).0) {
        let session = next.remove();
        running.insert(rank, session.clone());
        agenda.wake(Subject::Session(session));
    } else {
        return false;
    }
    true
}

fn is_current(state: &State, of: Rank, session: &SessionKey) -> bool {
    state.lanes.turn(session).is_some_and(|turn| rank(turn) == of && turn.parked_at.is_none())
}

fn group_size(crashes: u32) -> usize {
    GROUP_SIZES.get((crashes - SUSPECT_AFTER) as usize).copied().unwrap_or(1)
}
