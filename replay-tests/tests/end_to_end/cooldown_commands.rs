//! Seeing and clearing the keys that rest.

use clawtrail_replay_tests::fakes::{Answer, Chat};
use serde_json::{Value, json};

use crate::operations::{column, leave_read_only, lines, one, text};
use crate::rig::Rig;

/// The first two providers of the chain have each refused a call, and rest for minutes.
async fn with_two_resting() -> Rig {
    let script = |chat: &Chat| match chat.model.as_str() {
        "small" => Answer::Error(402, "\u{1b}[2Jout of credit".to_owned()),
        "busy" => Answer::Raw {
            status: 429,
            headers: vec![("retry-after", "3000".to_owned())],
            body: "slow down".to_owned(),
        },
        _ => chat.echo(),
    };
    let mut rig = Rig::prepare(script, |_| 200).await;
    let providers = &mut rig.site.config["models"]["providers"];
    for (provider, model) in [("second", "busy"), ("third", "sound")] {
        providers[provider] = providers["local"].clone();
        providers[provider]["models"][0]["id"] = model.into();
    }
    rig.site.config["agents"]["defaults"]["model"] =
        json!({ "primary": "local/small", "fallbacks": ["second/busy", "third/sound"] });
    rig.site.start().await;
    assert_eq!(text(&rig.site, &["send", "hi"]).await, "echo: hi\n");
    rig
}

#[tokio::test]
async fn resting_keys_are_listed_and_named_by_status_with_the_gateway_up_or_down() {
    let mut rig = with_two_resting().await;
    let both = ["local:default", "second:default"];
    let mut client = rig.site.rpc().await;
    for method in ["cooldowns.list", "models.authStatus"] {
        let listed: Value = client.call(method, json!({})).await.unwrap();
        assert_eq!(column(listed["items"].as_array().unwrap(), "profile"), both);
    }
    let params = json!({ "profile": "local:default" });
    let shown: Value = client.call("cooldowns.get", params).await.unwrap();
    assert_eq!(shown["status"], 402);
    let status = one(&rig.site, &["status"]).await;
    assert_eq!(column(status["resting"].as_array().unwrap(), "profile"), both);

    let _server = leave_read_only(&mut rig.site).await;
    let keys = lines(&rig.site, &["cooldowns", "list"]).await;
    let started = lines(&rig.site, &["events", "--type", "cooldown.started"]).await;
    assert_eq!(column(&keys, "reason"), ["billing", "rate_limit"]);
    assert_eq!([&keys[0]["model"], &keys[1]["model"]], [&Value::Null, &json!("busy")]);
    assert_eq!(keys[1]["failureCounts"], json!({ "rate_limit": 1 }));
    assert!((2_000_000..=3_000_000).contains(&keys[1]["remainingMs"].as_u64().unwrap()));
    for (key, event) in keys.iter().zip(&started) {
        assert_eq!([&key["seq"], &key["until"]], [&event["seq"], &event["data"]["until"]]);
    }
    let shown = text(&rig.site, &["cooldowns", "show", "local:default"]).await;
    assert!(shown.contains("status    402") && shown.contains("out of credit"), "{shown}");
    assert!(!shown.contains('\u{1b}'), "{shown}");
    let down = rig.site.run(&["status"]).await;
    assert!(down.out.contains("key      second:default rests for busy until"), "{down:?}");
}

#[tokio::test]
async fn a_cleared_key_is_tried_again_and_clearing_nothing_is_no_error() {
    let rig = with_two_resting().await;
    for verb in ["show", "clear"] {
        let typo = rig.site.run(&["cooldowns", verb, "locl:default"]).await;
        assert!(typo.code == 2 && typo.err.contains("cooldowns list"), "{typo:?}");
    }
    let cleared = text(&rig.site, &["cooldowns", "clear", "local:default"]).await;
    assert_eq!(cleared, "local:default is free, and its failures are forgotten\n");
    assert_eq!(one(&rig.site, &["cooldowns", "list", "--all"]).await["profile"], "second:default");

    text(&rig.site, &["send", "again"]).await;
    let asked: Vec<_> = rig.model.seen().into_iter().map(|chat| chat.model).collect();
    assert_eq!(asked[3..], ["small", "sound"]);
    let all: Value = rig.site.rpc().await.call("cooldowns.clear", json!({})).await.unwrap();
    assert_eq!(all["cleared"], json!(["local:default", "second:default"]));

    let head = rig.site.settle().await.head;
    assert_eq!(one(&rig.site, &["cooldowns", "clear"]).await, json!({ "cleared": [] }));
    let status = rig.site.status().await;
    assert_eq!((status.head, status.resting), (head, Vec::new()));
}
