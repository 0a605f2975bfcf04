//! Replies that stop short, and turns that would never stop.

use std::sync::atomic::{AtomicUsize, Ordering};

use clawtrail_replay_tests::fakes::{Answer, Chat, Ending, Part, Protocol};
use clawtrail_replay_tests::until;
use serde_json::{Value, json};

use super::setup::{facts, of_type, text, words};
use crate::rig::{Rig, count};

const FRAGMENT: &str = "fragment";

fn cut_off(place: &str) -> Answer {
    let send = json!({ "message": format!("{FRAGMENT} {}", words(10)) }).to_string();
    match place {
        "empty" => Answer::CutOff(String::new()),
        // The first call is whole, and must not run either.
        "call" => Answer::Streamed(vec![Part::Call("message", send); 2], Ending::Cut),
        _ => Answer::CutOff(format!("A {FRAGMENT} of a sent")),
    }
}

#[tokio::test]
async fn f18_a_stream_that_stops_short_is_retried_or_passed_on_and_nothing_of_it_is_used() {
    for protocol in Protocol::ALL {
        let calls = AtomicUsize::new(0);
        let script = move |chat: &Chat| {
            let is_first_try = calls.fetch_add(1, Ordering::Relaxed).is_multiple_of(2);
            match chat.model == "big" && (is_first_try || chat.last() == "always") {
                true => cut_off(chat.last()),
                false => chat.echo(),
            }
        };
        let mut rig = Rig::with_chain(protocol, &["local/big", "local/small"], script).await;
        rig.site.start().await;
        for place in ["empty", "sentence", "call"] {
            assert_eq!(rig.ask("u1", place).await, [format!("echo: {place}")], "{protocol:?}");
        }
        assert_eq!(rig.ask("u1", "always").await[0], "echo: always");
        assert_eq!(rig.models_called(), [["big"; 9].as_slice(), &["small"]].concat());

        let events = rig.site.events().await;
        assert_eq!(facts(&events, "model.failed", "reason"), ["bad_response"; 6]);
        assert_eq!(count(&events, "tool.finished") + count(&events, "cooldown.started"), 0);
        assert!(rig.model.seen().iter().all(|chat| chat.mentions(FRAGMENT) == 0));
        let (log, _server) = rig.site.log().await;
        let dump = "SELECT string_agg(facts || coalesce(content, ''), '') FROM clawtrail.events";
        let stored: String = sqlx::query_scalar(dump).fetch_one(log.pool()).await.unwrap();
        assert!(stored.contains("echo: always") && !stored.contains(FRAGMENT), "{protocol:?}");
    }
}

#[tokio::test]
async fn f19_a_failing_call_repeated_for_ever_stops_at_the_cap_despite_compactions_and_a_crash() {
    const STEPS_MAX: usize = 24;
    const STEPS_BEFORE_CRASH: usize = 18;
    let steps = AtomicUsize::new(0);
    let script = move |chat: &Chat| match chat.is_summary() {
        true => text("It keeps failing."),
        false if steps.fetch_add(1, Ordering::Relaxed) == STEPS_BEFORE_CRASH => Answer::Stall,
        false => Answer::Calls(vec![("missing", json!({ "text": words(250) }).to_string())]),
    };
    let mut rig = Rig::with_small_window(Protocol::Completions, script).await;
    rig.site.config["clawtrail"]["maxSteps"] = STEPS_MAX.into();
    rig.site.start().await;
    rig.say("m1", "u1", "go").await;
    let steps_asked_for = |rig: &Rig| rig.model.seen().iter().filter(|it| !it.is_summary()).count();
    until("the stall", async || (steps_asked_for(&rig) > STEPS_BEFORE_CRASH).then_some(())).await;
    assert!(rig.summaries_asked_for() > 0);
    rig.site.kill();
    rig.site.start().await;

    let [notice] = rig.replies().await.try_into().unwrap();
    assert!(notice.starts_with("I stopped after 24 steps"), "{notice}");
    assert_eq!(steps_asked_for(&rig), STEPS_MAX + 1);
    let events = rig.site.events().await;
    assert_eq!(facts(&events, "tool.finished", "outcome"), ["error"; STEPS_MAX]);
    let [ended] = of_type(&events, "turn.ended").try_into().unwrap();
    assert_eq!(ended["data"]["outcome"], "step_cap");

    let mut answered = rig.model.seen();
    let stalled = (0..).zip(&answered).filter(|(_, it)| !it.is_summary()).nth(STEPS_BEFORE_CRASH);
    answered.remove(stalled.unwrap().0);
    let tokens = |key| Value::as_u64(&ended["data"]["usage"][key]).unwrap();
    assert_eq!(tokens("input") + tokens("cached"), answered.iter().map(Chat::tokens).sum::<u64>());
    assert!(tokens("output") > 0);
}
