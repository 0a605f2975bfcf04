//! The stream as a copy of the log.

use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{Site, until};
use rustix::process::Signal;

use crate::rig::{Consumer, Rig};

#[tokio::test]
async fn each_message_is_a_binary_mode_cloudevent() {
    let rig = Rig::start(Chat::delegate).await;
    rig.say("m1", "u1", "hello").await;
    rig.site.settle().await;
    let events = rig.site.events().await;
    let messages = Consumer::start(&rig.site).await.assert_has_read(&events).await;
    for (message, event) in messages.iter().zip(&events) {
        let header = |name: &str| message.headers.as_ref().unwrap().get(name).unwrap().to_string();
        let (id, source) =
            (event.record.id.to_string(), format!("clawtrail:{}", events[0].record.id));
        assert_eq!(
            ["ce-specversion", "ce-id", "ce-source", "ce-type"].map(header),
            ["1.0", &id, &source, event.record.event.kind()]
        );
    }
}

#[tokio::test]
async fn turns_go_on_while_nats_is_away_and_a_lost_stream_is_refilled() {
    let rig = Rig::start(Chat::echo).await;
    rig.site.settle().await;
    rig.site.signal_server(1, Signal::STOP);
    rig.say("m1", "u1", "hello").await;
    rig.receiver.wait_for(1).await;
    assert!(rig.site.status().await.relay.unwrap().lag >= 7);

    std::fs::remove_dir_all(rig.site.state_dir().join("nats/jetstream")).unwrap();
    rig.site.signal_server(1, Signal::KILL);
    rig.site.settle().await;
    Consumer::start(&rig.site).await.assert_has_read(&rig.site.events().await).await;
}

#[tokio::test]
async fn a_purged_stream_goes_on_from_where_it_was() {
    let mut rig = Rig::start(Chat::echo).await;
    let purged = rig.site.settle().await.head.0 as usize;
    rig.site.kill();
    rig.site.jetstream().await.get_stream("CLAWTRAIL").await.unwrap().purge().await.unwrap();
    rig.site.start().await;
    rig.site.settle().await;
    Consumer::start(&rig.site).await.assert_has_read(&rig.site.events().await[purged..]).await;
}

async fn relay_problem(site: &Site) -> String {
    until("the relay to object", async || site.status().await.relay?.problem).await
}

#[tokio::test]
async fn another_logs_stream_is_left_alone_and_a_name_of_its_own_is_the_cure() {
    let (mut first, mut second) = (Site::scripted("echo"), Site::scripted("echo"));
    first.start().await;
    let url = first.nats_url();
    first.settle().await;
    second.variables.insert("CLAWTRAIL_NATS_URL", url);
    let refused = second.run(&["serve", "--listen", &second.address.to_string()]).await;
    assert!(refused.code != 0 && refused.err.contains("another database"), "{refused:?}");

    // With the first one down only its stream tells, and its runners must still be left alone.
    first.kill();
    second.config["clawtrail"]["runners"] = serde_json::json!({ "models": true });
    second.start().await;
    assert!(relay_problem(&second).await.contains("clawtrail.nats.stream"));
    assert!(first.jetstream().await.get_stream("CLAWTRAIL_STEPS").await.is_err());
    first.start().await;

    second.kill();
    second.config["clawtrail"]["nats"] =
        serde_json::json!({ "stream": "SECOND", "subjectPrefix": "team.second" });
    second.start().await;
    second.settle().await;
    Consumer::start(&first).await.assert_has_read(&first.events().await).await;
}

#[tokio::test]
async fn a_stream_that_is_deleted_while_all_is_quiet_is_refilled() {
    let mut site = Site::scripted("echo");
    site.start().await;
    site.settle().await;
    site.jetstream().await.delete_stream("CLAWTRAIL").await.unwrap();
    Consumer::start(&site).await.assert_has_read(&site.events().await).await;
}
