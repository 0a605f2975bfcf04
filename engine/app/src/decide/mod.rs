//! One decision at a time, with no database, by the very functions that the gateway calls.

mod keys;

use clawtrail_core::delivery::plan;
use clawtrail_core::route::{self, Route};
use clawtrail_core::safety::{Ground, policy};
use clawtrail_core::spawn::Allowance;
use clawtrail_core::{Message, Rules, Source};
use clawtrail_plugins::channels::TelegramChat;
use clawtrail_plugins::providers::failure;
use clawtrail_schemas::config::PeerMatch;
use clawtrail_schemas::events::{DropReason, Overrides, PlanRequest};
use clawtrail_schemas::{
    AccountId, ChannelId, ExternalId, Inbound, Pattern, Peer, RouteContext, SessionKey,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{config, plugins};

#[derive(Deserialize)]
struct Case {
    #[serde(default)]
    config: serde_json::Map<String, Value>,
    #[serde(flatten)]
    question: Question,
}

#[derive(Deserialize)]
#[serde(tag = "kind", content = "input", rename_all = "lowercase")]
enum Question {
    Route(Box<RouteInput>),
    Telegram(TelegramInput),
    Spawn(SpawnInput),
    Delivery(Box<DeliveryInput>),
    Tool(ToolInput),
    Failure(FailureInput),
    Cooldown(keys::CooldownInput),
    Order(keys::OrderInput),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RouteInput {
    channel: ChannelId,
    account_id: Option<Pattern>,
    peer: PeerMatch,
    parent_peer: Option<PeerMatch>,
    guild_id: Option<Pattern>,
    team_id: Option<Pattern>,
    #[serde(default)]
    member_role_ids: Vec<Pattern>,
    thread_id: Option<Pattern>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TelegramInput {
    account_id: Option<Pattern>,
    #[serde(flatten)]
    chat: TelegramChat,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SpawnInput {
    requester_agent_id: clawtrail_schemas::AgentId,
    target_agent_id: Option<Pattern>,
    #[serde(default)]
    depth: u32,
    #[serde(default)]
    active_children: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeliveryInput {
    #[serde(flatten)]
    overrides: LooseAddress,
    last_route: Option<LooseAddress>,
    turn_source: Option<LooseAddress>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LooseAddress {
    channel: Option<Pattern>,
    to: Option<Pattern>,
    account_id: Option<Pattern>,
    thread_id: Option<Pattern>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolInput {
    agent_id: clawtrail_schemas::AgentId,
    tool: String,
}

#[derive(Deserialize)]
struct FailureInput {
    provider: String,
    status: u16,
    #[serde(default)]
    body: String,
}

/// Takes `{"kind", "config", "input"}`. The error says what is wrong with it.
pub fn decide(case: &str) -> Result<Value, String> {
    let Case { config, question } =
        serde_json::from_str(case).map_err(|error| error.to_string())?;
    let rules =
        plugins::offline_rules(config::typed(config.into()).map_err(|error| error.to_string())?);
    Ok(match question {
        Question::Route(input) => decide_route(&rules, *input)?,
        Question::Telegram(input) => decide_telegram(&rules, &input),
        Question::Spawn(input) => decide_spawn(&rules, input),
        Question::Delivery(input) => decide_delivery(&rules, *input)?,
        Question::Tool(input) => decide_tool(&rules, &input),
        Question::Failure(input) => decide_failure(&input),
        Question::Cooldown(input) => keys::decide_cooldown(input),
        Question::Order(input) => keys::decide_order(&rules, &input),
    })
}

fn decide_route(rules: &Rules, input: RouteInput) -> Result<Value, String> {
    let parse = |PeerMatch { kind, id }| Some(Peer { kind, id: unless_blank(Some(&id))? });
    let peer =
        &parse(input.peer).ok_or("the peer's id must be 1 to 256 bytes of printable text")?;
    let context = RouteContext {
        parent_peer: input.parent_peer.and_then(parse),
        guild_id: unless_blank(input.guild_id.as_ref()),
        team_id: unless_blank(input.team_id.as_ref()),
        member_role_ids: input.member_role_ids,
        amendment: None,
    };
    let (channel, account) = (&input.channel, &account(input.account_id.as_ref()));
    let thread = unless_blank(input.thread_id.as_ref());
    let request =
        route::Request { channel, account, peer, thread: thread.as_ref(), context: &context };
    Ok(match route::decide(rules, request, None) {
        Ok(route) => describe_route(&route, json!({ "channel": channel, "accountId": account })),
        Err(reason) => json!({ "error": reason }),
    })
}

fn decide_telegram(rules: &Rules, input: &TelegramInput) -> Value {
    let channel = "telegram".parse().expect("it is a name");
    let inbound: Inbound = input.chat.inbound(ExternalId::ANY, String::new());
    let message = Message {
        source: Source::Channel { channel, account: account(input.account_id.as_ref()) },
        inbound,
    };
    match message.route(rules, None) {
        Ok(route) => describe_route(&route, json!({ "dropped": false })),
        Err(reason @ DropReason::NoDefaultAgent) => json!({ "dropped": true, "error": reason }),
        Err(reason) => json!({ "dropped": true, "reason": reason }),
    }
}

/// `into` is an object, and gains the route's keys.
pub(crate) fn describe_route(Route { session, reasons }: &Route, mut into: Value) -> Value {
    into["agentId"] = json!(session.agent());
    into["sessionKey"] = json!(session);
    into["mainSessionKey"] = json!(SessionKey::main(&session.agent()));
    into["matchedBy"] = json!(reasons.matched_by);
    into["lastRoutePolicy"] = json!(reasons.last_route_policy);
    into["steps"] = json!(reasons.steps);
    into
}

fn decide_spawn(rules: &Rules, input: SpawnInput) -> Value {
    let allowance = Allowance::of(rules.config(), &input.requester_agent_id);
    let target: Option<clawtrail_schemas::AgentId> = unless_blank(input.target_agent_id.as_ref());
    let verdict =
        allowance.decide(&allowance.request(target.clone(), input.depth, input.active_children, 0));
    let target = target.as_ref().unwrap_or(&input.requester_agent_id);
    let mut result = json!({ "ok": verdict.is_ok(), "targetAgentId": target, "allowedAgentIds": allowance.agents() });
    match verdict {
        Ok(()) => result["childDepth"] = json!(input.depth + 1),
        Err(reason) => result["reason"] = json!(reason),
    }
    result
}

fn decide_delivery(rules: &Rules, input: DeliveryInput) -> Result<Value, String> {
    let parse = |LooseAddress { channel, to, account_id, thread_id }| {
        let parts =
            [&channel, &to, &account_id, &thread_id].map(|part| part.as_ref().map(Pattern::as_str));
        Overrides::parse(parts).map_err(|error| error.to_string())
    };
    let request = PlanRequest {
        overrides: parse(input.overrides)?,
        last_route: input.last_route.map(parse).transpose()?,
        turn_source: input.turn_source.map(parse).transpose()?,
    };
    Ok(json!(plan::decide(rules, &request)))
}

fn decide_tool(rules: &Rules, ToolInput { agent_id, tool }: &ToolInput) -> Value {
    match policy::check_agent(rules.config(), agent_id, tool) {
        Ok(()) => json!({ "allowed": true }),
        Err(Ground { rule, layer }) => json!({ "allowed": false, "rule": rule, "layer": layer }),
    }
}

fn decide_failure(FailureInput { provider, status, body }: &FailureInput) -> Value {
    match failure::classify(provider, *status, body) {
        Some(reason) => json!({ "reason": reason }),
        None => json!({}),
    }
}

fn account(written: Option<&Pattern>) -> AccountId {
    unless_blank(written).unwrap_or(AccountId::DEFAULT)
}

fn unless_blank<T: std::str::FromStr>(text: Option<&Pattern>) -> Option<T> {
    Some(text?.as_str().trim()).filter(|text| !text.is_empty())?.parse().ok()
}
