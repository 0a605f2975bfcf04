//! `replay` and `prompt`: deciding again, and reading again what a model read.

use clawtrail::schemas::Event;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use serde_json::{Value, json};
use sqlx::Executor;

use crate::operations::{leave_read_only, one, text};
use crate::rig::{Rig, direct};

/// Two delegations and a message that is turned away.
async fn busy_rig() -> Rig {
    let mut rig = Rig::prepare(Chat::delegate, |_| 200).await;
    rig.site.config["channels"]["webhook"]["dmPolicy"] = "allowlist".into();
    rig.site.config["channels"]["webhook"]["allowFrom"] = json!(["u1", "u2"]);
    rig.site.config["channels"]["webhook"]["textChunkLimit"] = 12.into();
    rig.site.start().await;
    rig.say("m1", "u1", "one").await;
    rig.say("m2", "u2", "two").await;
    assert_eq!(rig.hook().post(direct("m3", "u3", "three").to_string()).await.unwrap().0, 403);
    rig.site.settle().await;
    rig
}

fn with_a_second_agent(config: &mut Value) {
    config["agents"]["entries"] = json!({ "main": { "default": true }, "desk": {} });
    let peer = json!({ "kind": "direct", "id": "u2" });
    config["bindings"] =
        json!([{ "agentId": "desk", "match": { "channel": "webhook", "peer": peer } }]);
}

#[tokio::test]
async fn f44_a_changed_config_replays_the_same_past_with_no_effects_and_names_what_it_cannot_read()
{
    let mut rig = busy_rig().await;
    rig.site.kill();
    with_a_second_agent(&mut rig.site.config);
    rig.site.config["agents"]["defaults"]["subagents"]["maxSpawnDepth"] = 0.into();
    rig.site.start().await;
    rig.say("m4", "u2", "four").await;
    rig.site.settle().await;
    let effects = (rig.model.count(), rig.receiver.count());

    let writable = rig.site.log().await;
    let _server = leave_read_only(&mut rig.site).await;
    let head = writable.0.head().await.unwrap().seq;
    let replayed = one(&rig.site, &["replay"]).await;
    assert_eq!(replayed, json!({ "checked": 18, "skipped": 0, "differences": [] }));
    assert_eq!(
        (effects, head),
        ((rig.model.count(), rig.receiver.count()), writable.0.head().await.unwrap().seq)
    );

    let from_the_future = "INSERT INTO clawtrail.events (seq, at, type, hash, facts) \
        SELECT seq + 1, at, 'turn.beamed', hash, replace(facts, type, 'turn.beamed') \
        FROM clawtrail.events ORDER BY seq DESC LIMIT 1";
    writable.0.pool().execute(from_the_future).await.unwrap();
    let said = rig.site.run(&["replay"]).await;
    let problem = format!("event {} cannot be read: its type `turn.beamed`", head.next());
    assert!(said.code == 2 && said.err.contains(&problem), "{said:?}");
}

#[tokio::test]
async fn a_what_if_groups_the_decisions_that_would_change_and_needs_no_secret() {
    let mut rig = busy_rig().await;
    let file = rig.site.state_dir().join("new.json5");
    let what_if = ["replay", "--with", file.to_str().unwrap()];
    std::fs::write(&file, rig.site.config.to_string()).unwrap();
    rig.site.variables.retain(|name, _| *name == "CLAWTRAIL_TOKEN");
    assert!(text(&rig.site, &what_if).await.contains("would change none of 13"));

    let mut config = rig.site.config.clone();
    with_a_second_agent(&mut config);
    config["agents"]["defaults"]["subagents"]["maxSpawnDepth"] = 0.into();
    config["channels"]["webhook"]["allowFrom"] = json!(["u1", "u2", "u3"]);
    std::fs::write(&file, format!("\u{feff}{config:#}").replace('\n', "\r\n")).unwrap();
    let said = rig.site.run(&what_if).await;
    assert!(
        said.code == 1
            && said.out.contains("2  spawn refused (max_depth), instead of spawn granted"),
        "{said:?}"
    );
    assert!(said.out.contains("1  admitted for a turn, instead of dropped (sender_not_allowed)"));

    let said = rig.site.run(&[&what_if[..], &["--json"]].concat()).await;
    let differences = serde_json::from_str::<Value>(&said.out).unwrap()["differences"].take();
    let differences = differences.as_array().unwrap();
    let route = differences.iter().find(|it| it["type"] == "route.decided").unwrap();
    assert_eq!(
        (differences.len(), &route["recorded"]["agent"], &route["replayed"]["agent"]),
        (4, &json!("main"), &json!("desk"))
    );
    assert_eq!(route["build"], env!("CARGO_PKG_VERSION"));

    std::fs::write(&file, "{ bindings: 3 }").unwrap();
    assert_eq!(rig.site.run(&what_if).await.code, 2);
}

#[tokio::test]
async fn prompt_gives_what_each_call_read_and_fails_once_a_word_is_altered_or_erased() {
    let script = |chat: &Chat| {
        if chat.tools.is_empty() { Answer::Text("so far".into()) } else { chat.delegate() }
    };
    let rig = Rig::start(script).await;
    let long = format!("\u{1b}[2J{}", "word ".repeat(100));
    for (id, words) in [("m1", long.as_str()), ("m2", "/compact the plan"), ("m3", "three")] {
        rig.say(id, "u1", words).await;
        rig.site.settle().await;
    }
    let events = rig.site.events().await;
    let calls =
        events.iter().filter(|event| matches!(event.record.event, Event::ModelRequested(_)));
    let calls: Vec<_> = calls.map(|event| event.record.seq.to_string()).collect();
    let mut rebuilt = Vec::new();
    for call in &calls {
        let request = one(&rig.site, &["prompt", call]).await;
        let messages = request["messages"].as_array().unwrap().iter().map(|it| &it["text"]);
        let texts = [&request["system"]].into_iter().chain(messages).filter_map(Value::as_str);
        rebuilt.push(texts.collect::<String>().replace('\n', ""));
    }
    let texts =
        |chat: &Chat| chat.messages.iter().filter_map(|it| it.content.clone()).collect::<String>();
    let mut sent: Vec<_> =
        rig.model.seen().iter().map(|chat| texts(chat).replace('\n', "")).collect();
    sent.sort();
    rebuilt.sort();
    assert_eq!((sent.len(), sent), (9, rebuilt));
    let shown = text(&rig.site, &["prompt", &calls[0]]).await;
    assert!(shown.contains("user\n  \\u{1b}[2Jword") && !shown.contains('\u{1b}'));
    assert_eq!(rig.site.run(&["prompt", "1"]).await.code, 2);

    let (log, _server) = rig.site.log().await;
    let edit = "SET session_replication_role = replica; \
        UPDATE clawtrail.events SET content = replace(content, 'word', 'ward'); RESET ALL";
    log.pool().execute(edit).await.unwrap();
    let said = rig.site.run(&["prompt", &calls[0]]).await;
    assert!(
        said.code == 1
            && said.err.contains("is not what was recorded")
            && !said.out.contains("ward "),
        "{said:?}"
    );
    text(&rig.site, &["erase", "--person", "u1", "--yes"]).await;
    let said = rig.site.run(&["prompt", &calls[0]]).await;
    assert!(said.code == 1 && said.err.contains("erased"), "{said:?}");
}

#[tokio::test]
async fn a_what_if_lets_a_short_session_name_follow_the_default_agent_and_needs_the_whole_log() {
    let rig = Rig::start(Chat::echo).await;
    text(&rig.site, &["send", "--session", "work", "hello"]).await;
    let [config, part] = ["new.json5", "part.jsonl"].map(|name| rig.site.state_dir().join(name));
    std::fs::write(&config, r#"{ agents: { entries: { other: {} } } }"#).unwrap();
    let what_if = ["replay", "--with", config.to_str().unwrap()];
    let said = rig.site.run(&what_if).await;
    assert!(said.out.contains("change 1 of") && said.out.contains("session of other"), "{said:?}");

    std::fs::write(&part, text(&rig.site, &["export", "--session", "work"]).await).unwrap();
    let said = rig.site.run(&[&what_if[..], &["--from", part.to_str().unwrap()]].concat()).await;
    assert!(said.code == 2 && said.err.contains("filtered"), "{said:?}");
}
