//! Private servers, the operator's servers, and what is said when one is not to be had.

use std::net::TcpListener;

use clawtrail_replay_tests::{Said, Site, until};
use rustix::process::Signal;
use sqlx::Executor;

const SERVE: [&str; 3] = ["serve", "--listen", "127.0.0.1:0"];

#[track_caller]
fn assert_one_message(said: &Said, parts: &[&str]) {
    assert!(said.code == 2 && said.err.lines().count() == 1, "{said:?}");
    assert!(parts.iter().all(|part| said.err.contains(part)), "{said:?}");
}

#[tokio::test]
async fn private_servers_are_adopted_after_a_kill_revived_when_they_die_and_stopped_at_the_end() {
    let mut site = Site::scripted("echo");
    site.start().await;
    let first = site.server_pids();
    site.kill();
    site.start().await;
    assert!(site.server_pids() == first && first.iter().all(Option::is_some));

    site.signal_server(0, Signal::KILL);
    site.signal_server(1, Signal::KILL);
    let are_new = |pids: [Option<u32>; 2]| {
        pids.iter().zip(first).all(|(now, was)| now.is_some() && *now != was)
    };
    until("both servers to come back", async || are_new(site.server_pids()).then_some(())).await;
    until("an answer", async || {
        (site.run(&["send", "--key", "k", "hi"]).await.out == "You said: hi\n").then_some(())
    })
    .await;
    site.settle().await;

    site.stop().await;
    assert!(
        site.run(&["events", "--type", "gateway.stopped"])
            .await
            .out
            .contains("stopped in good order")
    );
    until("both servers to end", async || (site.server_pids() == [None, None]).then_some(())).await;
}

#[tokio::test]
async fn the_operators_servers_need_no_superuser() {
    let mut host = Site::scripted("echo");
    host.start().await;
    let (log, postgres) = host.log().await;
    for statement in [
        "CREATE ROLE app LOGIN",
        "CREATE ROLE auditor LOGIN IN ROLE pg_read_all_data",
        "CREATE DATABASE trail OWNER app",
    ] {
        log.pool().execute(statement).await.unwrap();
    }
    let url_for = |role: &str| {
        postgres.url().expose().replace("/postgres?user=clawtrail", &format!("/trail?user={role}"))
    };
    let [mut site, mut other] = [(); 2].map(|()| Site::scripted("echo"));
    for site in [&mut site, &mut other] {
        site.variables.insert("CLAWTRAIL_DATABASE_URL", url_for("app"));
        site.variables.insert("CLAWTRAIL_NATS_URL", host.nats_url());
        site.config["clawtrail"]["nats"] =
            serde_json::json!({ "stream": "GUEST", "subjectPrefix": "guest" });
    }
    site.start().await;
    assert_eq!(site.run(&["send", "hi"]).await.out, "You said: hi\n");
    site.settle().await;
    assert!(site.run(&["doctor"]).await.out.contains("ok    postgres  yours"));
    assert!(!site.state_dir().join("postgres").exists() && !site.state_dir().join("nats").exists());

    other.variables.insert("CLAWTRAIL_DATABASE_URL", url_for("auditor"));
    assert!(other.run(&["events"]).await.out.contains("You said: hi"));
    assert_eq!(other.run(&["recovery"]).await.code, 0);

    // The log's owner may not create a role, but may grant to one that is there.
    let (own, _server) = site.log().await;
    let grant = async || own.pool().execute("SELECT clawtrail.grant_reader('analyst')").await;
    assert!(grant().await.unwrap_err().to_string().contains("you may not create one"));
    log.pool().execute("CREATE ROLE analyst LOGIN").await.unwrap();
    other.variables.insert("CLAWTRAIL_DATABASE_URL", url_for("analyst"));
    assert_one_message(&other.run(&["events"]).await, &["grant_reader"]);
    grant().await.unwrap();
    assert!(other.run(&["events"]).await.out.contains("turn.ended"));
}

#[tokio::test]
async fn a_missing_program_is_one_message_with_the_cure() {
    for (variable, package) in
        [("CLAWTRAIL_POSTGRES", "postgresql"), ("CLAWTRAIL_NATS_SERVER", "nats-server")]
    {
        let mut site = Site::scripted("echo");
        site.variables.insert(variable, "/no/such/program".into());
        let cure = format!("apt-get install {package}");
        assert_one_message(&site.run(&SERVE).await, &[&cure]);
        let doctor = site.run(&["doctor"]).await;
        assert!(doctor.code == 1 && doctor.out.contains(&cure), "{doctor:?}");
        until("no server to be left", async || (site.server_pids() == [None, None]).then_some(()))
            .await;
    }
}

#[tokio::test]
async fn a_taken_port_is_one_message_with_the_cure() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let mut site = Site::scripted("echo");
    assert_one_message(
        &site.run(&["serve", "--listen", &address.to_string()]).await,
        &[&address.to_string(), "--listen"],
    );
    site.config["clawtrail"]["nats"]["port"] = address.port().into();
    assert_one_message(&site.run(&SERVE).await, &["is taken", "clawtrail.nats.port"]);
}

#[tokio::test]
async fn an_unreachable_server_is_one_message_with_the_cure_and_no_password() {
    for (variable, scheme) in
        [("CLAWTRAIL_DATABASE_URL", "postgres"), ("CLAWTRAIL_NATS_URL", "nats")]
    {
        let mut site = Site::scripted("echo");
        // The site's own address, where nothing listens since it has not been started.
        site.variables.insert(variable, format!("{scheme}://me:hunter2@{}", site.address));
        let said = site.run(&SERVE).await;
        assert_one_message(&said, &[&site.address.to_string(), variable]);
        assert!(!said.err.contains("hunter2"));
    }
}

#[tokio::test]
async fn a_gateway_with_a_log_starts_without_nats() {
    let mut site = Site::scripted("echo");
    site.start().await;
    site.stop().await;
    site.variables.insert("CLAWTRAIL_NATS_URL", format!("nats://{}:1", site.address.ip()));
    site.start().await;
    assert_eq!(site.run(&["send", "hi"]).await.out, "You said: hi\n");
    until("status to say why", async || {
        site.run(&["status"]).await.out.contains("cannot connect to NATS").then_some(())
    })
    .await;
}
