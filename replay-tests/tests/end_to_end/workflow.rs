//! The workflow example, as a process of its own.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{PATIENCE, Site, TOKEN, example, until};
use tokio::process::{Child, Command};

use crate::rig::{Rig, count};

fn start_script(site: &Site) -> Child {
    let mut command = Command::new(example("workflow"));
    command.args([&site.address.to_string(), "launch-1", "u1", "our launch"]);
    command.env("CLAWTRAIL_TOKEN", TOKEN).stdout(Stdio::piped()).kill_on_drop(true);
    command.spawn().expect("the example is not built; run scripts/test")
}

async fn run_script(site: &Site) -> String {
    let ending = tokio::time::timeout(PATIENCE, start_script(site).wait_with_output());
    let output = ending.await.unwrap().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

fn step(chat: &Chat) -> &'static str {
    let is_asked = |step: &&str| chat.last().starts_with(&format!("Review the {step}"));
    ["facts", "tone"].into_iter().find(is_asked).unwrap_or("draft")
}

#[tokio::test]
async fn a_workflow_does_no_step_twice_though_script_and_gateway_are_killed() {
    let answered = Arc::new(Mutex::new(Vec::new()));
    let answers = answered.clone();
    let mut rig = Rig::start(move |chat| {
        answers.lock().unwrap().push(step(chat));
        Answer::Text(format!("the {}", step(chat)))
    })
    .await;

    // The second review ends while the first is held, so they do run in parallel.
    rig.model.hold(|chat| step(chat) == "facts");
    let mut script = start_script(&rig.site);
    let two_ended = async || (count(&rig.site.events().await, "subagent.ended") == 2).then_some(());
    until("the draft and one review", two_ended).await;
    rig.model.wait_for(3).await;
    script.kill().await.unwrap();
    rig.site.kill();

    rig.site.start().await;
    let resumed = rig.model.wait_for(4).await.remove(3);
    assert_eq!(resumed.last(), "Review the facts of this note:\nthe draft");
    rig.receiver.hold(|_| true);
    rig.model.release();
    let printed = run_script(&rig.site).await;

    // Once more, with the send in flight.
    rig.receiver.wait_for(1).await;
    rig.site.kill();
    rig.receiver.release();
    rig.site.start().await;
    assert_eq!(run_script(&rig.site).await, printed);

    assert_eq!(rig.replies().await, ["the draft\n\nFacts: the facts\nTone: the tone"]);
    assert_eq!(*answered.lock().unwrap(), ["draft", "tone", "facts"]);
    let events = rig.site.events().await;
    let counts = ["spawn.granted", "model.responded", "delivery.planned", "delivery.sent"];
    assert_eq!(counts.map(|kind| count(&events, kind)), [3, 3, 1, 1]);
}
