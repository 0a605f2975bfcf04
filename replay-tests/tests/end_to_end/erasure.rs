//! Erasing a person, a session, or all that is old.

use clawtrail::log::Stored;
use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use serde_json::{Value, json};

use crate::operations::{lines, one, text};
use crate::rig::{Consumer, Rig, count};

const SECRET: &str = "porcupine";

/// Delegates on request, and otherwise repeats all that it has read, as a summary might.
fn parrot(chat: &Chat) -> Answer {
    match chat.last().strip_prefix("delegate ") {
        Some(task) if !chat.follows_tool() => Answer::spawn(task),
        _ if chat.tools.is_empty() && chat.last().contains(SECRET) => {
            Answer::Text(SECRET.to_owned())
        }
        _ if chat.tools.is_empty() => Answer::Text("so far".to_owned()),
        _ if chat.follows_tool() => Answer::Text("started".to_owned()),
        _ => Answer::Text(format!("echo: {}", chat.report().unwrap_or(chat.last()))),
    }
}

fn key(peer: &str) -> String {
    format!("agent:main:webhook:default:direct:{peer}")
}

/// Every table in the schema, as text.
async fn database(site: &Site) -> String {
    let (log, _server) = site.log().await;
    let dump = "SELECT string_agg(query_to_xml(format('TABLE clawtrail.%I', tablename), true, false, '')::text, '') \
        FROM pg_tables WHERE schemaname = 'clawtrail'";
    sqlx::query_scalar(dump).fetch_one(log.pool()).await.unwrap()
}

async fn say(rig: &Rig, peer: &str, words: &str) {
    rig.say(&rig.site.settle().await.head.to_string(), peer, words).await;
    rig.site.settle().await;
}

#[tokio::test]
async fn f47_a_persons_words_go_from_everywhere_and_the_log_still_verifies_and_replays() {
    let mut rig = Rig::prepare(parrot, |_| 200).await;
    rig.site.config["session"] =
        json!({ "identityLinks": { "ann": ["webhook:a1", "webhook:a2"] } });
    rig.site.start().await;
    let consumer = Consumer::start(&rig.site).await;
    say(&rig, "a1", &format!("delegate {SECRET} {}", "and more ".repeat(50))).await;
    say(&rig, "a2", &format!("{SECRET} again")).await;
    say(&rig, "bob", "hedgehog").await;
    text(&rig.site, &["sessions", "compact", &key("ann")]).await;
    let checkpoint =
        lines(&rig.site, &["sessions", "checkpoints", &key("ann")]).await[0]["checkpoint"]
            .to_string();
    text(&rig.site, &["sessions", "branch", &key("ann"), &checkpoint, "--as", "copy"]).await;
    text(&rig.site, &["sessions", "compact", "copy"]).await;
    // A turn is in flight, and a reply is on its way.
    let (sent, asked) = (rig.receiver.count(), rig.model.count());
    rig.receiver.hold(|_| true);
    rig.say("sending", "a1", SECRET).await;
    rig.receiver.wait_for(sent + 1).await;
    rig.model.hold(|_| true);
    rig.say("thinking", "a1", SECRET).await;
    rig.model.wait_for(asked + 2).await;

    let erased = one(&rig.site, &["erase", "--person", "webhook:a2", "--yes"]).await;
    assert_eq!(erased["sessions"].as_array().unwrap().len(), 3);
    rig.model.release();
    rig.receiver.release();
    rig.site.settle().await;
    let stored = database(&rig.site).await;
    assert!(!stored.contains(SECRET) && stored.contains("hedgehog"));
    let events = rig.site.events().await;
    assert_eq!([count(&events, "session.erased"), count(&events, "delivery.dismissed")], [3, 1]);
    let published = consumer.assert_has_read(&events).await;
    assert!(
        published.iter().all(|message| !String::from_utf8_lossy(&message.payload).contains(SECRET))
    );

    assert_eq!(one(&rig.site, &["verify"]).await["ok"], true);
    let replayed = one(&rig.site, &["replay"]).await;
    assert_eq!((&replayed["differences"], &replayed["skipped"]), (&json!([]), &json!(4)));
    let again = text(&rig.site, &["erase", "--person", "ann"]).await;
    assert!(again.contains("no content left"));

    // Restoring brings nothing back, from the log or from memory.
    text(&rig.site, &["sessions", "restore", &key("ann"), &checkpoint]).await;
    say(&rig, "a1", "hello").await;
    assert_eq!(rig.model.seen().pop().unwrap().texts("user"), ["hello"]);
}

#[tokio::test]
async fn a_subagents_words_go_from_its_parent_which_keeps_the_rest_and_goes_on() {
    let script = |chat: &Chat| {
        if chat.is_subagent() { Answer::Text(SECRET.to_owned()) } else { parrot(chat) }
    };
    let rig = Rig::start(script).await;
    say(&rig, "u1", &"hedgehog ".repeat(60)).await;
    say(&rig, "u1", "delegate this").await;
    say(&rig, "u1", &"badger ".repeat(60)).await;
    say(&rig, "u1", "/compact").await;
    say(&rig, "u1", "otter").await;
    let events = rig.site.events().await;
    let child = events
        .iter()
        .filter_map(|event| event.record.session.as_ref())
        .find(|key| key.is_subagent());

    let erased = one(&rig.site, &["erase", "--session", child.unwrap().as_str(), "--yes"]).await;
    assert_eq!(erased["copies"], json!([{ "sessionKey": key("u1"), "events": 4 }]));
    let stored = database(&rig.site).await;
    assert!(!stored.contains(SECRET) && stored.contains("hedgehog") && stored.contains("badger"));
    assert_eq!(one(&rig.site, &["verify"]).await["ok"], true);
    say(&rig, "u1", "still there?").await;
    assert!(rig.model.seen().pop().unwrap().texts("user").contains(&"otter"));
    assert_eq!(rig.replies().await.pop().unwrap(), "echo: still there?");
}

#[tokio::test]
async fn age_takes_a_session_with_its_subagents_and_never_part_of_one_in_use() {
    let rig = Rig::start(parrot).await;
    say(&rig, "old", &format!("delegate {SECRET}")).await;
    say(&rig, "busy", "delegate hedgehog").await;
    let events = rig.site.events().await;
    let then = events.last().unwrap().record.at + std::time::Duration::from_millis(1);
    say(&rig, "busy", "badger").await;

    let erased = one(&rig.site, &["erase", "--older-than", &then.to_string(), "--yes"]).await;
    assert_eq!((erased["sessions"].as_array().unwrap().len(), &erased["copies"]), (2, &json!([])));
    let stored = database(&rig.site).await;
    assert!(!stored.contains(SECRET) && stored.matches("hedgehog").count() > 3);
}

#[tokio::test]
async fn it_shows_what_would_go_and_erases_nothing_without_a_yes() {
    let rig = Rig::start(parrot).await;
    say(&rig, "u1", SECRET).await;
    let erase = ["erase", "--person", "u1"];
    for (answer, code) in [("", 2), ("n\n", 1), ("\n", 1)] {
        let said = rig.site.run_with_input(&erase, answer).await;
        assert!(
            said.code == code && said.err.contains(&key("u1")) && said.err.contains("backups"),
            "{said:?}"
        );
    }
    assert!(text(&rig.site, &["erase", "--person", "u1", "--dry-run"]).await.contains("2 events"));
    let mistakes: [(&[&str], &str); 4] = [
        (&["--person", "U1"], "nobody has written as"),
        (&["--session", "typo"], "no such session"),
        (&["--older-than", "90"], "needs a unit"),
        (&[], "required"),
    ];
    for (arguments, problem) in mistakes {
        let said = rig.site.run(&[&["erase", "--yes"], arguments].concat()).await;
        assert!(said.code == 2 && said.err.contains(problem), "{said:?}");
    }
    assert!(database(&rig.site).await.contains(SECRET));
    assert_eq!(rig.site.run_with_input(&erase, "Yes\r\n").await.code, 0);
    assert!(!database(&rig.site).await.contains(SECRET));
}

#[tokio::test]
async fn erasing_a_person_again_leaves_what_others_have_said_since() {
    let mut rig = Rig::prepare(parrot, |_| 200).await;
    rig.site.config["session"] = json!({ "dmScope": "main" });
    rig.site.start().await;
    for (peer, words) in [("ann", SECRET), ("bob", "hedgehog")] {
        say(&rig, peer, words).await;
        text(&rig.site, &["erase", "--person", "ann", "--yes"]).await;
    }
    let stored = database(&rig.site).await;
    assert!(!stored.contains(SECRET) && stored.contains("hedgehog"));
}

#[tokio::test]
async fn a_report_is_followed_into_a_sibling_that_was_told_of_it_and_into_a_reading_of_history() {
    let call = |tool, arguments: Value| Answer::Calls(vec![(tool, arguments.to_string())]);
    let script = move |chat: &Chat| match (chat.last(), chat.report()) {
        ("find", _) if chat.is_subagent() => Answer::Text(SECRET.to_owned()),
        (_, Some(SECRET)) => {
            let sibling: Value = serde_json::from_str(chat.texts("tool")[0]).unwrap();
            call("sessions_send", json!({ "sessionKey": sibling["runId"], "message": SECRET }))
        }
        ("look back", _) => call("sessions_history", json!({})),
        _ => parrot(chat),
    };
    let rig = Rig::start(script).await;
    rig.model.hold(|chat| chat.last() == "wait");
    rig.say("m1", "u1", "delegate wait").await;
    rig.receiver.wait_for(1).await;
    rig.say("m2", "u1", "delegate find").await;
    rig.receiver.wait_for(3).await;
    rig.model.release();
    say(&rig, "u1", "look back").await;
    let events = rig.site.events().await;
    let is_spawn = |event: &&Stored| event.record.event.kind() == "subagent.registered";
    let finder = events.iter().rfind(is_spawn).and_then(|event| event.record.session.clone());
    assert_eq!([count(&events, "message.forwarded"), count(&events, "tool.started")], [1, 1]);

    let erased = one(&rig.site, &["erase", "--session", finder.unwrap().as_str(), "--yes"]).await;
    assert_eq!(erased["sessions"].as_array().unwrap().len(), 2);
    assert!(!database(&rig.site).await.contains(SECRET));
}
