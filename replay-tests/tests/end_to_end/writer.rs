//! The writer when Postgres lets it down.

use std::process::Stdio;

use clawtrail::log::Log;
use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{PATIENCE, until};
use rustix::process::{Pid, Signal, kill_process};
use sqlx::Executor;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::JoinSet;

use crate::rig::{Consumer, Rig, count, direct};

/// Fails at COMMIT, once, in the transaction that holds event 400.
const FAIL_ONE_COMMIT: &str = "
    CREATE SEQUENCE failures;
    CREATE FUNCTION fail_once() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN IF nextval('failures') = 1 THEN RAISE 'no room on disk'; END IF; RETURN NULL; END $$;
    CREATE CONSTRAINT TRIGGER fail_once AFTER INSERT ON clawtrail.events DEFERRABLE INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.seq = 400) EXECUTE FUNCTION fail_once()";

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn f37_every_reader_sees_one_order_despite_a_failed_commit_and_an_idle_transaction() {
    const MESSAGES: usize = 160;
    let rig = Rig::start(Chat::echo).await;
    let (log, _server) = rig.site.log().await;
    log.pool().execute(FAIL_ONE_COMMIT).await.unwrap();
    let mut idle = log.pool().begin().await.unwrap();
    idle.execute("CREATE TABLE unrelated (); SELECT count(*) FROM clawtrail.events").await.unwrap();

    let consumer = Consumer::start(&rig.site).await;
    let mut follow =
        tokio::process::Command::from(rig.site.command(&["events", "--follow", "--json"]));
    let mut follower = follow.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut followed = BufReader::new(follower.stdout.take().unwrap()).lines();

    let message =
        |n: usize| direct(&format!("m{n}"), &format!("u{}", n % 32), &format!("text {n}"));
    let clients: JoinSet<_> =
        (0..MESSAGES).map(|n| rig.hook().post_until_accepted(message(n))).collect();
    clients.join_all().await;
    assert_eq!(rig.replies().await.len(), MESSAGES);
    assert!(rig.site.process_log().contains("no room on disk"));

    let events = rig.site.events().await;
    assert!(events.iter().map(|event| event.record.seq.0).eq(1..=events.len() as u64));
    assert_eq!((count(&events, "message.received"), rig.model.count()), (MESSAGES, MESSAGES));
    consumer.assert_has_read(&events).await;
    for event in &events {
        let line = tokio::time::timeout(PATIENCE, followed.next_line()).await.unwrap().unwrap();
        assert_eq!(line, Some(event.json()));
    }
    idle.rollback().await.unwrap();
    follower.kill().await.unwrap();
}

#[tokio::test]
async fn a_commit_that_succeeded_unconfirmed_is_not_appended_twice() {
    let rig = Rig::start(Chat::echo).await;
    let (log, _server) = rig.site.log().await;
    // Waiting for a standby that never comes stops a commit after it is on disk.
    log.pool().execute("ALTER SYSTEM SET synchronous_standby_names = 'absent'").await.unwrap();
    log.pool().execute("SELECT pg_reload_conf()").await.unwrap();

    let mut sent = 0;
    let mut clients = JoinSet::new();
    let stuck: i32 = until("a commit to hang", async || {
        // The setting takes a moment to reach the writer, so early commits may still go through.
        if clients.try_join_next().is_some() || sent == 0 {
            sent += 1;
            clients.spawn(rig.hook().post_until_accepted(direct(&format!("m{sent}"), "u1", "hello")));
        }
        let waiting = sqlx::query_scalar("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND application_name = 'clawtrail writer'");
        waiting.fetch_optional(log.pool()).await.unwrap()
    })
    .await;
    terminate(&log, stuck).await;
    log.pool().execute("ALTER SYSTEM RESET synchronous_standby_names").await.unwrap();
    log.pool().execute("SELECT pg_reload_conf()").await.unwrap();

    clients.join_all().await;
    assert_eq!(rig.replies().await.len(), sent);
    assert_eq!(
        (count(&rig.site.events().await, "message.received"), rig.model.count()),
        (sent, sent)
    );
    assert!(rig.site.process_log().contains("Postgres is back"));
}

async fn terminate(log: &Log, backend: i32) {
    sqlx::query("SELECT pg_terminate_backend($1, 60000)")
        .bind(backend)
        .execute(log.pool())
        .await
        .unwrap();
}

#[tokio::test]
async fn during_an_outage_messages_are_refused_and_afterwards_work_goes_on() {
    let rig = Rig::start(Chat::echo).await;
    let (log, _server) = rig.site.log().await;
    let mut blocker = log.pool().begin().await.unwrap();
    blocker.execute("LOCK clawtrail.events IN SHARE MODE").await.unwrap();

    let (status, answer) = rig.hook().post(direct("m1", "u1", "hello").to_string()).await.unwrap();
    assert!(status == 503 && answer["error"].as_str().unwrap().contains("same id"), "{answer}");
    assert!(!rig.site.is_ready().await);
    let said = rig.site.run(&["status"]).await;
    assert!(said.code == 1 && said.out.contains("refusing messages: Postgres"), "{said:?}");
    assert_eq!(rig.model.count(), 0);

    blocker.rollback().await.unwrap();
    rig.hook().post_until_accepted(direct("m1", "u1", "hello")).await;
    assert_eq!(rig.replies().await, ["echo: hello"]);
}

#[tokio::test]
async fn a_writer_that_finds_a_forged_event_in_its_place_stands_down_and_stops() {
    let mut rig = Rig::start(Chat::echo).await;
    let (log, _server) = rig.site.log().await;
    let intrude = "INSERT INTO clawtrail.events (seq, at, type, hash, facts) \
        SELECT seq + 1, at, type, sha256(hash), facts FROM clawtrail.events ORDER BY seq DESC LIMIT 1";
    log.pool().execute(intrude).await.unwrap();

    let answer = rig.hook().post(direct("m1", "u1", "hello").to_string()).await;
    assert!(!matches!(answer, Ok((202, _))));
    assert_eq!(until("the gateway to stop", async || rig.site.exit_code()).await, 2);
    assert!(rig.site.process_log().contains("another gateway has written to it"));
    assert_eq!(rig.model.count(), 0);
}

#[tokio::test]
async fn status_answers_when_an_idle_gateways_postgres_has_frozen() {
    let rig = Rig::start(Chat::echo).await;
    let (log, _server) = rig.site.log().await;
    let writer = "SELECT pid FROM pg_stat_activity WHERE application_name = 'clawtrail writer'";
    let backend =
        Pid::from_raw(sqlx::query_scalar(writer).fetch_one(log.pool()).await.unwrap()).unwrap();
    kill_process(backend, Signal::STOP).unwrap();
    let status = tokio::time::timeout(PATIENCE, rig.site.status()).await;
    kill_process(backend, Signal::CONT).unwrap();
    assert!(!status.unwrap().health.ok);
}
