//! Commands that wait for a person, with the real `exec` in real bubblewrap.

mod answering;
mod auditing;
mod waiting;

use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{Site, until};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::auditing::assert_in_order;
use crate::operations::{lines, one, text};
use crate::rig::{Rig, count};
use crate::tokens::add;

/// It leaves one line for each time that it runs.
const MARK: &str = "echo porcupine >> marks";

struct Office {
    rig: Rig,
    workspace: TempDir,
}

/// Runs each message as a command and answers with the result, or hands `delegate …` on.
fn run_it(chat: &Chat) -> Answer {
    match (chat.report(), chat.last().strip_prefix("delegate ")) {
        (Some(report), _) => Answer::Text(format!("final: {report}")),
        _ if chat.follows_tool() => Answer::Text(format!("result: {}", chat.last())),
        (_, Some(task)) => Answer::spawn(task),
        _ => Answer::Calls(vec![("exec", json!({ "command": chat.last() }).to_string())]),
    }
}

impl Office {
    async fn open() -> Self {
        Self::open_with(|_| {}).await
    }

    async fn open_with(edit: impl FnOnce(&mut Value)) -> Self {
        let (mut rig, workspace) = (Rig::prepare(run_it, |_| 200).await, TempDir::new().unwrap());
        let config = &mut rig.site.config;
        config["agents"]["defaults"]["workspace"] = json!(workspace.path());
        config["agents"]["defaults"]["sandbox"]["backend"] = "bubblewrap".into();
        config["commands"]["ownerAllowFrom"] = json!(["webhook:boss"]);
        config["session"]["dmScope"] = "per-peer".into();
        edit(config);
        rig.site.start().await;
        Self { rig, workspace }
    }

    fn site(&self) -> &Site {
        &self.rig.site
    }

    async fn say(&self, peer: &str, words: &str) {
        let id = format!("after-{}", self.site().status().await.head);
        self.rig.say(&id, peer, words).await;
    }

    /// Returns the id of the request.
    async fn ask(&self, peer: &str, command: &str) -> String {
        self.say(peer, command).await;
        self.waiting().await
    }

    async fn waiting(&self) -> String {
        let first = async || lines(self.site(), &["approvals", "list"]).await.pop();
        until("a request", first).await["id"].as_str().unwrap().to_owned()
    }

    async fn approvals(&self, arguments: &[&str]) -> String {
        text(self.site(), &[&["approvals"], arguments].concat()).await
    }

    async fn view(&self, id: &str) -> Value {
        one(self.site(), &["approvals", "show", id]).await
    }

    /// Why an answer is refused.
    async fn refusal(&self, id: &str) -> String {
        let said = self.site().run(&["approvals", "approve", id]).await;
        assert_eq!(said.code, 2, "{said:?}");
        said.err
    }

    /// The first text to this chat that has these words.
    async fn told(&self, peer: &str, words: &str) -> String {
        let find = async || {
            let mut delivered = self.rig.receiver.seen().into_iter();
            delivered.find(|sent| sent.to == peer && sent.text.contains(words))
        };
        until(words, find).await.text
    }

    /// How often [`MARK`] has run, once all work has ended.
    async fn runs(&self) -> usize {
        self.site().settle().await;
        let marks = std::fs::read_to_string(self.workspace.path().join("marks"));
        marks.unwrap_or_default().lines().count()
    }
}

#[tokio::test]
async fn f26_a_request_outlives_a_kill_and_its_command_runs_once() {
    let mut office = Office::open().await;
    let token = add(office.site(), "ann", "approve").await;
    let id = office.ask("u1", MARK).await;
    let before = office.view(&id).await;

    office.rig.site.kill();
    let _keep_running = office.site().log().await;
    assert_eq!(one(office.site(), &["approvals", "list"]).await, before);
    assert_in_order(&office.site().run(&["status"]).await.out, &["down", &id, MARK]);
    office.rig.site.start().await;
    assert_in_order(&text(office.site(), &["recovery"]).await, &["after a crash", &id, MARK]);
    assert_in_order(&text(office.site(), &["status"]).await, &["ready", &id, MARK]);

    let own = office.rig.site.variables.insert("CLAWTRAIL_TOKEN", token).unwrap();
    assert!(office.approvals(&["approve", &id.to_uppercase()]).await.contains("once, by ann"));
    office.rig.site.variables.insert("CLAWTRAIL_TOKEN", own);
    assert!(office.refusal(&id).await.contains("already decided: allow-once"));
    assert_eq!(office.runs().await, 1);
    assert_eq!(count(&office.site().events().await, "approval.requested"), 1);
    assert_eq!(office.view(&id).await["resolved"]["by"], json!({ "token": "ann" }));
    assert_in_order(&office.approvals(&["show", &id]).await, &[MARK, "allow-once by ann at"]);
    text(office.site(), &["replay"]).await;
}

#[tokio::test]
async fn f26_a_denied_or_withdrawn_command_never_runs_and_a_late_answer_is_told_why() {
    let mut office = Office::open().await;
    let denied = office.ask("u1", MARK).await;
    office.approvals(&["deny", &denied]).await;
    office.told("u1", "a person denied this command").await;
    let withdrawn = office.ask("u1", MARK).await;
    office.say("u1", "/stop").await;

    office.rig.site.kill();
    office.rig.site.start().await;
    assert!(office.refusal(&denied).await.contains("already decided: deny"));
    assert!(office.refusal(&withdrawn).await.contains("was withdrawn"));
    assert!(office.refusal("nonesuch").await.contains("is unknown"));
    assert_eq!(office.view(&denied).await["status"], "denied");
    assert_eq!(office.view(&withdrawn).await["status"], "withdrawn");
    assert_eq!(office.runs().await, 0);
}

#[tokio::test]
async fn f26_an_expired_command_never_runs() {
    let office = Office::open_with(|it| it["clawtrail"]["approvalExpirySeconds"] = 1.into()).await;
    office.say("u1", MARK).await;
    office.told("u1", "expired with no answer").await;
    let request = one(office.site(), &["events", "--type", "approval.requested"]).await;
    let id = request["data"]["id"].as_str().unwrap();
    assert!(office.refusal(id).await.contains("has expired"));
    let view = office.view(id).await;
    assert_eq!([&view["status"], &view["resolved"]["by"]], [&json!("expired"), &Value::Null]);
    assert_eq!(office.runs().await, 0);
}

#[tokio::test]
async fn an_always_holds_across_a_restart_until_it_is_revoked() {
    let mut office = Office::open().await;
    let id = office.ask("u1", MARK).await;
    office.approvals(&["allow", &id, "--always"]).await;
    assert_eq!(office.runs().await, 1);

    office.rig.site.kill();
    office.rig.site.start().await;
    assert_in_order(&office.approvals(&["allowed"]).await, &[&id, "by operator", MARK]);
    office.say("u2", MARK).await;
    assert_eq!(office.runs().await, 2);

    office.approvals(&["revoke", &id]).await;
    assert_eq!(office.approvals(&["allowed"]).await, "");
    assert_eq!(office.view(&id).await["status"], "revoked");
    let again = office.ask("u2", MARK).await;
    office.approvals(&["resolve", &again, "deny"]).await;
    assert_eq!(office.runs().await, 2);

    let unasked = office.why("tool.started", 1).await;
    let story = ["allowed for good, by operator", "u2 writes", "◆", "ask again, by operator"];
    assert_in_order(&unasked, &story);
    let revoked = office.why("approval.revoked", 0).await;
    assert_in_order(&revoked, &["● u1 writes", MARK, "allowed for good", "◆"]);
    text(office.site(), &["replay"]).await;
}
