//! The console, in headless Chromium. The walks are in `replay-tests/browser`.

mod queries;
mod scene;

use std::process::Stdio;

use clawtrail_replay_tests::{PATIENCE, Site, TOKEN};
use futures_util::{SinkExt, StreamExt};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::operations::text;
use crate::rpc::Socket;
use crate::tokens::add;

/// A process whose output is read as it comes.
pub struct Running {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn walk(arguments: &[&str]) -> Self {
        let mut node = Command::new("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/browser/console.mjs")).args(arguments);
        Self::start(node)
    }

    pub async fn line(&mut self) -> String {
        let line = tokio::time::timeout(PATIENCE * 3, self.lines.next_line()).await;
        line.unwrap().unwrap().expect("it ended early")
    }

    async fn succeeds(mut self) {
        assert!(self.child.wait().await.unwrap().success());
    }

    pub async fn interrupt(self) {
        let pid = Pid::from_raw(self.child.id().unwrap().cast_signed()).unwrap();
        kill_process(pid, Signal::INT).unwrap();
        self.succeeds().await;
    }
}

#[tokio::test]
async fn an_auditor_on_a_phone_only_sees_and_an_operator_acts_and_watches_a_crash() {
    let mut rig = scene::set().await;
    let token = add(&rig.site, "audit", "read").await;
    Running::walk(&["auditor", &rig.site.url("/"), &token]).succeeds().await;

    let link = text(&rig.site, &["console"]).await;
    assert!(!link.contains(TOKEN));
    let mut walk = Running::walk(&["operator", link.trim()]);
    assert_eq!(walk.line().await, "watching");
    rig.site.settle().await;
    rig.site.kill();
    assert_eq!(walk.line().await, "lost");
    rig.site.start().await;
    rig.say("m5", "u2", "High water is at noon.").await;
    assert_eq!(walk.line().await, "seen");
    text(&rig.site, &["erase", "--yes", "--person", "webhook:u2"]).await;
    walk.succeeds().await;

    let events = text(&rig.site, &["events"]).await;
    for deed in ["approval.resolved", "pairing.resolved", "delivery.retried"] {
        assert!(events.lines().any(|it| it.contains(deed) && it.contains("operator")), "{deed}");
    }
}

#[tokio::test]
async fn with_no_gateway_it_shows_the_database_or_an_export() {
    let mut rig = scene::set().await;
    rig.site.stop().await;
    let export = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&export, text(&rig.site, &["export"]).await).unwrap();
    for arguments in [&["console"][..], &["console", "--from", export.path().to_str().unwrap()]] {
        let mut viewer = Running::start(rig.site.command(arguments).into());
        Running::walk(&["offline", &viewer.line().await]).succeeds().await;
        viewer.interrupt().await;
        assert_eq!(rig.site.server_pids(), [None, None]);
    }

    let from_export = ["console", "--from", export.path().to_str().unwrap()];
    std::fs::write(&export, text(&rig.site, &["export", "--type", "turn"]).await).unwrap();
    let mut viewer = Running::start(rig.site.command(&from_export).into());
    Running::walk(&["filtered", &viewer.line().await]).succeeds().await;
    viewer.interrupt().await;
    std::fs::write(&export, "").unwrap();
    assert!(rig.site.run(&from_export).await.err.contains("no events to show"));
}

#[tokio::test]
async fn with_no_gateway_it_takes_its_own_page_and_token_and_does_nothing() {
    let mut site = Site::scripted("echo");
    site.start().await;
    site.stop().await;
    let mut viewer = Running::start(site.command(&["console"]).into());
    let link = viewer.line().await;
    let (origin, code) = link.split_once("/#link=").unwrap();
    let redeemed = site.http.post(format!("{origin}/console-link/{code}")).send().await.unwrap();
    let token = redeemed.text().await.unwrap();

    let answers = async |page: &str, token: &str| {
        let mut upgrade = (origin.replace("http", "ws") + "/rpc").into_client_request().unwrap();
        upgrade.headers_mut().insert("origin", page.parse().unwrap());
        let mut answers = Vec::new();
        let Ok((mut socket, _)) = tokio_tungstenite::connect_async(upgrade).await else {
            return answers;
        };
        for method in ["connect", "state.get", "gateway.resume"] {
            let request =
                json!({ "id": "1", "method": method, "params": { "auth": { "token": token } } });
            let _ = socket.send(request.to_string().into()).await;
            let frame = socket.next().await.and_then(Result::ok);
            let frame = frame.and_then(|it| serde_json::from_slice::<Value>(&it.into_data()).ok());
            answers.extend(frame.map(|frame| frame["ok"] == true));
        }
        answers
    };
    assert_eq!(answers(origin, &token).await, [true, true, false]);
    assert_eq!(answers(origin, TOKEN).await, [false]);
    assert!(answers("http://localhost:3000", &token).await.is_empty());
    viewer.interrupt().await;
}

#[tokio::test]
async fn a_link_is_only_for_ones_own_token_and_the_console_can_be_turned_off() {
    let mut site = Site::scripted("echo");
    site.start().await;
    let mut reader = Socket::with_token(&site, &add(&site, "audit", "read").await).await;
    assert_eq!(reader.call("console.link", json!({ "token": TOKEN })).await["ok"], false);
    let page = site.http.get(site.url("/")).send().await.unwrap();
    assert!(
        page.headers()["content-security-policy"].to_str().unwrap().contains("default-src 'none'")
    );

    site.stop().await;
    site.config["gateway"]["controlUi"]["enabled"] = false.into();
    site.start().await;
    assert_eq!(site.http.get(site.url("/")).send().await.unwrap().status(), 404);
    assert!(site.run(&["console"]).await.err.contains("gateway.controlUi.enabled"));
}
