//! `decide` and `route`: the same answers as OpenClaw, with the reasons.

use clawtrail_replay_tests::Site;
use serde_json::{Value, json};

#[tokio::test]
async fn every_vector_gets_openclaws_answer() {
    for (kind, count) in [
        ("route", 440),
        ("telegram", 140),
        ("spawn", 140),
        ("delivery", 150),
        ("cooldown", 150),
        ("order", 100),
        ("failure", 130),
        ("tool", 150),
    ] {
        let path = format!("{}/vectors/{kind}.jsonl", env!("CARGO_MANIFEST_DIR"));
        let vectors = std::fs::read_to_string(&path).unwrap();
        let site = Site::scripted("echo");
        let output =
            site.command(&["decide"]).stdin(std::fs::File::open(&path).unwrap()).output().unwrap();
        let results = String::from_utf8(output.stdout).unwrap();
        assert_eq!((vectors.lines().count(), results.lines().count()), (count, count));

        let parse = |line| serde_json::from_str::<Value>(line).unwrap();
        let wrong =
            vectors.lines().map(parse).zip(results.lines().map(parse)).filter(|(case, result)| {
                case["expect"]
                    .as_object()
                    .unwrap()
                    .iter()
                    .any(|(key, expected)| result[key] != *expected)
            });
        let wrong: Vec<_> = wrong
            .map(|(case, result)| format!("{}: {result} is not {}", case["name"], case["expect"]))
            .collect();
        assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
    }
}

#[tokio::test]
async fn a_bad_line_gets_an_error_in_its_place_and_the_rest_are_decided() {
    let case = r#"{"kind":"spawn","input":{"requesterAgentId":"main"}}"#;
    let said = Site::scripted("echo")
        .run_with_input(&["decide"], &format!("\u{feff}{case}\r\n\r\nnonsense\n{case}"))
        .await;
    let results: Vec<Value> =
        said.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        [&results[0]["ok"], &results[1]["line"], &results[2]["ok"]],
        [&json!(true), &json!(3), &json!(true)]
    );
    assert_eq!(said.code, 2);
}

#[tokio::test]
async fn route_prints_each_step_and_the_near_misses() {
    let mut site = Site::scripted("echo");
    site.config["agents"]["entries"] = json!({ "home": {}, "work": {} });
    site.config["bindings"] = json!([
        { "agentId": "home", "match": { "channel": "slack", "teamId": "T1" } },
        { "agentId": "work", "match": { "channel": "slack", "peer": { "kind": "channel", "id": "C1" } } },
        { "agentId": "work", "match": { "channel": "slack", "accountId": "other", "teamId": "T1" } },
    ]);
    let said = site
        .run(&[
            "route",
            "--channel",
            "Slack",
            "--peer",
            "channel:C1",
            "--team",
            "T1",
            "--thread",
            "9",
        ])
        .await;
    for line in [
        "agent:work:slack:channel:c1:thread:9",
        "binding.peer",
        "bindings[1] fits best",
        "fits, but another comes first",
        "differs in accountId",
    ] {
        assert!(said.code == 0 && said.out.contains(line), "{line}: {said:?}");
    }

    let said =
        site.run(&["route", "--channel", "slack", "--peer", "U1", "--team", "t1", "--json"]).await;
    let result: Value = serde_json::from_str(&said.out).unwrap();
    assert_eq!((said.code, &result["error"]), (1, &json!("no_default_agent")));
    assert_eq!(result["nearMisses"][0], json!({ "binding": 0, "differs": "teamId" }));
}
