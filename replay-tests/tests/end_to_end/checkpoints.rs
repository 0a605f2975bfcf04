//! Compacting a session on request, and going back to a checkpoint.

use clawtrail::schemas::events::CompactionRestored;
use clawtrail::schemas::{Event, Passage, PassageKind, Record};
use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{Site, until};
use serde_json::{Value, json};

use crate::operations::{column, leave_read_only, lines, one, text};
use crate::rig::Rig;

const KEY: &str = "agent:main:work";
const SUMMARY: &str =
    "They talked at length, and this summary of it is itself longer than any one line of a list.";

/// A summary with the focus "nonsense" is refused.
fn script(chat: &Chat) -> Answer {
    match chat.is_summary() {
        true if chat.last().contains("nonsense") => Answer::Error(400, "no".to_owned()),
        true => Answer::Text(SUMMARY.to_owned()),
        false => Answer::Text("noted".to_owned()),
    }
}

fn long(word: &str) -> String {
    format!("{word} see notes.txt{}", " and so on".repeat(100))
}

async fn after_three_turns() -> Rig {
    let rig = Rig::start(script).await;
    for word in ["one", "two", "three"] {
        text(&rig.site, &["send", "--session", KEY, &long(word)]).await;
    }
    rig
}

/// Compacts, and returns the checkpoint.
async fn compact(site: &Site) -> String {
    assert!(text(site, &["sessions", "compact", KEY]).await.starts_with("Compacted."));
    lines(site, &["sessions", "checkpoints", KEY]).await[0]["checkpoint"].to_string()
}

/// The first word of each message that the model is shown, when `word` is sent to the session.
async fn read_with(rig: &Rig, session: &str, word: &str) -> Vec<String> {
    text(&rig.site, &["send", "--session", session, word]).await;
    let chat = rig.model.seen().pop().unwrap();
    let first_word = |text: &str| text.split(' ').next().unwrap().to_owned();
    chat.texts("user").into_iter().map(first_word).collect()
}

#[tokio::test]
async fn a_compacted_session_shows_its_summary_and_keeps_what_was_said() {
    let mut rig = after_three_turns().await;
    let before = one(&rig.site, &["sessions", "show", KEY]).await;
    let mut client = rig.site.rpc().await;
    let params = json!({ "sessionKey": "work", "focus": "the budget" });
    let reply: Value = client.call("sessions.compact", params).await.unwrap();
    assert_eq!(reply["outcome"], "completed");
    assert!(rig.model.seen().pop().unwrap().last().ends_with("Focus on: the budget"));
    let session = json!({ "sessionKey": "work" });
    let history: Value = client.call("chat.history", &session).await.unwrap();
    assert_eq!(history["messages"], before["messages"]);
    let listed: Value = client.call("sessions.compaction.list", &session).await.unwrap();

    let _server = leave_read_only(&mut rig.site).await;
    assert_eq!(one(&rig.site, &["sessions", "show", KEY, "--all"]).await, history);
    let after = one(&rig.site, &["sessions", "show", KEY]).await;
    let summary = &after["messages"][0];
    assert_eq!([&summary["role"], &summary["seq"]], [&json!("summary"), &after["summarySeq"]]);
    let size = format!("about {} of", after["contextTokens"]);
    assert!(reply["text"].as_str().unwrap().contains(&size), "{size}: {reply}");

    let point = one(&rig.site, &["sessions", "checkpoints", KEY]).await;
    assert_eq!(listed, json!({ "items": [point], "more": false }));
    assert_eq!([&point["trigger"], &point["outcome"]], ["request", "completed"]);
    assert_eq!(point["summary"], summary["text"]);
    assert_eq!(point["identifiers"]["appended"], 1);
    let line = text(&rig.site, &["sessions", "checkpoints", KEY]).await;
    assert!(
        line.contains("1 appended, 0 left out: They talked") && line.ends_with("…\n"),
        "{line}"
    );
}

#[tokio::test]
async fn a_failed_compaction_exits_1_and_shows_until_one_works() {
    let rig = after_three_turns().await;
    let failed = rig.site.run(&["sessions", "compact", KEY, "nonsense"]).await;
    assert!(failed.code == 1 && failed.out.contains("Nothing has changed"), "{failed:?}");
    let shown = text(&rig.site, &["sessions", "show", KEY]).await;
    assert!(shown.contains("1 compaction has failed"), "{shown}");

    compact(&rig.site).await;
    assert_eq!(one(&rig.site, &["sessions", "show", KEY]).await["failedCompactions"], Value::Null);
    let points = lines(&rig.site, &["sessions", "checkpoints", KEY]).await;
    assert_eq!(column(&points, "outcome"), ["completed", "failed"]);
    assert_eq!(points[1]["reason"], "model_failed");
    let newest = one(&rig.site, &["sessions", "checkpoints", KEY, "--limit", "1"]).await;
    assert_eq!(newest, points[0]);
}

#[tokio::test]
async fn a_stop_ends_the_wait_for_a_compaction_that_runs_or_is_queued() {
    let rig = after_three_turns().await;
    rig.model.hold(Chat::is_summary);
    let compacting = ["sessions", "compact", KEY];
    let stop_both = async {
        let is_queued = async || one(&rig.site, &["sessions", "list"]).await["queued"] == 1;
        until("the second request", async || is_queued().await.then_some(())).await;
        let point = one(&rig.site, &["sessions", "checkpoints", KEY]).await;
        assert_eq!(point["outcome"], "running");
        let restore = ["sessions", "restore", KEY, &point["checkpoint"].to_string()];
        let busy = rig.site.run(&restore).await;
        assert!(busy.code == 2 && busy.err.contains("at work"), "{busy:?}");
        text(&rig.site, &["sessions", "stop", KEY]).await
    };
    let second = async {
        rig.model.wait_for(4).await;
        tokio::join!(rig.site.run(&compacting), stop_both).0
    };
    let (running, queued) = tokio::join!(rig.site.run(&compacting), second);
    for said in [running, queued] {
        assert!(said.code == 1 && said.err.contains("stopped first"), "{said:?}");
    }
}

#[tokio::test]
async fn a_restore_brings_the_history_back_and_can_itself_be_undone() {
    let mut rig = after_three_turns().await;
    let checkpoint = compact(&rig.site).await;
    let compacted = read_with(&rig, KEY, "four").await;
    assert!(!compacted.contains(&"one".to_owned()), "{compacted:?}");

    let restored = text(&rig.site, &["sessions", "restore", "work", &checkpoint]).await;
    assert!(restored.contains(&format!("said since event {checkpoint}")), "{restored}");
    rig.site.kill();
    rig.site.start().await;
    assert_eq!(read_with(&rig, KEY, "five").await, ["one", "two", "three", "five"]);

    let undo: u64 = restored.split_whitespace().last().unwrap().parse().unwrap();
    let newest = lines(&rig.site, &["sessions", "checkpoints", KEY]).await.remove(0);
    assert_eq!(
        (&newest["checkpoint"], newest["restoredTo"].to_string()),
        (&undo.into(), checkpoint)
    );
    let params = json!({ "sessionKey": KEY, "checkpoint": undo });
    rig.site.rpc().await.call::<Value>("sessions.compaction.restore", params).await.unwrap();
    assert_eq!(read_with(&rig, KEY, "six").await, [compacted, vec!["six".to_owned()]].concat());

    let history = one(&rig.site, &["sessions", "show", KEY, "--all"]).await;
    let texts = column(history["messages"].as_array().unwrap(), "text");
    let asked: Vec<_> = texts.iter().step_by(2).filter_map(|text| text.split(' ').next()).collect();
    assert_eq!(asked, ["one", "two", "three", "four", "five", "six"]);
}

#[tokio::test]
async fn a_branch_goes_on_from_the_checkpoint_and_leaves_its_source_alone() {
    let rig = after_three_turns().await;
    let checkpoint = compact(&rig.site).await;
    let source = one(&rig.site, &["sessions", "show", KEY]).await;
    let branch = ["sessions", "branch", KEY, &checkpoint];
    let told = text(&rig.site, &branch).await;
    let made_up = told.trim().rsplit_once("chat --session ").unwrap().1;
    assert_eq!(made_up, format!("agent:main:branch-{checkpoint}"));
    assert_eq!(read_with(&rig, made_up, "four").await, ["one", "two", "three", "four"]);
    assert_eq!(one(&rig.site, &branch).await["event"]["session"], format!("{made_up}-2"));

    let params = json!({ "sessionKey": KEY, "checkpoint": checkpoint.parse::<u64>().unwrap(), "name": "Idea" });
    let named: Value =
        rig.site.rpc().await.call("sessions.compaction.branch", params).await.unwrap();
    assert_eq!(named["event"]["session"], "agent:main:idea");
    let history = one(&rig.site, &["sessions", "show", "idea", "--all"]).await;
    assert_eq!(history["messages"].as_array().unwrap().len(), 6);
    assert_eq!(one(&rig.site, &["sessions", "show", KEY]).await, source);
}

#[tokio::test]
async fn a_wrong_request_is_refused_and_changes_nothing() {
    let rig = after_three_turns().await;
    let checkpoint = compact(&rig.site).await;
    text(&rig.site, &["send", "--session", "other", "hi"]).await;
    let head = rig.site.settle().await.head;
    let (beside, beyond) =
        ((checkpoint.parse::<u64>().unwrap() + 1).to_string(), u64::MAX.to_string());
    let cases: [(&[&str], &str); 9] = [
        (&["restore", KEY, &beside], "is not a checkpoint of"),
        (&["restore", KEY, &beyond], "is not a checkpoint of"),
        (&["restore", "other", &checkpoint], "is not a checkpoint of agent:main:other"),
        (&["branch", KEY, "0"], "is not a checkpoint of"),
        (&["branch", KEY, &checkpoint, "--as", "other"], "exists already"),
        (&["branch", KEY, &checkpoint, "--as", " "], "the new name is wrong"),
        (&["checkpoints", "typo"], "no such session"),
        (&["compact", "typo"], "no such session"),
        (&["compact", KEY, &"word ".repeat(200)], "focus is too long"),
    ];
    for (arguments, reason) in cases {
        let said = rig.site.run(&[&["sessions"], arguments].concat()).await;
        assert!(said.code == 2 && said.err.contains(reason), "{arguments:?}: {said:?}");
    }
    assert_eq!(rig.site.status().await.head, head);
}

/// Writes a restore straight into the log, which is quicker than holding so many turns.
async fn plant_transcript(site: &Site, entries: usize) -> String {
    let events = site.events().await;
    let is_message = |record: &&Record| matches!(record.event, Event::MessageReceived(_));
    let message = events.iter().map(|stored| &stored.record).find(is_message).unwrap();
    let last = &events.last().unwrap().record;
    let transcript = vec![Passage::new(message.seq, PassageKind::Input, 5); entries];
    let event = CompactionRestored { checkpoint: message.seq, transcript }.into();
    let planted = Record { seq: last.seq.next(), at: last.at, event, ..message.clone() };
    let insert = "INSERT INTO clawtrail.events (seq, at, session_hash, type, hash, facts) \
        VALUES ($1, now(), clawtrail.session_hash($2), 'compaction.restored', sha256(''), $3)";
    let insert =
        sqlx::query(insert).bind(planted.seq.0 as i64).bind(KEY).bind(planted.encode(None));
    let (log, _server) = site.log().await;
    insert.execute(log.pool()).await.unwrap();
    planted.seq.to_string()
}

/// Checks that the stream has caught up, and returns its copy of an event.
async fn published(site: &Site, event: &Value) -> Value {
    site.settle().await;
    let stream = site.jetstream().await.get_stream("CLAWTRAIL").await.unwrap();
    let message = stream.get_raw_message(event["seq"].as_u64().unwrap()).await.unwrap();
    serde_json::from_slice(&message.payload).unwrap()
}

fn abridged(mut event: Value) -> Value {
    (event["data"]["transcript"], event["abridged"]) = (json!([]), true.into());
    event
}

#[tokio::test]
async fn a_restore_too_large_for_nats_is_abridged_there_and_holds_nothing_up() {
    let mut rig = after_three_turns().await;
    rig.site.stop().await;
    let planted = plant_transcript(&rig.site, 40_000).await;
    rig.site.start().await;
    let small = one(&rig.site, &["sessions", "restore", KEY, &planted]).await["event"].take();
    assert_eq!(published(&rig.site, &small).await, small);
    let undo = ["sessions", "restore", KEY, &small["seq"].to_string()];
    let large = one(&rig.site, &undo).await["event"].take();
    assert_eq!(large["data"]["transcript"].as_array().unwrap().len(), 40_000);
    assert_eq!(published(&rig.site, &large).await, abridged(large));

    // The relay resumes from an abridged event, and keeps to a stream's own limit too.
    rig.site.kill();
    let streams = rig.site.jetstream().await;
    let mut config = streams.get_stream("CLAWTRAIL").await.unwrap().cached_info().config.clone();
    config.max_message_size = 2048;
    streams.update_stream(config).await.unwrap();
    let planted = plant_transcript(&rig.site, 100).await;
    rig.site.start().await;
    let only_it = ["events", "--since", &planted, "--until", &planted];
    let medium = one(&rig.site, &only_it).await;
    assert_eq!(published(&rig.site, &medium).await, abridged(medium));
}
