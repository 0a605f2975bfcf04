//! What is remembered of a session, whether or not it has work.

use clawtrail_schemas::events::{Purpose, ResetTrigger};
use clawtrail_schemas::{Address, ChannelId, Event, ModelRef, Record, Seq, SessionKey, Timestamp};

/// Above any sensible `historyLimit`.
const OVERHEARD_MAX: usize = 1_000;
const CHILDREN_MAX: usize = 100;

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Session {
    /// The events whose content makes up the conversation, in the order that the model reads it.
    pub transcript: Vec<Seq>,
    /// How many of them came before the latest turn.
    pub before_turn: usize,
    /// Messages in its group that no turn has read.
    pub overheard: Vec<Seq>,
    /// Its latest event.
    pub last: Seq,
    /// When its context last began, and when someone last spoke to it.
    pub began_at: Option<Timestamp>,
    pub spoken_to_at: Option<Timestamp>,
    pub last_route: Option<Address>,
    /// In place of its agent's.
    pub model: Option<ModelRef>,
    /// The size of the context at the latest reply.
    pub context_tokens: u64,
    pub spawned: Option<Spawned>,
    /// The latest sessions that it spawned.
    pub children: Vec<SessionKey>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spawned {
    pub parent: SessionKey,
    pub depth: u32,
}

impl Session {
    pub fn depth(&self) -> u32 {
        self.spawned.as_ref().map_or(0, |spawned| spawned.depth)
    }

    /// Takes the events of one session.
    pub fn apply(&mut self, record: &Record) {
        self.last = record.seq;
        let read = record.cause.iter().chain(&record.inputs);
        match &record.event {
            Event::MessageReceived(received) => {
                self.began_at.get_or_insert(record.at);
                match received.handling.purpose {
                    Purpose::Turn => self.spoken_to_at = Some(record.at),
                    Purpose::NotMentioned => {
                        push_bounded(&mut self.overheard, record.seq, OVERHEARD_MAX)
                    }
                    Purpose::Command => {}
                }
                if received.channel != ChannelId::WEBCHAT && !received.handling.keeps_last_route {
                    self.last_route = Some(received.reply_to());
                }
            }
            Event::RouteRecorded(recorded) => self.last_route = Some(recorded.address.clone()),
            // A message joins the conversation when a turn reads it, not when it arrives.
            Event::TurnStarted(started) => {
                self.before_turn = self.transcript.len();
                self.transcript.extend(started.overheard.iter().chain(read));
                if let Some(latest) = started.overheard.last() {
                    self.overheard.retain(|seq| seq > latest);
                }
            }
            Event::TurnSteered(_) => self.transcript.extend(read),
            Event::TurnEnded(ended) if ended.forgotten => {
                self.transcript.truncate(self.before_turn)
            }
            Event::ModelResponded(responded) => {
                let usage = responded.usage;
                self.context_tokens =
                    usage.input.saturating_add(usage.cached).saturating_add(usage.output);
                self.transcript.push(record.seq);
            }
            Event::ToolFinished(_) => self.transcript.push(record.seq),
            Event::SessionReset(reset) => {
                self.transcript.clear();
                // The mention that a reset by the clock comes with may refer to what was just said.
                if reset.trigger == ResetTrigger::Request {
                    self.overheard.clear();
                }
                (self.before_turn, self.context_tokens) = (0, 0);
                (self.began_at, self.spoken_to_at) = (Some(record.at), Some(record.at));
                if reset.model.is_some() || self.spawned.is_none() {
                    self.model.clone_from(&reset.model);
                }
            }
            Event::SpawnGranted(granted) => {
                push_bounded(&mut self.children, granted.child.clone(), CHILDREN_MAX)
            }
            Event::SubagentRegistered(registered) => {
                self.spawned =
                    Some(Spawned { parent: registered.parent.clone(), depth: registered.depth });
                self.model = Some(registered.model.clone());
                self.transcript.clone_from(&registered.forked);
            }
            _ => {}
        }
    }
}

fn push_bounded<T>(list: &mut Vec<T>, item: T, length_max: usize) {
    if list.len() == length_max {
        list.remove(0);
    }
    list.push(item);
}
