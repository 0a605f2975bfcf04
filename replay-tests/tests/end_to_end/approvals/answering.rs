//! Who is told of a request, and who may answer it.

use clawtrail_replay_tests::until;
use serde_json::{Value, json};

use super::{MARK, Office};
use crate::operations::text;
use crate::rig::Consumer;
use crate::rpc::Socket;
use crate::tokens::add;

async fn push(socket: &mut Socket, event: &str) -> Value {
    let next = async || socket.next().await.filter(|frame| frame["event"] == event);
    until(event, next).await["payload"].take()
}

#[tokio::test]
async fn approvers_are_pushed_the_command_unasked_and_nats_gets_no_word_of_it() {
    let office = Office::open().await;
    let site = office.site();
    let mut own = Socket::connected(site).await;
    let mut ann = Socket::with_token(site, &add(site, "ann", "approve").await).await;
    let mut bob = Socket::with_token(site, &add(site, "bob", "read,operate").await).await;
    office.say("u1", MARK).await;

    let request = push(&mut ann, "exec.approval.requested").await;
    assert_eq!(push(&mut own, "exec.approval.requested").await, request);
    let shown = ["command", "workdir", "place", "agentId", "status"].map(|key| &request[key]);
    assert_eq!(shown, [MARK, "/workspace", "bubblewrap", "main", "pending"]);
    let by = ["sender", "channel", "owner"].map(|key| &request["requestedBy"][key]);
    assert_eq!(json!(by), json!(["u1", "webhook", false]));
    assert_eq!(request["verdict"]["rule"], "not_listed");
    assert_eq!(
        ann.call("exec.approval.list", json!({})).await["result"]["items"],
        json!([request])
    );

    let answer = json!({ "id": request["id"], "decision": "allow-once" });
    assert_eq!(ann.call("exec.approval.resolve", answer).await["ok"], true);
    let resolved = push(&mut own, "exec.approval.resolved").await;
    assert_eq!(resolved["resolved"]["by"], json!({ "token": "ann" }));
    let got = ann.call("exec.approval.get", json!({ "id": request["id"] })).await;
    assert_eq!(got["result"], resolved);
    assert_eq!(office.runs().await, 1);

    text(site, &["tokens", "revoke", "bob"]).await;
    while let Some(frame) = bob.next().await {
        assert!(!frame["event"].as_str().unwrap().starts_with("exec."), "{frame}");
    }
    site.settle().await;
    for message in Consumer::start(site).await.assert_has_read(&site.events().await).await {
        let whole = format!("{:?} {}", message.headers, String::from_utf8_lossy(&message.payload));
        assert!(!whole.contains("porcupine") && !whole.contains("marks"), "{whole}");
    }
}

#[tokio::test]
async fn a_token_without_the_scope_cannot_answer_in_either_way() {
    let office = Office::open().await;
    let site = office.site();
    let mut bob = Socket::with_token(site, &add(site, "bob", "read,operate").await).await;
    let id = office.ask("u1", MARK).await;

    let direct = bob.call("exec.approval.resolve", json!({ "id": id, "decision": "allow-once" }));
    assert!(direct.await["error"].as_str().unwrap().contains("lacks the scope `approve`"));
    bob.call("agent", json!({ "message": format!("/approve {id}"), "idempotencyKey": "k" })).await;
    let reply = bob.response().await;
    assert!(reply["result"]["text"].as_str().unwrap().contains("Nothing was decided"), "{reply}");

    office.approvals(&["deny", &id]).await;
    assert_eq!(office.runs().await, 0);
}

#[tokio::test]
async fn an_owner_answers_in_a_chat_and_a_stranger_cannot() {
    let office = Office::open().await;
    let id = office.ask("u1", MARK).await;
    office.say("u1", &format!("/approve {id} allow-always")).await;
    office.told("u1", "only an owner or a named approver").await;
    assert_eq!(office.view(&id).await["status"], "pending");

    office.say("boss", &format!("/approve {id}")).await;
    office.told("boss", "Allowed, this once").await;
    assert_eq!(office.runs().await, 1);
    assert!(office.approvals(&["show", &id]).await.contains("allow-once by boss on webhook"));
    office.say("boss", &format!("/approve {id} deny")).await;
    office.told("boss", "already decided").await;
}

#[tokio::test]
async fn the_named_chats_are_asked_and_nothing_in_a_command_can_hide_anywhere() {
    let targets = json!([{ "channel": "webhook", "to": "guard" }]);
    let chats = json!({ "enabled": true, "mode": "both", "targets": targets });
    let office = Office::open_with(|config| config["approvals"]["exec"] = chats).await;
    let id = office.ask("u1", "echo \u{1b}[2K\r\u{202e}a\u{200b}\ntouch b").await;
    let seq = office.view(&id).await["seq"].to_string();

    let mut previews = vec![office.view(&id).await["command"].as_str().unwrap().to_owned()];
    for peer in ["u1", "guard"] {
        previews.push(office.told(peer, &format!("/approve {id} deny")).await);
    }
    for command in [
        &["approvals", "list"][..],
        &["approvals", "show", &id],
        &["events", "--type", "approval"],
        &["why", &seq],
        &["state"],
        &["status"],
    ] {
        previews.push(text(office.site(), command).await);
    }
    for preview in previews {
        assert!(preview.contains(r"echo \u{1b}[2K\r\u{202e}a\u{200b}\ntouch b"), "{preview}");
        assert!(!preview.contains(['\u{1b}', '\r', '\u{202e}']), "{preview:?}");
    }

    office.say("guard", &format!("/approve {id} deny")).await;
    office.told("u1", "a person denied this command").await;
}
