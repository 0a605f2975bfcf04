//! What one tool call adds to a turn.

use std::future::ready;

use clawtrail::schemas::Event;
use clawtrail::schemas::events::ToolOutcome;
use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::{Answer, Chat, FakeModel};
use serde_json::{Value, json};

use crate::drive::load::TEXT;
use crate::drive::single::{median, millis, turn};

const TURNS: usize = 300;

fn calls() -> [(&'static str, &'static str, Value); 7] {
    let path = |name: &str| json!({ "path": name });
    [
        ("a tool that does nothing", "agents_list", json!({})),
        ("write, 2 kB", "write", json!({ "path": "small", "content": TEXT.repeat(11) })),
        ("read, 2 kB", "read", path("small")),
        ("read, the start of 100 MB", "read", path("large")),
        ("ls", "ls", path(".")),
        ("exec true, in bubblewrap", "exec", json!({ "command": "true" })),
        ("exec, a pipe of three", "exec", json!({ "command": "cat small | tr a b | wc -c" })),
    ]
}

pub async fn run() {
    let script = |chat: Chat| {
        let call = calls().into_iter().find(|(label, ..)| *label == chat.last());
        ready(call.map_or(Answer::Text(TEXT.to_owned()), |(_, tool, arguments)| {
            Answer::Calls(vec![(tool, arguments.to_string())])
        }))
    };
    let model = FakeModel::start(script).await;
    model.set_caching(false);
    let mut site = Site::wired(model.address, model.address);
    site.config["models"]["providers"]["local"]["models"][0]["contextWindow"] = 200_000.into();
    site.config["agents"]["defaults"]["sandbox"]["backend"] = "bubblewrap".into();
    let allowlist = ["true", "cat"].map(|pattern| json!({ "pattern": pattern }));
    site.config["tools"]["exec"]["allowlist"] = json!(allowlist);
    site.start().await;
    let workspace = site.state_dir().join("workspace");
    std::fs::create_dir_all(&workspace).unwrap();
    std::fs::write(workspace.join("large"), format!("{TEXT}\n").repeat(100_000_000 / TEXT.len()))
        .unwrap();

    let mut client = site.rpc().await;
    let labels = ["no tool"].into_iter().chain(calls().map(|(label, ..)| label));
    let mut plain = None;
    for (index, label) in labels.enumerate() {
        let mut times = Vec::new();
        for number in 0..TURNS {
            times.push(turn(&mut client, &format!("{index}-{number}"), label).await);
        }
        let median = millis(median(times));
        let added = median - *plain.get_or_insert(median);
        println!("{label:<28} a turn takes {median:>6.2} ms, {added:>6.2} ms more");
    }

    let events = site.events().await.into_iter().map(|stored| stored.record.event);
    let succeeded =
        |event: &Event| matches!(event, Event::ToolFinished(it) if it.outcome == ToolOutcome::Ok);
    assert_eq!(events.filter(succeeded).count(), TURNS * calls().len(), "a tool failed");
}
