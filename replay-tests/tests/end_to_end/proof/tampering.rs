//! Edits to the table, by someone who can switch its triggers off.

use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::Chat;
use futures_util::future::join_all;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Executor};

use super::{export, position, public_key_file, say, verify, verify_text};
use crate::operations::text;
use crate::rig::{Rig, direct};

/// Verifies the log with this edit made, and then puts it back. `events` stands for the table.
async fn verify_after(site: &Site, edit: &str) -> Value {
    let (log, _server) = site.log().await;
    let run = async |sql: String| log.pool().execute(AssertSqlSafe(sql)).await.unwrap();
    let unguarded =
        "SET LOCAL session_replication_role = replica; SET LOCAL search_path = clawtrail";
    run(format!("BEGIN; {unguarded}; CREATE TABLE kept AS TABLE events; {edit}; COMMIT")).await;
    let report = verify(site, &[]).await;
    let restore = "DELETE FROM events; INSERT INTO events TABLE kept; DROP TABLE kept";
    run(format!("BEGIN; {unguarded}; {restore}; COMMIT")).await;
    report
}

#[tokio::test]
async fn f48_an_untouched_log_passes_and_any_edit_is_named_by_its_first_position() {
    let mut rig = Rig::prepare(Chat::delegate, |_| 200).await;
    rig.site.config["models"]["providers"]["local"]["models"][0]["cost"] =
        json!({ "output": 1e-7, "input": 0.30000000000000004, "cacheRead": 2.0 });
    rig.site.start().await;
    let words = "é \"quoted\" \\ \0 \u{2028} 🦔 \n ,\"hash\":\"";
    let send = |number| direct(&format!("m{number}"), &format!("u{number}"), words);
    join_all((0..20).map(|number| rig.hook().post_until_accepted(send(number)))).await;
    rig.site.settle().await;
    rig.site.stop().await;
    let (site, _server) = (&rig.site, rig.site.log().await);

    let events = site.events().await;
    assert!(events.windows(2).any(|pair| pair[0].record.at == pair[1].record.at));
    let report = verify(site, &["--key", &public_key_file(site)]).await;
    assert_eq!((&report["ok"], &report["events"]), (&json!(true), &json!(events.len())));
    let whole = export(site, &[]).await;
    assert_eq!(verify_text(site, &whole, &["--key", &public_key_file(site)]).await, report);

    let [config, message, route] =
        ["0.30000000000000004", "message.received", "route.decided"].map(|it| position(&whole, it));
    let set =
        |seq: u64, change: &str| (format!("UPDATE events SET {change} WHERE seq = {seq}"), seq);
    let (next, last) = (route + 1, events.len() as u64);
    let swap = format!(
        "UPDATE events SET seq = 0 WHERE seq = {route}; UPDATE events SET seq = {route} WHERE seq = {next}; \
        UPDATE events SET seq = {next} WHERE seq = 0"
    );
    let (lose_content, _) = set(message, "content = NULL, salt = NULL");
    let edits = [
        set(message, r#"facts = replace(facts, '"kind":"direct"', '"kind":"group"')"#),
        set(config, "content = replace(content, '0.30000000000000004', '0.3')"),
        set(message, r"salt = salt || '\x7b', content = substr(content, 2)"),
        set(route, r"content = '{}', salt = decode(repeat('00', 16), 'hex')"),
        set(route, "type = 'turn.started'"),
        set(route, "at = at + interval '1 microsecond'"),
        set(route, "session_hash = NULL"),
        set(message, "once_key = NULL"),
        set(last, r"hash = '\x00'"),
        (format!("DELETE FROM events WHERE seq = {route}"), route),
        ("DELETE FROM events".to_owned(), 1),
        (swap, route),
        (format!("{lose_content}; DELETE FROM events WHERE seq = {}", last - 1), message),
        (lose_content, message),
    ];
    for (edit, first_bad) in edits {
        assert_eq!(verify_after(site, &edit).await["firstBad"], first_bad, "{edit}");
    }
    assert_eq!(verify(site, &[]).await["ok"], true);
}

#[tokio::test]
async fn an_erasure_excuses_only_the_content_that_it_took() {
    let rig = Rig::start(Chat::delegate).await;
    say(&rig, "ann", "porcupine").await;
    say(&rig, "bob", "hedgehog").await;
    let site = &rig.site;
    let mut sessions = site.events().await.into_iter().filter_map(|event| event.record.session);
    let child = sessions.rfind(|session| session.is_subagent()).unwrap();
    text(site, &["erase", "--person", "ann", "--yes"]).await;
    // Its report, in a session that stays, goes by `content.erased`.
    text(site, &["erase", "--session", child.as_str(), "--yes"]).await;
    say(&rig, "ann", "afterwards").await;
    let Rig { mut site, .. } = rig;
    site.stop().await;
    let (site, _server) = (&site, site.log().await);

    let whole = export(site, &[]).await;
    assert!(!whole.contains("porcupine") && whole.contains("content.erased"));
    let report = verify(site, &["--key", &public_key_file(site)]).await;
    assert!(report["ok"] == true && report["erased"].as_u64() > Some(5), "{report}");
    assert_eq!(verify_text(site, &whole, &["--key", &public_key_file(site)]).await, report);
    let part = export(site, &["--type", "message"]).await;
    assert_eq!(verify_text(site, &part, &[]).await["ok"], true);

    for seq in ["hedgehog", "afterwards"].map(|words| position(&whole, words)) {
        let edit = format!("UPDATE events SET content = NULL, salt = NULL WHERE seq = {seq}");
        assert_eq!(verify_after(site, &edit).await["firstBad"], seq);
    }
    // What was erased on record is not blamed for a break between it and its erasure.
    let broken = position(&whole, "hedgehog");
    let edit = format!("DELETE FROM events WHERE seq = {broken}");
    assert_eq!(verify_after(site, &edit).await["firstBad"], broken);
}

#[tokio::test]
async fn a_role_that_may_not_read_content_checks_and_exports_the_rest_and_is_told_so() {
    let mut rig = Rig::start(Chat::echo).await;
    say(&rig, "ann", "porcupine").await;
    let (log, server) = rig.site.log().await;
    let grant = "CREATE ROLE facts LOGIN; GRANT USAGE ON SCHEMA clawtrail TO facts; \
        GRANT SELECT (seq, at, session_hash, type, once_key, hash, facts) ON clawtrail.events TO facts";
    log.pool().execute(grant).await.unwrap();
    let url = server.url().expose().replace("user=clawtrail", "user=facts");
    rig.site.variables.insert("CLAWTRAIL_DATABASE_URL", url);

    assert_eq!(verify(&rig.site, &[]).await["contentChecked"], false);
    assert!(text(&rig.site, &["verify"]).await.contains("this role may not read it"));
    let exported = rig.site.run(&["export"]).await;
    assert!(exported.err.contains("no backup"), "{exported:?}");
    let report = verify_text(&rig.site, &exported.out, &[]).await;
    assert!(report["ok"] == true && report["filtered"] == true, "{report}");
}
