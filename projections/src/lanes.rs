//! Each session's queue and running turn, and how full the global lanes are.

use std::collections::VecDeque;
use std::time::Duration;

use clawtrail_schemas::config::QueueMode;
use clawtrail_schemas::events::{
    Handling, Lane, MessageForwarded, PreviousRun, Purpose, SubagentRegistered, TurnStarted,
};
use clawtrail_schemas::{Actor, Event, Origin, Record, Seq, SessionKey, Timestamp};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{Holder, Turn};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lanes {
    /// Only the sessions that have something queued or running.
    sessions: HashMap<SessionKey, SessionLane>,
    /// Slots taken, by global lane.
    running: [u32; Lane::COUNT],
    /// In all the queues together.
    queued: usize,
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
    pub at: Timestamp,
    pub origin: Origin,
    pub actor: Option<Actor>,
    pub mode: QueueMode,
    pub quiet_until: Option<Timestamp>,
    /// The deferred errands that are read with it.
    pub deferred: Vec<Seq>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputKind {
    Message,
    Task,
    Announce,
    Compaction,
    Errand,
}

impl Input {
    fn new(record: &Record, kind: InputKind, origin: Origin) -> Self {
        let (seq, at, mode) = (record.seq, record.at, QueueMode::Followup);
        let (actor, quiet_until, deferred) = Default::default();
        Self { seq, at, kind, origin, actor, mode, quiet_until, deferred }
    }
}

fn messages(inputs: impl IntoIterator<Item = Input>) -> impl Iterator<Item = Seq> {
    inputs.into_iter().filter(|input| input.kind == InputKind::Message).map(|input| input.seq)
}

impl SessionLane {
    /// Removes the inputs that a record reads, its cause first.
    fn take(&mut self, record: &Record) -> Vec<Input> {
        let take =
            |seq: &Seq| self.queue.remove(self.queue.iter().position(|input| input.seq == *seq)?);
        record.cause.iter().chain(&record.inputs).filter_map(take).collect()
    }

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

    pub fn queued(&self) -> usize {
        self.queued
    }

    /// In no particular order.
    pub fn turns(&self) -> impl Iterator<Item = (&SessionKey, &Turn)> {
        self.sessions.iter().filter_map(|(session, lane)| Some((session, lane.turn.as_ref()?)))
    }

    /// In no particular order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&SessionKey, &SessionLane)> {
        self.sessions.iter()
    }

    pub(crate) fn apply(&mut self, session: &SessionKey, record: &Record) {
        match &record.event {
            Event::MessageReceived(received) if received.handling.purpose == Purpose::Turn => {
                let Handling { mode, quiet_until, .. } = received.handling;
                let origin = received.origin(record.seq, record.actor.as_ref());
                let input = Input::new(record, InputKind::Message, origin);
                self.enqueue(
                    session,
                    Input { mode, quiet_until, actor: record.actor.clone(), ..input },
                );
            }
            Event::MessageForwarded(MessageForwarded { origin, .. })
            | Event::SubagentRegistered(SubagentRegistered { origin, .. }) => {
                self.enqueue(session, Input::new(record, InputKind::Task, origin.clone()));
            }
            Event::AnnounceQueued(announce) => {
                self.enqueue(
                    session,
                    Input::new(record, InputKind::Announce, announce.origin.clone()),
                );
            }
            Event::ErrandQueued(errand) if !errand.deferred => {
                let input = Input::new(record, InputKind::Errand, errand.origin.clone());
                self.enqueue(session, Input { deferred: record.inputs.clone(), ..input });
            }
            Event::CompactionRequested(requested) => {
                let origin = requested.origin.clone();
                self.enqueue(session, Input::new(record, InputKind::Compaction, origin));
            }
            Event::TurnSteered(_) => self.steer_turn(session, record),
            Event::SessionStopped(_) => {
                self.queued -= self.sessions.remove(session).map_or(0, |lane| lane.queue.len())
            }
            Event::StepClaimed(_) | Event::StepLapsed(_) => {
                let turn = self.sessions.get_mut(session).and_then(|lane| lane.turn.as_mut());
                turn.into_iter().for_each(|turn| turn.follow_claim(record))
            }
            Event::TurnStarted(started) => self.start_turn(session, record, started),
            Event::TurnEnded(_) => self.end_turn(session),
            Event::TurnParked(_)
            | Event::TurnResumed(_)
            | Event::ModelRequested(_)
            | Event::ModelResponded(_)
            | Event::ModelFailed(_)
            | Event::ModelInterrupted(_)
            | Event::ContextShortened(_)
            | Event::CompactionStarted(_)
            | Event::CompactionCompleted(_)
            | Event::CompactionFailed(_)
            | Event::ToolProposed(_)
            | Event::ToolRefused(_)
            | Event::ToolStarted(_)
            | Event::ToolFinished(_)
            | Event::ApprovalRequested(_)
            | Event::ApprovalResolved(_) => self.advance_turn(session, record),
            _ => {}
        }
    }

    /// For `gateway.started` and `log.restored`, which leave steps in flight with nobody.
    pub(crate) fn lose_steps(&mut self, record: &Record) {
        let is_crash =
            matches!(&record.event, Event::GatewayStarted(it) if it.after == PreviousRun::Crash);
        let is_hit =
            |turn: &Turn| is_crash && turn.is_in_flight() && turn.holder == Holder::Gateway;
        let is_hit_again = |turn: &Turn| is_hit(turn) && turn.crashes.count > 0;
        let hit_again = self.turns().filter(|(_, turn)| is_hit_again(turn)).count();
        for turn in self.sessions.values_mut().filter_map(|lane| lane.turn.as_mut()) {
            if is_hit(turn) {
                turn.meet_crash(hit_again == usize::from(is_hit_again(turn)));
            }
            turn.holder.apply(record);
        }
    }

    pub(crate) fn extend_deadlines(&mut self, by: Duration) {
        for turn in self.sessions.values_mut().filter_map(|lane| lane.turn.as_mut()) {
            // A parked turn gets all of its wait back when it goes on.
            if turn.parked_at.is_none() {
                turn.deadline = turn.deadline + by;
            }
            turn.tries_mut().extend_patience(by);
        }
    }

    fn enqueue(&mut self, session: &SessionKey, input: Input) {
        self.sessions.entry(session.clone()).or_default().queue.push_back(input);
        self.queued += 1;
    }

    fn start_turn(&mut self, session: &SessionKey, record: &Record, started: &TurnStarted) {
        let Some(lane) = self.sessions.get_mut(session) else { return };
        let mut read = lane.take(record).into_iter();
        self.queued -= read.len();
        let Some(first) = read.next() else { return };
        let turn = lane.turn.insert(Turn::start(record, started, first.origin));
        turn.others.extend(messages(read));
        self.running[started.lane as usize] += 1;
    }

    fn advance_turn(&mut self, session: &SessionKey, record: &Record) {
        let Some(SessionLane { turn: Some(turn), .. }) = self.sessions.get_mut(session) else {
            return;
        };
        let running = &mut self.running[turn.lane as usize];
        *running -= turn.slots();
        turn.apply(record);
        *running += turn.slots();
    }

    fn steer_turn(&mut self, session: &SessionKey, record: &Record) {
        let Some(lane) = self.sessions.get_mut(session) else { return };
        let read = lane.take(record);
        self.queued -= read.len();
        if let Some(turn) = &mut lane.turn {
            turn.others.extend(messages(read));
            turn.last = record.seq;
        }
    }

    fn end_turn(&mut self, session: &SessionKey) {
        let Some(lane) = self.sessions.get_mut(session) else { return };
        if let Some(turn) = lane.turn.take() {
            self.running[turn.lane as usize] -= turn.slots();
        }
        if lane.queue.is_empty() {
            self.sessions.remove(session);
        }
    }
}
