//! What `status` needs of the live state.

use clawtrail_projections::{Channels, Cooldowns, State};
use clawtrail_schemas::Timestamp;
use clawtrail_schemas::config::Config;
use clawtrail_schemas::events::{Lane, LiveWork};
use clawtrail_schemas::rpc::{LaneView, Workload};

use crate::operations::turn_view;

pub(crate) struct Inspection {
    pub live: LiveWork,
    pub cooldowns: Cooldowns,
    pub channels: Channels,
    pub dead_deliveries: u64,
    pub workload: Workload,
}

impl Inspection {
    /// With no config, as when no gateway runs, it has no lanes.
    pub fn of(state: &State, config: Option<&Config>, now: Timestamp) -> Self {
        let parked = state.lanes.turns().filter(|(_, turn)| turn.crashes.parked.is_some());
        let oldest = state.lanes.iter().filter_map(|(_, lane)| Some(lane.queue.front()?.at)).min();
        let lanes = |config| Lane::ALL.map(|it| lane(state, config, it, now));
        let workload = Workload {
            paused_since: state.paused.map(|pause| pause.at),
            unresolved: (state.doubts.iter().len() + parked.count()) as u64,
            longest_wait_ms: oldest.map_or(0, |time| now.since(time).as_millis() as u64),
            lanes: config.into_iter().flat_map(lanes).collect(),
        };
        Self {
            live: state.live_work(),
            cooldowns: state.cooldowns.clone(),
            channels: state.channels.clone(),
            dead_deliveries: state.deliveries.count_dead(),
            workload,
        }
    }
}

fn lane(state: &State, config: &Config, lane: Lane, now: Timestamp) -> LaneView {
    let in_slots = state.lanes.turns().filter(|(_, it)| it.lane == lane && it.parked_at.is_none());
    let stillest = in_slots.min_by_key(|(_, turn)| (turn.last_at, turn.id));
    LaneView {
        lane,
        running: state.lanes.running(lane),
        width: config.lane_width(lane),
        still_ms: stillest.map_or(0, |(_, turn)| now.since(turn.last_at).as_millis() as u64),
        session_key: stillest.map(|(session, _)| session.clone()),
        turn: stillest.map(|(_, turn)| turn_view(turn)),
    }
}
