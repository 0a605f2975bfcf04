//! A message at the door: a repeat, a refusal, a command, or a place in a session's queue.

use std::time::Duration;

use clawtrail_projections::BoundConversation;
use clawtrail_schemas::config::QueueMode;
use clawtrail_schemas::events::{
    DropReason, Handling, MessageDropped, MessageReceived, Purpose, RouteDecided,
};
use clawtrail_schemas::{
    AccountId, Actor, Address, ChannelId, Content, ExternalId, Inbound, Peer, PeerKind, SessionKey,
    Timestamp, TokenName,
};

use crate::door::{Knock, Words};
use crate::route::{self, Route, Target};
use crate::trail::{Draft, Trail, Why};
use crate::{
    Message, Permission, Receipt, Rules, Source, admission, chat_command, conversation, delivery,
    pairing, session,
};

const COLLECT_QUIET_MS: u32 = 500;
const QUEUE_IS_FULL: &str = "Too many messages are waiting, so I could not take that one. Please send it again once I have answered.";

impl Message {
    /// The token is the peer, so two tokens' keys never meet.
    pub fn from_rpc(token: TokenName, target: Target, key: ExternalId, text: String) -> Self {
        let peer = Peer { kind: PeerKind::Direct, id: token.clone().into() };
        Self { source: Source::Rpc { token, target }, inbound: Inbound::new(key, peer, text) }
    }

    /// What the log keeps of it for good, before anything is decided.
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
            context: self.inbound.context.clone(),
            mentioned: self.inbound.mentioned,
            anonymous: self.inbound.sender().is_none(),
            handling: Handling::default(),
        }
    }

    pub fn route(
        &self,
        rules: &Rules,
        bound: Option<&BoundConversation>,
    ) -> Result<Route, DropReason> {
        match &self.source {
            Source::Channel { channel, account } => {
                let inbound = &self.inbound;
                let (peer, thread, context) =
                    (&inbound.peer, inbound.thread_id.as_ref(), &inbound.context);
                route::decide(
                    rules,
                    route::Request { channel, account, peer, thread, context },
                    bound,
                )
            }
            Source::Rpc { target, .. } => route::from_rpc(rules, target),
        }
    }

    fn target(&self) -> Option<&Target> {
        match &self.source {
            Source::Channel { .. } => None,
            Source::Rpc { target, .. } => Some(target),
        }
    }

    fn is_from_rpc(&self) -> bool {
        self.target().is_some()
    }

    fn actor(&self) -> Actor {
        match &self.source {
            Source::Channel { .. } => {
                Actor::Sender(self.inbound.sender().unwrap_or(&self.inbound.peer.id).clone())
            }
            Source::Rpc { token, .. } => token.clone().into(),
        }
    }
}

pub(crate) fn receive(trail: &mut Trail, message: Message) -> Receipt {
    if let Source::Rpc { token, .. } = &message.source
        && let Err(reason) = Permission::OPERATE.check(token, &trail.state().tokens)
    {
        return Receipt::Refused(reason);
    }
    let mut facts = message.facts();
    if let Some(seq) = trail.seen(facts.once_key()) {
        return Receipt::Accepted { seq, duplicate: true };
    }
    let (Route { session, reasons }, handling) = match judge(trail, &message, &facts) {
        Ok(verdict) => verdict,
        Err(DropReason::GroupNotAllowed | DropReason::GroupsDisabled)
            if is_overheard(trail, &message, &facts) =>
        {
            return Receipt::Refused("its chat is not admitted".to_owned());
        }
        Err(reason) => return drop_message(trail, &message, facts, reason),
    };
    if handling.purpose == Purpose::Turn && is_overloaded(trail, &facts.reply_to()) {
        return Receipt::Busy;
    }
    let due_reset =
        session::due_reset(trail, &session, &facts).filter(|_| handling.purpose == Purpose::Turn);
    let command = chat_command::parse(&trail.engine.rules, &facts, &message.inbound.text);
    let command = command.map(|command| (command, message.inbound.clone()));
    facts.handling = handling;
    let actor = message.actor();
    let origin = facts.origin(trail.next_seq(), Some(&actor));

    let from = message.inbound.speaker().cloned();
    let draft = Draft::caused(&session, actor.clone(), facts);
    let Inbound { text, images, .. } = message.inbound;
    let seq = trail.emit(draft.content(Content::Message { text, from, images }));
    trail.emit(Draft::caused(
        &session,
        seq,
        RouteDecided { config: trail.config_version(), ..reasons },
    ));
    if let Some((command, inbound)) = command {
        chat_command::run(trail, &session, &origin, actor, command, inbound);
    } else if let Some(trigger) = due_reset {
        session::reset(trail, &session, seq.into(), trigger, None);
    }
    Receipt::Accepted { seq, duplicate: false }
}

/// Replies count for their own account only, so that one that is down holds up no other.
pub(crate) fn is_overloaded(trail: &Trail, reply_to: &Address) -> bool {
    let (state, most) = (trail.state(), trail.config().clawtrail.max_queued.get() as usize);
    state.lanes.queued().max(state.deliveries.count_unsent(&reply_to.account())) >= most
}

fn judge(
    trail: &mut Trail,
    message: &Message,
    facts: &MessageReceived,
) -> Result<(Route, Handling), DropReason> {
    let sender = message.inbound.sender();
    let knock = Knock { facts, sender, target: message.target() };
    knock.admit(&trail.engine.rules, trail.state())?;
    conversation::expire_if_due(trail, &facts.reply_to());
    let (rules, state) = (&trail.engine.rules, trail.state());
    let route = knock.route(rules, state)?;
    let purpose =
        knock.purpose(rules, state, &route.session, Words::Text(&message.inbound.text))?;

    let queue = &rules.config.messages.queue;
    let mode = queue.by_channel.get(&facts.channel).copied().unwrap_or(queue.mode);
    let handling = Handling {
        purpose,
        mode,
        quiet_until: quiet_until(trail, message, &facts.channel, &route.session, mode)
            .filter(|_| purpose == Purpose::Turn),
        owner: knock.is_owner(rules),
        keeps_last_route: route.session.is_main()
            && admission::is_guest(rules, &facts.reply_to(), facts.peer.kind, sender),
    };
    Ok((route, handling))
}

fn quiet_until(
    trail: &Trail,
    message: &Message,
    channel: &ChannelId,
    session: &SessionKey,
    mode: QueueMode,
) -> Option<Timestamp> {
    let messages = &trail.config().messages;
    // A client's message is whole; people on a channel type theirs in pieces.
    let for_all = messages.inbound.debounce_ms.filter(|_| !message.is_from_rpc());
    let debounce = messages.inbound.by_channel.get(channel).copied().or(for_all).or(trail
        .engine
        .rules
        .channel(channel)
        .debounce_ms);
    let collects = mode == QueueMode::Collect && trail.state().lanes.get(session).is_some();
    let collect = collects.then(|| {
        messages.queue.debounce_ms_by_channel.get(channel).copied().unwrap_or(COLLECT_QUIET_MS)
    });
    debounce
        .max(collect)
        .filter(|millis| *millis > 0)
        .map(|millis| trail.now + Duration::from_millis(millis.into()))
}

/// A bot hears all that is said where it is a member, and the log would keep each line for good.
fn is_overheard(trail: &Trail, message: &Message, facts: &MessageReceived) -> bool {
    let (rules, text) = (&trail.engine.rules, &message.inbound.text);
    let names_agent = |route: Route| rules.is_mentioned(&route.session.agent(), text);
    trail.state().channels.get(&facts.channel, &facts.account_id).is_some()
        && !facts.mentioned
        && chat_command::parse(rules, facts, text).is_none()
        && !message.route(rules, None).is_ok_and(names_agent)
}

fn drop_message(
    trail: &mut Trail,
    message: &Message,
    facts: MessageReceived,
    reason: DropReason,
) -> Receipt {
    let stranger = facts
        .paired_sender(message.inbound.sender())
        .filter(|_| reason == DropReason::PairingRequired);
    let (reason, needs_code) = stranger
        .as_ref()
        .map_or((reason, false), |stranger| pairing::judge(trail.state(), trail.now, stranger));
    let address = facts.reply_to();
    let (target, config) = (message.target().cloned().map(Into::into), trail.config_version());
    let dropped = MessageDropped { message: facts, target, reason, config };
    let seq = trail.emit(Draft::new(Why::Actor(message.actor()), dropped));
    if let Some(stranger) = stranger.filter(|_| needs_code) {
        pairing::request(trail, seq, stranger, &address);
    }
    // A chat's message has no answer to carry the refusal. One notice at a time does for a flood.
    if reason == DropReason::QueueFull
        && trail.state().channels.of(&address.account()).is_some()
        && trail.state().deliveries.first_for(&address).is_none()
    {
        delivery::notify(trail, seq, &address, message.inbound.peer.kind, Some(QUEUE_IS_FULL));
    }
    Receipt::Dropped { seq, reason }
}
