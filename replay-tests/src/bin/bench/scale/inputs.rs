//! Making each input at each of its sizes.

use clawtrail_replay_tests::fakes::{Answer, Chat};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::grid::Grid;
use super::readers;
use super::stand::{Stand, session_of};
use crate::drive::load::TEXT;
use crate::drive::single::{self, fresh_id};

pub(super) async fn sessions() -> Grid {
    let (mut grid, mut stand) =
        (Grid::new("sessions", [1, 10_000, 100_000]), Stand::new(Chat::echo).await);
    stand.bench.site.start().await;
    let mut made = 0;
    for size in grid.sizes() {
        let turn = async |number| stand.bench.hook.post(&format!("p{number}"), TEXT).await.await;
        stream::iter(made..size).map(turn).buffer_unordered(256).count().await;
        made = size;
        let peer = format!("p{}", size / 2);
        stand.time_platforms(&mut grid, TEXT).await;
        stand.time_turns(&mut grid, || peer.clone(), TEXT).await;
        readers::of_a_session(&mut grid, stand.site(), &peer).await;
        readers::of_the_log(&mut grid, stand.site()).await;
        erase(&mut grid, &stand, &peer).await;
    }
    grid
}

pub(super) async fn messages() -> Grid {
    let (mut grid, mut stand) =
        (Grid::new("messages in a session", [10, 1_000, 10_000]), Stand::new(Chat::echo).await);
    for size in grid.sizes() {
        // A model server would be sent the whole history for each of them.
        let (site, peer) = (&mut stand.bench.site, fresh_id());
        site.kill();
        site.config["agents"]["defaults"]["model"] = "scripted/echo".into();
        site.start().await;
        let mut client = site.rpc().await;
        for _ in 0..size / 2 {
            single::turn(&mut client, &session_of(&peer), "And what of the dog?").await;
        }
        site.kill();
        site.config["agents"]["defaults"]["model"] = "local/small".into();
        site.start().await;
        stand.time_turns(&mut grid, || peer.clone(), TEXT).await;
        readers::of_a_session(&mut grid, stand.site(), &peer).await;
        readers::of_the_log(&mut grid, stand.site()).await;
        erase(&mut grid, &stand, &peer).await;
    }
    grid
}

pub(super) async fn bytes() -> Grid {
    let (mut grid, mut stand) =
        (Grid::new("bytes in a message", [100, 20_000, 200_000]), Stand::new(Chat::echo).await);
    stand.bench.site.start().await;
    for size in grid.sizes() {
        let (text, peer) = (String::from_iter(TEXT.chars().cycle().take(size)), fresh_id());
        stand.time_turns(&mut grid, fresh_id, &text).await;
        stand.bench.hook.post(&peer, &text).await.await.unwrap();
        readers::of_a_session(&mut grid, stand.site(), &peer).await;
        readers::of_the_log(&mut grid, stand.site()).await;
    }
    grid
}

pub(super) async fn bindings() -> Grid {
    let mut grid = Grid::new("bindings", [1, 1_000, 10_000]);
    for size in grid.sizes() {
        let mut stand = Stand::new(Chat::echo).await;
        let binding = |number| {
            let peer = json!({ "kind": "direct", "id": format!("p{number}") });
            json!({ "agentId": "main", "match": { "channel": "webhook", "peer": peer } })
        };
        stand.bench.site.config["bindings"] = Value::from_iter((0..size).map(binding));
        stand.bench.site.start().await;
        let peer = format!("p{}", size - 1);
        stand.time_platforms(&mut grid, TEXT).await;
        stand.time_turns(&mut grid, || peer.clone(), TEXT).await;
        for command in ["config check", "route --channel webhook --peer p0"] {
            grid.note(&format!("`{command}`"), readers::time_command(stand.site(), command).await);
        }
        readers::of_a_session(&mut grid, stand.site(), &peer).await;
        readers::of_the_log(&mut grid, stand.site()).await;
    }
    grid
}

pub(super) async fn subagents() -> Grid {
    let mut grid = Grid::new("subagents", [2, 25, 250]);
    for size in grid.sizes() {
        let mut stand = Stand::new(grow_tree).await;
        let site = &mut stand.bench.site;
        site.config["clawtrail"]["maxSpawns"] = size.into();
        let limits = &mut site.config["agents"]["defaults"]["subagents"];
        (limits["maxSpawnDepth"], limits["maxChildrenPerAgent"]) = (size.into(), size.into());
        site.start().await;
        let mut client = site.rpc().await;
        for shape in ["wide", "deep"] {
            let took =
                single::turn(&mut client, &session_of(shape), &format!("{shape} {size}")).await;
            grid.note(&format!("A {shape} tree, until it has settled"), took);
        }
        stand.bench.hook.post("deep", TEXT).await.await.unwrap();
        let site = stand.site();
        let events = site.events().await;
        let granted = events.iter().filter(|it| it.record.event.kind() == "spawn.granted");
        assert_eq!(granted.count(), 2 * size);
        readers::of_a_session(&mut grid, site, "deep").await;
        readers::of_the_log(&mut grid, site).await;
        erase(&mut grid, &stand, "deep").await;
    }
    grid
}

/// `wide N` spawns that many at once, and `deep N` one that goes on with one less.
fn grow_tree(chat: &Chat) -> Answer {
    let asked =
        chat.last().split_once(' ').and_then(|(shape, size)| Some((shape, size.parse().ok()?)));
    match asked {
        Some(("wide", size)) => {
            let spawn = |number| {
                ("sessions_spawn", json!({ "task": format!("leaf {number}") }).to_string())
            };
            Answer::Calls((0..size).map(spawn).collect())
        }
        Some(("deep", size @ 1..)) => Answer::spawn(&format!("deep {}", size - 1)),
        _ => Answer::Text("done".to_owned()),
    }
}

async fn erase(grid: &mut Grid, stand: &Stand, peer: &str) {
    let arguments = ["erase", "--yes", "--session", &session_of(peer)];
    grid.note("`erase --session SESSION`", single::command(stand.site(), &arguments).await);
}
