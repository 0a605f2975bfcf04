//! Which settings lie behind a decision, and their values in a logged config.

use clawtrail_schemas::events::{
    ConnectionFailure, DropReason, HookRefusal, MessageDropped, RouteDecided, RouteStep, ScopeBy,
    SkipReason, SpawnRefusal,
};
use clawtrail_schemas::rpc::Setting;
use clawtrail_schemas::{Account, Event, PeerKind, Record};
use serde_json::Value;

pub(super) fn behind(record: &Record, config: &Value) -> Vec<Setting> {
    let agent = record.agent().map(|agent| agent.to_string()).unwrap_or_default();
    let for_all = |key| setting(config, &["agents", "defaults", "subagents", key]);
    let for_agent = |key| {
        or_else(setting(config, &["agents", "entries", &agent, "subagents", key]), for_all(key))
    };
    match &record.event {
        Event::RouteDecided(route) => of_route(route, config),
        Event::MessageDropped(dropped) => of_drop(dropped, config),
        Event::ChannelDisconnected(lost) => {
            let stall = (lost.reason == ConnectionFailure::Stalled)
                .then(|| in_force(config, &lost.account, &["pollingStallThresholdMs"]));
            stall.into_iter().chain([setting(config, &["clawtrail", "channelRetryMs"])]).collect()
        }
        Event::ChannelFailed(failed) if failed.reason.may_pass() => {
            vec![in_force(config, &failed.account, &["healthMonitor", "enabled"])]
        }
        Event::CronSkipped(skipped) if skipped.reason == SkipReason::Missed => {
            vec![setting(config, &["cron", "skipMissedJobs"])]
        }
        Event::HookRefused(refused) => {
            let keys: &[_] = match refused.reason {
                HookRefusal::AgentNotAllowed => &["allowedAgentIds"],
                HookRefusal::SessionNotAllowed => {
                    &["allowRequestSessionKey", "allowedSessionKeyPrefixes"]
                }
                _ => &[],
            };
            keys.iter().map(|key| setting(config, &["hooks", key])).collect()
        }
        Event::PolicyChanged(changed) => super::safety::named(&changed.keys, config),
        Event::DeliverySuppressed(_) => vec![setting(config, &["session", "sendPolicy"])],
        Event::SpawnGranted(granted) if granted.request.target_agent_id.is_some() => {
            vec![for_agent("allowAgents")]
        }
        Event::SpawnRefused(refused) => vec![match refused.reason {
            SpawnRefusal::MaxDepth => for_all("maxSpawnDepth"),
            SpawnRefusal::MaxChildren => for_all("maxChildrenPerAgent"),
            SpawnRefusal::MaxSpawns => setting(config, &["clawtrail", "maxSpawns"]),
            SpawnRefusal::AgentIdRequired => for_agent("requireAgentId"),
            SpawnRefusal::NotRegistered | SpawnRefusal::NotAllowed => for_agent("allowAgents"),
        }],
        _ => Vec::new(),
    }
}

pub(super) fn binding(config: &Value, index: usize) -> Setting {
    Setting { path: format!("bindings[{index}]"), value: as_set(&config["bindings"][index]) }
}

fn of_route(route: &RouteDecided, config: &Value) -> Vec<Setting> {
    let scope = if route.dm_scope.is_some() { "dmScope" } else { "groupScope" };
    let of_step = |step: &RouteStep| match step {
        RouteStep::Binding(index) | RouteStep::ConfiguredBinding(index) => {
            Some(binding(config, *index))
        }
        RouteStep::Scope(ScopeBy::Config) => Some(setting(config, &["session", scope])),
        _ => None,
    };
    route.steps.iter().filter_map(of_step).collect()
}

fn of_drop(
    MessageDropped { message, reason, .. }: &MessageDropped,
    config: &Value,
) -> Vec<Setting> {
    let (channel, account) = (message.channel.as_str(), message.reply_to().account());
    let of_account = |key| in_force(config, &account, &[key]);
    match reason {
        DropReason::DmDisabled => vec![of_account("dmPolicy")],
        DropReason::SenderNotAllowed if message.peer.kind != PeerKind::Direct => {
            let senders = or_else(of_account("groupAllowFrom"), of_account("allowFrom"));
            [of_groups(config, &account), vec![senders]].concat()
        }
        DropReason::SenderNotAllowed
        | DropReason::PairingRequired
        | DropReason::PairingQueueFull => vec![of_account("dmPolicy"), of_account("allowFrom")],
        DropReason::GroupsDisabled | DropReason::GroupNotAllowed => of_groups(config, &account),
        DropReason::CommandNotAllowed => vec![setting(config, &["commands", "allowFrom"])],
        DropReason::QueueFull => vec![setting(config, &["messages", "queue", "cap"])],
        DropReason::UnboundAccount => {
            vec![setting(config, &["channels", channel, "defaultAccount"])]
        }
        DropReason::NoDefaultAgent | DropReason::UnknownAgent | DropReason::SubagentSession => {
            Vec::new()
        }
    }
}

/// The policy and each map of groups that is set, or else the one that this channel would use.
fn of_groups(config: &Value, account: &Account) -> Vec<Setting> {
    let of_account = |key| in_force(config, account, &[key]);
    let for_all = setting(config, &["channels", "defaults", "groupPolicy"]);
    let policy = match of_account("groupPolicy") {
        own if own.value.is_none() && for_all.value.is_some() => for_all,
        own => own,
    };
    let usual = match account.channel.as_str() {
        "slack" => "channels",
        "discord" => "guilds",
        _ => "groups",
    };
    let mut maps = Vec::from(["groups", "channels", "guilds"].map(of_account));
    maps.retain(|map| map.value.is_some());
    let unset = maps.is_empty().then(|| of_account(usual));
    [policy].into_iter().chain(maps).chain(unset).collect()
}

/// The account's own, or else its channel's.
fn in_force(config: &Value, account: &Account, keys: &[&str]) -> Setting {
    let channel = ["channels", account.channel.as_str()];
    let own = [&channel, &["accounts", account.account_id.as_str()], keys].concat();
    or_else(setting(config, &own), setting(config, &[&channel, keys].concat()))
}

pub(super) fn setting(config: &Value, keys: &[&str]) -> Setting {
    Setting {
        path: keys.join("."),
        value: as_set(keys.iter().fold(config, |value, key| &value[key])),
    }
}

fn or_else(specific: Setting, general: Setting) -> Setting {
    if specific.value.is_some() { specific } else { general }
}

/// A logged config spells out every key, and those that say nothing would bury the rest.
pub(super) fn as_set(value: &Value) -> Option<Value> {
    let Value::Object(keys) = value else { return Some(value.clone()).filter(|it| !it.is_null()) };
    let says_something = |(key, value): &(String, Value)| match (key.as_str(), value) {
        ("type", kind) => kind != "route",
        ("roles", Value::Array(roles)) => !roles.is_empty(),
        ("session" | "topics" | "channels" | "toolsBySender", Value::Object(keys)) => {
            !keys.is_empty()
        }
        _ => true,
    };
    let set = keys.iter().filter_map(|(key, value)| Some((key.clone(), as_set(value)?)));
    Some(Value::Object(set.filter(says_something).collect()))
}
