//! The command line, as a user meets it.

use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use serde_json::Value;

use crate::rig::Rig;

#[tokio::test]
async fn the_demo_tells_the_story_and_the_commands_that_it_suggests_work() {
    let mut site = Site::scripted("echo");
    site.variables.insert("CLAWTRAIL_DATABASE_URL", "postgres://the demo must not use this".into());
    let demo = site.run(&["demo"]).await;
    assert_eq!(demo.code, 0, "{demo:?}");
    let answer = "agent: My subagent reports: Done: Count the crabs";
    for line in ["kill -9", "after a crash", answer, "● operator writes", "◆ the reply"] {
        assert!(demo.out.contains(line), "{line}: {demo:?}");
    }

    let suggested: Vec<_> = demo.out.lines().filter(|line| line.contains("--state-dir")).collect();
    let [console, printing @ ..] = &suggested[..] else { panic!("{demo:?}") };
    assert_eq!(printing.len(), 4);
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", &format!("exec {console}")]).envs(&site.variables);
    let mut viewer = crate::console::Running::start(shell);
    let link = viewer.line().await;
    viewer.interrupt().await;
    assert!(link.starts_with("http://127.0.0.1:"), "{link}");
    for (command, expected) in printing.iter().zip([
        "delivery.planned",
        "spawn.granted",
        "sessions at work",
        "after a crash",
    ]) {
        let output = std::process::Command::new("sh")
            .args(["-c", command])
            .envs(&site.variables)
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains(expected),
            "{command}: {output:?}"
        );
    }

    site.variables.remove("CLAWTRAIL_DATABASE_URL");
    let events = site.events().await.len();
    assert_eq!(site.run(&["demo"]).await.code, 0);
    assert_eq!(
        site.events().await.len(),
        events,
        "a second demo wrote to a log that was already there"
    );
}

#[tokio::test]
async fn chat_answers_each_line_with_the_history_and_keeps_text_as_text() {
    let rig =
        Rig::start(|chat| Answer::Text(format!("\u{1b}[2J{}", chat.texts("user").join("+")))).await;
    let said = rig.site.run_with_input(&["chat"], "\u{feff}one\r\n\r\ntwo").await;
    assert_eq!((said.code, said.out.as_str()), (0, "\\u{1b}[2Jone\n\\u{1b}[2Jone+two\n"));
    assert_eq!(
        rig.site.run_with_input(&["chat", "--session", "other"], "three\n").await.out,
        "\\u{1b}[2Jthree\n"
    );
    assert!(!rig.site.run(&["events"]).await.out.contains('\u{1b}'));
}

#[tokio::test]
async fn send_waits_through_a_crash_for_the_final_answer_and_recovery_tells_of_it() {
    let mut rig = Rig::start(Chat::delegate).await;
    rig.model.hold(Chat::is_subagent);
    let mut send = tokio::process::Command::from(rig.site.command(&["send", "--key", "k1", "dig"]));
    let sending = tokio::spawn(send.kill_on_drop(true).output());
    clawtrail_replay_tests::until("the child alone to be running", async || {
        rig.site.status().await.live.filter(|live| live.running_subagents == 1 && live.turns == 1)
    })
    .await;

    rig.site.kill();
    let (_log, _keep_running) = rig.site.log().await;
    let down = rig.site.run(&["status"]).await;
    assert!(
        down.code == 1 && down.out.contains("down") && down.out.contains("1 running subagent"),
        "{down:?}"
    );
    rig.model.release();
    rig.site.start().await;
    assert_eq!(sending.await.unwrap().unwrap().stdout, b"final: done: dig\n");

    let recovery: Value =
        serde_json::from_str(&rig.site.run(&["recovery", "--json"]).await.out).unwrap();
    assert_eq!(
        (&recovery["after"], &recovery["found"]["runningSubagents"]),
        (&"crash".into(), &1.into())
    );
    assert_eq!(recovery["interrupted"][0]["type"], "model.interrupted");
    let calls = rig.model.count();
    assert_eq!(rig.site.run(&["send", "--key", "k1", "dig"]).await.out, "final: done: dig\n");
    assert_eq!((rig.model.count(), rig.site.run(&["status", "--json"]).await.code), (calls, 0));
}

#[tokio::test]
async fn send_exits_with_one_when_the_turn_fails_and_with_two_when_it_is_refused() {
    let mut rig = Rig::start(|_| Answer::Error(404, "no such model".into())).await;
    assert_eq!(rig.site.run(&["send", "hi"]).await.code, 1);
    assert_eq!(rig.site.run(&["send", " "]).await.code, 2);
    rig.site.variables.insert("CLAWTRAIL_TOKEN", "wrong".into());
    assert!(rig.site.run(&["send", "hi"]).await.err.contains("refused the token"));
    rig.site.kill();
    assert!(rig.site.run(&["send", "hi"]).await.err.contains("Start one with `clawtrail serve`"));
}

#[tokio::test]
async fn events_filters_by_type_session_position_and_time() {
    let mut site = Site::scripted("echo");
    site.start().await;
    for session in ["a", "b"] {
        site.run(&["send", "--session", session, "hi"]).await;
    }
    let seqs = async |filter: &[&str]| -> Vec<u64> {
        let said = site.run(&[&["events", "--json"], filter].concat()).await;
        assert_eq!(said.code, 0, "{said:?}");
        said.out
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["seq"].as_u64().unwrap())
            .collect()
    };
    assert_eq!(seqs(&[]).await, Vec::from_iter(1..=22));
    assert_eq!(seqs(&["--type", "Turn"]).await, [11, 14, 18, 21]);
    assert_eq!(seqs(&["--session", "agent:main:b", "--type", "route.decided"]).await, [17]);
    assert_eq!(seqs(&["--since", "3", "--until", "5"]).await, [3, 4, 5]);
    assert_eq!(seqs(&["--since", "1h"]).await.len(), 22);
    assert_eq!(seqs(&["--until", "2020-01-01"]).await.len(), 0);

    let events = site.events().await;
    let at = events[15].record.at;
    let same_time =
        events.iter().filter(|event| event.record.at == at).map(|event| event.record.seq.0);
    assert_eq!(
        seqs(&["--since", &at.to_string(), "--until", &at.to_string()]).await,
        Vec::from_iter(same_time)
    );
}
