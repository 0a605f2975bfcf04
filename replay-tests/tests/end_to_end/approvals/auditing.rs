//! What an auditor sees of verdicts and approvals.

use clawtrail_replay_tests::Site;
use serde_json::json;

use super::{MARK, Office, assert_in_order};
use crate::operations::{lines, one, text};
use crate::sql::{grant_reader, select};

impl Office {
    /// Of the event of this type with this index.
    pub(super) async fn why(&self, kind: &str, index: usize) -> String {
        let events = lines(self.site(), &["events", "--type", kind]).await;
        text(self.site(), &["why", &events[index]["seq"].to_string()]).await
    }
}

/// A stranger has asked, and the owner has allowed it in a chat of their own.
async fn after_an_approval() -> (Office, String) {
    let exec = json!({ "mode": "ask", "allowlist": [{ "pattern": "date" }] });
    let office = Office::open_with(|config| config["tools"]["exec"] = exec).await;
    let id = office.ask("u1", MARK).await;
    office.say("boss", &format!("/approve {id}")).await;
    assert_eq!(office.runs().await, 1);
    (office, id)
}

#[tokio::test]
async fn why_tells_the_whole_story_from_any_of_its_events() {
    let (office, _) = after_an_approval().await;
    let story = [
        "u1 writes",
        "waits for approval, as the allowlist does not cover the command",
        r#"rule  tools.exec.mode = "ask""#,
        r#"rule  tools.exec.allowlist = [{"#,
        "boss gives a command",
        "allowed once, by boss on webhook",
        "the tool exec runs in bubblewrap, as it was allowed once",
        "the tool returns",
        "the turn ends",
    ];
    for kind in ["approval.requested", "approval.resolved", "tool.started", "tool.finished"] {
        assert_in_order(&office.why(kind, 0).await, &story);
    }
    assert_in_order(&office.why("message.received", 0).await, &story);
    assert_in_order(&office.why("message.received", 1).await, &story);
}

#[tokio::test]
async fn a_stricter_policy_is_foreseen_by_replay_and_explained_by_why() {
    let (mut office, _) = after_an_approval().await;
    text(office.site(), &["replay"]).await;
    office.rig.site.stop().await;
    office.rig.site.config["tools"]["exec"]["mode"] = "allowlist".into();
    let file = office.site().state_dir().join("stricter.json5");
    std::fs::write(&file, office.site().config.to_string()).unwrap();
    let said = office.site().run(&["replay", "--with", file.to_str().unwrap(), "--json"]).await;
    assert!(said.code == 1 && said.out.contains("approval.requested"), "{said:?}");

    office.rig.site.start().await;
    office.say("u1", MARK).await;
    assert_eq!(office.runs().await, 1);
    let now = r#"rule  tools.exec.mode = "allowlist""#;
    let change = ["the config file changes", now, r#"was   tools.exec.mode = "ask""#];
    assert_in_order(&office.why("policy.changed", 0).await, &change);
    let refusal = ["u1 writes", "◆ the tool exec is refused", MARK, now, "told of the refusal"];
    assert_in_order(&office.why("tool.refused", 0).await, &refusal);
    text(office.site(), &["replay"]).await;

    let calls = select(office.site(), "tool, allowed, rule, place, outcome", "tool_calls").await;
    let ran = json!(["exec", true, "allowed_once", "bubblewrap", "ok"]);
    assert_eq!(calls, json!([ran, ["exec", false, "not_listed", null, "refused"]]));
}

#[tokio::test]
async fn why_names_the_list_of_the_group_that_refused_a_tool() {
    let office = Office::open_with(|config| {
        let group = json!({ "requireMention": false, "tools": { "deny": ["exec"] } });
        config["channels"]["webhook"]["groupPolicy"] = "open".into();
        config["channels"]["webhook"]["groups"] = json!({ "g.1": group });
    })
    .await;
    let peer = json!({ "kind": "group", "id": "g.1" });
    let message = json!({ "id": "m1", "peer": peer, "senderId": "u1", "text": MARK });
    office.rig.hook().post_until_accepted(message).await;
    assert_eq!(office.runs().await, 0);
    let story = ["deny list (for this group)", "rule  channels.webhook.groups.g.1.tools = "];
    assert_in_order(&office.why("tool.refused", 0).await, &story);
}

#[tokio::test]
async fn a_command_is_hidden_from_the_reader_role_and_gone_after_an_erasure() {
    let (office, id) = after_an_approval().await;
    let (site, seq) = (office.site(), office.view(&id).await["seq"].to_string());
    let then = one(site, &["state", "--at", &seq]).await;
    assert_eq!(then["approvals"]["items"][0]["command"], MARK);
    let row = select(site, "id, rule, outcome, sender, channel, revoked_at", "approvals").await;
    assert_eq!(row, json!([[id, "not_listed", "allow-once", "boss", "webhook", null]]));

    let mut auditor = Site::scripted("echo");
    auditor.variables.insert("CLAWTRAIL_DATABASE_URL", grant_reader(site).await);
    let shown = text(&auditor, &["approvals", "show", &id]).await;
    assert_in_order(&shown, &["[hidden", "u1 on webhook/default (not an owner)", "by boss"]);

    text(site, &["erase", "--person", "u1", "--yes"]).await;
    assert_eq!(office.view(&id).await["hidden"], "erased");
    assert!(text(site, &["state", "--at", &seq]).await.contains("[erased]"));
    assert!(!text(site, &["export"]).await.contains("porcupine"));
    text(site, &["replay"]).await;
}

#[tokio::test]
async fn the_exports_of_asker_and_approver_do_not_disclose_each_other() {
    let (office, _) = after_an_approval().await;
    let askers = text(office.site(), &["export", "--person", "u1"]).await;
    assert!(askers.contains("tool.finished") && !askers.contains("boss"), "{askers}");
    let approvers = text(office.site(), &["export", "--person", "boss"]).await;
    assert!(!approvers.contains("porcupine") && !approvers.contains(":u1"), "{approvers}");
    for person in ["u1", "boss"] {
        one(office.site(), &["events", "--person", person, "--type", "approval.resolved"]).await;
    }
}
