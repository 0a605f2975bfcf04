//! The stored format, and what a turn costs in it.

use clawtrail::projections::State;
use clawtrail::schemas::Seq;
use clawtrail_replay_tests::fakes::Chat;
use serde_json::Value;
use sha2::{Digest, Sha256};
use sqlx::Executor;

use crate::rig::{Rig, count, kinds};

#[tokio::test]
async fn a_plain_turn_takes_at_most_eight_events_three_commits_and_five_kilobytes() {
    const TURNS: usize = 400;
    let rig = Rig::start(Chat::echo).await;
    let (log, _server) = rig.site.log().await;
    // A row's `xmin` names the transaction that wrote it.
    // Signatures go by the clock and not by turns, so they are counted apart.
    let totals = "SELECT count(*), count(DISTINCT xmin::text), pg_total_relation_size('clawtrail.events') \
        + pg_total_relation_size('clawtrail.snapshots') FROM clawtrail.events WHERE type <> 'log.signed'";
    let totals =
        async || sqlx::query_as::<_, (i64, i64, i64)>(totals).fetch_one(log.pool()).await.unwrap();
    let before = totals().await;

    let text = "The quick brown fox jumps over the lazy dog. ".repeat(4);
    for turn in 0..TURNS {
        // One at a time, so that no two turns share a commit.
        rig.say(&format!("message-{turn}"), &format!("person-{}", turn % 40), &text).await;
        rig.site.settle().await;
    }

    let after = totals().await;
    let each = |before: i64, after: i64| (after - before) as f64 / TURNS as f64;
    let (events, commits, bytes) =
        (each(before.0, after.0), each(before.1, after.1), each(before.2, after.2));
    println!("a turn takes {events} events, {commits} commits and {bytes} bytes");
    assert!(events <= 8.0 && commits <= 3.0 && bytes <= 5_000.0);
    let turn = [
        "message.received",
        "route.decided",
        "turn.started",
        "model.requested",
        "model.responded",
        "turn.ended",
        "delivery.planned",
        "delivery.sent",
    ];
    let events = rig.site.events().await;
    let (signatures, others): (Vec<_>, Vec<_>) =
        kinds(&events).into_iter().partition(|kind| *kind == "log.signed");
    assert!(others.ends_with(&turn));
    let minutes = events[events.len() - 1].record.at.since(events[0].record.at).as_secs() / 60;
    assert!(signatures.len() as u64 <= 1 + minutes, "one is for the start");
}

/// Written from `docs/log-format.md`, with none of the product's own hashing.
#[tokio::test]
async fn the_chain_and_the_digests_follow_the_documented_formulas_and_facts_hold_no_words() {
    let mut rig = Rig::start(Chat::delegate).await;
    for id in ["m1", "m2"] {
        rig.say(id, "u1", "porcupine").await;
        rig.site.settle().await;
        rig.site.kill();
        rig.site.start().await;
    }
    let (log, _server) = rig.site.log().await;
    let select = "SELECT facts, hash, salt, content, type = facts::jsonb->>'type' AND at = (facts::jsonb->>'at')::timestamptz \
        AND session_hash IS NOT DISTINCT FROM clawtrail.session_hash(facts::jsonb->>'session') FROM clawtrail.events ORDER BY seq";
    type Row = (String, Vec<u8>, Option<Vec<u8>>, Option<String>, bool);
    let rows: Vec<Row> = sqlx::query_as(select).fetch_all(log.pool()).await.unwrap();

    let mut previous = vec![0; 32];
    for (facts, hash, salt, content, columns_agree) in &rows {
        assert_eq!(
            *hash,
            Sha256::digest([&previous[..], &Sha256::digest(facts)].concat()).to_vec()
        );
        previous.clone_from(hash);
        let parsed: Value = serde_json::from_str(facts).unwrap();
        let salted = salt
            .as_ref()
            .zip(content.as_ref())
            .map(|(salt, content)| [salt, content.as_bytes()].concat());
        let digest = salted.map(|salted| const_hex::encode(Sha256::digest(salted)));
        assert_eq!(parsed["contentDigest"].as_str(), digest.as_deref());
        assert!(parsed["cause"].is_u64() != parsed.get("actor").is_some(), "{facts}");
        assert!(
            *columns_agree && !facts.contains("porcupine") && !facts.contains("null"),
            "{facts}"
        );
    }
    let events = rig.site.events().await;
    assert_eq!([count(&events, "gateway.started"), count(&events, "config.loaded")], [3, 1]);
}

#[tokio::test]
async fn the_table_refuses_every_edit_but_erasure_which_changes_no_state() {
    let mut rig = Rig::start(Chat::echo).await;
    rig.model.hold(|chat| chat.last() == "held");
    rig.say("m1", "u1", "secret").await;
    rig.site.settle().await;
    rig.say("m1", "u2", "held").await;
    rig.site.kill();

    let (log, _server) = rig.site.log().await;
    for edit in [
        "UPDATE clawtrail.events SET facts = facts || ' ' WHERE seq = 1",
        "UPDATE clawtrail.events SET content = '{}' WHERE content IS NOT NULL",
        "UPDATE clawtrail.events SET content = NULL",
        "UPDATE clawtrail.events SET content = NULL, salt = NULL, type = 'x'",
        "DELETE FROM clawtrail.events WHERE seq = 1",
        "TRUNCATE clawtrail.events",
    ] {
        let error = log.pool().execute(edit).await.unwrap_err().to_string();
        assert!(error.contains("append-only"), "{edit}: {error}");
    }
    let before = log.fold(State::default(), Seq::END).await.unwrap();
    log.pool().execute("UPDATE clawtrail.events SET content = NULL, salt = NULL").await.unwrap();
    assert!(before.size() > 0);
    assert_eq!(log.fold(State::default(), Seq::END).await.unwrap(), before);
}

#[tokio::test]
async fn a_snapshot_is_used_only_if_it_is_sound() {
    let mut rig = Rig::start(Chat::echo).await;
    rig.say("m1", "u1", "hello").await;
    let (log, _server) = rig.site.log().await;
    rig.site.stop().await;
    let sound = log.rebuild().await.unwrap();
    assert_eq!(sound.snapshot, Some(sound.state.head));

    log.pool().execute("CREATE TABLE sound AS TABLE clawtrail.snapshots").await.unwrap();
    for damage in [
        "UPDATE clawtrail.snapshots SET state = replace(state, 'true', 'false')",
        "UPDATE clawtrail.snapshots SET fold_version = fold_version + 1",
        "UPDATE clawtrail.snapshots SET hash = sha256(hash)",
        "UPDATE clawtrail.snapshots SET state = '[]', checksum = sha256('[]')",
    ] {
        log.pool()
            .execute("DELETE FROM clawtrail.snapshots; INSERT INTO clawtrail.snapshots TABLE sound")
            .await
            .unwrap();
        log.pool().execute(damage).await.unwrap();
        let rebuilt = log.rebuild().await.unwrap();
        assert_eq!((rebuilt.snapshot, &rebuilt.state), (None, &sound.state), "{damage}");
    }
}

#[tokio::test]
async fn a_build_stops_at_an_event_that_it_cannot_read() {
    let mut rig = Rig::start(Chat::echo).await;
    rig.site.kill();
    let (log, _server) = rig.site.log().await;
    let from_the_future = "INSERT INTO clawtrail.events (seq, at, type, hash, facts) SELECT 9, at, 'gateway.beamed', hash, \
        replace(replace(facts, 'gateway.started', 'gateway.beamed'), '\"seq\":7', '\"seq\":9') FROM clawtrail.events WHERE seq = 7";
    log.pool().execute(from_the_future).await.unwrap();

    let said = rig.site.run(&["serve", "--listen", "127.0.0.1:0"]).await;
    assert!(
        said.code == 2 && said.err.contains("event 9 cannot be read: its type `gateway.beamed`"),
        "{said:?}"
    );
    assert_eq!(log.head().await.unwrap().seq, Seq(9));
}
