//! Real commands through the real binary: what runs, where, and what is left afterwards.

#[path = "../../../engine/plugins/tests/exec/podman.rs"]
mod podman;

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;

use clawtrail::schemas::Event;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{HOOK_TOKEN, MODEL_KEY, TOKEN, until};
use serde_json::{Value, json};

use self::podman::{IMAGE, Podman};
use crate::rig::{Rig, count};

/// A message is a command to run, and its result is the reply. `delegate` runs one in a child too.
fn run_it(chat: &Chat) -> Answer {
    let exec = |command: &str| ("exec", json!({ "command": command }).to_string());
    match chat.last().strip_prefix("delegate ") {
        _ if chat.follows_tool() => Answer::Text(format!("> {}", chat.last())),
        _ if chat.last() == "remember" => {
            let memory = json!({ "path": "MEMORY.md", "content": "hush" });
            Answer::Calls(vec![("write", memory.to_string())])
        }
        _ if chat.report().is_some() => Answer::Text(chat.last().to_owned()),
        _ if let Some(task) = chat.last().strip_prefix("ask main ") => {
            let spawn = json!({ "task": task, "agentId": "main" });
            Answer::Calls(vec![("sessions_spawn", spawn.to_string())])
        }
        Some(task) => {
            Answer::Calls(vec![("sessions_spawn", json!({ "task": task }).to_string()), exec(task)])
        }
        None => Answer::Calls(vec![exec(chat.last())]),
    }
}

async fn prepare(exec: Value) -> Rig {
    let mut rig = Rig::prepare(run_it, |_| 200).await;
    rig.site.config["tools"]["exec"] = exec;
    rig.site.config["agents"]["defaults"]["sandbox"] = json!({ "backend": "bubblewrap" });
    rig
}

async fn start(exec: Value) -> Rig {
    let mut rig = prepare(exec).await;
    rig.site.start().await;
    rig
}

fn file(rig: &Rig, name: &str) -> PathBuf {
    rig.site.state_dir().join("workspace").join(name)
}

async fn run(rig: &Rig, command: &str) -> String {
    let number = rig.receiver.count() + 1;
    rig.say(&number.to_string(), "u", command).await;
    rig.receiver.wait_for(number).await.remove(number - 1).text
}

/// A `sleep` that no other test has, and a way to count the machine's processes that are it.
fn sleeper(rig: &Rig) -> (String, impl Fn() -> usize + use<>) {
    let seconds = format!("900.{}", rig.site.pid());
    let line = format!("sleep\0{seconds}\0");
    let running = move || {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let lines = processes.filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
        lines.filter(|found| found == line.as_bytes()).count()
    };
    (format!("sleep {seconds}"), running)
}

async fn pending_id(rig: &Rig, number: usize) -> String {
    until("a request for approval", async || {
        let events = rig.site.events().await.into_iter();
        let mut ids = events.filter_map(|stored| match stored.record.event {
            Event::ApprovalRequested(requested) => Some(requested.id.to_string()),
            _ => None,
        });
        ids.nth(number - 1)
    })
    .await
}

async fn answer(rig: &Rig, id: &str, decision: &str) {
    let said = rig.site.run(&["send", &format!("/approve {id} {decision}")]).await;
    assert!(said.out.starts_with("Allowed") || said.out.starts_with("Denied"), "{said:?}");
}

async fn assert_confined(rig: &Rig) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let probe = format!("busybox nc 127.0.0.1 {}", listener.local_addr().unwrap().port());
    std::thread::spawn(move || {
        listener.incoming().flatten().map(|mut it| it.write_all(b"in")).count()
    });
    let from_host = std::process::Command::new("sh").args(["-c", &probe]).output().unwrap();
    assert_eq!(from_host.stdout, b"in");
    assert!(run(rig, &probe).await.contains("Connection refused"));

    let key = rig.site.state_dir().join("signing.key");
    assert!(key.is_file());
    let said = run(rig, &format!("cat {} ../signing.key", key.display())).await;
    assert_eq!(said.matches("No such file").count(), 2, "{said}");

    // Reversed, so that the scrubbing of results cannot hide a leak.
    let variables = run(rig, "(env; cat /proc/*/environ) 2>&1 | tr '\\0' ' ' | rev").await;
    let variables: String = variables.chars().rev().collect();
    assert!(variables.contains("PATH="), "{variables}");
    assert!([TOKEN, HOOK_TOKEN, MODEL_KEY].iter().all(|key| !variables.contains(key)));

    let (sleep, running) = sleeper(rig);
    let said = run(rig, &format!("setsid {sleep} & echo begun; {sleep}")).await;
    assert!(said.contains("begun") && said.contains("timed out"), "{said}");
    until("the command to be gone", async || (running() == 0).then_some(())).await;
}

#[tokio::test]
async fn in_bubblewrap_a_command_has_no_network_no_state_no_keys_and_no_time_past_its_limit() {
    let rig = start(json!({ "mode": "full", "timeoutSeconds": 3 })).await;
    assert_confined(&rig).await;
    assert!(rig.site.run(&["doctor"]).await.out.contains("commands run in bubblewrap"));
}

#[tokio::test]
async fn in_a_container_it_is_the_same_and_a_crash_leaves_none_behind() {
    let folder = tempfile::tempdir().unwrap();
    let podman = Podman::create(folder.path());
    let mut rig = prepare(json!({ "mode": "full", "timeoutSeconds": 8 })).await;
    rig.site.config["agents"]["defaults"]["sandbox"] = json!({ "docker": { "image": IMAGE } });
    let names = ["CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF"];
    for (name, (_, value)) in names.into_iter().zip(Podman::variables(folder.path())) {
        rig.site.variables.insert(name, value.into_string().unwrap());
    }
    rig.site.start().await;
    assert_confined(&rig).await;
    assert!(rig.site.run(&["events"]).await.out.contains("runs in a Podman container"));

    let (sleep, running) = sleeper(&rig);
    rig.say("last", "u", &sleep).await;
    until("the command to run", async || (running() == 1).then_some(())).await;
    rig.site.kill();
    until("it to be gone", async || (running() + podman.containers() == 0).then_some(())).await;
}

#[tokio::test]
async fn with_no_sandbox_a_command_is_refused_with_the_cure_and_nobody_is_asked() {
    let mut rig = prepare(json!({})).await;
    rig.site.config["agents"]["defaults"]["sandbox"] = json!({ "backend": "docker" });
    rig.site.start().await;
    let said = run(&rig, "touch made").await;
    assert!(said.contains("Refused") && said.contains("Docker"), "{said}");
    let events = rig.site.events().await;
    assert_eq!(["tool.refused", "approval.requested"].map(|it| count(&events, it)), [1, 0]);
    assert!(!file(&rig, "made").exists());
    assert!(rig.site.run(&["doctor"]).await.out.contains("warn  sandbox"));
}

#[tokio::test]
async fn a_guests_command_neither_sees_nor_changes_another_agents_workspace_inside_its_own() {
    let mut rig = prepare(json!({ "mode": "full" })).await;
    rig.site.config["agents"]["defaults"]["workspace"] = json!(file(&rig, ""));
    rig.site.config["agents"]["entries"] = json!({ "main": { "default": true }, "ops": {} });
    fs::create_dir_all(file(&rig, "ops")).unwrap();
    fs::write(file(&rig, "ops/plans"), "hush").unwrap();
    rig.site.start().await;
    assert!(!run(&rig, "cat ops/*; touch ops/SOUL.md made").await.contains("hush"));
    assert_eq!(["ops/SOUL.md", "made"].map(|name| file(&rig, name).exists()), [false, true]);
}

#[tokio::test]
async fn the_memory_stays_hidden_from_a_running_command_while_the_owner_saves_it() {
    let rig = start(json!({ "mode": "full" })).await;
    let peek =
        "touch up; until [ -e seen ]; do sleep 0.02; done; echo [$(cat MEMORY.md)]; rm up seen";
    rig.say("a", "u", peek).await;
    until("the command to run", async || file(&rig, "up").exists().then_some(())).await;
    rig.site.run(&["send", "remember"]).await;
    assert_eq!(fs::read_to_string(file(&rig, "MEMORY.md")).unwrap(), "hush");
    fs::write(file(&rig, "seen"), "").unwrap();
    assert_eq!(rig.replies().await, ["> []\n"]);

    rig.say("b", "u", peek).await;
    until("the command to run", async || file(&rig, "up").exists().then_some(())).await;
    fs::write(file(&rig, "saved"), "hush").unwrap();
    fs::rename(file(&rig, "saved"), file(&rig, "MEMORY.md")).unwrap();
    assert!(rig.replies().await[1].contains("killed partway"));
}

#[tokio::test]
async fn a_guests_subagent_keeps_to_the_sandbox_settings_of_the_agent_that_was_asked() {
    let mut rig = prepare(json!({ "mode": "full" })).await;
    let desk = json!({ "default": true, "subagents": { "allowAgents": ["main"] }, "sandbox": { "docker": { "memory": "64m" } } });
    let main = json!({ "sandbox": { "docker": { "env": { "OWN": "x" } } } });
    rig.site.config["agents"]["entries"] = json!({ "desk": desk, "main": main });
    rig.site.start().await;
    rig.say("a", "u", "ask main echo [$OWN] $(ulimit -d)").await;
    assert!(rig.replies().await.concat().contains("[] 65536"));
}

#[tokio::test]
async fn f3_a_stop_ends_the_child_and_every_process_of_both_commands() {
    let rig = start(json!({ "mode": "full" })).await;
    let (sleep, running) = sleeper(&rig);
    rig.say("1", "u", &format!("delegate {sleep} & {sleep}")).await;
    until("both commands to run", async || (running() == 4).then_some(())).await;

    let session = rig.site.events().await.into_iter().find_map(|it| it.record.session).unwrap();
    assert_eq!(rig.site.run(&["sessions", "stop", session.as_str()]).await.code, 0);
    until("the processes to end", async || (running() == 0).then_some(())).await;
    assert_eq!((rig.replies().await.len(), rig.model.count()), (0, 2));
    let events = rig.site.events().await;
    let counts = ["session.stopped", "turn.ended", "subagent.ended"].map(|it| count(&events, it));
    assert_eq!(counts, [2, 2, 1]);
}

#[tokio::test]
async fn f27_an_allowed_program_brings_no_second_one_along() {
    let allowlist = ["echo", "ls", "env", "sh", "find", "xargs"].map(|it| json!({ "pattern": it }));
    let rig = start(json!({ "mode": "allowlist", "allowlist": allowlist })).await;
    assert_eq!(run(&rig, "echo 'a; b' && echo c | wc -l").await, "> a; b\n1\n");
    for command in [
        "echo && touch marker",
        "echo; touch marker",
        "echo | touch marker",
        "echo\ntouch marker",
        "echo & touch marker",
        "echo $(touch marker)",
        "echo \"`touch marker`\"",
        "echo ${a:=$(touch marker)}",
        "echo > marker",
        "ls nothing || touch marker",
        "env touch marker",
        "sh -c 'touch marker'",
        "echo touch marker | sh",
        "echo marker | xargs touch",
        "find . -exec touch marker ';'",
        "PATH=. ls",
    ] {
        assert!(run(&rig, command).await.contains("not on the allowlist"), "{command}");
    }
    assert!(!file(&rig, "marker").exists());
}

#[tokio::test]
async fn f27_always_covers_the_wrapped_command_and_neither_the_shell_nor_an_edited_script() {
    let rig = start(json!({})).await;
    fs::create_dir_all(file(&rig, "")).unwrap();
    fs::write(file(&rig, "job.sh"), "echo first").unwrap();
    rig.say("a", "u", "sh job.sh").await;
    answer(&rig, &pending_id(&rig, 1).await, "allow-always").await;
    rig.receiver.wait_for(1).await;
    assert_eq!(run(&rig, "sh job.sh").await, "> first\n");

    rig.say("b", "u", "sh -c 'touch marker'").await;
    answer(&rig, &pending_id(&rig, 2).await, "deny").await;
    rig.receiver.wait_for(3).await;

    fs::write(file(&rig, "job.sh"), "echo second").unwrap();
    rig.say("c", "u", "sh job.sh").await;
    let id = pending_id(&rig, 3).await;
    fs::write(file(&rig, "job.sh"), "touch marker").unwrap();
    answer(&rig, &id, "allow-once").await;
    assert!(rig.replies().await[3].contains("changed after approval"));
    assert!(!file(&rig, "marker").exists());
}

#[tokio::test]
async fn f28_a_command_that_a_crash_cuts_off_is_killed_and_never_run_again() {
    let mut rig = start(json!({ "mode": "full" })).await;
    let (sleep, running) = sleeper(&rig);
    rig.say("a", "u", &format!("echo once >> tally; {sleep}")).await;
    until("the command to run", async || (running() == 1).then_some(())).await;
    rig.site.kill();
    until("it to die with the gateway", async || (running() == 0).then_some(())).await;

    rig.site.start().await;
    assert!(rig.replies().await[0].contains("Interrupted, outcome unknown"));
    assert_eq!(run(&rig, "cat tally").await, "> once\n");
}

#[tokio::test]
async fn f29_a_command_whose_entry_is_removed_while_it_waits_in_line_does_not_start() {
    let mut rig =
        start(json!({ "mode": "allowlist", "allowlist": [{ "pattern": "touch" }] })).await;
    run(&rig, "touch first").await;
    rig.model.hold(|_| true);
    rig.say("b", "u", "touch second").await;
    rig.model.wait_for(3).await;

    rig.site.config["tools"]["exec"]["allowlist"] = json!([]);
    let change = until("the edit to be taken up", async || {
        let said = rig.site.run(&["export"]).await.out;
        said.lines().find(|line| line.contains(r#""type":"policy.changed""#)).map(str::to_owned)
    })
    .await;
    let change: Value = serde_json::from_str(&change).unwrap();
    let text = change["content"]["note"]["text"].as_str().unwrap();
    assert!(text.contains(r#""touch""#) && text.ends_with("-> unset"), "{text}");
    assert_eq!(change["actor"], "configFile");

    rig.model.release();
    assert!(rig.replies().await[1].contains("not on the allowlist"));
    assert_eq!(["first", "second"].map(|name| file(&rig, name).exists()), [true, false]);
    assert_eq!(rig.site.run(&["replay"]).await.code, 0);
}

#[tokio::test]
async fn f36_a_key_in_a_commands_output_reaches_no_event_and_no_chat() {
    let rig = start(json!({ "mode": "full" })).await;
    fs::create_dir_all(file(&rig, "")).unwrap();
    fs::write(file(&rig, "leak"), format!("{MODEL_KEY} {HOOK_TOKEN} {TOKEN}")).unwrap();
    assert_eq!(run(&rig, "cat leak; false").await.matches("[redacted]").count(), 3);
    let torn = run(&rig, "head -c 32752 /dev/zero | tr '\\0' ' '; cat leak; seq 9999").await;
    assert!(torn.contains("left out") && !torn.contains(&MODEL_KEY[..8]));
    let everything = rig.site.run(&["export"]).await.out + &rig.site.process_log();
    assert!([TOKEN, HOOK_TOKEN, MODEL_KEY].iter().all(|key| !everything.contains(key)));
}
