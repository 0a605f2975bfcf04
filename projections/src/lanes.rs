//! Each session's queue and running turn, and how full the global lanes are.

use std::collections::VecDeque;
use std::time::Duration;

use clawtrail_schemas::events::{Lane, TurnStarted};
use clawtrail_schemas::{Event, Origin, Record, Seq, SessionKey};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::Turn;

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lanes {
    /// Only the sessions that have something queued or running.
    sessions: HashMap<SessionKey, SessionLane>,
    /// Turns running, by global lane.
    running: [u32; 2],
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionLane {
    pub queue: VecDeque<Input>,
    pub turn: Option<Turn>,
}

/// Something that waits to be read by a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub seq: Seq,
    pub kind: InputKind,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputKind {
    Message,
    Task,
    Announce,
}

impl SessionLane {
    pub fn queued(&self, kind: InputKind) -> usize {
        self.queue.iter().filter(|input| input.kind == kind).count()
    }
}

impl Lanes {
    pub fn get(&self, session: &SessionKey) -> Option<&SessionLane> {
        self.sessions.get(session)
    }

    pub fn turn(&self, session: &SessionKey) -> Option<&Turn> {
        self.get(session)?.turn.as_ref()
    }

    pub fn running(&self, lane: Lane) -> u32 {
        self.running[lane as usize]
    }

    /// In no particular order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&SessionKey, &SessionLane)> {
        self.sessions.iter()
    }

    pub(crate) fn apply(&mut self, session: &SessionKey, record: &Record) {
        let seq = record.seq;
        match &record.event {
            Event::MessageReceived(received) => {
                let origin = Origin { message: seq, reply_to: received.reply_to() };
                self.enqueue(session, Input { seq, kind: InputKind::Message, origin });
            }
            Event::SubagentRegistered(registered) => {
                let origin = registered.origin.clone();
                self.enqueue(session, Input { seq, kind: InputKind::Task, origin });
            }
            Event::AnnounceQueued(announce) => {
                let origin = announce.origin.clone();
                self.enqueue(session, Input { seq, kind: InputKind::Announce, origin });
            }
            Event::TurnStarted(started) => self.start_turn(session, record, started),
            Event::TurnEnded(_) => self.end_turn(session),
            Event::ModelRequested(_)
            | Event::ModelResponded(_)
            | Event::ModelFailed(_)
            | Event::ModelInterrupted(_)
            | Event::ToolStarted(_)
            | Event::ToolFinished(_) => {
                if let Some(SessionLane { turn: Some(turn), .. }) = self.sessions.get_mut(session) {
                    turn.apply(record);
                }
            }
            // Spelled out, so that a new event fails the build until it has been considered here.
            Event::LogCreated(_)
            | Event::ConfigLoaded(_)
            | Event::ConfigApplied(_)
            | Event::ConfigRejected(_)
            | Event::PromptDefined(_)
            | Event::GatewayStarted(_)
            | Event::GatewayStopped(_)
            | Event::MessageDropped(_)
            | Event::RouteDecided(_)
            | Event::SpawnGranted(_)
            | Event::SpawnRefused(_)
            | Event::SubagentEnded(_)
            | Event::DeliveryPlanned(_)
            | Event::DeliveryStarted(_)
            | Event::DeliverySent(_)
            | Event::DeliveryFailed(_)
            | Event::DeliveryInterrupted(_) => {}
        }
    }

    pub(crate) fn extend_deadlines(&mut self, by: Duration) {
        for turn in self.sessions.values_mut().filter_map(|lane| lane.turn.as_mut()) {
            turn.deadline = turn.deadline + by;
        }
    }

    fn enqueue(&mut self, session: &SessionKey, input: Input) {
        self.sessions.entry(session.clone()).or_default().queue.push_back(input);
    }

    fn start_turn(&mut self, session: &SessionKey, record: &Record, started: &TurnStarted) {
        let Some(lane) = self.sessions.get_mut(session) else { return };
        let first = lane.queue.iter().position(|input| Some(input.seq) == record.cause);
        let Some(first) = first.and_then(|index| lane.queue.remove(index)) else { return };
        lane.queue.retain(|input| !record.inputs.contains(&input.seq));
        lane.turn = Some(Turn::start(record, started, first.origin));
        self.running[started.lane as usize] += 1;
    }

    fn end_turn(&mut self, session: &SessionKey) {
        let Some(lane) = self.sessions.get_mut(session) else { return };
        if let Some(turn) = lane.turn.take() {
            self.running[turn.lane as usize] -= 1;
        }
        if lane.queue.is_empty() {
            self.sessions.remove(session);
        }
    }
}
