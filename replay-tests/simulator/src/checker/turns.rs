//! One turn at a time in a session, each input read once, and lanes neither overfull nor idle.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use clawtrail_schemas::config::Config;
use clawtrail_schemas::events::{Lane, Purpose};
use clawtrail_schemas::{AgentId, Event, Record, Seq, SessionKey, Timestamp};

use super::pauses::Pauses;
use super::runs::Runs;

#[derive(Default)]
pub struct Turns {
    /// Oldest first. A session with none is left out.
    unread: BTreeMap<SessionKey, Vec<Input>>,
    running: BTreeMap<SessionKey, Turn>,
    /// Errands that wait for a heartbeat, with their sessions.
    deferred: BTreeMap<Seq, SessionKey>,
    /// Those of them whose heartbeat is queued, so that a stop drops them with it.
    called_for: BTreeSet<Seq>,
    paused_at: Option<Timestamp>,
}

struct Input {
    seq: Seq,
    /// The message that it came of.
    message: Seq,
    is_written: bool,
    quiet_until: Option<Timestamp>,
}

struct Turn {
    id: Seq,
    lane: Lane,
    deadline: Timestamp,
    /// Since when it has waited for a person, and whether they have answered.
    parked: Option<(Timestamp, bool)>,
}

impl Turns {
    pub fn committed(&mut self, record: &Record, config: &Config) {
        let seq = record.seq;
        self.make_up_for_lost_time(record);
        let Some(session) = &record.session else { return };
        self.follow_approval(session, record, config);
        let is_in_turn = self.running.contains_key(session);
        let mut enqueue = |message, quiet_until| {
            let queue = self.unread.entry(session.clone()).or_default();
            let is_written = matches!(record.event, Event::MessageReceived(_));
            queue.push(Input { seq, message, is_written, quiet_until });
        };
        match &record.event {
            Event::MessageReceived(received) if received.handling.purpose == Purpose::Turn => {
                enqueue(seq, received.handling.quiet_until);
                let written = self.unread[session].iter().filter(|input| input.is_written);
                let cap = config.messages.queue.cap.get() as usize;
                assert!(written.count() <= cap, "{seq} overfills its queue");
            }
            Event::MessageForwarded(forwarded) => enqueue(forwarded.origin.message, None),
            Event::SubagentRegistered(registered) => enqueue(registered.origin.message, None),
            Event::AnnounceQueued(announce) => enqueue(announce.origin.message, None),
            Event::CompactionRequested(requested) => enqueue(requested.origin.message, None),
            Event::ErrandQueued(errand) if errand.deferred => {
                drop(self.deferred.insert(seq, session.clone()))
            }
            Event::ErrandQueued(_) => {
                enqueue(seq, None);
                self.called_for.extend(&record.inputs);
            }
            Event::TurnStarted(started) => {
                assert!(!is_in_turn, "{seq} starts a second turn in its session");
                assert!(self.has_room(started.lane, config), "{seq} overfills its lane");
                let oldest = self.unread.get(session).map(|queue| queue[0].seq);
                assert_eq!(record.cause, oldest, "{seq} does not begin with the oldest input");
                let quiet_until = self.read(session, record);
                assert!(quiet_until <= Some(record.at), "{seq} does not wait for quiet");
                let turn =
                    Turn { id: seq, lane: started.lane, deadline: started.deadline, parked: None };
                self.running.insert(session.clone(), turn);
            }
            Event::TurnSteered(_) => {
                assert!(is_in_turn, "{seq} steers no turn");
                self.read(session, record);
            }
            Event::TurnEnded(ended) => {
                let running = self.running.remove(session).map(|turn| turn.id);
                assert_eq!(running, Some(ended.turn), "{seq} ends a turn that is not running");
            }
            Event::SessionStopped(_) => {
                assert!(!is_in_turn, "{seq} leaves a turn running");
                self.unread.remove(session);
                self.deferred
                    .retain(|seq, other| other != session || !self.called_for.contains(seq));
            }
            Event::SessionErased(_) if !is_in_turn => {
                self.deferred.retain(|_, other| other != session)
            }
            Event::SessionReset(_)
            | Event::SessionErased(_)
            | Event::ContentErased(_)
            | Event::CompactionRestored(_) => {
                assert!(!is_in_turn, "{seq} resets under a running turn")
            }
            Event::ModelRequested(_) | Event::ToolStarted(_) | Event::ToolFinished(_) => {
                assert!(is_in_turn, "{seq} is a step outside any turn");
            }
            _ => {}
        }
    }

    pub fn round_is_over(&self, now: Timestamp, config: &Config, runs: &Runs, pauses: &Pauses) {
        for (session, turn) in &self.running {
            match turn.parked {
                None if pauses.may_be_held_back(session) => {}
                None => assert!(turn.deadline > now, "turn {} outlives its deadline", turn.id),
                Some((_, true)) => {
                    assert!(!self.has_room(turn.lane, config), "turn {} does not go on", turn.id)
                }
                Some((_, false)) => {}
            }
        }
        for (session, queue) in &self.unread {
            let is_ready = !self.running.contains_key(session)
                && queue.iter().all(|input| input.quiet_until <= Some(now));
            let oldest = &queue[0];
            let lane = match session.rest().split(':').next() {
                _ if runs.serves(session, oldest.message) => Lane::Subagent,
                Some("cron") => Lane::Cron,
                Some("hook") => Lane::Hook,
                _ => Lane::Main,
            };
            assert!(!(is_ready && self.has_room(lane, config)), "{} waits for nothing", oldest.seq);
        }
    }

    pub fn all_work_has_ended(&self) {
        assert_eq!(self.running.keys().next(), None, "a turn never ends");
        assert_eq!(self.unread.keys().next(), None, "an input is never read");
        // An agent that has left the config has no heartbeat to wait for.
        let unread = self.deferred.iter().find(|(_, session)| session.agent() == AgentId::MAIN);
        assert_eq!(unread, None, "a deferred errand is never read");
    }

    fn make_up_for_lost_time(&mut self, record: &Record) {
        let lost = match (&record.event, self.paused_at) {
            (Event::GatewayStarted(started), None) => Duration::from_millis(started.downtime_ms),
            (Event::GatewayPaused(_), _) => return self.paused_at = Some(record.at),
            (Event::GatewayResumed(_), _) => record.at.since(self.paused_at.take().unwrap()),
            _ => return,
        };
        for turn in self.running.values_mut().filter(|turn| turn.parked.is_none()) {
            turn.deadline = turn.deadline + lost;
        }
    }

    fn has_room(&self, lane: Lane, config: &Config) -> bool {
        let width = match lane {
            Lane::Cron => config.cron.max_concurrent_runs,
            Lane::Main | Lane::Hook => config.agents.defaults.max_concurrent,
            Lane::Subagent => config.agents.defaults.subagents.max_concurrent,
        };
        let in_slots = self.running.values().filter(|it| it.lane == lane && it.parked.is_none());
        in_slots.count() < width.get() as usize
    }

    fn follow_approval(&mut self, session: &SessionKey, record: &Record, config: &Config) {
        let Some(&Turn { lane, parked, .. }) = self.running.get(session) else { return };
        let has_room = self.has_room(lane, config);
        let turn = self.running.get_mut(session).unwrap();
        match (&record.event, parked) {
            (Event::ApprovalRequested(_) | Event::TurnParked(_), _) => {
                turn.parked = Some((record.at, false))
            }
            // An operator's word, and a restore, do not wait for a slot.
            (Event::TurnResumed(_) | Event::ToolFinished(_), Some((since, is_answered)))
                if is_answered || record.actor.is_some() =>
            {
                (turn.parked, turn.deadline) = (None, turn.deadline + record.at.since(since));
            }
            (Event::ApprovalResolved(_), Some((since, _))) => turn.parked = Some((since, true)),
            (Event::ToolProposed(_) | Event::ToolRefused(_), Some((since, is_answered))) => {
                assert!(is_answered && has_room, "{} goes on too soon", record.seq);
                (turn.parked, turn.deadline) = (None, turn.deadline + record.at.since(since));
            }
            _ => {}
        }
    }

    /// Returns until when the inputs that it reads asked for quiet.
    fn read(&mut self, session: &SessionKey, record: &Record) -> Option<Timestamp> {
        let mut queue = self.unread.remove(session).unwrap_or_default();
        let mut quiet_until = None;
        for seq in record.cause.iter().chain(&record.inputs) {
            if self.deferred.remove(seq).as_ref() == Some(session) {
                continue;
            }
            let Some(index) = queue.iter().position(|input| input.seq == *seq) else {
                panic!("{} reads {seq}, which is not waiting in its session", record.seq);
            };
            quiet_until = quiet_until.max(queue.remove(index).quiet_until);
        }
        if !queue.is_empty() {
            self.unread.insert(session.clone(), queue);
        }
        quiet_until
    }
}
