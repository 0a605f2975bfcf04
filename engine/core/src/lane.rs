//! When a turn may start: one at a time in a session, and so many at once in a global lane.

use std::time::Duration;

use clawtrail_projections::InputKind;
use clawtrail_schemas::SessionKey;
use clawtrail_schemas::events::{Lane, TurnStarted};
use clawtrail_schemas::rpc::{Lifecycle, Progress};

use crate::trail::{Draft, Trail};

/// For a session with no turn running. The oldest input gets the next free slot.
pub(crate) fn ask_for_slot(trail: &mut Trail, session: &SessionKey) {
    let state = trail.state();
    let Some(oldest) = state.lanes.get(session).and_then(|lane| lane.queue.front()) else { return };
    let lane = if state.subagents.run(session).is_some() { Lane::Subagent } else { Lane::Main };
    let oldest = oldest.seq;
    trail.engine.agenda.wait_for_slot(lane, oldest, session);
}

/// Returns whether a session got a slot.
pub(crate) fn start_next_turn(trail: &mut Trail) -> bool {
    let defaults = &trail.config().agents.defaults;
    let widths = [
        (Lane::Main, defaults.max_concurrent),
        (Lane::Subagent, defaults.subagents.max_concurrent),
    ];
    for (lane, width) in widths {
        if trail.state().lanes.running(lane) < width.get()
            && let Some(session) = trail.engine.agenda.next_for_slot(lane)
        {
            start_turn(trail, &session, lane);
            return true;
        }
    }
    false
}

fn start_turn(trail: &mut Trail, session: &SessionKey, lane: Lane) {
    let state = trail.state();
    let Some(queue) = state.lanes.get(session).map(|lane| &lane.queue) else { return };
    let Some(first) = queue.front() else { return };
    // Results that answer the same message are read together, so that they make one reply.
    let siblings = queue.iter().skip(1).filter(|input| {
        input.kind == InputKind::Announce && input.origin.message == first.origin.message
    });
    let siblings = siblings.map(|input| input.seq).collect();

    let timeout = trail.config().agents.defaults.timeout_seconds;
    let own_deadline = trail.now + Duration::from_secs(timeout.get().into());
    let run_deadline = state.subagents.run(session).map(|run| run.deadline);
    let deadline = run_deadline.map_or(own_deadline, |run| run.min(own_deadline));

    trail.emit(Draft::caused(session, first.seq, TurnStarted { lane, deadline }).inputs(siblings));
    if let Some(turn) = trail.state().lanes.turn(session).cloned() {
        trail.tell(&turn, || Progress::Lifecycle(Lifecycle::Start));
    }
}
