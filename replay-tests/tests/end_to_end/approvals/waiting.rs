//! `send` and `chat` say what they wait for.

use std::process::Stdio;

use clawtrail_replay_tests::{PATIENCE, Site};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;

use super::{MARK, Office};

struct Terminal {
    child: Child,
    remarks: Lines<BufReader<ChildStderr>>,
}

impl Terminal {
    fn run(site: &Site, arguments: &[&str]) -> Self {
        let mut command = Command::from(site.command(arguments));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        let remarks = BufReader::new(child.stderr.take().unwrap()).lines();
        Self { child, remarks }
    }

    async fn enter(&mut self, line: &str) {
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    async fn shows(&mut self, words: &str) {
        let find =
            async { while !self.remarks.next_line().await.unwrap().unwrap().contains(words) {} };
        timeout(PATIENCE, find).await.unwrap_or_else(|_| panic!("{words:?} was not shown"));
    }

    async fn output(self) -> String {
        let output = timeout(PATIENCE, self.child.wait_with_output()).await.unwrap().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

#[tokio::test]
async fn send_shows_the_request_of_a_subagent_and_how_to_answer_it() {
    let office = Office::open().await;
    let mut send = Terminal::run(office.site(), &["send", &format!("delegate {MARK}")]);
    send.shows(MARK).await;
    let id = office.waiting().await;
    send.shows(&format!("approvals approve {id}")).await;
    let by = office.view(&id).await["requestedBy"].take();
    assert!(by["sender"] == "operator" && by["owner"] == true, "{by}");

    office.approvals(&["approve", &id]).await;
    assert!(send.output().await.starts_with("final:"));
    assert_eq!(office.runs().await, 1);
}

#[tokio::test]
async fn a_send_that_rejoins_or_queues_after_a_restart_is_shown_the_request_too() {
    let mut office = Office::open().await;
    let first = ["send", "--key", "k1", MARK];
    Terminal::run(office.site(), &first).shows(MARK).await;
    office.rig.site.kill();
    office.rig.site.start().await;

    Terminal::run(office.site(), &first).shows(MARK).await;
    Terminal::run(office.site(), &["send", "echo next"]).shows(MARK).await;
}

#[tokio::test]
async fn chat_takes_an_answer_while_its_turn_waits() {
    let office = Office::open().await;
    let mut chat = Terminal::run(office.site(), &["chat"]);
    chat.enter(MARK).await;
    chat.shows(MARK).await;
    let id = office.waiting().await;
    chat.shows(&format!("/approve {id}")).await;
    chat.enter("/approve typo").await;
    chat.enter(&format!("/approve {id}")).await;

    let output = chat.output().await;
    super::assert_in_order(&output, &["is unknown", "Allowed, this once", "result:"]);
    assert_eq!(office.runs().await, 1);
}
