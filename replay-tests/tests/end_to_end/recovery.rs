//! Pausing, planning a recovery, and a turn that brings the gateway down.

use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{Site, TOKEN, until};
use serde_json::Value;

use crate::operations::{column, lines, one, text};
use crate::rig::{Rig, count, kinds};

#[tokio::test]
async fn the_plan_is_what_a_start_does_and_a_paused_start_does_none_of_it_until_resume() {
    let mut rig = Rig::start(Chat::echo).await;
    rig.model.hold(|_| true);
    rig.say("m1", "u1", "hello").await;
    rig.model.wait_for(1).await;
    rig.site.kill();
    rig.model.release();
    let head = rig.site.events().await.len();
    let plan = one(&rig.site, &["recovery", "--plan"]).await;
    let planned = column(plan["start"].as_array().unwrap(), "type");
    assert_eq!(planned, ["model.interrupted", "model.requested"]);
    assert_eq!((rig.site.events().await.len(), rig.model.count()), (head, 1));

    rig.site.launch_gateway(&["--paused"]);
    rig.site.wait_until_ready().await;
    rig.say("m2", "u2", "meanwhile").await;
    rig.say("m3", "u3", "/status").await;
    assert!(text(&rig.site, &["status"]).await.contains("clawtrail resume"));
    let plan = one(&rig.site, &["recovery", "--plan"]).await;
    assert_eq!(
        (rig.model.count(), rig.receiver.count(), plan["start"].as_array().unwrap().len()),
        (1, 0, 0)
    );

    let resumed = one(&rig.site, &["resume"]).await["seq"].as_u64().unwrap() as usize;
    assert_eq!(rig.replies().await.len(), 3);
    let planned = column(plan["resume"].as_array().unwrap(), "type");
    assert_eq!(planned, kinds(&rig.site.events().await[resumed..resumed + planned.len()]));
    assert!(text(&rig.site, &["recovery"]).await.contains("cut the model call off"));
    assert_eq!(rig.site.run(&["resume"]).await.code, 2);
}

/// Kills the gateway each time that the model is asked about poison, until that turn is parked.
async fn crash_until_parked(rig: &mut Rig) -> (usize, Value) {
    let asked = |rig: &Rig| rig.model.seen().iter().filter(|chat| chat.last() == "poison").count();
    let (before, mut crashes) = (asked(rig).saturating_sub(1), 0);
    loop {
        let parked =
            until("a crash or a parked turn", async || match asked(rig) > before + crashes {
                true => Some(None),
                false => lines(&rig.site, &["recovery", "list"]).await.pop().map(Some),
            });
        if let Some(parked) = parked.await {
            return (crashes, parked);
        }
        rig.site.kill();
        crashes += 1;
        if crashes == 4 {
            rig.model.hold(|chat| chat.last() == "poison");
        }
        rig.site.start().await;
        // The bystanders are slow, but not so slow that they never get anywhere.
        if crashes >= 4 {
            rig.receiver.wait_for(3).await;
        }
    }
}

#[tokio::test]
async fn f45_a_turn_that_keeps_crashing_the_gateway_is_parked_and_those_beside_it_are_answered() {
    let mut rig = Rig::start(Chat::echo).await;
    rig.model.hold(|_| true);
    for (peer, words) in [("a", "one"), ("b", "two"), ("c", "three"), ("d", "poison")] {
        rig.say("m1", peer, words).await;
    }
    rig.model.wait_for(4).await;
    let (crashes, parked) = crash_until_parked(&mut rig).await;
    assert!(crashes == 6 && parked["summary"].as_str().unwrap().contains("6 crashes"), "{parked}");
    assert!(rig.receiver.wait_for(4).await[3].text.contains("set that aside"));

    rig.site.kill();
    rig.site.start().await;
    rig.say("m1", "e", "still up").await;
    assert!(rig.receiver.wait_for(5).await.iter().any(|it| it.to != "d"));
    assert!(text(&rig.site, &["recovery"]).await.contains("the turn is parked"));
    assert!(metrics(&rig.site).await.contains("clawtrail_unresolved 1\n"));

    rig.model.release();
    text(&rig.site, &["recovery", "retry", &parked["seq"].to_string()]).await;
    let replies = rig.replies().await;
    assert!(
        ["one", "two", "three", "still up", "poison"]
            .iter()
            .all(|it| replies.contains(&format!("echo: {it}")))
    );
    assert_eq!(count(&rig.site.events().await, "turn.parked"), 1);
}

async fn metrics(site: &Site) -> String {
    site.http
        .get(site.url("/metrics"))
        .bearer_auth(TOKEN)
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap()
}

#[tokio::test]
async fn a_stuck_lane_shows_in_status_and_metrics_and_the_log_is_json_on_request() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.config["agents"]["defaults"]["maxConcurrent"] = 1.into();
    rig.site.variables.insert("CLAWTRAIL_LOG_FORMAT", "JSON".into());
    rig.site.start().await;
    rig.model.hold(|_| true);
    rig.say("m1", "u1", "slow").await;
    rig.say("m1", "u2", "behind it").await;
    let has_waited = async || {
        Some(metrics(&rig.site).await).filter(|it| !it.contains("longest_wait_seconds 0\n"))
    };
    let gauges = until("a second to pass", has_waited).await;
    assert!(
        gauges.contains("lane_running{lane=\"main\"} 1\n")
            && gauges.contains("lane_width{lane=\"main\"} 1\n")
    );
    assert!(!gauges.contains("lane_still_seconds{lane=\"main\"} 0\n"), "{gauges}");
    let status = text(&rig.site, &["status"]).await;
    assert!(
        ["main uses 1 of 1 slots", "u1", "waits for local/small", "oldest input"]
            .iter()
            .all(|it| status.contains(it)),
        "{status}"
    );

    let log = rig.site.process_log();
    let records: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        records
            .iter()
            .any(|it| it["level"] == "INFO"
                && it["message"].as_str().unwrap().starts_with("ready on"))
    );
}
