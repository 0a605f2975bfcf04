//! Postgres and NATS restart, vanish, fill up, and come back older than they were.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use async_nats::jetstream::stream::Config;
use clawtrail::log::Stored;
use clawtrail_replay_tests::cluster::{Cable, Nats, Plug, Postgres};
use clawtrail_replay_tests::{Site, until};
use serde_json::{Value, json};
use sqlx::Executor;
use tokio::task::JoinSet;

use crate::operations::{lines, one, text};
use crate::rig::{Consumer, count, direct};
use crate::standby::on_own_servers;

async fn wait_for_head(site: &Site, head: u64) {
    until("the log to grow", async || (site.status().await.head.0 >= head).then_some(())).await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn f39_postgres_restarts_under_load_and_nothing_is_lost_repeated_or_left_asleep() {
    const MESSAGES: usize = 120;
    let (mut rig, mut postgres, _nats) = on_own_servers().await;
    rig.site.start().await;
    let job =
        ["cron", "add", "--at", "1s", "--message", "wake", "--channel", "webhook", "--to", "boss"];
    let mut clients = JoinSet::new();
    for round in 0..3 {
        let head = rig.site.status().await.head.0;
        for n in (round..MESSAGES).step_by(3) {
            clients.spawn(rig.hook().post_until_accepted(direct(
                &format!("m{n}"),
                &format!("u{n}"),
                &n.to_string(),
            )));
        }
        wait_for_head(&rig.site, head + 1).await;
        if round == 2 {
            text(&rig.site, &job).await;
        }
        postgres.process.kill();
        if round == 2 {
            until("it to refuse", async || (!rig.site.is_ready().await).then_some(())).await;
            assert!(rig.site.run(&["status"]).await.out.contains("cannot connect to Postgres"));
        }
        postgres.revive().await;
        rig.site.wait_until_ready().await;
    }
    clients.join_all().await;
    rig.receiver.wait_for(MESSAGES + 1).await;
    assert_eq!(rig.replies().await.len(), MESSAGES + 1);
    let events = rig.site.events().await;
    let counts =
        ["gateway.started", "message.received", "model.requested"].map(|kind| count(&events, kind));
    assert_eq!((counts, rig.model.count()), ([1, MESSAGES, MESSAGES + 1], MESSAGES + 1));
    text(&rig.site, &["verify"]).await;
}

#[tokio::test]
async fn f39_postgres_vanishes_with_no_word_and_no_effect_starts_until_it_can_be_recorded() {
    let (mut rig, postgres, _nats) = on_own_servers().await;
    let plug = Plug::default();
    let cable = Cable::lay(postgres.address, [&plug, &plug]).await;
    rig.site.variables.insert("CLAWTRAIL_DATABASE_URL", Postgres::url(cable.address));
    rig.site.start().await;
    rig.model.hold(|_| true);
    rig.say("m1", "u1", "hello").await;
    rig.model.wait_for(1).await;

    plug.cut();
    rig.model.release();
    until("it to refuse", async || (!rig.site.is_ready().await).then_some(())).await;
    assert_eq!(rig.receiver.count(), 0);
    plug.replace();
    assert_eq!(rig.receiver.wait_for(1).await[0].text, "echo: hello");
    assert_eq!((rig.model.count(), count(&rig.site.events().await, "gateway.started")), (1, 1));
}

#[tokio::test]
async fn a_full_disk_is_named_as_the_cause_and_work_goes_on_once_there_is_room() {
    let (mut rig, postgres, _nats) = on_own_servers().await;
    rig.site.start().await;
    let fill = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
            RAISE 'could not extend file: No space left on device' USING ERRCODE = 'disk_full'; END $$; \
        CREATE TRIGGER no_room BEFORE INSERT ON clawtrail.events EXECUTE FUNCTION no_room()";
    let admin = postgres.as_admin().await;
    admin.pool().execute(fill).await.unwrap();
    assert_eq!(rig.hook().post(direct("m1", "u1", "hello").to_string()).await.unwrap().0, 503);
    assert!(rig.site.run(&["status"]).await.out.contains("No space left on device"));

    admin.pool().execute("DROP TRIGGER no_room ON clawtrail.events").await.unwrap();
    rig.hook().post_until_accepted(direct("m1", "u1", "hello")).await;
    assert_eq!(rig.replies().await, ["echo: hello"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn f40_a_relay_that_dies_in_mid_flow_repeats_nothing_however_short_the_dedupe_window() {
    let (mut rig, _postgres, mut nats) = on_own_servers().await;
    let (subjects, duplicate_window) =
        (vec!["clawtrail.events.>".into()], Duration::from_millis(100));
    let made_by_hand =
        Config { name: "CLAWTRAIL".into(), subjects, duplicate_window, ..Config::default() };
    rig.site.jetstream().await.create_stream(made_by_hand).await.unwrap();
    let mut clients = JoinSet::new();
    for round in 0..3 {
        rig.site.start().await;
        let head = rig.site.status().await.head.0;
        for n in round * 40..(round + 1) * 40 {
            clients.spawn(rig.hook().post_until_accepted(direct(
                &format!("m{n}"),
                &format!("u{n}"),
                "hi",
            )));
        }
        wait_for_head(&rig.site, head + 100).await;
        rig.site.kill();
    }
    nats.process.kill();
    rig.site.start().await;
    clients.join_all().await;
    rig.say("last", "u", "with no NATS").await;
    until("the reply", async || rig.receiver.seen().iter().find(|it| it.to == "u").map(drop)).await;
    assert!(rig.site.status().await.relay.unwrap().lag >= 7);

    nats.revive().await;
    rig.site.settle().await;
    Consumer::start(&rig.site).await.assert_has_read(&rig.site.events().await).await;
}

#[tokio::test]
async fn f41_a_stream_that_loses_its_acknowledged_tail_is_refilled_and_keeps_to_its_limits() {
    let (mut rig, _postgres, mut nats) = on_own_servers().await;
    rig.site.start().await;
    rig.site.settle().await;
    nats.process.kill();
    let (store, backup) = (nats.store(), nats.store().with_extension("old"));
    assert!(Command::new("cp").arg("-a").args([&store, &backup]).status().unwrap().success());
    nats.revive().await;
    rig.say("m1", "u1", "hello").await;
    rig.site.settle().await;

    nats.process.kill();
    fs::remove_dir_all(&store).and_then(|()| fs::rename(&backup, &store)).unwrap();
    nats.revive().await;
    Consumer::start(&rig.site).await.assert_has_read(&rig.site.events().await).await;

    let limits = async |site: &Site| {
        let stream = site.jetstream().await.get_stream("CLAWTRAIL").await.unwrap();
        (stream.cached_info().config.max_bytes, stream.cached_info().config.max_age.as_secs())
    };
    assert_eq!(limits(&rig.site).await, (1 << 30, 0));
    rig.site.stop().await;
    rig.site.config["clawtrail"]["nats"] = json!({ "maxBytes": 2_000_000, "maxAge": "1m" });
    rig.site.start().await;
    rig.site.settle().await;
    assert_eq!(limits(&rig.site).await, (2_000_000, 60));
}

fn from_the_restore(events: &[Stored]) -> &[Stored] {
    &events[events.iter().position(|it| it.record.event.kind() == "log.restored").unwrap()..]
}

#[tokio::test]
async fn f41_a_restored_postgres_is_reported_to_consumers_and_nothing_is_done_until_resume() {
    let (mut rig, mut postgres, _nats) = on_own_servers().await;
    rig.site.config["tools"]["exec"] = json!({ "host": "gateway" });
    rig.site.start().await;
    rig.receiver.hold(|_| true);
    rig.say("m1", "u1", "hello").await;
    rig.receiver.wait_for(1).await;
    rig.say("m2", "u2", "run echo once >> effects").await;
    let request =
        until("a request", async || lines(&rig.site, &["approvals", "list"]).await.pop()).await;
    let kept = rig.site.status().await.head.0;
    postgres.back_up().await;

    rig.receiver.release();
    text(&rig.site, &["approvals", "approve", request["id"].as_str().unwrap()]).await;
    rig.site.settle().await;
    let (lost, sent) = (rig.site.events().await, rig.receiver.count());
    postgres.restore().await;
    // It stands down and starts afresh, which closes every connection.
    let has_restarted = async || rig.site.process_log().contains("taken over").then_some(());
    until("it to start afresh", has_restarted).await;
    rig.site.wait_until_ready().await;
    assert!(rig.site.status().await.workload.unwrap().paused_since.is_some());

    let restored = one(&rig.site, &["events", "--type", "log.restored"]).await;
    assert_eq!([&restored["seq"], &restored["data"]["sharedThrough"]], [kept + 1, kept]);
    assert_eq!(restored["data"]["lostThrough"], lost.len());
    rig.say("m3", "u3", "meanwhile").await;
    rig.site.kill();
    rig.site.start().await;
    assert!(is_still_paused(&rig.site).await && rig.receiver.count() == sent);
    let open = lines(&rig.site, &["recovery", "list"]).await;
    assert_eq!(
        Vec::from_iter(open.iter().map(|it| &it["type"])),
        ["log.restored", "tool.finished"]
    );

    text(&rig.site, &["resume"]).await;
    let replies = rig.replies().await;
    assert_eq!(replies.iter().filter(|it| *it == "echo: hello").count(), 1, "it has the same key");
    assert!(replies.contains(&"echo: meanwhile".to_owned()));
    assert_eq!(
        fs::read_to_string(rig.site.state_dir().join("workspace/effects")).unwrap(),
        "once\n"
    );
    let published = [&lost[..], from_the_restore(&rig.site.events().await)].concat();
    Consumer::start(&rig.site).await.assert_has_read(&published).await;
    text(&rig.site, &["verify"]).await;

    // With no message left to go by, it still knows where the stream ends.
    rig.site.stop().await;
    let before = rig.site.events().await.len();
    rig.site.jetstream().await.get_stream("CLAWTRAIL").await.unwrap().purge().await.unwrap();
    rig.site.start().await;
    rig.site.settle().await;
    Consumer::start(&rig.site).await.assert_has_read(&rig.site.events().await[before..]).await;
}

async fn is_still_paused(site: &Site) -> bool {
    one(site, &["recovery"]).await["paused"] == Value::Bool(true)
}

#[tokio::test]
async fn f41_a_restore_that_only_nats_knows_of_is_found_when_nats_is_back() {
    let (mut rig, mut postgres, mut nats) = on_own_servers().await;
    rig.site.start().await;
    let kept = rig.site.settle().await.head.0;
    postgres.back_up().await;
    rig.hook().post_until_accepted(direct("m1", "u1", "lost")).await;
    rig.site.settle().await;
    let lost = rig.site.events().await;
    rig.site.kill();
    nats.process.kill();
    postgres.restore().await;

    rig.site.start().await;
    rig.say("m2", "u2", "unaware").await;
    rig.receiver.wait_for(2).await;
    nats.revive().await;
    until("it to pause", async || is_still_paused(&rig.site).await.then_some(())).await;
    assert_eq!(
        one(&rig.site, &["events", "--type", "log.restored"]).await["data"]["sharedThrough"],
        kept
    );
    let published = [&lost[..], from_the_restore(&rig.site.events().await)].concat();
    Consumer::start(&rig.site).await.assert_has_read(&published).await;
}

/// Writes `NAME.crt` and `NAME.key`, signed by `ca` unless that is the name.
fn certify(folder: &Path, name: &str) {
    let host = clawtrail_replay_tests::cluster::fresh_address().ip();
    let signed = format!(
        "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{host}"
    );
    let signed = if name.ends_with("ca") { "" } else { &signed };
    let arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key -out {name}.crt {signed}"
    );
    let made =
        Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder).output();
    assert!(made.as_ref().is_ok_and(|it| it.status.success()), "{made:?}");
}

#[tokio::test]
async fn both_servers_are_reached_over_tls_with_credentials_and_a_stranger_is_not_trusted() {
    let folder = tempfile::tempdir().unwrap();
    ["ca", "other-ca", "server", "client"]
        .into_iter()
        .for_each(|name| certify(folder.path(), name));
    let file = |name: &str| folder.path().join(name).display().to_string();
    let postgres = Postgres::start_with(|data| {
        ["server.crt", "server.key"]
            .into_iter()
            .for_each(|name| _ = fs::copy(file(name), data.join(name)).unwrap());
        fs::write(
            data.join("pg_hba.conf"),
            "host all admin all trust\nhostssl trail app all scram-sha-256\n",
        )
        .unwrap();
        "ssl = on".to_owned()
    });
    let (cert, key, ca) = (file("server.crt"), file("server.key"), file("ca.crt"));
    let tls =
        format!("tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true }}");
    let (postgres, nats) = (
        postgres.await,
        Nats::start(&format!("{tls}\nauthorization {{ user: me, password: pw }}")).await,
    );
    let database = |ca: &str| {
        format!("{}?sslmode=verify-full&sslrootcert={}", Postgres::url(postgres.address), file(ca))
    };
    let stream = |ca: &str| {
        format!(
            "tls://me:pw@{}?ca={}&cert={}&key={}",
            nats.address,
            file(ca),
            file("client.crt"),
            file("client.key")
        )
    };

    let mut site = Site::scripted("echo");
    for (for_database, for_stream) in
        [("other-ca.crt", "ca.crt"), ("ca.crt", "other-ca.crt"), ("ca.crt", "ca.crt")]
    {
        site.variables.insert("CLAWTRAIL_DATABASE_URL", database(for_database));
        site.variables.insert("CLAWTRAIL_NATS_URL", stream(for_stream));
        if for_database != for_stream {
            let said = site.run(&["serve", "--listen", "127.0.0.1:0"]).await;
            assert!(said.code == 2 && said.err.contains("certificate"), "{said:?}");
        }
    }
    site.start().await;
    assert_eq!(text(&site, &["send", "hi"]).await, "You said: hi\n");
    site.settle().await;
}
