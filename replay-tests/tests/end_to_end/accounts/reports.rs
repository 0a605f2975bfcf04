//! What a platform says of a delivery after it was sent.

use clawtrail::Gateway;
use clawtrail_replay_tests::Site;
use serde_json::{Value, json};

use super::radio::Radio;
use super::{assert_has, embed, positions, story};
use crate::operations::{lines, one, text};
use crate::rig::direct;
use crate::sql::select;

async fn post(site: &Site, body: Value) {
    let request = site.http.post(site.url("/channels/radio/default")).json(&body);
    assert_eq!(request.send().await.unwrap().status(), 200);
    site.settle().await;
}

/// With the delivery's id.
async fn one_reply_is_sent() -> (Site, Gateway, String) {
    let mut site = Site::scripted("echo");
    site.config["channels"]["radio"] =
        json!({ "key": "k", "dmPolicy": "open", "allowFrom": ["*"] });
    let gateway = embed(&mut site, "radio", Radio::new).await;
    post(&site, direct("m1", "ann", "hello")).await;
    let id = positions(&site, "delivery.planned").await.remove(0);
    (site, gateway, id)
}

async fn shown(site: &Site, id: &str) -> Value {
    let delivery = one(site, &["deliveries", "show", id]).await;
    json!(["status", "reason", "detail", "reported"].map(|field| &delivery[field]))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_reply_that_comes_back_dead_is_followed_through_its_retry() {
    let (site, gateway, id) = one_reply_is_sent().await;
    let in_sql = async || select(&site, "status, reason, reported", "deliveries").await;
    post(&site, json!({ "sent": 1, "status": "failed" })).await;
    assert_eq!(shown(&site, &id).await, json!(["dead", "rejected", "out of range", null]));
    assert_eq!(in_sql().await, json!([["dead", "rejected", "failed"]]));
    assert_has(&text(&site, &["status"]).await, &["dead     1 delivery"]);

    text(&site, &["deliveries", "retry", &id]).await;
    site.settle().await;
    post(&site, json!({ "sent": 2, "status": "read" })).await;
    assert_eq!(in_sql().await, json!([["sent", "rejected", "read"]]));
    post(&site, json!({ "sent": 2, "status": "delivered" })).await;
    assert_eq!(shown(&site, &id).await, json!(["sent", null, null, "read"]));

    let steps = ["sent", "reported", "retried", "started", "sent", "reported", "reported"];
    let steps = steps.map(|kind| format!("delivery.{kind}"));
    for kind in ["message.received", "delivery.reported"] {
        let story = story(&site, &positions(&site, kind).await[0]).await;
        assert!(story[0] == "message.received" && story.ends_with(&steps), "{story:?}");
    }
    let theirs = text(&site, &["export", "--person", "ann"]).await;
    assert_eq!(theirs.matches("delivery.reported").count(), 3);
    assert!(!theirs.contains("out of range"));
    gateway.run_until(async {}).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn erasure_takes_a_report_and_a_later_one_brings_nothing_back() {
    let (site, gateway, id) = one_reply_is_sent().await;
    post(&site, direct("m2", "ann", "again")).await;
    post(&site, json!({ "sent": 1, "status": "failed" })).await;
    text(&site, &["erase", "--person", "ann", "--yes"]).await;
    assert_eq!(shown(&site, &id).await, json!(["dismissed", null, null, null]));

    post(&site, json!({ "sent": 2, "status": "failed" })).await;
    assert!(lines(&site, &["deliveries", "list"]).await.is_empty());
    assert!(!text(&site, &["export"]).await.contains("out of range"));
    gateway.run_until(async {}).await.unwrap();
}
