//! Named tokens: what each may do, whose name the log shows, and what revoking one ends.

use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{Site, TOKEN};
use serde_json::{Value, json};

use crate::operations::{column, leave_read_only, lines, one, text};
use crate::rig::{Rig, count, direct};
use crate::rpc::Socket;

pub async fn add(site: &Site, name: &str, scopes: &str) -> String {
    text(site, &["tokens", "add", name, "--scope", scopes]).await.trim().to_owned()
}

async fn hello(site: &Site, token: &str) -> Value {
    Socket::open(site).await.call("connect", json!({ "auth": { "token": token } })).await
}

/// Params that are well formed for every method that takes no care of extra ones.
fn params_for(method: &str) -> Value {
    match method {
        "content.erase" => json!({ "sessionKey": "none", "dryRun": true }),
        "usage.get" | "state.get" | "events.list" | "events.subscribe" => json!({}),
        _ if method.starts_with("exec.") => json!({ "id": "none", "decision": "deny" }),
        "cron.add" => json!({}),
        _ if method.starts_with("cron.") => json!({ "id": "none", "patch": {} }),
        "recovery.resolve" | "recovery.retry" | "events.why" => json!({ "seq": 1 }),
        _ => json!({
            "sessionKey": "none", "runId": "01KE0000000000000000000001", "id": 1, "checkpoint": 1,
            "code": "NONE", "channel": "webhook", "senderId": "u1", "profile": "none:none",
            "token": "none", "name": "operator", "scopes": ["read"], "message": "", "task": "", "idempotencyKey": "k",
        }),
    }
}

/// Written out apart from the gateway's own reckoning, so that a new method fails here at first.
fn scope_of(method: &str) -> &'static str {
    match (method, method.rsplit('.').next().unwrap()) {
        ("content.erase" | "tokens.add" | "tokens.revoke", _) => "own token",
        (_, "list" | "get") if method.starts_with("exec.") => "approve or read",
        _ if method.starts_with("exec.") => "approve",
        (_, "list" | "get" | "history" | "wait" | "subscribe" | "unsubscribe") => "read",
        ("health" | "events.why" | "models.authStatus", _) | (_, "status" | "trace" | "link") => {
            "read"
        }
        _ if method.starts_with("channels.pairing.") => "approve",
        (_, "agent" | "send" | "spawn" | "abort" | "cancel" | "reset" | "compact") => "operate",
        (_, "restore" | "branch" | "retry" | "dismiss" | "clear" | "start" | "stop") => "operate",
        ("recovery.resolve" | "gateway.resume", _) => "operate",
        ("cron.runs", _) => "read",
        _ if method.starts_with("cron.") => "operate",
        _ => panic!("say which scope {method} takes"),
    }
}

#[tokio::test]
async fn every_method_takes_its_scope_and_no_other() {
    let mut site = Site::scripted("echo");
    site.start().await;
    let own = hello(&site, TOKEN).await["result"].clone();
    assert_eq!(own["name"], "operator");
    assert_eq!(own["scopes"], json!(["read", "operate", "approve"]));
    let methods = own["methods"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
    let methods: Vec<_> = methods.filter(|method| *method != "connect").collect();

    for scope in ["read", "operate", "approve"] {
        let token = add(&site, scope, scope).await;
        let told = hello(&site, &token).await["result"].clone();
        assert_eq!([&told["name"], &told["scopes"]], [&json!(scope), &json!([scope])]);
        let mut socket = Socket::with_token(&site, &token).await;
        for method in &methods {
            let answer = socket.call(method, params_for(method)).await;
            let error = answer["error"].as_str().unwrap_or_default();
            let refusal = match scope_of(method) {
                "own token" => "the gateway's own token".to_owned(),
                "approve or read" => "lacks the scope `approve`".to_owned(),
                needed => format!("lacks the scope `{needed}`"),
            };
            if scope_of(method).split(" or ").any(|enough| enough == scope) {
                assert!(!error.contains("token `") && !error.contains("params"), "{answer}");
            } else {
                assert!(error.contains(&refusal), "{scope}: {answer}");
            }
        }
    }
}

#[tokio::test]
async fn the_log_names_whoever_acted_and_never_holds_a_token() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.config["channels"]["webhook"]["dmPolicy"] = "pairing".into();
    rig.site.config["channels"]["webhook"]["allowFrom"] = json!([]);
    rig.site.start().await;
    let token = add(&rig.site, "Ann", "operate,approve").await;
    rig.hook().post(direct("m1", "u1", "hi").to_string()).await.unwrap();
    let code = one(&rig.site, &["pairing", "list"]).await["code"].as_str().unwrap().to_owned();

    rig.site.variables.insert("CLAWTRAIL_TOKEN", token.clone());
    assert_eq!(text(&rig.site, &["send", "hi"]).await, "echo: hi\n");
    text(&rig.site, &["sessions", "reset", "main"]).await;
    text(&rig.site, &["pairing", "approve", &code]).await;
    rig.site.settle().await;

    let events = lines(&rig.site, &["events"]).await;
    let by = |name| {
        let acts = events.iter().filter(|event| event["actor"] == json!({ "token": name }));
        acts.map(|event| event["type"].as_str().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(by("operator"), ["token.issued"]);
    assert_eq!(by("ann"), ["message.received", "session.reset", "pairing.resolved"]);
    let sentences = text(&rig.site, &["events"]).await;
    for sentence in ["ann may operate, approve, by operator", "ann writes", "approved, by ann"] {
        assert!(sentences.contains(sentence), "{sentences}");
    }

    // NATS carries a part of these rows, and a clean stop saves a snapshot.
    rig.site.stop().await;
    let (log, _server) = rig.site.log().await;
    let select = "SELECT facts || coalesce(content, '') FROM clawtrail.events \
        UNION ALL SELECT state FROM clawtrail.snapshots";
    let stored: Vec<String> = sqlx::query_scalar(select).fetch_all(log.pool()).await.unwrap();
    let random_part = token.strip_prefix("clawtrail_").unwrap();
    assert!(!(stored.concat() + &rig.site.process_log()).contains(random_part));
}

#[tokio::test]
async fn revoking_closes_that_tokens_connections_and_holds_across_a_crash() {
    let mut site = Site::scripted("echo");
    site.start().await;
    let (ann, bob) = (add(&site, "ann", "read").await, add(&site, "bob", "read").await);
    let (mut anns, mut bobs) =
        (Socket::with_token(&site, &ann).await, Socket::with_token(&site, &bob).await);
    text(&site, &["tokens", "revoke", "ann"]).await;
    let notice = json!({ "event": "revoked", "payload": { "name": "ann" } });
    assert_eq!([anns.next().await, anns.next().await], [Some(notice), None]);
    assert_eq!(bobs.call("health", json!({})).await["ok"], true);

    site.kill();
    site.start().await;
    assert_eq!(
        hello(&site, &ann).await["error"],
        "the token `ann` has been revoked; get one with `clawtrail tokens add`"
    );
    assert_eq!(hello(&site, &bob).await["ok"], true);
    for (arguments, reason) in [
        (&["add", "ANN", "--scope", "read"][..], "never used twice"),
        (&["add", "operator", "--scope", "read"], "the gateway's own token"),
        (&["add", "eve", "--scope", "admin"], "expected one of"),
        (&["revoke", "ann"], "revoked already"),
        (&["revoke", "operator"], "cannot be revoked"),
        (&["revoke", "eve"], "no token has that name"),
    ] {
        let said = site.run(&[&["tokens"], arguments].concat()).await;
        assert!(said.code == 2 && said.err.contains(reason), "{said:?}");
    }

    let _server = leave_read_only(&mut site).await;
    let listed = lines(&site, &["tokens", "list"]).await;
    assert_eq!(column(&listed, "name"), ["bob", "ann"]);
    assert!(listed[0].get("revokedAt").is_none() && listed[1]["revokedAt"].is_string());
}

#[tokio::test]
async fn one_tokens_idempotency_key_is_not_anothers() {
    let rig = Rig::start(Chat::echo).await;
    for name in ["ann", "bob"] {
        let mut socket =
            Socket::with_token(&rig.site, &add(&rig.site, name, "operate").await).await;
        let params = json!({
            "idempotencyKey": "k", "message": name, "task": name, "channel": "webhook", "to": "u1",
        });
        for is_repeat in [false, true] {
            for method in ["send", "subagents.spawn", "agent"] {
                let answer = socket.call(method, params.clone()).await;
                assert_eq!(answer["result"]["duplicate"], is_repeat, "{answer}");
            }
            assert_eq!(socket.response().await["result"]["text"], format!("echo: {name}"));
        }
    }
    assert_eq!(rig.replies().await, ["ann", "bob"]);
    assert_eq!(count(&rig.site.events().await, "spawn.granted"), 2);

    let mut operator = Socket::connected(&rig.site).await;
    assert_eq!(operator.call("agent.wait", json!({ "runId": "k" })).await["ok"], false);
    let bobs = operator.call("agent.wait", json!({ "runId": "k", "startedBy": "bob" })).await;
    assert_eq!(bobs["result"]["text"], "echo: bob");
}
