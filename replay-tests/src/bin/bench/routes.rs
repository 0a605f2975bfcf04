//! Route decisions on one thread, with their reasons and with no cache.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clawtrail::core::{Rules, route};
use clawtrail::schemas::events::MatchedBy;
use clawtrail::schemas::{AccountId, ChannelId, Peer, PeerKind, RouteContext};
use serde_json::{Map, Value, json};

const CHANNELS: [&str; 4] = ["telegram", "slack", "discord", "whatsapp"];
const BINDINGS: usize = 1_000;
const PEERS: usize = 100_000;
const MEASURE_FOR: Duration = Duration::from_secs(2);

pub fn run() {
    let messages: Vec<_> = (0..PEERS).map(message).collect();
    for links in [0, 100] {
        let rules = Rules::new(
            Arc::new(clawtrail::config::typed(config(links)).unwrap()),
            Value::Null,
            Default::default(),
        );
        let (began, mut decided, mut bound) = (Instant::now(), 0, 0);
        while began.elapsed() < MEASURE_FOR {
            for (channel, peer, context) in &messages {
                let request = route::Request {
                    channel,
                    account: &AccountId::DEFAULT,
                    peer,
                    thread: None,
                    context,
                };
                let route = black_box(route::decide(&rules, request, None).unwrap());
                bound += usize::from(route.reasons.matched_by != MatchedBy::Default);
            }
            decided += PEERS;
        }
        let (millions, percent) =
            (decided as f64 / began.elapsed().as_secs_f64() / 1e6, 100 * bound / decided);
        println!(
            "routes: {BINDINGS} bindings, {links} identity links, {PEERS} peers ({percent}% bound): {millions:.2} million/s"
        );
    }
}

/// Mostly direct chats, since those need the identity links.
fn message(number: usize) -> (ChannelId, Peer, RouteContext) {
    let kind = if number % 5 == 4 { PeerKind::Group } else { PeerKind::Direct };
    let guild_id = format!("G{}", number % 2_000).parse().ok();
    let context = RouteContext {
        guild_id,
        team_id: format!("T{}", number % 3_000).parse().ok(),
        ..RouteContext::default()
    };
    (
        CHANNELS[number % 4].parse().unwrap(),
        Peer { kind, id: format!("U{number:09}").parse().unwrap() },
        context,
    )
}

fn config(links: usize) -> Value {
    let binding = |number: usize| {
        let mut wanted = match number % 10 {
            0 => json!({ "guildId": format!("G{number}") }),
            1 => json!({ "teamId": format!("T{number}") }),
            2 => json!({ "guildId": format!("G{number}"), "roles": ["admin"] }),
            _ => json!({ "peer": { "kind": "direct", "id": format!("U{:09}", number * 97) } }),
        };
        wanted["channel"] = CHANNELS[number % 4].into();
        json!({ "agentId": "bound", "match": wanted })
    };
    let link = |number: usize| {
        (
            format!("person{number}"),
            json!(CHANNELS.map(|channel| format!("{channel}:U{:09}", number * 991))),
        )
    };
    json!({
        "agents": { "entries": { "main": { "default": true }, "bound": {} } },
        "bindings": Vec::from_iter((0..BINDINGS).map(binding)),
        "session": { "dmScope": "per-channel-peer", "identityLinks": Map::from_iter((0..links).map(link)) },
    })
}
