//! Summaries that are careless, useless or lost.

use std::sync::atomic::{AtomicUsize, Ordering};

use clawtrail_replay_tests::fakes::Protocol::Completions;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::until;

use super::setup::{WINDOW, error, facts, long_message, text, words};
use crate::rig::{Rig, count};

#[tokio::test]
async fn f22_identifiers_that_a_summary_mangles_are_restored_and_never_crowd_it_out() {
    const UUID: &str = "550e8400-e29b-41d4-a716-446655440000";
    const ADDRESS: &str = "192.168.1.105:2222";
    const FILE: &str = "deploy-config-2026-04-21-v3.yaml";
    const CONCLUSION: &str = "They agreed to go ahead on Friday.";
    let replies = AtomicUsize::new(0);
    let script = move |chat: &Chat| {
        if chat.is_summary() {
            return Answer::Text(format!("They deploy 550e8400… to a server. {CONCLUSION}"));
        }
        let reply = replies.fetch_add(1, Ordering::Relaxed);
        Answer::Text((0..40).map(|file| format!("logs/run-{reply}-{file}.txt\n")).collect())
    };
    let mut rig = Rig::with_small_window(Completions, script).await;
    rig.site.config["agents"]["defaults"]["compaction"] =
        serde_json::json!({ "mode": "default", "keepRecentTokens": 0 });
    rig.site.start().await;
    rig.ask("u1", &format!("Deploy {UUID} to {ADDRESS} with {FILE}.")).await;

    for _ in 0..20 {
        assert!(rig.ask("u1", "/compact").await[0].starts_with("Compacted."));
        rig.ask("u1", "Which logs are there?").await;
        let request = rig.last_request();
        let summary = request.summary().unwrap();
        assert!(summary.starts_with(&format!("They deploy {UUID} to")), "{summary}");
        for kept in [UUID, ADDRESS, FILE, CONCLUSION] {
            assert_eq!(request.mentions(kept), 1, "{kept}: {summary}");
        }
        // A quarter of the window, at the server's four bytes a token.
        assert!(summary.len() as u64 <= WINDOW, "{summary}");
    }
    let checks = facts(&rig.site.events().await, "compaction.completed", "identifiers");
    assert_eq!(checks.len(), 20);
    assert!(checks[19]["leftOut"].as_u64() > Some(0), "{checks:?}");
}

/// Its server takes more than the window, so that a turn can go on uncompacted.
async fn start_with_summariser(summary: Answer) -> Rig {
    let script = move |chat: &Chat| if chat.is_summary() { summary.clone() } else { text("ok") };
    let mut rig = Rig::with_small_window(Completions, script).await;
    rig.model_server.set_window(WINDOW * 2);
    rig.site.start().await;
    rig
}

async fn assert_history_is_in_force(rig: &Rig, reason: &str) {
    assert!(rig.replies().await.iter().all(|reply| reply == "ok"));
    let request = rig.last_request();
    assert_eq!((request.summary(), request.mentions(&long_message("u1", 0))), (None, 1));
    assert_eq!(count(&rig.site.events().await, "compaction.completed"), 0);

    let [status] = rig.ask("u1", "/status").await.try_into().unwrap();
    assert!(status.contains(reason), "{status}");
    assert!(rig.site.process_log().contains(&format!("gave up on a compaction ({reason})")));
}

#[tokio::test]
async fn f23_a_summary_that_fails_or_is_useless_changes_nothing_and_attempts_stop() {
    let cases = [
        (error(500, "Something went wrong."), 3, "no model could write the summary"),
        (text(" "), 2, "the summary was empty"),
        (text(&words(9_000)), 2, "the summary was no shorter than the history"),
    ];
    for (summary, calls_in_a_turn, reason) in cases {
        let rig = start_with_summariser(summary).await;
        rig.talk_until_full("u1").await;
        for _ in 0..5 {
            assert_eq!(rig.ask("u1", "more").await, ["ok"], "{reason}");
        }
        assert_eq!(rig.summaries_asked_for(), 3 * calls_in_a_turn, "{reason}");
        assert_history_is_in_force(&rig, reason).await;
        assert_eq!(count(&rig.site.events().await, "cooldown.started"), 0);
    }
}

#[tokio::test]
async fn f23_a_summary_that_crashes_cut_off_is_asked_for_twice_and_then_the_turn_goes_on() {
    let mut rig = start_with_summariser(Answer::Stall).await;
    let trigger = rig.talk_until_full("u1").await;
    let earlier = rig.receiver.count();
    for attempt in 1..=2 {
        until("the summary", async || (rig.summaries_asked_for() == attempt).then_some(())).await;
        rig.site.kill();
        rig.site.start().await;
    }

    assert_eq!(rig.replies().await.len(), earlier + 1);
    assert_eq!((rig.summaries_asked_for(), rig.last_request().last()), (2, trigger.as_str()));
    assert_eq!(facts(&rig.site.events().await, "compaction.failed", "willRetry"), [true, false]);
    assert_history_is_in_force(&rig, "a restart cut the summary off").await;
}
