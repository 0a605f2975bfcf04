//! How a key's rest ends, and who answers meanwhile.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use clawtrail_replay_tests::MODEL_KEY;
use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::fakes::Protocol::Completions;

use super::setup::{error, facts, of_type, rest_seconds, time};
use crate::rig::{Rig, count};

/// Returns once the running gateway has taken it up.
async fn store_key(rig: &Rig, id: &str, key: &str) {
    let applied = count(&rig.site.events().await, "config.applied");
    let said = rig.site.run_with_input(&["auth", "add", "local", "--id", id], key).await;
    assert_eq!(said.code, 0, "{said:?}");
    rig.wait_for_event("config.applied", applied + 1).await;
}

/// It waits out the shortest cooldown, which is 30 s.
#[tokio::test]
async fn f15_a_cooldown_ends_on_time_despite_probes_and_a_crash_and_a_success_forgets_it() {
    let script = |chat: &Chat| match (chat.model.as_str(), chat.last()) {
        ("big", message) if message != "afterwards" => error(429, "Slow down."),
        _ => chat.echo(),
    };
    let mut rig = Rig::with_chain(Completions, &["a/big", "b/small"], script).await;
    rig.site.start().await;
    assert_eq!(rig.ask("u1", "first").await[0], "echo: first");
    // A model that is named in a chat has no fallback, so this turn probes.
    let notice = rig.ask("u2", "/new a/big probe").await.pop().unwrap();
    assert!(notice.contains("rate limit was reached"), "{notice}");
    assert_eq!(rig.ask("u1", "meanwhile").await, ["echo: meanwhile"]);
    rig.site.kill();
    rig.site.start().await;
    assert_eq!(rig.ask("u1", "restarted").await, ["echo: restarted"]);
    assert_eq!(rig.models_called(), ["big", "small", "big", "small", "small"]);

    let events = rig.site.events().await;
    let [until] = facts(&events, "cooldown.started", "until").try_into().unwrap();
    let [continued] = facts(&events, "cooldown.continued", "until").try_into().unwrap();
    let passed_over = facts(&events, "model.requested", "passedOver").pop().unwrap();
    assert_eq!([&continued, &passed_over[0]["restingUntil"]], [&until; 2]);

    let end = UNIX_EPOCH + Duration::from_millis(time(&until).millis().cast_unsigned());
    tokio::time::sleep(end.duration_since(SystemTime::now()).unwrap_or_default()).await;
    let events = rig.wait_for_event("cooldown.ended", 1).await;
    let [ended] = of_type(&events, "cooldown.ended").try_into().unwrap();
    assert!(ended["data"]["by"] == "expiry" && time(&ended["at"]) >= time(&until), "{ended}");
    assert_eq!(rig.ask("u1", "afterwards").await, ["echo: afterwards", "[a/big answers again.]"]);

    rig.ask("u1", "limited again").await;
    assert_eq!(rest_seconds(&rig.site.events().await), [30, 30]);
}

#[tokio::test]
async fn a_second_key_from_auth_add_takes_over_from_one_that_is_rate_limited() {
    let script = |chat: &Chat| match chat.key == MODEL_KEY && chat.last() != "one" {
        true => error(429, "Slow down."),
        false => chat.echo(),
    };
    let mut rig = Rig::with_chain(Completions, &["local/small"], script).await;
    rig.site.start().await;
    assert_eq!(rig.ask("u1", "one").await, ["echo: one"]);
    let spare = format!("{MODEL_KEY}-spare");
    store_key(&rig, "spare", &spare).await;
    assert_eq!(rig.ask("u1", "two").await, ["echo: two"]);
    assert_eq!(rig.ask("u2", "three").await, ["echo: three"]);

    let keys: Vec<_> = rig.model.seen().into_iter().map(|chat| chat.key).collect();
    assert_eq!(keys, [MODEL_KEY, MODEL_KEY, &spare, &spare]);
    assert_eq!(facts(&rig.site.events().await, "cooldown.started", "profile"), ["local:default"]);
}

#[tokio::test]
async fn replacing_a_key_ends_its_cooldown_and_adding_another_does_not() {
    let script = |chat: &Chat| match chat.key.ends_with("-paid") {
        true => chat.echo(),
        false => error(402, "Insufficient credits."),
    };
    let mut rig = Rig::with_chain(Completions, &["local/small"], script).await;
    rig.provider("local").as_object_mut().unwrap().remove("apiKey");
    rig.site.start().await;
    store_key(&rig, "work", MODEL_KEY).await;
    assert!(rig.ask("u1", "one").await[0].contains("billing problem"));
    store_key(&rig, "home", &format!("{MODEL_KEY}-unpaid")).await;
    assert!(rig.ask("u2", "two").await[0].contains("billing problem"));

    store_key(&rig, "work", &format!("{MODEL_KEY}-paid")).await;
    assert_eq!(rig.ask("u3", "three").await, ["echo: three"]);
    let events = rig.site.events().await;
    let keys = facts(&events, "model.requested", "profile");
    assert_eq!(keys, ["local:work", "local:home", "local:work"]);
    assert_eq!(facts(&events, "cooldown.ended", "profile"), ["local:work"]);
    assert_eq!(facts(&events, "cooldown.ended", "by"), ["key_changed"]);
}
