//! The SQL views, and the role that reads facts and no content.

use clawtrail::log::Log;
use clawtrail::schemas::config::Secret;
use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::{Answer, Chat, Delivered};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Executor};

use crate::operations::{lines, one, text};
use crate::rig::Rig;

/// Makes the role at the address that `status` gives, and returns the role's own.
pub async fn grant_reader(site: &Site) -> String {
    let owners = one(site, &["status"]).await["database"].as_str().unwrap().to_owned();
    let log = connect(&owners).await;
    log.pool().execute("SELECT clawtrail.grant_reader('auditor')").await.unwrap();
    owners.replace("user=clawtrail", "user=auditor")
}

async fn connect(url: &str) -> Log {
    Log::connect(&Secret::new(url).unwrap()).await.unwrap()
}

/// These columns of every row in order, as the reader sees them.
pub async fn select(site: &Site, columns: &str, view: &str) -> Value {
    let query = format!(
        "SELECT json_agg(json_build_array({columns}) ORDER BY seq)::text FROM clawtrail.{view}"
    );
    let log = connect(&grant_reader(site).await).await;
    let rows = sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(log.pool()).await;
    let rows: Option<String> = rows.unwrap();
    serde_json::from_str(&rows.expect("the view is empty")).unwrap()
}

async fn of_type(site: &Site, kind: &str) -> Vec<Value> {
    lines(site, &["events", "--type", kind]).await
}

#[tokio::test]
async fn facts_routes_turns_and_spawns_show_a_delegation() {
    let mut rig = Rig::prepare(Chat::delegate, |_| 200).await;
    rig.site.config["bindings"] = json!([
        { "agentId": "main", "match": { "channel": "slack" } },
        { "agentId": "main", "match": { "channel": "webhook", "peer": { "kind": "direct", "id": "u1" } } },
    ]);
    rig.site.start().await;
    let site = &rig.site;
    rig.model.hold(Chat::is_subagent);
    let message = rig.say("m1", "u1", "dig").await["seq"].clone();
    rig.model.wait_for(3).await;
    assert_eq!(select(site, "granted, status", "spawns").await, json!([[true, null]]));
    rig.model.release();
    site.settle().await;
    site.run(&["subagents", "spawn", "dig", "--agent", "nobody"]).await;

    let keys =
        ["seq", "id", "type", "agent", "session", "cause", "inputs", "actor", "data", "hash"];
    let events = lines(site, &["events"]).await;
    let expected: Vec<_> = events.iter().map(|event| keys.map(|key| &event[key])).collect();
    assert_eq!(select(site, &keys.join(", "), "facts").await, json!(expected));

    let columns = "message, channel, account_id, peer_kind, peer_id, sender, matched_by, binding, \
        dm_scope, config, session_hash = clawtrail.session_hash(session)";
    let scope = &of_type(site, "route.decided").await[0]["data"]["dmScope"];
    let route = json!([
        message,
        "webhook",
        "default",
        "direct",
        "u1",
        "u1",
        "binding.peer",
        1,
        scope,
        2,
        true
    ]);
    assert_eq!(select(site, columns, "routes").await, json!([route]));

    let turn = |event: &Value| {
        let (data, usage) = (&event["data"], &event["data"]["usage"]);
        let [read, written] = ["cached", "cacheWrite"].map(|key| usage[key].as_u64().unwrap_or(0));
        let tokens = json!([usage["input"], usage["output"], read, written]);
        json!([data["turn"], message, "completed", data["durationMs"], "local/small", tokens])
    };
    let turns: Vec<_> = of_type(site, "turn.ended").await.iter().map(turn).collect();
    let columns = "turn, message, outcome, duration_ms, model, \
        ARRAY[input_tokens, output_tokens, cache_read_tokens, cache_write_tokens]";
    assert_eq!(select(site, columns, "turns").await, json!(turns));

    let ended = &of_type(site, "subagent.ended").await[0];
    let (child, run) = (&ended["session"], &ended["data"]);
    let columns = "granted, refusal, token, depth, run_id, child_session, status";
    let spawns = json!([
        [true, null, null, 1, run["run"], child, "COMPLETE"],
        [false, "not_allowed", "operator", 1, null, null, null],
    ]);
    assert_eq!(select(site, columns, "spawns").await, spawns);
    let columns = "duration_ms, model, input_tokens, output_tokens, ended_at > at";
    let cost = json!([
        run["durationMs"],
        "local/small",
        run["usage"]["input"],
        run["usage"]["output"],
        true
    ]);
    assert_eq!(select(site, columns, "spawns WHERE granted").await, json!([cost]));
}

#[tokio::test]
async fn deliveries_show_where_each_one_stands() {
    let script = |chat: &Chat| Answer::Text(chat.last().to_owned());
    let status = |sent: &Delivered| if sent.to == "gone" { 404 } else { 200 };
    let mut rig = Rig::prepare(script, status).await;
    rig.site.config["channels"]["webhook"]["textChunkLimit"] = 100.into();
    rig.site.start().await;
    let site = &rig.site;
    let in_two_parts = "word ".repeat(30);
    let messages =
        [("u1", in_two_parts.as_str()), ("gone", "a"), ("gone", "b"), ("u1", "NO_REPLY")];
    for (peer, words) in messages {
        rig.say(words, peer, words).await;
        site.settle().await;
    }
    let dead = lines(site, &["deliveries", "list"]).await;
    text(site, &["deliveries", "retry", &dead[0]["id"].to_string()]).await;
    site.settle().await;
    text(site, &["deliveries", "dismiss", &dead[1]["id"].to_string()]).await;
    text(site, &["send", "hi"]).await;
    rig.receiver.hold(|_| true);
    for words in ["first", "second"] {
        text(site, &["deliveries", "send", words, "--channel", "webhook", "--to", "u2"]).await;
    }

    let expected = json!([
        ["webhook", "u1", "sent", null, 2, 0, null],
        ["webhook", "gone", "dead", "rejected", 2, 2, null],
        ["webhook", "gone", "dismissed", "rejected", 1, 1, null],
        ["webhook", "u1", "suppressed", "silent", 0, 0, null],
        ["webchat", "operator", "internal", null, 0, 0, null],
        ["webhook", "u2", "sending", null, 1, 0, "operator"],
        ["webhook", "u2", "waiting", null, 0, 0, "operator"],
    ]);
    let columns = "channel, recipient, status, reason, attempts, failures, token";
    assert_eq!(select(site, columns, "deliveries").await, expected);
    let ids = select(site, "seq", "deliveries WHERE status = 'dead'").await;
    assert_eq!(ids, json!([[dead[0]["id"]]]));
}

#[tokio::test]
async fn compactions_show_how_each_one_ended() {
    let rig = Rig::start(|chat| match chat.is_summary() && chat.last().contains("nonsense") {
        true => Answer::Error(400, "no".to_owned()),
        false => Answer::Text("noted".to_owned()),
    })
    .await;
    let site = &rig.site;
    for _ in 0..3 {
        text(site, &["send", &"and so on ".repeat(100)]).await;
    }
    site.run(&["sessions", "compact", "main", "nonsense"]).await;
    text(site, &["sessions", "compact", "main"]).await;

    let row = |point: &Value| {
        let keys = [
            "checkpoint",
            "trigger",
            "tokensBefore",
            "outcome",
            "reason",
            "replacedTokens",
            "summaryTokens",
        ];
        json!(keys.map(|key| &point[key]))
    };
    let points = lines(site, &["sessions", "checkpoints", "main"]).await;
    assert_eq!([&points[0]["outcome"], &points[1]["outcome"]], ["completed", "failed"]);
    let columns = "seq, trigger, tokens_before, outcome, reason, replaced_tokens, summary_tokens";
    let expected: Vec<_> = points.iter().rev().map(row).collect();
    assert_eq!(select(site, columns, "compactions").await, json!(expected));
}

#[tokio::test]
async fn cooldowns_show_each_rest_of_a_key() {
    let rig = Rig::start(|_| Answer::Error(402, "out of credit".to_owned())).await;
    let site = &rig.site;
    site.run(&["send", "hi"]).await;
    text(site, &["cooldowns", "clear"]).await;
    site.run(&["send", "again"]).await;

    let started = of_type(site, "cooldown.started").await;
    let row = |index: usize, ended_by: Value| {
        let (seq, until) = (&started[index]["seq"], &started[index]["data"]["until"]);
        json!([seq, "local:default", "local/small", "billing", until, 1, 0, ended_by, ended_by])
    };
    let columns = r#"seq, profile, model, reason,
        to_char(until AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
        failures, probes, ended_by, token"#;
    let expected = json!([row(0, "operator".into()), row(1, Value::Null)]);
    assert_eq!(select(site, columns, "cooldowns").await, expected);
}

#[tokio::test]
async fn the_reader_sees_no_words_changes_nothing_and_can_run_every_reading_command() {
    const WORDS: &str = "zanzibar";
    let mut rig = Rig::start(Chat::delegate).await;
    rig.say("m1", "u1", WORDS).await;
    rig.site.settle().await;
    let url = grant_reader(&rig.site).await;
    let reader = connect(&url).await;
    for statement in [
        "SELECT content FROM clawtrail.events",
        "SELECT salt FROM clawtrail.events",
        "SELECT e FROM clawtrail.events e",
        "UPDATE clawtrail.events SET content = NULL, salt = NULL",
        "INSERT INTO clawtrail.events (seq) VALUES (0)",
        "DELETE FROM clawtrail.snapshots",
        "DELETE FROM clawtrail.session_snapshots",
        "CREATE TABLE clawtrail.mine ()",
        "SELECT clawtrail.grant_reader('another')",
    ] {
        let error = reader.pool().execute(statement).await.unwrap_err().to_string();
        assert!(error.contains("permission denied"), "{statement}: {error}");
    }
    let (owner, _server) = rig.site.log().await;
    let error = owner.pool().execute("SELECT clawtrail.grant_reader('clawtrail')").await;
    assert!(error.unwrap_err().to_string().contains("can read content already"));

    let site = &mut rig.site;
    let session = of_type(site, "spawn.granted").await[0]["session"].as_str().unwrap().to_owned();
    let run = of_type(site, "spawn.granted").await[0]["id"].as_str().unwrap().to_owned();
    let delivery = of_type(site, "delivery.planned").await[1]["seq"].to_string();
    let with_words: [&[&str]; 6] = [
        &["events"],
        &["export"],
        &["why", &delivery],
        &["sessions", "show", &session],
        &["subagents", "show", &run],
        &["deliveries", "show", &delivery],
    ];
    let others: [&[&str]; 13] = [
        &["events", "--person", "u1"],
        &["sessions", "list"],
        &["sessions", "checkpoints", &session],
        &["subagents", "list", "--session", &session],
        &["deliveries", "list"],
        &["pairing", "list"],
        &["tokens", "list"],
        &["cooldowns", "list"],
        &["usage"],
        &["recovery"],
        &["replay"],
        &["verify"],
        &["state"],
    ];
    site.stop().await;
    for command in with_words {
        assert!(text(site, command).await.contains(WORDS), "{command:?}");
    }
    site.variables.insert("CLAWTRAIL_DATABASE_URL", url);
    for command in with_words.into_iter().chain(others) {
        assert!(!text(site, command).await.contains(WORDS), "{command:?}");
    }
    let shown = one(site, &["sessions", "show", &session]).await;
    assert_eq!(shown["messages"][0]["role"], "withheld");
    assert_eq!(site.run(&["status"]).await.code, 1);
}
