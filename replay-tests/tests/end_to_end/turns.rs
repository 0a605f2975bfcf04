//! Turns against a model server, and their replies.

use std::sync::atomic::{AtomicUsize, Ordering};

use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{HOOK_TOKEN, MODEL_KEY, TOKEN};
use serde_json::json;

use crate::rig::{Rig, count, kinds};

#[tokio::test]
async fn a_follow_up_after_a_restart_has_the_history_byte_for_byte() {
    let mut rig = Rig::start(Chat::delegate).await;
    rig.say("m1", "u1", "first").await;
    assert_eq!(rig.replies().await, ["started", "final: done: first"]);
    let before = rig.model.seen().pop().unwrap().messages;

    rig.site.stop().await;
    rig.site.start().await;
    rig.say("m2", "u1", "second").await;
    let after = &rig.model.wait_for(5).await[4];
    assert_eq!(after.messages[..before.len()], before);
    assert_eq!(after.texts("assistant"), ["started", "final: done: first"]);
    assert_eq!(after.last(), "second");
}

#[tokio::test]
async fn a_stream_that_stops_short_is_retried_and_its_fragment_is_never_kept() {
    let calls = AtomicUsize::new(0);
    let rig = Rig::start(move |chat| match calls.fetch_add(1, Ordering::Relaxed) {
        0 => Answer::CutOff("half a sent".into()),
        _ => chat.echo(),
    })
    .await;
    rig.say("m1", "u1", "hello").await;
    assert_eq!(rig.replies().await, ["echo: hello"]);
    assert_eq!(rig.model.seen()[0].messages, rig.model.seen()[1].messages);
    assert!(!rig.site.run(&["events"]).await.out.contains("half a"));
}

#[tokio::test]
async fn a_malformed_or_unknown_call_gets_a_result_and_the_session_goes_on() {
    let rig = Rig::start(|chat| match chat.follows_tool() {
        false => Answer::Calls(vec![
            ("sessions_spawn", "{\"task\": ".into()),
            ("no such tool", "{}".into()),
        ]),
        true => Answer::Text(chat.texts("tool").join("|")),
    })
    .await;
    rig.say("m1", "u1", "go").await;
    let reply = &rig.replies().await[0];
    assert!(
        reply.contains("the arguments must be JSON") && reply.contains("|There is no tool named"),
        "{reply}"
    );
}

#[tokio::test]
async fn a_rejected_key_gives_one_notice_and_no_secret_is_written_anywhere() {
    let rig =
        Rig::start(|_| Answer::Error(401, format!("Incorrect API key provided: {MODEL_KEY}")))
            .await;
    rig.say("m1", "u1", "hello").await;
    let replies = rig.replies().await;
    assert!(replies.len() == 1 && replies[0].contains("rejected the key"), "{replies:?}");
    assert_eq!(rig.model.count(), 1);
    assert!(rig.site.process_log().contains("the key local:default is set aside until"));

    let (log, _server) = rig.site.log().await;
    let dump = "SELECT string_agg(facts || coalesce(content, ''), '') FROM clawtrail.events";
    let stored: String = sqlx::query_scalar(dump).fetch_one(log.pool()).await.unwrap();
    assert!(stored.contains("Incorrect API key provided: [redacted]") && stored.contains("${KEY}"));
    let everything =
        [stored, rig.site.process_log(), rig.site.run(&["status"]).await.out, replies.concat()]
            .concat();
    assert!([MODEL_KEY, HOOK_TOKEN, TOKEN].iter().all(|secret| !everything.contains(secret)));
}

#[tokio::test]
async fn f10_a_model_that_never_answers_is_given_up_and_holds_up_only_its_own_session() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.config["agents"]["defaults"]["timeoutSeconds"] = 5.into();
    rig.site.start().await;
    rig.model.hold(|chat| chat.last() == "stall");
    for (peer, text) in [("u1", "stall"), ("u1", "second"), ("u1", "third"), ("u2", "other")] {
        rig.say(text, peer, text).await;
    }
    let replies = rig.replies().await;
    let endings = ["other", "Please send it again.", "second", "third"];
    assert!(
        replies.len() == 4 && replies.iter().zip(endings).all(|(reply, end)| reply.ends_with(end)),
        "{replies:?}"
    );
}

#[tokio::test]
async fn sessions_history_gives_a_parent_its_childs_words() {
    let rig = Rig::start(|chat| match (chat.report(), chat.texts("tool").as_slice()) {
        (Some(_), [spawned]) => {
            let child =
                &serde_json::from_str::<serde_json::Value>(spawned).unwrap()["childSessionKey"];
            Answer::Calls(vec![("sessions_history", json!({ "sessionKey": child }).to_string())])
        }
        (_, [_, history]) => Answer::Text((*history).to_owned()),
        _ => chat.delegate(),
    })
    .await;
    rig.say("m1", "u1", "dig").await;
    assert_eq!(rig.replies().await, ["started", "user: dig\nassistant: done: dig"]);
}

#[tokio::test]
async fn a_failed_send_is_retried_under_its_key_and_later_replies_wait_for_it() {
    let sends = AtomicUsize::new(0);
    let status = move |_: &_| [503, 200, 404, 200][sends.fetch_add(1, Ordering::Relaxed)];
    let mut rig = Rig::prepare(Chat::echo, status).await;
    rig.site.start().await;
    for text in ["one", "two", "three"] {
        rig.say(text, "u1", text).await;
    }
    rig.site.settle().await;

    let sent = rig.receiver.seen();
    let texts: Vec<_> = sent.iter().map(|sent| sent.text.as_str()).collect();
    assert_eq!(texts, ["echo: one", "echo: one", "echo: two", "echo: three"]);
    assert!(sent[0].key == sent[1].key && sent[1].key != sent[2].key);
    let events = rig.site.events().await;
    assert_eq!(
        (count(&events, "delivery.sent"), count(&events, "delivery.failed")),
        (2, 2),
        "{:?}",
        kinds(&events)
    );
}
