//! Two gateways on one database: one acts, and the other takes over.

use std::fs;
use std::process::Command;

use clawtrail::log::LogError;
use clawtrail_replay_tests::cluster::{Nats, Postgres, Process, fresh_address, hand_to_postgres};
use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{Site, until};
use rustix::process::Signal;
use serde_json::json;
use sqlx::Executor;

use crate::operations::{one, text};
use crate::rig::{Consumer, Hook, Rig, count, direct};
use crate::rpc::Socket;

/// A gateway, not yet started, on servers that outlast it.
pub async fn on_own_servers() -> (Rig, Postgres, Nats) {
    let (postgres, nats) = tokio::join!(Postgres::start(), Nats::start(""));
    let mut rig = Rig::prepare(crate::runners::run_or_echo, |_| 200).await;
    rig.site.variables.insert("CLAWTRAIL_DATABASE_URL", Postgres::url(postgres.address));
    rig.site.variables.insert("CLAWTRAIL_NATS_URL", nats.url());
    (rig, postgres, nats)
}

async fn standby_of(active: &Site) -> Site {
    let mut standby = active.twin();
    standby.launch_gateway(&[]);
    stands_by(&standby).await;
    standby
}

async fn stands_by(site: &Site) {
    let is_refusing = async || {
        let response = site.http.get(site.url("/readyz")).send().await.ok()?;
        (response.status() == 503 && response.text().await.ok()?.contains("standby")).then_some(())
    };
    until("it to stand by", is_refusing).await
}

#[tokio::test]
async fn a_standby_follows_refuses_and_takes_over_with_the_first_machine_gone() {
    let (mut rig, _postgres, _nats) = on_own_servers().await;
    rig.site.start().await;
    let mut standby = standby_of(&rig.site).await;
    let token = crate::tokens::add(&rig.site, "ann", "read").await;
    rig.model.hold(|_| true);
    rig.say("m1", "u1", "hello").await;
    rig.model.wait_for(1).await;

    let head = rig.site.status().await.head;
    until("it to follow", async || (standby.status().await.head == head).then_some(())).await;
    let refused = Hook::of(&standby).post(direct("m2", "u2", "early").to_string()).await.unwrap();
    assert!(refused.0 == 503 && refused.1.to_string().contains("standby"), "{refused:?}");
    let mut reader = Socket::with_token(&standby, &token).await;
    assert_eq!(reader.call("agent.wait", json!({ "runId": "k" })).await["retryable"], true);
    let needs = standby.run(&["doctor"]).await.out;
    assert!(
        ["signing.key", "workspace of main", "config.json5"].iter().all(|it| needs.contains(it)),
        "{needs}"
    );

    rig.site.kill();
    fs::remove_dir_all(rig.site.state_dir()).unwrap();
    rig.model.release();
    standby.wait_until_ready().await;
    assert_eq!(reader.next().await.unwrap()["event"], "shutdown");
    std::mem::swap(&mut rig.site, &mut standby);
    assert_eq!(rig.replies().await, ["echo: hello"]);
    let report = one(&rig.site, &["recovery"]).await;
    assert_eq!([&report["standby"], &report["after"]], [&json!(true), &json!("crash")]);
    text(&rig.site, &["verify"]).await;

    // A clean stop hands over too, with its work finished.
    standby.launch_gateway(&[]);
    stands_by(&standby).await;
    rig.site.stop().await;
    standby.wait_until_ready().await;
    assert_eq!(one(&standby, &["recovery"]).await["after"], "stop");
    standby.settle().await;
    Consumer::start(&standby).await.assert_has_read(&standby.events().await).await;
}

/// PgBouncer, with the database `trail` in session mode, and the same as `shared` in transaction mode.
async fn pooler(postgres: &Postgres) -> (String, Process, tempfile::TempDir) {
    let (folder, address) = (tempfile::tempdir().unwrap(), fresh_address());
    let server =
        format!("host={} port={} dbname=trail", postgres.address.ip(), postgres.address.port());
    let (host, port) = (address.ip(), address.port());
    let config = format!(
        "[databases]\ntrail = {server}\nshared = {server} pool_mode=transaction\n[pgbouncer]\n\
         listen_addr = {host}\nlisten_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n"
    );
    fs::write(folder.path().join("pgbouncer.ini"), config).unwrap();
    fs::write(folder.path().join("users"), format!("\"app\" \"{}\"\n", Postgres::PASSWORD))
        .unwrap();
    let mut command = Command::new("pgbouncer");
    command
        .env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()))
        .arg("pgbouncer.ini");
    hand_to_postgres(&mut command, folder.path());
    let mut process = Process::new(command, folder.path().join("log"));
    process.start(async || tokio::net::TcpStream::connect(address).await.is_ok()).await;
    (Postgres::url(address), process, folder)
}

#[tokio::test]
async fn f43_a_frozen_gateway_is_replaced_and_once_thawed_appends_nothing_and_stands_by() {
    let (mut rig, postgres, _nats) = on_own_servers().await;
    let (url, _pooler, _folder) = pooler(&postgres).await;
    let mut in_transaction_mode = rig.site.twin();
    in_transaction_mode
        .variables
        .insert("CLAWTRAIL_DATABASE_URL", url.replace("/trail", "/shared"));
    for command in [&["serve", "--listen", "127.0.0.1:0"][..], &["doctor"]] {
        let said = in_transaction_mode.run(command).await;
        assert!(
            said.code != 0 && format!("{said:?}").contains("pooler in transaction mode"),
            "{said:?}"
        );
    }

    // One goes through the pooler in session mode, and the other directly.
    let mut standby = rig.site.twin();
    rig.site.variables.insert("CLAWTRAIL_DATABASE_URL", url);
    rig.site.start().await;
    standby.launch_gateway(&[]);
    stands_by(&standby).await;
    rig.model.hold(|_| true);
    rig.say("m1", "u1", "hello").await;
    rig.model.wait_for(1).await;
    rig.site.signal(Signal::STOP);
    // Both of these wait in its sockets, for when it thaws.
    rig.model.release();
    let hook = rig.hook();
    let late = tokio::spawn(async move { hook.post(direct("m2", "u2", "late").to_string()).await });

    standby.wait_until_ready().await;
    let head = standby.settle().await.head;
    rig.site.signal(Signal::CONT);
    stands_by(&rig.site).await;
    assert_eq!(late.await.unwrap().unwrap().0, 503);
    assert_eq!((standby.status().await.head, rig.receiver.count()), (head, 1));

    standby.kill();
    rig.site.wait_until_ready().await;
    rig.say("m2", "u2", "late").await;
    assert_eq!(rig.replies().await, ["echo: hello", "echo: late"]);
    assert_eq!(count(&rig.site.events().await, "gateway.started"), 3);
}

#[tokio::test]
async fn an_edit_made_while_it_stood_by_is_in_force_when_it_takes_over() {
    let mut rig = Rig::start(Chat::echo).await;
    let mut standby = rig.site.twin();
    let (_log, postgres) = rig.site.log().await;
    standby.variables.insert("CLAWTRAIL_DATABASE_URL", postgres.url().expose().to_owned());
    standby.launch_gateway(&[]);
    stands_by(&standby).await;
    standby.config["agents"]["defaults"]["model"] = "scripted/echo".into();
    assert!(
        standby
            .run(&["status", "--gateway", &standby.address.to_string()])
            .await
            .out
            .contains("standing by")
    );
    until("the edit to be read", async || standby.process_log().contains("in force").then_some(()))
        .await;
    rig.site.kill();
    standby.wait_until_ready().await;
    assert_eq!(text(&standby, &["send", "hi"]).await, "You said: hi\n");
}

async fn says(site: &Site, words: &str) {
    until(words, async || site.process_log().contains(words).then_some(())).await
}

#[tokio::test]
async fn a_standby_waits_out_a_database_that_is_read_only_and_begins_no_log_on_an_emptied_one() {
    let (mut rig, postgres, _nats) = on_own_servers().await;
    rig.site.start().await;
    let (mut standby, admin) = (standby_of(&rig.site).await, postgres.as_admin().await);
    let set_read_only = async |change: &'static str| {
        admin.pool().execute(change).await.unwrap();
        admin.pool().execute("SELECT pg_reload_conf()").await.unwrap();
    };
    set_read_only("ALTER SYSTEM SET default_transaction_read_only = on").await;
    let show = || sqlx::query_scalar::<_, String>("SHOW default_transaction_read_only");
    let is_on = async || show().fetch_one(admin.pool()).await.ok().filter(|it| it == "on");
    until("it to be read-only", is_on).await;
    rig.site.kill();
    says(&standby, "read-only").await;
    set_read_only("ALTER SYSTEM RESET default_transaction_read_only").await;
    standby.wait_until_ready().await;

    rig.site.launch_gateway(&[]);
    stands_by(&rig.site).await;
    let head = standby.status().await.head;
    until("it to follow", async || (rig.site.status().await.head >= head).then_some(())).await;
    admin.pool().execute("BEGIN READ WRITE; DROP SCHEMA clawtrail CASCADE; COMMIT").await.unwrap();
    standby.kill();
    says(&rig.site, "has lost the whole log").await;
    assert!(matches!(admin.head().await, Err(LogError::NoLog)) && !rig.site.is_ready().await);
}

#[tokio::test]
async fn a_resume_holds_for_a_standby_that_was_started_paused_too() {
    let (mut rig, _postgres, _nats) = on_own_servers().await;
    let mut standby = rig.site.twin();
    rig.site.launch_gateway(&["--paused"]);
    rig.site.wait_until_ready().await;
    standby.launch_gateway(&["--paused"]);
    says(&standby, "standing by").await;
    let follows = async |active: &Site| {
        let head = active.status().await.head;
        until("it to follow", async || (standby.status().await.head >= head).then_some(())).await
    };
    follows(&rig.site).await;
    assert!(standby.run(&["status"]).await.out.contains("standing by"));
    text(&rig.site, &["resume"]).await;
    follows(&rig.site).await;
    rig.site.kill();
    standby.wait_until_ready().await;
    assert_eq!(standby.status().await.workload.unwrap().paused_since, None);
}
