//! One turn at a time, in a session with a short past and in one with a long, compacted past.

use std::future::ready;

use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::{Answer, Chat, FakeModel};

use crate::drive::load::TEXT;
use crate::drive::single::{median, millis, turn};

const MESSAGES: [u32; 3] = [100, 10_000, 100_000];
/// Small enough for the shortest past to be compacted too, so that the requests are alike.
const WINDOW: u32 = 8_000;
const WARM_TURNS: usize = 200;
const RESTARTS: usize = 9;

pub async fn run() {
    let script = |chat: Chat| {
        ready(if chat.tools.is_empty() { Answer::Text(TEXT.repeat(4)) } else { chat.echo() })
    };
    let model = FakeModel::start(script).await;
    model.set_caching(false);
    let mut site = Site::wired(model.address, model.address);
    site.config["models"]["providers"]["local"]["models"][0]["contextWindow"] = WINDOW.into();
    site.start().await;

    for messages in MESSAGES {
        let (session, mut client) = (format!("past-{messages}"), site.rpc().await);
        for _ in 0..messages / 2 {
            turn(&mut client, &session, TEXT).await;
        }
        let mut cold = Vec::new();
        for _ in 0..RESTARTS {
            site.kill();
            site.start().await;
            client = site.rpc().await;
            turn(&mut client, "warm-up", TEXT).await;
            cold.push(turn(&mut client, &session, TEXT).await);
        }
        let mut warm = Vec::new();
        for _ in 0..WARM_TURNS {
            warm.push(turn(&mut client, &session, TEXT).await);
        }
        let (warm, cold) = (millis(median(warm)), millis(median(cold)));
        println!(
            "{messages:>7} earlier messages: a turn takes {warm:.2} ms, and the first after a restart {cold:.2} ms"
        );
    }
}
