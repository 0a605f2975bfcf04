//! Adding up model calls, and pricing them.

use chrono::{DateTime, TimeDelta};
use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{Site, until};
use serde_json::{Value, json};

use crate::operations::{column, leave_read_only, lines, one, text};
use crate::rig::Rig;

/// Every reply counts 1,000 tokens of input, 3,000 from the cache and 200 of output.
fn metered(chat: &Chat) -> Answer {
    if chat.model == "small" && chat.last() == "hard" {
        return Answer::Error(400, "not this".to_owned());
    }
    let chunk = json!({
        "choices": [{ "index": 0, "delta": { "content": "ok" }, "finish_reason": "stop" }],
        "usage": {
            "prompt_tokens": 4000, "completion_tokens": 200,
            "prompt_tokens_details": { "cached_tokens": 3000 },
        },
    });
    let headers = vec![("content-type", "text/event-stream".to_owned())];
    Answer::Raw { status: 200, headers, body: format!("data: {chunk}\n\ndata: [DONE]\n\n") }
}

/// A reply of `local/small` costs 0.006. It falls back to `local/large`, which has no price.
async fn start() -> Rig {
    let mut rig = Rig::prepare(metered, |_| 200).await;
    let cost = json!({ "input": 2.5, "output": 10, "cacheRead": 0.5 });
    rig.site.config["models"]["providers"]["local"]["models"] =
        json!([{ "id": "small", "cost": cost }, { "id": "large" }, { "id": "brief" }]);
    let agents = &mut rig.site.config["agents"];
    agents["defaults"]["model"] = json!({ "primary": "local/small", "fallbacks": ["local/large"] });
    agents["defaults"]["compaction"] = json!({ "model": "local/brief" });
    agents["list"] = json!([{ "id": "main", "default": true }, { "id": "ops" }]);
    rig.site.start().await;
    rig
}

/// Returns once the running gateway has taken the new price up.
async fn set_cost(site: &mut Site, model: usize, cost: Value) {
    let applied = ["events", "--type", "config.applied"];
    let before = lines(site, &applied).await.len();
    site.config["models"]["providers"]["local"]["models"][model]["cost"] = cost;
    until("the reload", async || (lines(site, &applied).await.len() > before).then_some(())).await;
}

#[tokio::test]
async fn each_call_counts_for_the_model_that_was_called_and_a_part_is_not_shown_as_the_whole() {
    let mut rig = start().await;
    text(&rig.site, &["send", &"easy ".repeat(100)]).await;
    text(&rig.site, &["send", "hard"]).await;
    text(&rig.site, &["sessions", "compact", "main"]).await;
    let by_rpc: Value = rig.site.rpc().await.call("usage.get", json!({})).await.unwrap();

    let _server = leave_read_only(&mut rig.site).await;
    let rows = lines(&rig.site, &["usage"]).await;
    assert_eq!(by_rpc["items"], json!(rows));
    assert_eq!(column(&rows, "model"), ["local/brief", "local/large", "local/small"]);
    let small = json!({
        "model": "local/small", "calls": 2, "failedCalls": 1, "input": 1000, "output": 200,
        "cacheRead": 3000, "cacheWrite": 0, "cacheHitRate": 0.75, "cost": 0.006, "unpricedCalls": 0,
    });
    assert_eq!(rows[2], small);
    let total = json!({
        "calls": 4, "failedCalls": 1, "input": 3000, "output": 600, "cacheRead": 9000,
        "cacheWrite": 0, "cacheHitRate": 0.75, "costAtLeast": 0.006, "unpricedCalls": 2,
    });
    assert_eq!(by_rpc["total"], total);
    let table = text(&rig.site, &["usage"]).await;
    let total = table.lines().find(|line| line.starts_with("total")).unwrap();
    let cells: Vec<_> = total.split_whitespace().collect();
    assert_eq!(cells.join(" "), "total 4 1 3,000 600 9,000 0 75.0% at least 0.0060");
    assert!(table.contains("2 calls have no price: local/brief, local/large."), "{table}");
}

#[tokio::test]
async fn a_call_keeps_the_price_of_its_time_and_a_later_price_fills_a_gap() {
    let mut rig = start().await;
    text(&rig.site, &["send", "--session", "early", "easy"]).await;
    text(&rig.site, &["send", "--session", "unpriced", "hard"]).await;
    set_cost(&mut rig.site, 0, json!({ "input": 1 })).await;
    text(&rig.site, &["send", "--session", "late", "easy"]).await;
    set_cost(&mut rig.site, 1, json!({ "output": 100 })).await;
    rig.site.kill();
    let models = &mut rig.site.config["models"]["providers"]["local"]["models"];
    models[0]["cost"] = json!({ "input": 2 });
    models[1] = json!({ "id": "large" });
    rig.site.start().await;
    text(&rig.site, &["send", "--session", "restarted", "easy"]).await;

    let rows = lines(&rig.site, &["usage", "--by", "session"]).await;
    let costs: Vec<_> = rows.iter().map(|row| row["cost"].as_f64().unwrap()).collect();
    assert_eq!(costs, [0.006, 0.004, 0.008, 0.02]);
}

#[tokio::test]
async fn calls_are_filtered_by_agent_session_and_time_and_grouped_by_local_day() {
    let mut rig = start().await;
    for session in ["agent:main:work", "agent:ops:work", "agent:ops:other"] {
        text(&rig.site, &["send", "--session", session, "easy"]).await;
    }
    let rows = lines(&rig.site, &["usage", "--by", "agent", "--by", "model"]).await;
    assert_eq!(column(&rows, "agent"), ["main", "ops"]);
    assert_eq!((&rows[1]["model"], &rows[1]["calls"]), (&json!("local/small"), &json!(2)));
    assert_eq!(one(&rig.site, &["usage", "--agent", "ops"]).await["calls"], 2);
    let narrow = ["usage", "--by", "session", "--agent", "ops", "--session", "work"];
    assert_eq!(one(&rig.site, &narrow).await["sessionKey"], "agent:ops:work");

    // Its request lies before the stretch.
    let reply = lines(&rig.site, &["events", "--type", "model.responded"]).await.remove(1);
    let mut client = rig.site.rpc().await;
    let only_it =
        json!({ "since": reply["seq"], "until": reply["seq"], "by": ["session", "model"] });
    let found: Value = client.call("usage.get", only_it).await.unwrap();
    let row = &found["items"][0];
    assert_eq!([&row["sessionKey"], &row["model"]], ["agent:ops:work", "local/small"]);
    assert_eq!(found["total"]["calls"], 1);

    let at = DateTime::parse_from_rfc3339(reply["at"].as_str().unwrap()).unwrap();
    for (zone, hours) in [("EAST-14", 14), ("WEST12", -12)] {
        rig.site.variables.insert("TZ", zone.to_owned());
        let row = one(&rig.site, &["usage", "--by", "day", "--session", "agent:ops:work"]).await;
        assert_eq!(row["day"], (at + TimeDelta::hours(hours)).date_naive().to_string());
    }

    for (params, reason) in [
        (json!({ "by": ["week"] }), "expected one of"),
        (json!({ "since": "yesterday" }), "write a position"),
        (json!({ "sessionKey": "typo" }), "no such session"),
    ] {
        let error = client.call::<Value>("usage.get", params).await.unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
