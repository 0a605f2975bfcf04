//! The sessions that have a turn or a queue.

use clawtrail_projections::{Holder, Input, InputKind, Lanes, SessionLane, Step, Turn};
use clawtrail_schemas::SessionKey;
use clawtrail_schemas::rpc::{Listing, QueuedInput, QueuedKind, SessionWork, TurnStep, TurnView};

use crate::operations::limit::Limit;

pub(super) fn listing(lanes: &Lanes, limit: Limit) -> Listing<SessionWork> {
    let mut sessions: Vec<_> = lanes.iter().collect();
    sessions.sort_by_key(|(_, lane)| {
        lane.turn.as_ref().map(|turn| turn.id).or(lane.queue.front().map(|input| input.seq))
    });
    Listing::first(limit.get(), sessions.into_iter().map(session))
}

fn session((key, lane): (&SessionKey, &SessionLane)) -> SessionWork {
    SessionWork {
        session_key: key.clone(),
        turn: lane.turn.as_ref().map(turn),
        queue: lane.queue.iter().map(queued).collect(),
    }
}

pub(crate) fn turn(turn: &Turn) -> TurnView {
    TurnView {
        id: turn.id,
        message: turn.origin.message,
        lane: turn.lane,
        started_at: turn.started_at,
        deadline: turn.deadline,
        step: match turn.step {
            _ if turn.crashes.parked.is_some() => TurnStep::Parked,
            _ if turn.is_in_flight() && turn.holder == Holder::Queue => TurnStep::AwaitingRunner,
            Step::NeedsModel { .. } => TurnStep::NeedsModel,
            Step::Model => TurnStep::CallingModel,
            Step::NeedsTool(_) | Step::Examining(_) => TurnStep::NeedsTool,
            Step::AwaitingApproval { .. } => TurnStep::AwaitingApproval,
            Step::Tool { .. } => TurnStep::RunningTool,
            Step::Answered => TurnStep::Answered,
        },
        seq: turn.last,
        model: turn.asked.as_ref().map(|asked| asked.model.clone()),
        compacting: turn.squeeze.compacting.is_some(),
    }
}

fn queued(input: &Input) -> QueuedInput {
    let kind = match input.kind {
        InputKind::Message => QueuedKind::Message,
        InputKind::Errand => QueuedKind::Errand,
        InputKind::Task => QueuedKind::Task,
        InputKind::Announce => QueuedKind::Report,
        InputKind::Compaction => QueuedKind::Compaction,
    };
    QueuedInput { seq: input.seq, kind, at: input.at }
}
