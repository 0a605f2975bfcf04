//! Messages and their routes, as sentences.

use clawtrail_schemas::events::{
    DefaultBy, MatchedBy, MessageDropped, MessageReceived, Purpose, RouteDecided, RouteStep,
    ScopeBy, code,
};
use clawtrail_schemas::{Actor, PeerKind, Record};

pub(super) fn received(record: &Record, message: &MessageReceived) -> String {
    let (who, place) = (sender(record, message), place(message));
    match message.handling.purpose {
        Purpose::Turn => format!("{who} writes {place}"),
        Purpose::NotMentioned => format!("{who} writes {place}, to no agent"),
        Purpose::Command => format!("{who} gives a command {place}"),
    }
}

pub(super) fn dropped(record: &Record, dropped: &MessageDropped) -> String {
    let (who, place) = (sender(record, &dropped.message), place(&dropped.message));
    format!("{who} is turned away {place}: {}", dropped.reason)
}

fn sender(record: &Record, message: &MessageReceived) -> String {
    match &record.actor {
        Some(Actor::Token(name)) => name.to_string(),
        Some(Actor::Sender(id)) if !message.anonymous => id.to_string(),
        _ => "someone".to_owned(),
    }
}

fn place(MessageReceived { channel, account_id, peer, thread_id, .. }: &MessageReceived) -> String {
    let chat = match peer.kind {
        PeerKind::Direct => String::new(),
        kind => format!("in {} {} ", kind.as_str(), peer.id),
    };
    let thread = thread_id.as_ref().map(|id| format!(", thread {id}")).unwrap_or_default();
    format!("{chat}on {channel}/{account_id}{thread}")
}

pub(super) fn routed(record: &Record, route: &RouteDecided) -> String {
    let agent = record.agent().map(|agent| agent.to_string()).unwrap_or_default();
    let mut reasons: Vec<_> = route.steps.iter().map(|step| route_step(step, route)).collect();
    reasons
        .extend((route.matched_by == MatchedBy::Explicit).then(|| "the client chose".to_owned()));
    let tier = match route.matched_by {
        MatchedBy::Explicit | MatchedBy::Default => String::new(),
        tier => format!(" by {}", code(&tier)),
    };
    format!("routed to agent {agent}{tier}: {}", reasons.join("; "))
}

pub(crate) fn route_step(step: &RouteStep, route: &RouteDecided) -> String {
    match step {
        RouteStep::Binding(index) => format!("bindings[{index}] fits best"),
        RouteStep::Default(DefaultBy::Marked) => "the agent marked default takes it".to_owned(),
        RouteStep::Default(DefaultBy::SystemAgent) => "the system agent takes it".to_owned(),
        RouteStep::Default(DefaultBy::SoleAgent) => "the only agent takes it".to_owned(),
        RouteStep::ImpliedBinding => {
            "the agent marked default is bound to the whole channel".to_owned()
        }
        RouteStep::TopicAgent(agent) => format!("the topic names {agent}"),
        RouteStep::Scope(by) => {
            let why = match by {
                ScopeBy::Binding => "as the binding says",
                ScopeBy::Config => "as the config says",
                ScopeBy::SoleOwner => "for the sole owner",
                ScopeBy::SafeDefault => "since dmScope is unset",
                ScopeBy::UnboundAccount => "since the account is unbound and not the default",
            };
            format!("scope {}, {why}", route.dm_scope.as_ref().map_or("main".to_owned(), code))
        }
        RouteStep::IdentityLink(index) => format!("identity link {index} names the peer"),
        RouteStep::Thread => "the thread has its own session".to_owned(),
        RouteStep::ConfiguredBinding(index) => {
            format!("the conversation is pinned by bindings[{index}]")
        }
        RouteStep::ConversationBinding(seq) => format!("the conversation was bound by event {seq}"),
    }
}
