//! How much of one person's events can be shown without disclosing anyone else.
//!
//! A model may repeat anything that it has read. So once others' words have reached a session,
//! all that is said there is withheld, but for the person's own messages.

use clawtrail_schemas::{Actor, Event, Record, Seq, SessionKey};
use foldhash::HashSet;
use serde_json::Value;

use super::Shown;
use crate::log::Stored;

#[derive(Default)]
pub(super) struct Personal {
    /// Their messages.
    messages: HashSet<Seq>,
    /// The chats that they wrote in.
    chats: HashSet<String>,
    /// The sessions that they wrote in, and those of their subagents.
    sessions: HashSet<String>,
    /// By [`SessionKey::index_hash`], the sessions that others' words have reached.
    shared: HashSet<i64>,
    /// Their events in such sessions, which carry that to any session that they lead to.
    mixed: HashSet<Seq>,
    turns: HashSet<Seq>,
}

impl Personal {
    /// Takes every event of the log, in order.
    pub fn judge(&mut self, event: &Stored, is_theirs: bool) -> Shown {
        let record = &event.record;
        let brings_others = match is_theirs {
            true => self.draws_on_others(record),
            false => record.tokens > 0 || matches!(record.event, Event::CompactionBranched(_)),
        };
        if brings_others {
            self.shared.extend(record.session.as_ref().map(SessionKey::index_hash));
        }
        if !is_theirs {
            return Shown::Nothing;
        }
        self.learn_from(record);
        let is_mixed = record.session.as_ref().is_some_and(|session| self.is_shared(session));
        if is_mixed {
            self.mixed.insert(record.seq);
        }

        let facts = serde_json::from_str(&event.facts);
        match &record.event {
            Event::MessageReceived(_) | Event::MessageDropped(_) => Shown::Everything,
            Event::TurnEnded(ended) if !self.turns.contains(&ended.turn) => Shown::Nothing,
            Event::ApprovalResolved(_) if self.is_by_another_sender(record) => Shown::Nothing,
            _ if facts.is_ok_and(|facts| self.names_others("", &facts)) => Shown::Nothing,
            event if !is_mixed && is_conversation(event) => Shown::Everything,
            _ => Shown::Facts,
        }
    }

    fn learn_from(&mut self, record: &Record) {
        match &record.event {
            Event::MessageReceived(received) => {
                self.messages.insert(record.seq);
                self.chats.insert(received.reply_to().to.to_string());
                self.sessions.extend(record.session.as_ref().map(SessionKey::to_string));
            }
            Event::MessageDropped(dropped) => {
                self.chats.insert(dropped.message.reply_to().to.to_string());
            }
            Event::SpawnGranted(granted) => {
                self.sessions.insert(granted.child.to_string());
            }
            Event::TurnStarted(_) => {
                self.turns.insert(record.seq);
            }
            _ => {}
        }
    }

    fn draws_on_others(&self, record: &Record) -> bool {
        let source = match &record.event {
            Event::ToolStarted(started) => started.source.as_ref(),
            Event::SubagentRegistered(registered) => Some(&registered.parent),
            Event::AnnounceQueued(announce) => Some(&announce.child),
            _ => None,
        };
        source.is_some_and(|source| self.is_shared(source))
            || record.cause.iter().chain(&record.inputs).any(|seq| self.mixed.contains(seq))
    }

    /// Such an event holds that sender's id.
    fn is_by_another_sender(&self, record: &Record) -> bool {
        matches!(record.actor, Some(Actor::Sender(_)))
            && !record.inputs.iter().any(|input| self.messages.contains(input))
    }

    fn is_shared(&self, session: &SessionKey) -> bool {
        self.shared.contains(&session.index_hash())
    }

    /// Searches the JSON and not the types, so that it also holds for a field that is added later.
    fn names_others(&self, key: &str, facts: &Value) -> bool {
        match facts {
            Value::String(chat) if key == "to" => !self.chats.contains(chat),
            Value::String(text) => text.starts_with("agent:") && !self.sessions.contains(text),
            Value::Array(items) => items.iter().any(|item| self.names_others(key, item)),
            Value::Object(fields) => fields.iter().any(|(key, it)| self.names_others(key, it)),
            Value::Null | Value::Bool(_) | Value::Number(_) => false,
        }
    }
}

/// Not so summaries, prompts, tool results and servers' errors, which can hold anything. Nor a
/// command as its tool read it, which names the machine's paths; the reply has it as it was written.
fn is_conversation(event: &Event) -> bool {
    match event {
        Event::ModelResponded(responded) => !responded.summary,
        Event::MessageForwarded(_)
        | Event::CommandHandled(_)
        | Event::PairingRequested(_)
        | Event::SubagentRegistered(_)
        | Event::AnnounceQueued(_)
        | Event::TurnEnded(_)
        | Event::DeliveryPlanned(_) => true,
        _ => false,
    }
}
