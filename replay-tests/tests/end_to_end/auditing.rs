//! What auditors read: `events`, `why` and `state`.

mod readers;
mod selection;
mod state;
mod why;

use std::ops::Range;

use clawtrail::log::Log;
use clawtrail::schemas::Record;
use clawtrail_replay_tests::Site;
use serde_json::{Value, json};

use crate::operations::lines;

/// The positions of the events whose type starts so.
async fn positions(site: &Site, type_prefix: &str) -> Vec<u64> {
    selected(site, &["--type", type_prefix]).await
}

async fn selected(site: &Site, flags: &[&str]) -> Vec<u64> {
    let events = lines(site, &[&["events"], flags].concat()).await;
    events.iter().map(|event| event["seq"].as_u64().unwrap()).collect()
}

/// A signature may come anywhere, and is part of nobody's work.
async fn all_but_signatures(site: &Site, range: Range<u64>) -> Vec<u64> {
    let signatures = positions(site, "log.signed").await;
    range.filter(|seq| !signatures.contains(seq)).collect()
}

fn in_group(id: &str, sender: &str, text: &str) -> String {
    let peer = json!({ "kind": "group", "id": "g1" });
    json!({ "id": id, "peer": peer, "senderId": sender, "text": text }).to_string()
}

/// Everyone in a group may write, and each message gets a turn unless `mode` says otherwise.
fn open_groups(config: &mut Value, mode: &str) {
    config["channels"]["webhook"]["groupPolicy"] = "open".into();
    config["channels"]["webhook"]["groups"] = json!({ "*": { "requireMention": false } });
    config["messages"]["queue"]["mode"] = mode.into();
}

#[track_caller]
pub fn assert_in_order(text: &str, phrases: &[&str]) {
    phrases.iter().fold(text, |rest, phrase| match rest.split_once(phrase) {
        Some((_, after)) => after,
        None => panic!("no {phrase:?} at its place in:\n{text}"),
    });
}

/// Lengthens the log of a stopped gateway with later events that change nothing, in the session
/// of `like` or in none. Their hashes form no chain.
pub async fn pad(log: &Log, events: i64, like: Option<&Record>) {
    let insert = "INSERT INTO clawtrail.events (seq, at, session_hash, type, hash, facts) \
        SELECT last.seq + n, last.at + interval '1 ms', clawtrail.session_hash($2), 'config.rejected', \
            sha256(int8send(last.seq + n)), json_strip_nulls(json_build_object( \
                'seq', last.seq + n, 'id', last.facts::json->>'id', 'at', last.at + interval '1 ms', \
                'type', 'config.rejected', 'session', $2, 'data', json_build_object('config', 2)))::text \
        FROM (SELECT * FROM clawtrail.events ORDER BY seq DESC LIMIT 1) last, generate_series(1, $1) n";
    let session = like.and_then(|record| record.session.as_ref()).map(|key| key.as_str());
    sqlx::query(insert).bind(events).bind(session).execute(log.pool()).await.unwrap();
}
