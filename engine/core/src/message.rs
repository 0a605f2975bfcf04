//! A message at the door: repeat, refusal, or a place in a session's queue.

use clawtrail_projections::InputKind;
use clawtrail_schemas::events::{DropReason, MessageDropped, MessageReceived, RouteDecided};
use clawtrail_schemas::{AccountId, Actor, ChannelId, Content, SessionKey};

use crate::route::{self, Route};
use crate::trail::{Draft, Trail};
use crate::{Message, Receipt, Rules, Source, admission};

impl Message {
    /// What the log keeps of it for good.
    pub fn facts(&self) -> MessageReceived {
        let (channel, account_id) = match &self.source {
            Source::Channel { channel, account } => (channel.clone(), account.clone()),
            Source::Rpc { .. } => (ChannelId::WEBCHAT, AccountId::DEFAULT),
        };
        MessageReceived {
            channel,
            account_id,
            peer: self.inbound.peer.clone(),
            thread_id: self.inbound.thread_id.clone(),
            message_id: self.inbound.id.clone(),
        }
    }
}

/// The part of the decision that needs no state.
pub(crate) fn judge(rules: &Rules, message: &Message) -> Result<Route, DropReason> {
    match &message.source {
        Source::Channel { channel, account } => {
            admission::decide(rules.config.channels.get(channel), &message.inbound)?;
            Ok(route::from_channel(rules, channel, account, &message.inbound))
        }
        Source::Rpc { session } => route::from_rpc(session.as_ref()),
    }
}

pub(crate) fn receive(trail: &mut Trail, message: Message) -> Receipt {
    let facts = message.facts();
    if let Some(seq) = trail.seen(facts.once_key()) {
        return Receipt::Accepted { seq, duplicate: true };
    }
    let config = trail.config_version();
    let actor = message.inbound.sender().cloned().map(match message.source {
        Source::Channel { .. } => Actor::Sender,
        Source::Rpc { .. } => Actor::Token,
    });

    let verdict = judge(&trail.engine.rules, &message)
        .and_then(|route| check_room(trail, &route.session).map(|()| route));
    match verdict {
        Ok(Route { session, matched_by, dm_scope }) => {
            let content = Content::Message { text: message.inbound.text };
            let seq = trail.emit(Draft::by(actor, facts).in_session(&session).content(content));
            trail.emit(Draft::caused(&session, seq, RouteDecided { matched_by, dm_scope, config }));
            Receipt::Accepted { seq, duplicate: false }
        }
        Err(reason) => {
            let seq =
                trail.emit(Draft::by(actor, MessageDropped { message: facts, reason, config }));
            Receipt::Dropped { seq, reason }
        }
    }
}

fn check_room(trail: &Trail, session: &SessionKey) -> Result<(), DropReason> {
    let queued = trail.state().lanes.get(session).map_or(0, |lane| lane.queued(InputKind::Message));
    let has_room = queued < trail.config().messages.queue.cap.get() as usize;
    if has_room { Ok(()) } else { Err(DropReason::QueueFull) }
}
