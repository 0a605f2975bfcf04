//! Conversations that were bound to a session at run time.

use std::collections::BTreeMap;

use clawtrail_schemas::{Address, Event, Record, Seq, SessionKey, Timestamp, to_json};
use serde::{Deserialize, Serialize};

/// By the address as JSON, since a snapshot's keys must be text.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conversations(BTreeMap<String, BoundConversation>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BoundConversation {
    pub address: Address,
    pub session: SessionKey,
    pub bound: Seq,
    pub bound_at: Timestamp,
    pub used_at: Timestamp,
}

impl Conversations {
    pub fn get(&self, address: &Address) -> Option<&BoundConversation> {
        if self.0.is_empty() { None } else { self.0.get(&to_json(address)) }
    }

    pub fn iter(&self) -> impl Iterator<Item = &BoundConversation> {
        self.0.values()
    }

    pub(crate) fn apply(&mut self, session: &SessionKey, record: &Record) {
        match &record.event {
            Event::ConversationBound(bound) => {
                let (address, session) = (bound.address.clone(), session.clone());
                let (bound, bound_at, used_at) = (record.seq, record.at, record.at);
                self.0.insert(
                    to_json(&address),
                    BoundConversation { address, session, bound, bound_at, used_at },
                );
            }
            Event::ConversationUnbound(unbound) => drop(self.0.remove(&to_json(&unbound.address))),
            Event::MessageReceived(received) if !self.0.is_empty() => {
                if let Some(conversation) = self.0.get_mut(&to_json(&received.reply_to())) {
                    conversation.used_at = record.at;
                }
            }
            _ => {}
        }
    }
}
