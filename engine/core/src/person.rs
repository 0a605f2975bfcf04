//! Someone who has written to the gateway, under every id that is linked to theirs.

use std::collections::BTreeSet;

use clawtrail_schemas::{Actor, ChannelId, Event, ExternalId, Record};

use crate::Rules;
use crate::rules::without_channel;

pub type Sender = (ChannelId, ExternalId);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Person {
    pub senders: BTreeSet<Sender>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Linked(String),
    Lone(ChannelId, String),
}

impl Person {
    /// Of a message, whether or not it was admitted.
    pub fn sender_of(record: &Record) -> Option<Sender> {
        let message = match &record.event {
            Event::MessageReceived(received) => received,
            Event::MessageDropped(dropped) => &dropped.message,
            _ => return None,
        };
        match record.actor.as_ref()? {
            Actor::Sender(id) | Actor::Token(id) => Some((message.channel.clone(), id.clone())),
            Actor::Hook(_) | Actor::ConfigFile | Actor::Gateway => None,
        }
    }

    /// `typed` is an id, `channel:id`, or a name in `session.identityLinks`. `known` are all the
    /// senders in the log. The error says what to type instead.
    pub fn find(rules: &Rules, typed: &str, known: &BTreeSet<Sender>) -> Result<Self, String> {
        let typed = typed.trim();
        let is_named = |sender: &&Sender| {
            let (channel, id) = sender;
            let as_typed = [Some(typed), without_channel(typed, channel)].into_iter().flatten();
            let mut ids = as_typed.filter_map(|id| id.parse().ok());
            ids.any(|entry| entry == *id || rules.names(&entry, channel, id))
                || identity(rules, sender) == Identity::Linked(typed.to_lowercase())
        };
        let mut meant: Vec<_> = known.iter().filter(is_named).cloned().collect();
        // One of their ids may never have been used.
        let qualified = typed
            .split_once(':')
            .and_then(|(channel, id)| channel.parse().ok().zip(id.parse().ok()));
        meant.extend(qualified.filter(|it| matches!(identity(rules, it), Identity::Linked(_))));

        let identities: BTreeSet<_> = meant.iter().map(|sender| identity(rules, sender)).collect();
        let senders: BTreeSet<_> = known
            .iter()
            .filter(|sender| identities.contains(&identity(rules, sender)))
            .cloned()
            .collect();
        match identities.len() {
            2.. => {
                let each: BTreeSet<_> =
                    meant.iter().map(|(channel, id)| format!("{channel}:{id}")).collect();
                Err(format!(
                    "{typed:?} could be several people; write one of {}",
                    Vec::from_iter(each).join(", ")
                ))
            }
            _ if senders.is_empty() => Err(format!(
                "nobody has written as {typed:?}; write an id as `events` shows it, `channel:id`, or a name in session.identityLinks"
            )),
            _ => Ok(Self { senders }),
        }
    }

    /// Also true of a linked id that had not been used when they were found.
    pub fn goes_by(&self, rules: &Rules, sender: &Sender) -> bool {
        self.senders.first().is_some_and(|known| identity(rules, known) == identity(rules, sender))
    }

    pub fn wrote(&self, record: &Record) -> bool {
        Self::sender_of(record).is_some_and(|sender| self.senders.contains(&sender))
    }
}

fn identity(rules: &Rules, (channel, id): &Sender) -> Identity {
    let is_exact = rules.has_exact_ids(channel);
    match rules.routes.link_name(channel, id, is_exact) {
        Some(name) => Identity::Linked(name.to_owned()),
        None if is_exact => Identity::Lone(channel.clone(), id.to_string()),
        None => Identity::Lone(channel.clone(), id.as_str().trim().to_lowercase()),
    }
}
