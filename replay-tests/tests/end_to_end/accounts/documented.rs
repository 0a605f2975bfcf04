//! The two examples of `docs/adding-a-channel.md`, run as they are printed.

use std::process::Stdio;

use clawtrail_replay_tests::{HOOK_TOKEN, PATIENCE, Site};
use serde_json::json;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::pager::Pager;
use super::{embed, reach};

fn first_block(language: &str) -> &'static str {
    let page = include_str!("../../../../docs/adding-a-channel.md");
    page.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> String {
    let mut line = String::new();
    tokio::time::timeout(PATIENCE, input.read_line(&mut line)).await.unwrap().unwrap();
    line.trim_end().to_owned()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_plugin_takes_a_message_answers_it_and_stops_for_a_refused_key() {
    assert_eq!(first_block("rust"), include_str!("pager.rs"));
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let accept = async || BufReader::new(server.accept().await.unwrap().0);
    let mut site = Site::scripted("echo");
    site.config["channels"]["pager"] =
        json!({ "server": server.local_addr().unwrap(), "key": "k", "allowFrom": ["ann"] });
    let gateway = embed(&mut site, "pager", Pager::new).await;

    let mut line = accept().await;
    assert_eq!(read_line(&mut line).await, r#"k "listen""#);
    let welcome = json!({ "type": "welcome", "bot": "b" });
    let page = json!({ "type": "page", "id": "1", "from": "ann", "text": "hi" });
    line.write_all(format!("{welcome}\n{page}\n").as_bytes()).await.unwrap();
    assert_eq!(read_line(&mut line).await, "ack 1");

    let mut send = accept().await;
    assert_eq!(read_line(&mut send).await, r#"k {"to":"ann","text":"You said: hi"}"#);
    send.write_all(b"ok\n").await.unwrap();
    site.settle().await;
    line.write_all(format!("{}\n", json!({ "type": "denied" })).as_bytes()).await.unwrap();
    reach(&site, json!(["PERMANENTLY_FAILED"])).await;
    gateway.run_until(async {}).await.unwrap();
}

#[tokio::test]
async fn the_bridge_carries_a_line_in_and_the_reply_out() {
    let mut site = Site::scripted("echo");
    let host = site.address.ip().to_string();
    site.config["channels"]["webhook"] = json!({
        "token": "${HOOK_TOKEN}", "deliverTo": format!("http://{host}:9000"), "allowFrom": ["me"],
    });
    site.start().await;

    let mut python = tokio::process::Command::new("python3");
    python.args(["-c", first_block("python"), &site.url(""), &host]);
    python.env("HOOK_TOKEN", HOOK_TOKEN).env("no_proxy", "*").kill_on_drop(true);
    let mut bridge = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    bridge.stdin.as_mut().unwrap().write_all(b"Hello\n").await.unwrap();
    let mut printed = BufReader::new(bridge.stdout.take().unwrap());
    assert_eq!(read_line(&mut printed).await, "to me: You said: Hello");
    site.settle().await;
}
