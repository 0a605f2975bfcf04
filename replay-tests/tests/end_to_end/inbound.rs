//! Messages at the webhook's door.

use clawtrail_replay_tests::fakes::{Answer, Chat};
use serde_json::json;

use crate::rig::{Consumer, Rig, count, direct};

#[tokio::test]
async fn f6_a_message_sent_again_after_a_restart_or_a_failed_turn_starts_nothing() {
    let script = |chat: &Chat| {
        if chat.last() == "fail" { Answer::Error(400, "no".into()) } else { chat.echo() }
    };
    let mut rig = Rig::start(script).await;
    let firsts = [rig.say("m1", "u1", "hello").await, rig.say("m2", "u1", "fail").await];
    assert_eq!(firsts[0]["duplicate"], false);
    assert_eq!(rig.replies().await.len(), 2);

    for _ in ["before", "after"] {
        for (first, (id, text)) in firsts.iter().zip([("m1", "hello"), ("m2", "fail")]) {
            assert_eq!(
                rig.say(id, "u1", text).await,
                json!({ "seq": first["seq"], "duplicate": true })
            );
        }
        rig.site.kill();
        rig.site.start().await;
    }
    assert_eq!(count(&rig.site.events().await, "turn.started"), 2);

    rig.say("m3", "u1", "more").await;
    assert_eq!(rig.model.wait_for(3).await[2].texts("user"), ["hello", "fail\n\nmore"]);
    assert_eq!(rig.say("m1", "u2", "another peer's m1").await["duplicate"], false);
}

#[tokio::test]
async fn f6_copies_that_arrive_together_are_recorded_once() {
    let rig = Rig::start(Chat::echo).await;
    let answers =
        futures_util::future::join_all((0..20).map(|_| rig.say("m1", "u1", "hello"))).await;
    assert_eq!(answers.iter().filter(|answer| answer["duplicate"] == false).count(), 1);
    assert_eq!(rig.replies().await, ["echo: hello"]);
}

#[tokio::test]
async fn f38_awkward_text_and_ids_are_kept_exactly_and_leave_subjects_whole() {
    let mut rig = Rig::start(Chat::echo).await;
    let longest = "é".repeat(512 * 1024);
    let peers = ["a b", "a.b", "*", ">", "A.B", "名前", "x:thread:y", " a b", &"Ü".repeat(128)];
    let texts =
        ["nul \0 here", "'); DROP TABLE clawtrail.events; --", "\u{1b}[2J\r\n\\u0000", &longest];
    let messages: Vec<_> = peers.into_iter().zip(texts.into_iter().cycle()).collect();
    for (peer, text) in &messages {
        rig.say("m1", peer, text).await;
    }
    rig.site.settle().await;
    let delivered = rig.receiver.seen();
    for (peer, text) in &messages {
        let replies: Vec<_> = delivered.iter().filter(|sent| sent.to == *peer).collect();
        assert!(replies.len() == 1 && replies[0].text == format!("echo: {text}"), "{peer:?}");
    }
    assert!(
        rig.model.seen().iter().all(|chat| chat.texts("user").len() == 1),
        "two peers shared a session"
    );

    rig.site.kill();
    rig.site.start().await;
    rig.say("m2", peers[0], "later").await;
    assert_eq!(rig.replies().await.last().unwrap(), "echo: later");
    assert_eq!(rig.model.seen().last().unwrap().texts("user"), [texts[0], "later"]);

    let events = rig.site.events().await;
    let messages = Consumer::start(&rig.site).await.assert_has_read(&events).await;
    for (message, event) in messages.iter().zip(&events) {
        let agent = if event.record.session.is_some() { "main" } else { "_" };
        assert_eq!(
            message.subject.as_str(),
            format!("clawtrail.events.{}.{agent}", event.record.event.kind())
        );
    }
}

#[tokio::test]
async fn f38_what_cannot_be_stored_is_refused_with_the_reason_and_harms_nothing() {
    let rig = Rig::start(Chat::echo).await;
    let body = |peer: &str, text: &str| direct("m1", peer, text).to_string().into_bytes();
    let with_raw_text = |raw: &[u8]| {
        [br#"{"id":"m1","peer":{"kind":"direct","id":"u1"},"text":""#, raw, br#""}"#].concat()
    };
    let mut with_attachment = direct("m1", "u1", "see this");
    with_attachment["attachments"] = json!([{ "name": "a.png" }]);
    for (body, status, reason) in [
        (with_raw_text(b"\xff\xfe"), 400, "UTF-8"),
        (with_raw_text(br"\ud800"), 400, "UTF-8"),
        (body("u\0", "hi"), 400, "control characters"),
        (body(" ", "hi"), 400, "blank"),
        (body(&"u".repeat(3000), "hi"), 400, "256 bytes"),
        (body("u1", " \n"), 400, "blank"),
        (body("u1", &"x".repeat(1024 * 1024 + 1)), 413, "1048576 bytes"),
        (with_attachment.to_string().into_bytes(), 400, "attachments"),
        (b"[".repeat(100_000), 400, "send UTF-8 JSON like"),
    ] {
        let (got, answer) = rig.hook().post(body).await.unwrap();
        assert!(
            got == status && answer["error"].as_str().unwrap().contains(reason),
            "{got} {answer}"
        );
    }
    let from_notepad = ["\u{feff}".as_bytes(), &body("u1", "hi"), b"\r\n"].concat();
    assert_eq!(rig.hook().post(from_notepad).await.unwrap().0, 202);
    assert_eq!(rig.replies().await, ["echo: hi"]);
}

#[tokio::test]
async fn a_stranger_and_an_overfull_queue_are_refused_on_the_record() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.config["channels"]["webhook"]["dmPolicy"] = "allowlist".into();
    rig.site.config["channels"]["webhook"]["allowFrom"] = json!(["u1"]);
    rig.site.config["messages"]["queue"]["cap"] = 1.into();
    rig.site.start().await;
    let status =
        async |id, peer| rig.hook().post(direct(id, peer, id).to_string()).await.unwrap().0;

    rig.model.hold(|_| true);
    assert_eq!([status("m1", "u1").await, status("m2", "u1").await], [202, 202]);
    assert_eq!([status("m3", "u1").await, status("m1", "U1").await], [429, 403]);
    rig.model.release();
    rig.site.settle().await;
    assert_eq!(status("m3", "u1").await, 202);

    assert_eq!(rig.replies().await, ["echo: m1", "echo: m2", "echo: m3"]);
    assert_eq!(count(&rig.site.events().await, "message.dropped"), 2);
}
