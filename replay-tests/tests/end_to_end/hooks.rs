//! The routes under `/hooks`.

use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{Site, TOKEN};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::operations::text;
use crate::rig::{Rig, count};

const SECRET: &str = "hooks-token-2b7e";

async fn rig(script: fn(&Chat) -> Answer) -> Rig {
    let mut rig = Rig::prepare(script, |_| 200).await;
    let template = "{{headers.x-github-event}} {{action}} in {{payload.repository.full_name}}: \
        #{{issue.number}} {{issue.title}} ({{issue.labels[0].name}}){{headers.authorization}}{{headers.x-credential}}";
    rig.site.config["hooks"] = json!({
        "enabled": true,
        "token": SECRET,
        "mappings": [
            { "match": { "path": "github" }, "messageTemplate": template, "channel": "webhook", "to": "triage" },
            { "match": { "source": "gate" }, "action": "wake", "textTemplate": "{{container}} has left" },
        ],
    });
    rig.site.config["commands"]["ownerAllowFrom"] = json!(["webhook:ann"]);
    rig.site.start().await;
    rig
}

fn post(site: &Site, path: &str, body: &Value) -> RequestBuilder {
    site.http.post(site.url(&format!("/hooks/{path}"))).bearer_auth(SECRET).json(body)
}

async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

#[tokio::test]
async fn an_issue_sent_twice_under_one_key_with_a_crash_between_makes_one_turn_and_one_delivery() {
    let mut rig = rig(|_| Answer::Text("Triaged.".into())).await;
    let issue = json!({
        "action": "opened",
        "issue": { "number": 7, "title": "It crashes on {{now}}", "labels": [{ "name": "bug" }] },
        "repository": { "full_name": "example/widget" },
    });
    let send = |site: &Site| {
        answer(
            post(site, "github", &issue)
                .header("X-GitHub-Event", "issues")
                .header("X-Credential", "private")
                .header("Idempotency-Key", "d-1"),
        )
    };
    rig.model.hold(|_| true);
    let (status, first) = send(&rig.site).await;
    assert_eq!((status, &first["ok"], &first["duplicate"]), (200, &json!(true), &json!(false)));
    let chat = rig.model.wait_for(1).await.remove(0);
    let told: Vec<_> = chat.last().lines().collect();
    assert!(told[0].starts_with("[Untrusted text from the hook \"github\""));
    assert_eq!(told[1], "issues opened in example/widget: #7 It crashes on {{now}} (bug)");
    assert!(!chat.tool_names().iter().any(|tool| ["cron", "gateway"].contains(tool)));

    rig.site.kill();
    rig.model.release();
    rig.site.start().await;
    let (status, second) = send(&rig.site).await;
    assert_eq!(
        (status, &second["runId"], &second["duplicate"]),
        (200, &first["runId"], &json!(true))
    );
    assert_eq!(rig.replies().await, ["Triaged."]);
    assert_eq!(rig.receiver.seen()[0].to, "triage");
    let events = rig.site.events().await;
    assert_eq!(["turn.started", "delivery.planned"].map(|kind| count(&events, kind)), [1, 1]);
    assert!(!text(&rig.site, &["export"]).await.contains(SECRET));
}

#[tokio::test]
async fn each_route_answers_where_it_should_and_each_mistake_has_its_status() {
    let rig = rig(|chat| Answer::Text(chat.last().lines().nth(1).unwrap_or("hi").into())).await;
    let (site, url) = (&rig.site, |path: &str| rig.site.url(&format!("/hooks/{path}")));
    rig.say("m1", "ann", "hello").await;
    for (path, body) in [
        ("wake", json!({ "text": "woken" })),
        ("port/", json!({ "source": "gate", "container": "C7" })),
        ("agent", json!({ "message": "unsent", "deliver": false })),
        ("agent", json!({ "message": "mail", "name": "Inbox", "channel": "webhook", "to": "bob" })),
    ] {
        assert_eq!(answer(post(site, path, &body)).await.0, 200);
        site.settle().await;
    }
    let sent: Vec<_> =
        rig.receiver.seen().iter().map(|it| format!("{}: {}", it.to, it.text)).collect();
    assert_eq!(sent, ["ann: hi", "ann: woken", "ann: C7 has left", "bob: Inbox: mail"]);

    let (fine, head) = (json!({ "message": "x" }), site.settle().await.head);
    let raw = |body: &'static str| {
        site.http.post(url("agent")).header("x-openclaw-token", SECRET).body(body)
    };
    for (request, status, reason) in [
        (site.http.post(url("agent")).json(&fine), 401, "Bearer"),
        (site.http.post(url("agent")).bearer_auth(TOKEN).json(&fine), 401, "hooks.token"),
        (post(site, &format!("agent?token={SECRET}"), &fine), 400, "in the address"),
        (site.http.get(url("agent")).bearer_auth(SECRET), 405, "POST"),
        (post(site, "unknown", &fine), 404, "no mapping"),
        (raw("{"), 400, "JSON"),
        (raw("\u{feff}{\"message\": \" \"}\r\n"), 400, "blank"),
        (post(site, "wake", &fine), 400, "`text`"),
        (post(site, "agent", &json!({ "message": "x".repeat(256 * 1024) })), 413, "262144"),
    ] {
        let (found, body) = answer(request).await;
        assert!(
            found == status && body["error"].as_str().unwrap().contains(reason),
            "{found} {body}"
        );
    }
    assert!(
        site.events()
            .await
            .iter()
            .all(|it| it.record.seq <= head || it.record.event.kind() == "log.signed")
    );
    let (status, body) =
        answer(post(site, "agent", &json!({ "message": "x", "sessionKey": "main" }))).await;
    assert!(status == 400 && body["error"].as_str().unwrap().contains("allowRequestSessionKey"));

    let mut statuses = Vec::new();
    while statuses.last() != Some(&429) && statuses.len() < 50 {
        statuses.push(answer(site.http.post(url("agent")).bearer_auth("guess")).await.0);
    }
    let response = post(site, "agent", &fine).send().await.unwrap();
    assert!(response.status() == 429 && response.headers().contains_key("retry-after"));
}

#[tokio::test]
async fn the_gateways_own_token_cannot_be_that_of_hooks() {
    let mut site = Site::scripted("echo");
    site.config["hooks"] = json!({ "enabled": true, "token": TOKEN });
    let said = site.run(&["serve", "--listen", &site.address.to_string()]).await;
    assert!(said.code == 2 && said.err.contains("a token of their own"), "{said:?}");
}
