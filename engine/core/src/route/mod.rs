//! Which agent and session a message belongs to, and each step of the reasoning.

mod identity;
mod key;
mod table;
mod target;

pub(crate) use table::Table;
pub use table::{Mismatch, default_account, default_agent};
pub use target::Target;

use clawtrail_projections::BoundConversation;
use clawtrail_schemas::config::{BindingSession, DmScope, GroupScope};
use clawtrail_schemas::events::{
    DropReason, LastRoutePolicy, MatchedBy, MessageReceived, RouteDecided, RouteStep, ScopeBy,
};
use clawtrail_schemas::{
    AccountId, AgentId, ChannelId, Digest, ExternalId, Peer, PeerKind, RouteContext, Seq,
    SessionKey, Topic,
};
use serde::Serialize;

use self::key::Key;
use crate::Rules;

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub channel: &'a ChannelId,
    pub account: &'a AccountId,
    pub peer: &'a Peer,
    pub thread: Option<&'a ExternalId>,
    pub context: &'a RouteContext,
}

impl<'a> Request<'a> {
    pub fn of(message: &'a MessageReceived) -> Self {
        let MessageReceived { channel, account_id: account, peer, context, .. } = message;
        Self { channel, account, peer, thread: message.thread_id.as_ref(), context }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Route {
    pub session: SessionKey,
    /// Its `config` is for the caller to fill in.
    pub reasons: RouteDecided,
}

/// `bound` is the run-time binding of this conversation, if it has one.
pub fn decide(
    rules: &Rules,
    request: Request,
    bound: Option<&BoundConversation>,
) -> Result<Route, DropReason> {
    let mut steps = Vec::with_capacity(4);
    let generic = generic(rules, request, &mut steps);
    if let Some(bound) = bound {
        steps.push(RouteStep::ConversationBinding(bound.bound));
        return Ok(route(bound.session.clone(), MatchedBy::Channel, None, steps));
    }
    if let Some(index) = rules.routes.pinned(&rules.config, request) {
        steps.push(RouteStep::ConfiguredBinding(index));
        return Ok(route(
            pinned_session(&rules.config.bindings[index].agent_id, request),
            MatchedBy::Channel,
            None,
            steps,
        ));
    }

    let Choice { mut agent, matched_by, scopes } = generic.ok_or(DropReason::NoDefaultAgent)?;
    let topic_agent = request.context.topic().and_then(|topic| topic_agent(rules, request, topic));
    if let Some(topic_agent) = topic_agent {
        steps.push(RouteStep::TopicAgent(topic_agent.clone()));
        agent = topic_agent;
    }
    let is_unbound = request.context.amendment.is_some()
        && matched_by == MatchedBy::Default
        && *request.account != rules.routes.default_account(request.channel);
    let (session, dm_scope) = match request.peer.kind {
        PeerKind::Direct if is_unbound => {
            let scope = (DmScope::PerAccountChannelPeer, ScopeBy::UnboundAccount);
            (direct_session(rules, agent, request, scope, &mut steps), Some(scope.0))
        }
        _ if is_unbound && topic_agent.is_none() => return Err(DropReason::UnboundAccount),
        _ => session_of(rules, agent, request, scopes, &mut steps),
    };
    Ok(route(session, matched_by, dm_scope, steps))
}

/// For a client that may name its session.
pub(crate) fn from_rpc(rules: &Rules, target: &Target) -> Result<Route, DropReason> {
    let session = target.resolve(rules)?;
    if session.is_subagent() {
        return Err(DropReason::SubagentSession);
    }
    let by_default = rules.routes.default_agent.as_ref().filter(|_| target.agent.is_none());
    let steps = by_default.map(|(_, by)| RouteStep::Default(*by)).into_iter().collect();
    let is_named = target.agent.is_some() || target.session.is_some();
    Ok(route(session, if is_named { MatchedBy::Explicit } else { MatchedBy::Default }, None, steps))
}

/// The session in which `agent` talks to the recipient of something that it sends.
pub(crate) fn of_recipient(rules: &Rules, agent: &AgentId, request: Request) -> SessionKey {
    let binding =
        rules.routes.best(&rules.config, request).map(|(index, _)| &rules.config.bindings[index]);
    session_of(rules, agent, request, binding.map(|binding| &binding.session), &mut Vec::new()).0
}

/// A binding that fits but lost, or one of this channel that fails on one point only.
#[derive(Debug, Serialize)]
pub struct NearMiss {
    pub binding: usize,
    pub differs: Option<Mismatch>,
}

/// `steps` are those of the route that was taken, if any.
pub fn near_misses(rules: &Rules, request: Request, steps: &[RouteStep]) -> Vec<NearMiss> {
    let has_won = |index| {
        steps.contains(&RouteStep::Binding(index))
            || steps.contains(&RouteStep::ConfiguredBinding(index))
    };
    let near_miss = |(binding, mismatches): (usize, Vec<Mismatch>)| {
        let is_near = mismatches.len() <= 1 && mismatches != [Mismatch::Channel];
        (is_near && !has_won(binding))
            .then(|| NearMiss { binding, differs: mismatches.first().copied() })
    };
    let mismatches = rules.routes.mismatches(&rules.config, request);
    mismatches.into_iter().enumerate().filter_map(near_miss).collect()
}

struct Choice<'a> {
    agent: &'a AgentId,
    matched_by: MatchedBy,
    scopes: Option<&'a BindingSession>,
}

fn generic<'a>(
    rules: &'a Rules,
    request: Request,
    steps: &mut Vec<RouteStep>,
) -> Option<Choice<'a>> {
    if let Some((index, matched_by)) = rules.routes.best(&rules.config, request) {
        steps.push(RouteStep::Binding(index));
        let binding = &rules.config.bindings[index];
        return Some(Choice {
            agent: &binding.agent_id,
            matched_by,
            scopes: Some(&binding.session),
        });
    }
    let (agent, by) = rules.routes.default_agent.as_ref()?;
    let is_implied = request.context.amendment.is_some() && rules.routes.implies_binding;
    let (step, matched_by) = if is_implied {
        (RouteStep::ImpliedBinding, MatchedBy::Channel)
    } else {
        (RouteStep::Default(*by), MatchedBy::Default)
    };
    steps.push(step);
    Some(Choice { agent, matched_by, scopes: None })
}

fn topic_agent<'a>(rules: &'a Rules, request: Request, topic: &Topic) -> Option<&'a AgentId> {
    let group =
        crate::admission::group(rules.account(request.channel, request.account), &topic.group)?;
    [&topic.id, &ExternalId::ANY].into_iter().find_map(|id| group.topics.get(id)?.agent_id.as_ref())
}

fn session_of(
    rules: &Rules,
    agent: &AgentId,
    request: Request,
    scopes: Option<&BindingSession>,
    steps: &mut Vec<RouteStep>,
) -> (SessionKey, Option<DmScope>) {
    let config = &rules.config.session;
    if request.peer.kind == PeerKind::Direct {
        let scope = match (scopes.and_then(|scopes| scopes.dm_scope), config.dm_scope) {
            (Some(scope), _) => (scope, ScopeBy::Binding),
            (None, Some(scope)) => (scope, ScopeBy::Config),
            (None, None) if identity::is_sole_owner(rules, request) => {
                (DmScope::Main, ScopeBy::SoleOwner)
            }
            (None, None) => (DmScope::PerAccountChannelPeer, ScopeBy::SafeDefault),
        };
        return (direct_session(rules, agent, request, scope, steps), Some(scope.0));
    }
    let mut key = Key::new(rules, agent, request);
    let of_binding = scopes.and_then(|scopes| scopes.group_scope);
    if of_binding.unwrap_or(config.group_scope) == GroupScope::Main {
        steps.push(RouteStep::Scope(if of_binding.is_some() {
            ScopeBy::Binding
        } else {
            ScopeBy::Config
        }));
        key.words(&["main"]);
    } else {
        key.words(&[request.channel.as_str(), request.peer.kind.as_str()]).peer();
    }
    (key.finish(steps), None)
}

fn direct_session(
    rules: &Rules,
    agent: &AgentId,
    request: Request,
    (scope, by): (DmScope, ScopeBy),
    steps: &mut Vec<RouteStep>,
) -> SessionKey {
    steps.push(RouteStep::Scope(by));
    let mut key = Key::new(rules, agent, request);
    let (channel, account) = (request.channel.as_str(), request.account.as_str());
    match scope {
        DmScope::Main => key.words(&["main"]),
        DmScope::PerPeer => key.words(&["direct"]).person(steps),
        DmScope::PerChannelPeer => key.words(&[channel, "direct"]).person(steps),
        DmScope::PerAccountChannelPeer => key.words(&[channel, account, "direct"]).person(steps),
    };
    key.finish(steps)
}

fn pinned_session(agent: &AgentId, Request { channel, account, peer, .. }: Request) -> SessionKey {
    let digest = Digest::of(format!("{channel}:{account}:{}", peer.id).as_bytes());
    SessionKey::new(agent, format_args!("acp:binding:{channel}:{account}:{digest:.16}"))
}

fn route(
    session: SessionKey,
    matched_by: MatchedBy,
    dm_scope: Option<DmScope>,
    steps: Vec<RouteStep>,
) -> Route {
    let last_route_policy =
        if session.is_main() { LastRoutePolicy::Main } else { LastRoutePolicy::Session };
    Route {
        session,
        reasons: RouteDecided { matched_by, dm_scope, last_route_policy, steps, config: Seq::ZERO },
    }
}
