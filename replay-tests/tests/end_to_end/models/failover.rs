//! Which model is called after a failure, and what is said when none is left.

use clawtrail_replay_tests::fakes::Protocol::Completions;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use serde_json::{Value, json};

use super::setup::{error, facts, of_type, rest_seconds, time};
use crate::rig::{Rig, count};

#[tokio::test]
async fn f14_a_rate_limit_or_a_timeout_rests_one_model_and_the_next_on_its_key_is_tried_at_once() {
    for (failure, reason) in [(error(429, "Slow down."), "rate_limit"), (Answer::Stall, "timeout")]
    {
        let script = move |chat: &Chat| match chat.model.as_str() {
            "big" => failure.clone(),
            _ => chat.echo(),
        };
        let mut rig = Rig::with_chain(Completions, &["local/big", "local/small"], script).await;
        rig.provider("local")["timeoutSeconds"] = 4.into();
        rig.site.start().await;
        let notice = "[local/big is unavailable, so local/small answers for now.]";
        assert_eq!(rig.ask("u1", "one").await, ["echo: one", notice]);
        assert_eq!(rig.ask("u1", "two").await, ["echo: two"]);
        assert_eq!(rig.models_called(), ["big", "small", "small"]);

        let events = rig.site.events().await;
        assert_eq!(facts(&events, "model.requested", "profile"), ["local:default"; 3]);
        assert_eq!(facts(&events, "cooldown.started", "model"), ["local/big"]);
        assert_eq!(facts(&events, "cooldown.started", "reason"), [reason]);
        assert_eq!(count(&events, "cooldown.probed") + count(&events, "cooldown.ended"), 0);
        let failed_at = &of_type(&events, "model.failed")[0]["at"];
        assert_eq!(&of_type(&events, "model.requested")[1]["at"], failed_at);
    }
}

#[tokio::test]
async fn f14_a_malformed_request_cools_nothing_and_is_not_repeated_on_another_key() {
    let script = |chat: &Chat| match chat.last() {
        "malformed" => error(400, "Unexpected field."),
        _ => chat.echo(),
    };
    let mut rig = Rig::with_chain(Completions, &["local/small"], script).await;
    rig.site.config["auth"]["profiles"]["local:spare"] =
        json!({ "provider": "local", "key": "${KEY}-spare" });
    rig.site.start().await;
    let [notice] = rig.ask("u1", "malformed").await.try_into().unwrap();
    assert!(notice.contains("the provider refused the request"), "{notice}");
    assert_eq!(rig.model.count(), 1);

    for peer in ["u2", "u3"] {
        assert_eq!(rig.ask(peer, "sound").await, ["echo: sound"]);
    }
    let events = rig.site.events().await;
    assert_eq!(count(&events, "cooldown.started"), 0);
    let keys = facts(&events, "model.requested", "profile");
    assert_eq!(keys, ["local:default", "local:spare", "local:default"]);
}

#[tokio::test]
async fn f16_misleading_errors_get_the_right_class_and_the_log_keeps_their_status() {
    const THROTTLED: &str = r#"{"code":"Throttling","message":"Quota exceeded, check billing"}"#;
    let script = |chat: &Chat| match chat.model.as_str() {
        _ if chat.last() == "history" => chat.echo(),
        "unpaid" => error(402, "This context length needs more credits, or fewer max_tokens."),
        "weekly" => error(402, "Weekly usage limit exhausted. It resets on Monday."),
        "throttled" => Answer::raw(429, THROTTLED),
        "revoked" => error(401, "Incorrect API key provided."),
        _ => chat.echo(),
    };
    let chain = ["a/unpaid", "b/weekly", "c/throttled", "d/revoked", "e/sound"];
    let mut rig = Rig::with_chain(Completions, &chain, script).await;
    rig.site.start().await;
    for message in ["history", "one", "two"] {
        assert_eq!(rig.ask("u1", message).await[0], format!("echo: {message}"));
    }
    let called = ["unpaid", "unpaid", "weekly", "throttled", "revoked", "sound", "sound"];
    assert_eq!(rig.models_called(), called);

    let events = rig.site.events().await;
    assert_eq!(facts(&events, "model.failed", "status"), [402, 402, 429, 401]);
    let classes = ["billing", "rate_limit", "rate_limit", "auth"];
    assert_eq!(facts(&events, "model.failed", "reason"), classes);
    assert_eq!(rest_seconds(&events), [600, 30, 30, 30]);
    assert_eq!(count(&events, "compaction.started"), 0);
    assert!(rig.site.process_log().contains("the key d:default is set aside until"));
    let listed = rig.site.run(&["cooldowns", "list"]).await.out;
    let shows_it = |line: &str| line.contains("d:default") && line.contains("auth");
    assert!(listed.lines().any(shows_it), "{listed}");
}

#[tokio::test]
async fn f17_when_every_model_fails_there_is_one_notice_and_the_message_stays_once() {
    let script = |chat: &Chat| match chat.model.as_str() {
        "limited" => error(429, "Slow down."),
        "unpaid" => error(402, "Insufficient credits."),
        "broken" => error(500, "Something went wrong."),
        _ if chat.mentions("try again") == 0 => error(400, "Unexpected field."),
        _ => chat.echo(),
    };
    let chain = ["a/limited", "b/unpaid", "c/broken", "d/fussy"];
    let mut rig = Rig::with_chain(Completions, &chain, script).await;
    rig.site.start().await;
    let [notice] = rig.ask("u1", "the question").await.try_into().unwrap();

    let mut called = rig.models_called();
    called.sort();
    // A rate limit gets one probe, and a server error two retries.
    let expected = ["broken", "broken", "broken", "fussy", "limited", "limited", "unpaid"];
    assert_eq!(called, expected);
    let ends = facts(&rig.site.events().await, "cooldown.started", "until");
    let soonest = ends.iter().map(time).min().unwrap().to_utc().format("at %H:%M:%S UTC");
    for part in [
        "a/limited: the provider's rate limit was reached",
        "b/unpaid: the provider's account has a billing problem",
        "c/broken: the provider had a server error",
        "d/fussy: the provider refused the request",
        &soonest.to_string(),
    ] {
        assert!(notice.contains(part), "{notice}");
    }

    assert!(rig.ask("u1", "try again").await[0].starts_with("echo: "));
    assert!(rig.model.seen().iter().all(|chat| chat.mentions("the question") == 1));
    assert_eq!(rig.last_request().mentions("I could not answer"), 0);
}

#[tokio::test]
async fn f17_an_rpc_caller_gets_a_fallback_summary_error_with_every_attempt() {
    let script = |chat: &Chat| match chat.model.as_str() {
        "unpaid" => error(402, "Insufficient credits."),
        _ => error(400, "Unexpected field."),
    };
    let mut rig = Rig::with_chain(Completions, &["a/unpaid", "b/fussy"], script).await;
    rig.site.start().await;
    let mut client = rig.site.rpc().await;
    let mut errors = Vec::new();
    for run in ["first", "second"] {
        let params = json!({ "message": "hello", "idempotencyKey": run });
        client.call::<Value>("agent", params).await.unwrap();
        let result: Value = client.call("agent.wait", json!({ "runId": run })).await.unwrap();
        assert_eq!([&result["status"], &result["outcome"]], ["error", "model_failed"]);
        errors.push(result["error"].clone());
    }

    let events = rig.site.events().await;
    let [until] = facts(&events, "cooldown.started", "until").try_into().unwrap();
    let summary = |key: &str, value: Value| {
        json!({
            "name": "FallbackSummaryError",
            "soonestCooldownExpiry": until,
            "attempts": [
                { "model": "a/unpaid", "profile": "a:default", "reason": "billing", key: value },
                { "model": "b/fussy", "profile": "b:default", "reason": "format", "status": 400 },
            ],
        })
    };
    assert_eq!(errors, [summary("status", json!(402)), summary("restingUntil", until.clone())]);
    assert_eq!(facts(&events, "turn.ended", "error"), errors);
}
