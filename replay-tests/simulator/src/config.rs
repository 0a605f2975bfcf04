//! Drawing a config. Limits and deadlines are small, so that a short run meets them.

use std::sync::Arc;

use clawtrail_core::{ChannelRule, ProfileRule, ProviderRule, Rules, Surroundings, ToolRule};
use clawtrail_schemas::events::Reach;
use clawtrail_schemas::workspace::Touch;
use clawtrail_schemas::{Account, AccountId, Digest, ToolDefinition};
use serde_json::{Value, json};

use crate::dice::Dice;

pub const AGENTS: [&str; 3] = ["main", "scout", "clerk"];
pub const CHANNELS: [&str; 2] = ["webhook", "slack"];
pub const PEOPLE: [&str; 5] = ["ann", "bob", "Bob", "cy", "dee"];
pub const GROUPS: [&str; 2] = ["team", "hall"];
pub const READING_TOOL: &str = "read";
pub const WRITING_TOOL: &str = "write";
pub const COMMAND_TOOL: &str = "exec";
pub const OWNERS_TOOL: &str = "gateway";
/// The one program that a config may list.
pub const LISTED_PROGRAM: &str = "ls";

const QUEUE_MODES: [&str; 4] = ["followup", "steer", "collect", "interrupt"];
const DM_SCOPES: [&str; 4] = ["main", "per-peer", "per-channel-peer", "per-account-channel-peer"];

pub fn draw(dice: &mut Dice) -> Value {
    let roster = &AGENTS[..dice.roll(1..=3) as usize];
    let bindings: Vec<_> = (0..dice.roll(0..=3)).map(|_| binding(dice, roster)).collect();
    json!({
        "agents": agents(dice, roster),
        "models": { "providers": { "spare": { "contextWindow": 1_200 }, "fake": { "contextWindow": dice.maybe(60, &[600, 1_600, 4_000]) } } },
        "auth": { "order": dice.maybe(20, &[["fake:b", "fake:a"]]).map_or(json!({}), |ids| json!({ "fake": ids })) },
        "bindings": bindings,
        "channels": { "webhook": channel(dice), "slack": channel(dice) },
        "session": session(dice),
        "messages": {
            "queue": {
                "mode": dice.pick(&QUEUE_MODES),
                "byChannel": { "slack": dice.pick(&QUEUE_MODES) },
                "cap": dice.pick(&[1, 3, 20]),
            },
            "inbound": { "debounceMs": dice.maybe(40, &[300, 5_000]) },
            "groupChat": { "historyLimit": dice.pick(&[0, 2, 50]) },
        },
        "commands": {
            "text": dice.percent(95),
            "ownerAllowFrom": ["webhook:ann"],
            "allowFrom": dice.percent(15).then(|| json!({ "*": ["ann"] })),
        },
        "tools": tools(dice),
        "cron": {
            "enabled": dice.percent(92),
            "skipMissedJobs": dice.percent(40),
            "maxConcurrentRuns": dice.pick(&[1, 256]),
            "failureAlert": { "after": dice.pick(&[1, 2]), "channel": dice.maybe(20, &["last"]) },
        },
        "hooks": {
            "allowedAgentIds": dice.maybe(20, &[["main"]]),
            "allowRequestSessionKey": dice.percent(50),
        },
        "approvals": { "exec": {
            "enabled": dice.percent(50),
            "mode": dice.pick(&["session", "targets", "both"]),
            "targets": [{ "channel": "slack", "to": "cy" }],
        } },
        "clawtrail": {
            "runners": { "models": dice.percent(25), "tools": Vec::from_iter(dice.maybe(30, &["main"])) },
            "maxQueued": dice.pick(&[4, 20_000, 20_000, 20_000]),
            "maxSteps": dice.pick(&[2, 6, 50]),
            "maxSpawns": dice.pick(&[2, 6, 50]),
            "orphans": dice.pick(&["resume", "fail"]),
            "approvalExpirySeconds": dice.pick(&[5, 120, 1_800]),
            "channelRetryMs": dice.pick(&[10, 5_000]),
            "deliveryExpirySeconds": dice.pick(&[5, 120, 86_400]),
        },
    })
}

/// `logged` is what the log, and so the checker, is told. It differs only in a sabotaged run.
pub fn rules(config: &Value, logged: &Value) -> Rules {
    let webhook = ChannelRule { exact_ids: true, ..ChannelRule::default() };
    let slack = ChannelRule {
        chunk_limit: Some(120),
        counts_entities: true,
        repeats_show: true,
        ..ChannelRule::default()
    };
    let channels = CHANNELS.map(|name| name.parse().unwrap()).into_iter().zip([webhook, slack]);
    let token = config["channels"]["slack"]["botToken"].as_str();
    let connections = token.map(|token| (connected_account(), Digest::of(token.as_bytes())));
    let tool = |name: &str, reach| {
        let definition =
            ToolDefinition { name: name.into(), description: String::new(), parameters: json!({}) };
        ToolRule {
            definition,
            side_effects: name != READING_TOOL,
            owner_only: name == OWNERS_TOOL,
            reach,
        }
    };
    let provider = |name: &str, keys: &[&str]| {
        let profile = |key| ProfileRule {
            id: format!("{name}:{key}").parse().unwrap(),
            ..ProfileRule::keyless(name)
        };
        (
            name.to_owned(),
            ProviderRule { profiles: keys.iter().map(profile).collect(), context_window: None },
        )
    };
    // A setting that the seed has drawn anyway decides, so that a reload can take a key away.
    let keys: &[_] = if config["clawtrail"]["orphans"] == "fail" { &["a"] } else { &["a", "b"] };
    Rules::new(
        Arc::new(serde_json::from_value(config.clone()).expect("a drawn config is valid")),
        logged.clone(),
        Surroundings {
            channels: channels.collect(),
            connections: connections.into_iter().collect(),
            tools: vec![
                tool(READING_TOOL, Reach::Path(Touch::Read)),
                tool(WRITING_TOOL, Reach::Path(Touch::Write)),
                tool(COMMAND_TOOL, Reach::Command),
                tool(OWNERS_TOOL, Reach::Own),
            ],
            providers: [provider("fake", keys), provider("spare", &["a"])].into(),
            ..Surroundings::default()
        },
    )
}

/// The one that keeps a connection, if the config gives it a token.
pub fn connected_account() -> Account {
    Account { channel: CHANNELS[1].parse().unwrap(), account_id: AccountId::DEFAULT }
}

fn tools(dice: &mut Dice) -> Value {
    let denied = ["write", "group:runtime", "sessions_*"];
    json!({
        "profile": dice.maybe(10, &["coding", "messaging"]),
        "deny": Vec::from_iter(dice.maybe(10, &denied)),
        "subagents": { "tools": { "deny": Vec::from_iter(dice.maybe(20, &denied)) } },
        "exec": {
            "mode": dice.maybe(30, &["deny", "allowlist", "full"]),
            "allowlist": Vec::from_iter(dice.percent(50).then(|| json!({ "pattern": LISTED_PROGRAM }))),
            "host": dice.maybe(20, &["gateway"]),
        },
        "sessions_spawn": { "attachments": { "enabled": dice.percent(50) } },
    })
}

fn agents(dice: &mut Dice, roster: &[&str]) -> Value {
    let mut entries = json!({});
    for agent in roster {
        entries[agent] = json!({ "model": dice.maybe(30, &["fake/small"]) });
    }
    entries["main"]["default"] = dice.percent(90).into();
    entries["main"]["identity"] = json!({ "name": dice.maybe(20, &["Claw"]) });
    let models = [
        json!("fake/large"),
        json!({ "primary": "fake/large", "fallbacks": ["fake/small", "spare/small"] }),
    ];
    json!({
        "entries": entries,
        "defaults": {
            "model": dice.maybe(97, &models),
            "compaction": {
                "enabled": dice.percent(85),
                "model": dice.maybe(20, &["spare/small"]),
                "keepRecentTokens": dice.pick(&[0, 50, 20_000]),
                "notifyUser": dice.percent(20),
            },
            "heartbeat": dice.percent(25).then(|| heartbeat(dice)),
            "maxConcurrent": dice.pick(&[1, 2, 8]),
            "timeoutSeconds": dice.pick(&[20, 300, 3_600]),
            "subagents": {
                "maxConcurrent": dice.pick(&[1, 2, 8]),
                "maxSpawnDepth": dice.pick(&[0, 1, 2, 2, 3, 5]),
                "maxChildrenPerAgent": dice.pick(&[1, 2, 5]),
                "runTimeoutSeconds": dice.pick(&[0, 30, 3_600]),
                "allowAgents": dice.maybe(70, &[["*"], ["scout"]]),
                "requireAgentId": dice.percent(5),
            },
        },
    })
}

fn heartbeat(dice: &mut Dice) -> Value {
    let hours =
        [json!({ "start": "22:00", "end": "08:01" }), json!({ "start": "09:00", "end": "17:00" })];
    json!({
        "every": dice.pick(&["15s", "2m"]),
        "target": dice.maybe(60, &["last", "none", "slack"]),
        "activeHours": dice.maybe(30, &hours),
        "isolatedSession": dice.percent(25),
    })
}

/// With no heartbeat, and nothing to keep the last jobs from firing.
pub fn calmed(config: &Value) -> Value {
    let mut config = config.clone();
    config["agents"]["defaults"]["heartbeat"] = Value::Null;
    config["cron"]["enabled"] = true.into();
    config
}

fn binding(dice: &mut Dice, roster: &[&str]) -> Value {
    let peers = [
        json!({ "kind": "direct", "id": dice.pick(&PEOPLE) }),
        json!({ "kind": "group", "id": dice.pick(&GROUPS) }),
        json!({ "kind": "direct", "id": "*" }),
    ];
    json!({
        "type": if dice.percent(15) { "acp" } else { "route" },
        "agentId": dice.pick(roster),
        "match": {
            "channel": dice.pick(&CHANNELS),
            "accountId": dice.maybe(50, &["*", "work"]),
            "peer": dice.maybe(70, &peers),
        },
        "session": { "dmScope": dice.maybe(30, &DM_SCOPES) },
    })
}

fn channel(dice: &mut Dice) -> Value {
    let dm_policy = dice.maybe(35, &["pairing", "pairing", "allowlist", "disabled"]);
    json!({
        "dmPolicy": dm_policy.unwrap_or("open"),
        "allowFrom": [if dm_policy.is_some() { "ann" } else { "*" }],
        "groupPolicy": dice.maybe(20, &["allowlist", "disabled"]).unwrap_or("open"),
        "groups": { "*": { "requireMention": dice.percent(50) } },
        "botToken": dice.maybe(80, &["old", "old", "new"]),
        "healthMonitor": { "enabled": dice.percent(80) },
        "textChunkLimit": dice.maybe(40, &[40, 90]),
    })
}

fn session(dice: &mut Dice) -> Value {
    let resets = [json!({ "mode": "daily" }), json!({ "mode": "idle", "idleMinutes": 1 })];
    let denials = [
        json!({ "action": "deny", "match": { "channel": "slack" } }),
        json!({ "action": "deny", "match": { "chatType": "group" } }),
    ];
    json!({
        "dmScope": dice.maybe(70, &DM_SCOPES),
        "groupScope": dice.pick(&["per-group", "per-group", "main"]),
        "identityLinks": { "ann": ["webhook:ann", "slack:ann"] },
        "reset": dice.maybe(50, &resets),
        "threadBindings": {
            "enabled": dice.percent(90),
            "idleHours": dice.pick(&[0.0, 0.01, 24.0]),
            "maxAgeHours": dice.pick(&[0.0, 1.0]),
        },
        "sendPolicy": { "rules": Vec::from_iter(dice.maybe(25, &denials)) },
    })
}
