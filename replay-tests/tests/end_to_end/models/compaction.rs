//! What a compaction keeps, and what goes on around it.

use std::sync::atomic::{AtomicUsize, Ordering};

use clawtrail_replay_tests::fakes::{Answer, Chat, Protocol};
use serde_json::json;

use super::setup::{WINDOW, facts, long_message, text, words};
use crate::rig::{Rig, count};

#[tokio::test]
async fn f21_parallel_calls_and_their_results_stay_or_go_together() {
    const STEPS: usize = 30;
    for protocol in Protocol::ALL {
        let steps = AtomicUsize::new(0);
        let script = move |chat: &Chat| {
            if chat.is_summary() {
                return text("It lists the agents.");
            }
            let step = steps.fetch_add(1, Ordering::Relaxed);
            // With long calls and short results, a cut by size alone falls between the two.
            let arguments = json!({ "note": words(20 + step * 37 % 130) }).to_string();
            match step < STEPS {
                true => Answer::Calls(vec![("agents_list", arguments); 3]),
                false => text("done"),
            }
        };
        let mut rig = Rig::with_small_window(protocol, script).await;
        rig.site.start().await;
        assert_eq!(rig.ask("u1", "the task").await, ["done"], "{protocol:?}");
        assert_eq!(rig.ask("u1", "thanks").await, ["done"]);

        let events = rig.site.events().await;
        assert_eq!(count(&events, "model.failed"), 0, "{protocol:?}");
        assert!(count(&events, "compaction.completed") >= 3);
        let seen = rig.model.seen();
        let rounds = || seen.windows(2).filter(|pair| pair[0].is_summary());
        assert!(rounds().any(|pair| !pair[1].texts("tool").is_empty()));
        let summarised = |what| rounds().map(|pair| pair[0].mentions(what)).collect::<Vec<_>>();
        assert_eq!(summarised("[calls agents_list"), summarised("\ntool: "));
        let results_summarised: usize = summarised("\ntool: ").iter().sum();
        assert_eq!(results_summarised + rig.last_request().texts("tool").len(), STEPS * 3);
    }
}

#[tokio::test]
async fn f24_what_arrives_during_a_summary_reaches_the_model_once_and_word_for_word() {
    const NEWCOMER: &str = "A newcomer,\n  with \"odd\" spacing.";
    const RESULT: &str = "The child found 42.";
    let script = |chat: &Chat| match chat.last() {
        _ if chat.is_summary() => text("They talk."),
        _ if chat.is_subagent() => text(RESULT),
        "delegate" => Answer::spawn("dig"),
        _ if chat.report().is_some() => text("about the result"),
        NEWCOMER => text("about the newcomer"),
        _ => text(if chat.summary().is_some() { "about the trigger" } else { "ok" }),
    };
    let mut rig = Rig::with_small_window(Protocol::Completions, script).await;
    rig.site.start().await;
    rig.model.hold(|chat| chat.is_subagent() || chat.is_summary());
    rig.say("m1", "u1", "delegate").await;
    rig.receiver.wait_for(1).await;
    let trigger = rig.talk_until_full("u1").await;
    let earlier = rig.receiver.count();

    rig.say("m2", "u1", NEWCOMER).await;
    rig.model.hold(Chat::is_summary);
    let events = rig.wait_for_event("announce.queued", 1).await;
    assert_eq!(count(&events, "compaction.completed"), 0);
    rig.model.release();

    let answers = ["about the trigger", "about the newcomer", "about the result"];
    assert_eq!(rig.replies().await[earlier..], answers);
    let summary_request = rig.model.seen().into_iter().find(Chat::is_summary).unwrap();
    for words in [&trigger, NEWCOMER, RESULT] {
        assert_eq!([summary_request.mentions(words), rig.last_request().mentions(words)], [0, 1]);
    }
}

#[tokio::test]
async fn with_no_configured_window_an_overflow_compacts_and_every_message_is_answered() {
    const TURNS: usize = 30;
    for protocol in Protocol::ALL {
        let script = |chat: &Chat| text(if chat.is_summary() { "They talk." } else { "ok" });
        let mut rig = Rig::with_chain(protocol, &["local/small", "local/spare"], script).await;
        rig.model_server.set_window(WINDOW);
        rig.site.start().await;
        for turn in 0..TURNS {
            assert_eq!(rig.ask("u1", &long_message("u1", turn)).await, ["ok"], "{protocol:?}");
        }

        let events = rig.site.events().await;
        let triggers = facts(&events, "compaction.started", "trigger");
        assert!(triggers.len() >= 2 && triggers[0] == "overflow", "{triggers:?}");
        assert_eq!(count(&events, "cooldown.started"), 0);
        assert!(rig.models_called().iter().all(|model| model == "small"));
        let mut readers = rig.model.seen();
        readers.retain(Chat::is_summary);
        readers.push(rig.last_request());
        for turn in 0..TURNS {
            let message = long_message("u1", turn);
            let times: usize = readers.iter().map(|chat| chat.mentions(&message)).sum();
            assert_eq!(times, 1, "{protocol:?}: message {turn} is either summarised or kept");
        }
    }
}
