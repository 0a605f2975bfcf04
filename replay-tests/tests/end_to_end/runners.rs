//! `clawtrail runner`: steps that go through NATS, and outlive the gateway.

use std::fs;

use clawtrail::schemas::Event;
use clawtrail_replay_tests::cluster::Nats;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{Site, until};
use futures_util::StreamExt;
use rustix::process::Signal;
use serde_json::json;

use crate::operations::{one, text};
use crate::rig::{Rig, count};
use crate::rpc::Socket;

/// `run COMMAND` runs it and replies with its result; anything else is echoed.
pub fn run_or_echo(chat: &Chat) -> Answer {
    match chat.last().strip_prefix("run ") {
        _ if chat.follows_tool() => Answer::Text(format!("> {}", chat.last())),
        Some(command) => Answer::Calls(vec![("exec", json!({ "command": command }).to_string())]),
        None => chat.echo(),
    }
}

async fn prepare() -> Rig {
    let mut rig = Rig::prepare(run_or_echo, |_| 200).await;
    rig.site.config["clawtrail"]["runners"] = json!({ "models": true, "tools": ["main"] });
    rig.site.config["tools"]["exec"] = json!({ "mode": "full", "host": "gateway" });
    rig
}

async fn start() -> (Rig, Site) {
    let mut rig = prepare().await;
    rig.site.start().await;
    let runner = rig.site.runner(&["--tools", "main"]);
    (rig, runner)
}

async fn wait_for_file(runner: &Site, name: &str) -> String {
    let path = runner.state_dir().join("workspace").join(name);
    until(name, async || fs::read_to_string(&path).ok().filter(|text| !text.is_empty())).await
}

/// It notes that it has begun, and ends once there is a file `go`.
const SLOW_COMMAND: &str =
    "run echo once >> begun; until [ -e go ]; do sleep 0.02; done; echo over";

#[tokio::test]
async fn a_runner_streams_tokens_runs_tools_in_its_workspace_and_takes_any_size() {
    let mut rig = prepare().await;
    rig.site.config["models"]["providers"]["local"]["models"][0]["contextWindow"] =
        5_000_000.into();
    rig.site.start().await;
    // A runner that lacks the workspace must get none of the tools.
    let (_other, runner) =
        (rig.site.runner(&[]), rig.site.runner(&["--tools", "main", "--no-models"]));

    let mut socket = Socket::connected(&rig.site).await;
    socket.call("agent", json!({ "message": "hello there", "idempotencyKey": "k" })).await;
    let frames = socket.through_response().await;
    let deltas = frames.iter().filter_map(|frame| frame["payload"]["data"]["delta"].as_str());
    assert_eq!(deltas.collect::<String>(), "echo: hello there");

    rig.say("m1", "u1", "run echo here > note").await;
    assert_eq!(wait_for_file(&runner, "note").await, "here\n");
    assert!(!rig.site.state_dir().join("workspace/note").exists());

    // Escaped, both the request and the reply are twice the most that NATS carries.
    let long = "\"".repeat(1_000_000);
    rig.say("m2", "u2", &long).await;
    assert!(rig.replies().await.contains(&format!("echo: {long}")));
    let events = rig.site.events().await;
    assert_eq!((count(&events, "step.claimed"), rig.model.count()), (6, 4));
    assert!(text(&rig.site, &["status"]).await.contains("runners  2 alive"));
    text(&rig.site, &["replay"]).await;
}

#[tokio::test]
async fn steps_go_on_while_the_gateway_is_down_and_their_results_are_taken_afterwards() {
    let (mut rig, runner) = start().await;
    rig.model.hold(|chat| chat.last() == "slow");
    rig.say("m1", "u1", "slow").await;
    rig.say("m2", "u2", SLOW_COMMAND).await;
    rig.model.wait_for(2).await;
    wait_for_file(&runner, "begun").await;

    rig.site.kill();
    rig.model.release();
    fs::write(runner.state_dir().join("workspace/go"), "").unwrap();
    rig.site.start().await;
    let mut replies = rig.replies().await;
    replies.sort();
    assert!(replies[0].starts_with("> over") && replies[1] == "echo: slow", "{replies:?}");
    assert_eq!((rig.model.count(), wait_for_file(&runner, "begun").await.as_str()), (3, "once\n"));
    let report = one(&rig.site, &["recovery"]).await;
    assert_eq!(
        [&report["kept"], &report["interrupted"]].map(|it| it.as_array().unwrap().len()),
        [2, 0]
    );
}

#[tokio::test]
async fn a_frozen_runners_model_call_is_repeated_and_its_command_is_in_doubt_until_resolved() {
    let mut rig = prepare().await;
    rig.site.config["clawtrail"]["runners"]["claimSeconds"] = 3.into();
    rig.site.start().await;
    let first = rig.site.runner(&["--tools", "main"]);
    rig.model.hold(|chat| chat.last() == "slow");
    rig.say("m1", "u1", "slow").await;
    rig.say("m2", "u2", SLOW_COMMAND).await;
    rig.model.wait_for(2).await;
    wait_for_file(&first, "begun").await;

    first.signal(Signal::STOP);
    rig.model.release();
    let second = rig.site.runner(&["--tools", "main"]);
    rig.receiver.wait_for(2).await;
    fs::write(first.state_dir().join("workspace/go"), "").unwrap();
    first.signal(Signal::CONT);
    let mut replies = rig.replies().await;
    replies.sort();
    assert!(
        replies.len() == 2 && replies[0].contains("outcome unknown") && replies[1] == "echo: slow",
        "{replies:?}"
    );
    assert!(!second.state_dir().join("workspace/begun").exists());

    rig.site.kill();
    rig.site.start().await;
    let open = one(&rig.site, &["recovery", "list"]).await;
    assert_eq!(open["type"], "tool.finished");
    assert!(text(&rig.site, &["why", &open["seq"].to_string()]).await.contains("fallen silent"));
    text(&rig.site, &["recovery", "resolve", &open["seq"].to_string()]).await;
    assert_eq!(text(&rig.site, &["recovery", "list"]).await, "");
}

#[tokio::test]
async fn a_lost_queue_is_filled_again_a_stop_reaches_the_runner_and_sigterm_finishes_its_steps() {
    let mut rig = prepare().await;
    rig.site.start().await;
    rig.say("m1", "u1", "run echo $$ > pid; exec sleep 900").await;
    let streams = rig.site.jetstream().await;
    let has_ticket = async || {
        streams
            .get_stream("CLAWTRAIL_STEPS")
            .await
            .ok()
            .filter(|it| it.cached_info().state.messages > 0)
    };
    until("a ticket", has_ticket).await;
    assert!(text(&rig.site, &["status"]).await.contains("waits for a runner"));
    streams.delete_stream("CLAWTRAIL_STEPS").await.unwrap();

    let mut runner = rig.site.runner(&["--tools", "main"]);
    let process = format!("/proc/{}/cmdline", wait_for_file(&runner, "pid").await.trim());
    rig.say("m2", "u1", "/stop").await;
    until("the command to end", async || {
        fs::read(&process).unwrap_or_default().is_empty().then_some(())
    })
    .await;

    rig.model.hold(|_| true);
    rig.say("m3", "u2", "last").await;
    rig.model.wait_for(2).await;
    runner.signal(Signal::TERM);
    until("the signal to be heard", async || {
        runner.process_log().contains("finishing").then_some(())
    })
    .await;
    rig.model.release();
    assert_eq!(until("the runner to stop", async || runner.exit_code()).await, 0);
    assert_eq!(rig.replies().await.last().unwrap(), "echo: last");
}

#[tokio::test]
async fn a_command_whose_permission_went_while_it_was_queued_never_runs() {
    let write = |chat: &Chat| match chat.follows_tool() {
        true => Answer::Text(chat.last().to_owned()),
        false => Answer::Calls(vec![("write", json!({ "path": "a", "content": "b" }).to_string())]),
    };
    let mut rig = Rig::prepare(write, |_| 200).await;
    rig.site.config["clawtrail"]["runners"] = json!({ "tools": ["main"] });
    rig.site.start().await;
    rig.say("m1", "u1", "hello").await;
    until("the call to be queued", async || {
        (count(&rig.site.events().await, "tool.started") == 1).then_some(())
    })
    .await;

    rig.site.config["tools"]["deny"] = json!(["write"]);
    let applied = async || {
        text(&rig.site, &["events", "--type", "config.applied"]).await.lines().next().map(drop)
    };
    until("the edit to be in force", applied).await;
    let runner = rig.site.runner(&["--tools", "main"]);
    assert!(rig.replies().await[0].starts_with("Refused"));
    assert!(!runner.state_dir().join("workspace/a").exists());
    assert!(
        !rig.site.events().await.iter().any(|it| matches!(it.record.event, Event::StepClaimed(_)))
    );
}

#[tokio::test]
async fn the_documented_permissions_are_enough_and_keep_a_consumer_from_all_content() {
    let page = include_str!("../../../docs/runners.md");
    let permissions = page.split_once("```conf\n").unwrap().1.split_once("```").unwrap().0;
    let passwords = "GATEWAY_PASSWORD: gw\nRUNNER_PASSWORD: rn\nCONSUMER_PASSWORD: cs\n";
    let nats = Nats::start(&format!("{passwords}{permissions}")).await;
    let login = |user: &str| format!("nats://{user}@{}", nats.address);
    let options =
        async_nats::ConnectOptions::with_user_and_password("consumer".into(), "cs".into());
    let consumer = options.connect(nats.address.to_string()).await.unwrap();
    let mut overheard = Vec::new();
    for subject in [">", "clawtrail.>", "clawtrail.steps.>", "_INBOX.>", "clawtrail.status"] {
        overheard.push(consumer.subscribe(subject).await.unwrap());
    }

    let mut rig = prepare().await;
    rig.site.variables.insert("CLAWTRAIL_NATS_URL", login("gateway:gw"));
    rig.site.start().await;
    let mut runners_site = rig.site.twin();
    runners_site.variables.insert("CLAWTRAIL_NATS_URL", login("runner:rn"));
    let _runner = runners_site.runner(&["--tools", "main"]);
    rig.say("m1", "u1", "run echo marmalade").await;
    assert!(rig.replies().await[0].contains("marmalade"));

    let stream = async_nats::jetstream::new(consumer).get_stream("CLAWTRAIL").await.unwrap();
    let reader =
        stream.create_consumer(async_nats::jetstream::consumer::pull::OrderedConfig::default());
    assert!(reader.await.unwrap().messages().await.unwrap().next().await.unwrap().is_ok());
    let mut overheard = futures_util::stream::select_all(overheard);
    let head = rig.site.status().await.head.0;
    // A pulse that has the whole turn behind it comes after anything that the turn let slip.
    while let Some(message) = overheard.next().await {
        assert!(!String::from_utf8_lossy(&message.payload).contains("marmalade"), "{message:?}");
        let pulse: serde_json::Value = serde_json::from_slice(&message.payload).unwrap_or_default();
        if message.subject.as_str() == "clawtrail.status" && pulse["head"] == head {
            return assert_eq!([&pulse["ready"], &pulse["standby"]], [true, false]);
        }
    }
    panic!("no pulse came");
}

#[tokio::test]
async fn a_runner_that_would_get_no_steps_says_what_to_set() {
    let site = Site::scripted("echo");
    for (flags, cure) in [
        (&["runner"][..], "clawtrail.runners.models"),
        (&["runner", "--tools", "main"], "clawtrail.runners.tools"),
    ] {
        let said = site.run(flags).await;
        assert!(said.code == 2 && said.err.contains(cure), "{said:?}");
    }
}
