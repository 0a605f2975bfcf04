//! Pausing, what a restored log leaves in doubt, and an operator's word on it.

use clawtrail_projections::{State, Turn};
use clawtrail_schemas::events::{
    GatewayPaused, GatewayResumed, RecoveryResolved, TurnOutcome, TurnResumed,
};
use clawtrail_schemas::{Seq, SessionKey};

use crate::trail::{Draft, Trail, Why};
use crate::turn::{self, Ending};
use crate::{delivery, gateway, tool};

const GIVEN_UP: &str = "I gave up on that, because I kept crashing while working on it.";

pub(crate) fn pause(trail: &mut Trail, cause: Seq) {
    if trail.state().paused.is_none() {
        trail.emit(Draft::new(cause, GatewayPaused {}));
    }
}

pub(crate) fn resume(trail: &mut Trail, why: Why) -> Result<Seq, String> {
    let paused = trail.state().paused.ok_or("the gateway is not paused, and is at work")?;
    let resumed = trail.emit(Draft::new(why, GatewayResumed {}).inputs(vec![paused.seq]));
    gateway::wake_everything(trail);
    Ok(resumed)
}

/// Any send or tool call that the log has as pending may have been made in the events that it lost.
pub(crate) fn doubt_pending_effects(trail: &mut Trail, restored: Seq) {
    let turns = trail.state().lanes.turns().map(|(session, turn)| (session.clone(), turn.clone()));
    let mut turns: Vec<_> = turns.collect();
    turns.sort_unstable_by_key(|(_, turn)| turn.id);
    for (session, turn) in &turns {
        tool::doubt_open_calls(trail, session, turn, restored);
    }
    for id in Vec::from_iter(trail.state().deliveries.iter().map(|(id, _)| *id)) {
        delivery::doubt(trail, id, restored);
    }
}

/// The turn that this `turn.parked` has set aside, if it still is.
pub(crate) fn parked_by(state: &State, item: Seq) -> Option<(&SessionKey, &Turn)> {
    state.lanes.turns().find(|(_, turn)| turn.crashes.parked == Some(item))
}

pub(crate) fn retry(trail: &mut Trail, why: Why, item: Seq) -> Result<Seq, String> {
    let (session, _) =
        parked_by(trail.state(), item).ok_or_else(|| not_listed(item, "parked turn"))?;
    let resumed = Draft::caused(session, why, TurnResumed {}).inputs(vec![item]);
    Ok(trail.emit(resumed))
}

/// With no item, all the unknown outcomes, and no parked turn. Returns the last event.
pub(crate) fn resolve(trail: &mut Trail, why: &Why, item: Option<Seq>) -> Result<Seq, String> {
    let resolved = |item| Draft::new(why.clone(), RecoveryResolved { item });
    let Some(item) = item else {
        let all = Vec::from_iter(trail.state().doubts.iter());
        let last = all.into_iter().map(|item| trail.emit(resolved(item))).max();
        return last.ok_or_else(|| "no outcome is unknown".to_owned());
    };
    if trail.state().doubts.contains(item) {
        return Ok(trail.emit(resolved(item)));
    }
    let parked = parked_by(trail.state(), item).map(|(key, turn)| (key.clone(), turn.clone()));
    let (session, turn) =
        parked.ok_or_else(|| not_listed(item, "unknown outcome or parked turn"))?;
    let seq = trail.emit(resolved(item));
    // Left in the transcript, its message would bring the next turn down too.
    let forgotten = turn::may_be_forgotten(trail, &session, &turn);
    let told = Ending::told(TurnOutcome::Interrupted, GIVEN_UP.to_owned());
    turn::end(trail, &session, &turn, Ending { inputs: vec![seq], forgotten, ..told });
    Ok(seq)
}

fn not_listed(item: Seq, what: &str) -> String {
    format!("event {item} is no {what}; `clawtrail recovery` lists those that there are")
}
