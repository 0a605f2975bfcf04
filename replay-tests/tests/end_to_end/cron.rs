//! Jobs and heartbeats through the real binary.

use std::sync::{Arc, Mutex};

use axum::http::HeaderMap;
use axum::{Json, Router, routing};
use clawtrail::schemas::Event;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{Site, until};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::operations::{column, leave_read_only, lines, one, text};
use crate::rig::{Rig, count};

async fn cron(site: &Site, line: &str) -> String {
    let words = shell_words(line);
    text(site, &[&["cron"], &words[..]].concat()).await
}

/// Split at spaces, but for what stands between `'`.
fn shell_words(line: &str) -> Vec<&str> {
    let parts = line.split('\'').enumerate();
    parts
        .flat_map(
            |(index, it)| if index % 2 == 1 { vec![it] } else { it.split_whitespace().collect() },
        )
        .collect()
}

async fn runs_until(site: &Site, job: &str, holds: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    until("its runs", async || {
        Some(lines(site, &["cron", "runs", job]).await).filter(|runs| holds(runs))
    })
    .await
}

#[tokio::test]
async fn a_job_is_added_edited_run_explained_and_removed_from_the_command_line() {
    let mut rig = Rig::start(|_| Answer::Text("All quiet.".into())).await;
    let site = &rig.site;
    let add = "add --name Brief --cron '30 7 29 2 *' --tz Asia/Tokyo --message 'Sum up.' --agent main \
        --session isolated --announce --channel webhook --to -100";
    let added = cron(site, add).await;
    assert_eq!(added.matches("-02-29 07:30:00 +09:00").count(), 3, "{added}");
    let before = one(site, &["cron", "show", "brief"]).await;
    cron(site, "edit brief --message 'Sum up the night.'").await;
    let after = one(site, &["cron", "list"]).await;
    assert_eq!(
        [&after["message"], &after["nextFirings"]],
        [&json!("Sum up the night."), &before["nextFirings"]]
    );

    cron(site, "run brief").await;
    let sent = rig.receiver.wait_for(1).await.remove(0);
    assert_eq!([sent.to, sent.text], ["-100", "All quiet."]);
    let id = after["id"].as_str().unwrap();
    let run = runs_until(site, id, |runs| runs[0]["deliveryStatus"] == "sent").await.remove(0);
    assert_eq!([&run["status"], &run["summary"]], ["ok", "All quiet."]);
    let why = text(site, &["why", &run["delivery"].to_string()]).await;
    for step in
        ["fires on request, by operator", "Sum up the night.", "has arrived", "is done after"]
    {
        assert!(why.contains(step), "{why}");
    }

    for (line, reason) in [
        ("add --cron '61 * * * *' --message x", "is not a cron expression"),
        ("add --every 5 --message x", "with a unit"),
        ("add --at 1h --every 1h --message x", "cannot be used with"),
        ("add --message x", "--at"),
        ("add --at 1h --message x --channel fax --to 1", "the channel fax is not set up"),
        ("add --at 1h --message x --agent nobody", "no such agent"),
        ("edit brief", "nothing to change"),
        ("run nothing", "no such job"),
    ] {
        let said = site.run(&[&["cron"], &shell_words(line)[..]].concat()).await;
        assert!(said.code == 2 && said.err.contains(reason), "{line}: {said:?}");
    }
    assert!(cron(site, "disable brief").await.contains("never: it is disabled"));
    assert!(cron(site, "status").await.contains("1 job: 0 running, 1 disabled"));
    cron(site, "remove brief").await;
    let _server = leave_read_only(&mut rig.site).await;
    assert_eq!(cron(&rig.site, "list").await, "");
    assert!(cron(&rig.site, &format!("runs --id {id}")).await.contains("All quiet."));
}

#[tokio::test]
async fn across_a_crash_each_slot_is_run_or_recorded_as_skipped_exactly_once() {
    let mut rig = Rig::start(Chat::echo).await;
    rig.model.hold(|_| true);
    cron(&rig.site, "add --name tick --every 1s --message tick --to u1").await;
    let overlapped =
        runs_until(&rig.site, "tick", |runs| runs.iter().any(|it| it["reason"] == "still_running"))
            .await;
    assert_eq!(overlapped.last().unwrap()["running"], true);
    assert_eq!(rig.model.count(), 1);
    rig.model.release();
    runs_until(&rig.site, "tick", |runs| runs[0]["status"] == "ok").await;

    // A clean stop lets the run in flight end, so that what follows is missed and not overlapped.
    rig.site.stop().await;
    let five_slots_on = std::time::Instant::now() + std::time::Duration::from_secs(5);
    tokio::time::sleep_until(five_slots_on.into()).await;
    rig.site.start().await;
    let runs = runs_until(&rig.site, "tick", |runs| {
        runs[0]["trigger"] == "schedule" && runs.iter().any(|it| it["slots"].as_u64() >= Some(4))
    })
    .await;
    rig.site.kill();
    rig.site.start().await;
    runs_until(&rig.site, "tick", |later| {
        later[0]["status"] == "ok" && later[0]["seq"].as_u64() > runs[0]["seq"].as_u64()
    })
    .await;
    cron(&rig.site, "disable tick").await;
    let replies = rig.replies().await;

    let (events, mut next) = (rig.site.events().await, None);
    for event in &events {
        let (first, slots) = match &event.record.event {
            Event::CronFired(fired) if let Some(slot) = fired.slot => (slot.millis(), 1),
            Event::CronSkipped(skipped) => (skipped.first.millis(), skipped.slots as i64),
            _ => continue,
        };
        assert_eq!(next.replace(first + slots * 1000).unwrap_or(first), first);
    }
    assert_eq!(replies.len(), count(&events, "cron.fired"));
    assert_eq!(one(&rig.site, &["replay"]).await["differences"], json!([]));
}

#[tokio::test]
async fn an_owner_schedules_by_the_tool_a_guest_cannot_and_erasing_the_owner_takes_the_job() {
    let script = |chat: &Chat| {
        match chat.last() {
        "remind me" => Answer::Calls(vec![
            ("cron", json!({ "action": "add", "schedule": { "at": "0s" }, "message": "Say tea." }).to_string()),
            ("automations", json!({ "action": "add", "job": { "name": "later", "schedule": { "kind": "at", "at": "9d" }, "payload": { "kind": "agentTurn", "message": "Say supper." } } }).to_string()),
            ("cron", json!({ "action": "update", "id": "later", "name": "supper" }).to_string()),
            ("cron", json!({ "action": "list" }).to_string()),
        ]),
        last if chat.follows_tool() => Answer::Text(last.to_owned()),
        _ => Answer::Text("Tea!".into()),
    }
    };
    let mut rig = Rig::prepare(script, |_| 200).await;
    rig.site.config["commands"]["ownerAllowFrom"] = json!(["webhook:ann"]);
    rig.site.start().await;
    rig.say("m1", "bob", "remind me").await;
    assert!(rig.receiver.wait_for(1).await[0].text.starts_with("Refused"));
    assert!(!rig.model.seen()[0].tool_names().contains(&"cron"));

    rig.say("m2", "ann", "remind me").await;
    let sent = rig.receiver.wait_for(3).await;
    let has = |words: &str| sent.iter().any(|it| it.to == "ann" && it.text.contains(words));
    assert!(has("Tea!") && has(r#""name":"supper","message":"Say supper.""#), "{sent:?}");
    let only_one =
        async || Some(lines(&rig.site, &["cron", "list"]).await).filter(|it| it.len() == 1);
    assert_eq!(
        until("the reminder to go", only_one).await[0]["maker"]["by"],
        json!({ "sender": "ann" })
    );

    text(&rig.site, &["erase", "--person", "ann", "--force"]).await;
    assert_eq!(cron(&rig.site, "list").await, "");
    let export = text(&rig.site, &["export"]).await;
    assert!(!export.contains("Tea!") && !export.contains(r#""name":"supper","text""#), "{export}");
}

#[tokio::test]
async fn a_result_is_posted_with_the_token_and_only_to_a_private_host_that_is_listed() {
    let posts = Arc::new(Mutex::new(Vec::new()));
    let seen = posts.clone();
    let take = async move |headers: HeaderMap, Json(body): Json<Value>| {
        seen.lock().unwrap().push((headers, body))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let serving = axum::serve(listener, Router::new().route("/done", routing::post(take)));
    let _server = AbortOnDropHandle::new(tokio::spawn(serving.into_future()));

    let mut site = Site::scripted("echo");
    site.config["cron"]["webhookToken"] = "result-token-1".into();
    site.start().await;
    for host in ["127.0.0.1", "localhost"] {
        cron(&site, &format!("add --name {host} --at 0s --keep-after-run --message hi --webhook http://{host}:{port}/done")).await;
        let run =
            runs_until(&site, host, |runs| runs.iter().any(|it| it["deliveryStatus"] == "dead"))
                .await;
        assert_eq!(run[0]["status"], "ok");
    }
    let dead = lines(&site, &["deliveries", "list"]).await;
    assert!(column(&dead, "detail").iter().all(|it| it.contains("allowedHostnames")), "{dead:?}");
    assert!(posts.lock().unwrap().is_empty());

    site.kill();
    site.config["cron"]["webhookSsrfPolicy"]["allowedHostnames"] = json!(["127.0.0.1"]);
    site.start().await;
    text(&site, &["deliveries", "retry", &dead[0]["id"].to_string()]).await;
    let (headers, body) = until("the post", async || posts.lock().unwrap().pop()).await;
    assert_eq!(headers["authorization"], "Bearer result-token-1");
    assert!(headers.contains_key("idempotency-key"));
    assert_eq!([&body["name"], &body["status"]], ["127.0.0.1", "ok"]);
    assert!(body["summary"].as_str().unwrap().ends_with("hi"));
}

#[tokio::test]
async fn a_heartbeat_is_listed_with_the_jobs_and_only_its_news_is_delivered() {
    let beats = std::sync::atomic::AtomicU32::new(0);
    let script = move |_: &Chat| match beats.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
        1 => Answer::Text("The disk is full.".into()),
        _ => Answer::Text("HEARTBEAT_OK".into()),
    };
    let mut rig = Rig::prepare(script, |_| 200).await;
    rig.site.config["agents"]["defaults"]["heartbeat"] =
        json!({ "every": "1s", "target": "webhook", "to": "ann" });
    rig.site.start().await;
    runs_until(&rig.site, "heartbeat", |runs| {
        runs.iter().filter(|it| it["status"] == "ok").count() >= 3
    })
    .await;
    assert_eq!(rig.replies().await, ["The disk is full."]);
    let said = rig.site.run(&["cron", "remove", "heartbeat:main"]).await;
    assert!(said.code == 2 && said.err.contains("the config defines"), "{said:?}");
}

/// `scripts/bench jobs` has the times.
#[tokio::test]
async fn with_ten_thousand_jobs_stored_only_the_due_one_writes_events() {
    let mut site = Site::scripted("echo");
    site.start().await;
    let add = async |client: u64| {
        let mut rpc = site.rpc().await;
        for number in 0..500 {
            let job = json!({ "message": "later", "schedule": { "at": "400d" }, "idempotencyKey": client * 500 + number });
            rpc.call::<Value>("cron.add", job).await.unwrap();
        }
    };
    join_all((0..20).map(add)).await;
    site.kill();
    site.start().await;
    let since = site.status().await.head.next().to_string();
    let job = one(&site, &["cron", "add", "--at", "2s", "--message", "now"]).await;
    let session = job["sessionKey"].as_str().unwrap();
    let events = async || {
        let events = lines(&site, &["events", "--since", &since]).await;
        events.iter().any(|it| it["type"] == "cron.removed").then_some(events)
    };
    let events = until("the job to run", events).await;
    assert!(
        events.iter().all(|it| it["session"] == session || it["type"] == "log.signed"),
        "{events:?}"
    );
    assert_eq!(one(&site, &["cron", "status"]).await["jobs"], 10_000);
}
