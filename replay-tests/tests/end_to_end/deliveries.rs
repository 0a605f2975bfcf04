//! Replies on their way out.

use std::sync::atomic::{AtomicUsize, Ordering};

use clawtrail_replay_tests::fakes::Chat;

use crate::rig::{Rig, count};

#[tokio::test]
async fn f11_a_send_cut_off_before_its_receipt_is_sent_once_more_under_its_key() {
    let mut rig = Rig::start(Chat::echo).await;
    rig.receiver.hold(|_| true);
    rig.say("m1", "u1", "hello").await;
    rig.receiver.wait_for(1).await;
    for _ in 0..3 {
        rig.site.kill();
        rig.receiver.release();
        rig.site.start().await;
        rig.site.settle().await;
    }
    let sent = rig.receiver.seen();
    assert!(sent.len() == 2 && sent[0] == sent[1], "{sent:?}");
    assert_eq!(
        (rig.model.count(), count(&rig.site.events().await, "delivery.interrupted")),
        (1, 1)
    );
}

#[tokio::test]
async fn f12_a_long_reply_goes_in_parts_and_a_retry_starts_at_the_part_that_failed() {
    let sends = AtomicUsize::new(0);
    let status = move |_: &_| if sends.fetch_add(1, Ordering::Relaxed) == 1 { 503 } else { 200 };
    let mut rig = Rig::prepare(Chat::echo, status).await;
    rig.site.config["channels"]["webhook"]["textChunkLimit"] = 100.into();
    rig.site.start().await;
    let text: String = (0..28).map(|number| format!("<\"😀\"> {number:02} ")).collect();
    rig.say("m1", "u1", &text).await;

    let parts = rig.replies().await;
    assert!(
        parts.len() == 3 && parts.iter().all(|part| part.encode_utf16().count() <= 100),
        "{parts:?}"
    );
    assert_eq!(parts.concat(), format!("echo: {text}"));
    let sent: Vec<_> = rig.receiver.seen().into_iter().map(|sent| sent.text).collect();
    assert_eq!(sent, [0, 1, 1, 2].map(|part| parts[part].clone()));
}
