//! What is remembered of a session, whether or not it has work.

use clawtrail_schemas::events::{CompactionFailure, Purpose, ResetTrigger};
use clawtrail_schemas::{
    Address, AgentId, ChannelId, Event, ModelRef, Passage, PassageKind, ProfileId, Record, Seq,
    SessionKey, Timestamp,
};
use serde::{Deserialize, Serialize};

use crate::Transcript;

/// Above any sensible `historyLimit`.
const OVERHEARD_MAX: usize = 1_000;
const CHILDREN_MAX: usize = 100;
const PROFILES_MAX: usize = 8;

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub transcript: Transcript,
    /// What waits in its queue.
    unread: Vec<Passage>,
    /// What waits for a heartbeat, and so outlasts a stop.
    deferred: Vec<Passage>,
    /// It has had a hook's text since an owner last spoke to it.
    pub has_unseen_hook: bool,
    /// Messages in its group that no turn has read.
    pub overheard: Vec<Passage>,
    /// Its latest event, and how many it has had.
    pub last: Seq,
    pub events: u64,
    /// When its context last began, and when someone last spoke to it.
    pub began_at: Option<Timestamp>,
    pub spoken_to_at: Option<Timestamp>,
    pub last_route: Option<Address>,
    /// In place of its agent's.
    pub model: Option<ModelRef>,
    /// Its latest answer came from a fallback.
    pub on_fallback: bool,
    /// The models found fault with the request of its latest turn.
    pub was_refused: bool,
    /// The keys that have worked for it, the latest last, and that of the latest request.
    pub worked: Vec<ProfileId>,
    asked: Option<ProfileId>,
    pub failed_compactions: Option<FailedCompactions>,
    pub spawned: Option<Spawned>,
    /// The latest sessions that it spawned.
    pub children: Vec<SessionKey>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spawned {
    pub parent: SessionKey,
    pub depth: u32,
    pub above: Vec<AgentId>,
}

/// Those given up since one last worked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedCompactions {
    pub count: u32,
    pub last_at: Timestamp,
    pub last_reason: CompactionFailure,
}

impl Session {
    pub fn depth(&self) -> u32 {
        self.spawned.as_ref().map_or(0, |spawned| spawned.depth)
    }

    /// The other agents that its work has passed through.
    pub fn above(&self) -> &[AgentId] {
        self.spawned.as_ref().map_or(&[], |spawned| &spawned.above)
    }

    /// Takes the events of one session.
    pub fn apply(&mut self, record: &Record) {
        self.last = record.seq;
        self.events += 1;
        self.transcript.apply(record);
        let passage = |kind| Passage::new(record.seq, kind, record.tokens);
        match &record.event {
            Event::MessageReceived(received) => {
                self.began_at.get_or_insert(record.at);
                match received.handling.purpose {
                    Purpose::Turn => {
                        self.spoken_to_at = Some(record.at);
                        self.has_unseen_hook &= !received.handling.owner;
                        self.unread.push(passage(PassageKind::Input));
                    }
                    Purpose::NotMentioned => push_bounded(
                        &mut self.overheard,
                        passage(PassageKind::Aside),
                        OVERHEARD_MAX,
                    ),
                    Purpose::Command => {}
                }
                if received.channel != ChannelId::WEBCHAT && !received.handling.keeps_last_route {
                    self.last_route = Some(received.reply_to());
                }
            }
            Event::MessageForwarded(_) => self.unread.push(passage(PassageKind::Input)),
            Event::ErrandQueued(errand) => {
                self.has_unseen_hook |= !errand.origin.owner;
                let is_read = |passage: &mut Passage| record.inputs.contains(&passage.seq);
                self.unread.extend(self.deferred.extract_if(.., is_read));
                let list = if errand.deferred { &mut self.deferred } else { &mut self.unread };
                list.push(passage(PassageKind::Input));
            }
            Event::AnnounceQueued(_) => self.unread.push(passage(PassageKind::Aside)),
            Event::SessionStopped(_) => self.unread.clear(),
            Event::RouteRecorded(recorded) => self.last_route = Some(recorded.address.clone()),
            // A message joins the conversation when a turn reads it, not when it arrives.
            Event::TurnStarted(started) => {
                let mut read = self.take_overheard(&started.overheard);
                read.extend(self.take_unread(record));
                self.transcript.start_turn(record, started, read);
            }
            Event::TurnSteered(_) => {
                let read = self.take_unread(record);
                self.transcript.passages.extend(read);
            }
            Event::ModelRequested(requested) => self.asked = Some(requested.profile.clone()),
            Event::ModelResponded(_) => {
                if let Some(profile) = self.asked.take() {
                    self.worked.retain(|earlier| *earlier != profile);
                    push_bounded(&mut self.worked, profile, PROFILES_MAX);
                }
            }
            Event::TurnEnded(ended) => {
                self.was_refused =
                    !ended.forgotten && ended.error.as_ref().is_some_and(|it| it.is_refusal());
            }
            Event::FallbackStarted(_) => self.on_fallback = true,
            Event::FallbackEnded(_) => self.on_fallback = false,
            Event::CompactionCompleted(_) => self.failed_compactions = None,
            Event::CompactionFailed(failed) if !failed.will_retry => {
                let count = 1 + self.failed_compactions.map_or(0, |earlier| earlier.count);
                let (last_at, last_reason) = (record.at, failed.reason);
                self.failed_compactions = Some(FailedCompactions { count, last_at, last_reason });
            }
            Event::SessionReset(reset) => {
                // The mention that a reset by the clock comes with may refer to what was just said.
                if reset.trigger == ResetTrigger::Request {
                    self.overheard.clear();
                }
                (self.worked, self.on_fallback, self.failed_compactions) = Default::default();
                self.has_unseen_hook = false;
                (self.began_at, self.spoken_to_at) = (Some(record.at), Some(record.at));
                if reset.model.is_some() || self.spawned.is_none() {
                    self.model.clone_from(&reset.model);
                }
            }
            Event::SessionErased(_) => {
                (self.overheard, self.began_at, self.failed_compactions) = Default::default();
                (self.deferred, self.has_unseen_hook) = Default::default();
            }
            Event::SpawnGranted(granted) => {
                push_bounded(&mut self.children, granted.child.clone(), CHILDREN_MAX)
            }
            Event::SubagentRegistered(registered) => {
                self.spawned = Some(Spawned {
                    parent: registered.parent.clone(),
                    depth: registered.depth,
                    above: registered.above.clone(),
                });
                self.model = Some(registered.model.clone());
                self.unread.push(passage(PassageKind::Input));
            }
            _ => {}
        }
    }

    /// Removes what a record reads, its cause first.
    fn take_unread(&mut self, record: &Record) -> Vec<Passage> {
        let take = |seq: &Seq| {
            let index = self.unread.iter().position(|passage| passage.seq == *seq)?;
            Some(self.unread.remove(index))
        };
        record.cause.iter().chain(&record.inputs).filter_map(take).collect()
    }

    /// Any that are older than those read will never be read.
    fn take_overheard(&mut self, read: &[Seq]) -> Vec<Passage> {
        let passed = self.overheard.partition_point(|passage| Some(&passage.seq) <= read.last());
        self.overheard.drain(..passed).filter(|passage| read.contains(&passage.seq)).collect()
    }
}

fn push_bounded<T>(list: &mut Vec<T>, item: T, length_max: usize) {
    if list.len() == length_max {
        list.remove(0);
    }
    list.push(item);
}
