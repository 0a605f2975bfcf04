//! Who may call the gateway.

use std::os::unix::fs::PermissionsExt;

use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::{HOOK_TOKEN, Site, TOKEN};
use serde_json::json;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::rig::{Rig, direct};
use crate::rpc::Socket;

#[tokio::test]
async fn f35_a_loopback_client_without_the_token_can_read_and_change_nothing() {
    let rig = Rig::start(Chat::echo).await;
    let head = rig.site.status().await.head;
    for (method, params) in [
        ("status", json!({ "auth": { "token": TOKEN } })),
        ("agent", json!({ "message": "hi", "idempotencyKey": "k" })),
        ("connect", json!({})),
        ("connect", json!({ "auth": { "token": "" } })),
        ("connect", json!({ "auth": { "token": HOOK_TOKEN } })),
    ] {
        let mut socket = Socket::open(&rig.site).await;
        assert_eq!(socket.call(method, params).await["ok"], false);
        assert_eq!(socket.next().await, None);
    }

    let post = || rig.site.http.post(rig.hook().url).json(&direct("m1", "u1", "hi"));
    for request in [post(), post().bearer_auth(""), post().bearer_auth(TOKEN)] {
        assert_eq!(request.send().await.unwrap().status(), 401);
    }
    assert_eq!(rig.site.status().await.head, head);
}

#[tokio::test]
async fn f35_a_page_from_an_unlisted_origin_is_refused_even_with_the_token() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.config["gateway"]["controlUi"]["allowedOrigins"] = json!(["http://localhost:3000"]);
    rig.site.start().await;
    let other_port = format!("http://{}:3000", rig.site.address.ip());
    for (origin, is_listed) in [
        ("http://localhost:3000", true),
        ("http://localhost:3001", false),
        (&other_port, false),
        ("null", false),
    ] {
        let mut upgrade = format!("ws://{}/rpc", rig.site.address).into_client_request().unwrap();
        upgrade.headers_mut().insert("origin", origin.parse().unwrap());
        assert_eq!(tokio_tungstenite::connect_async(upgrade).await.is_ok(), is_listed, "{origin}");

        let post =
            rig.site.http.post(rig.hook().url).bearer_auth(HOOK_TOKEN).header("origin", origin);
        let status = post.json(&direct("m1", "u1", "hi")).send().await.unwrap().status();
        assert_eq!(status, if is_listed { 202 } else { 403 }, "{origin}");
    }
}

#[tokio::test]
async fn f35_the_default_is_loopback_and_wider_needs_a_token() {
    let mut site = Site::scripted("echo");
    site.variables.remove("CLAWTRAIL_TOKEN");
    let by_flag = site.run(&["serve", "--listen", "0.0.0.0:0"]).await;
    site.config["gateway"] = json!({ "port": 0, "bind": "lan" });
    for said in [by_flag, site.run(&["serve"]).await] {
        assert!(said.code == 2 && said.err.contains("Set CLAWTRAIL_TOKEN"), "{said:?}");
    }

    site.config["gateway"] = json!({ "port": 0 });
    let mut serve = tokio::process::Command::from(site.command(&["serve"]));
    let mut gateway = serve.kill_on_drop(true).stderr(std::process::Stdio::null()).spawn().unwrap();
    let state_dir = site.settings().state_dir;
    site.address = clawtrail_replay_tests::until("the address", async || state_dir.address()).await;
    assert!(site.address.ip().is_loopback());

    // With no token set one is made, which only the state directory's owner can read.
    assert_eq!(
        Socket::open(&site).await.call("connect", json!({ "auth": { "token": "" } })).await["ok"],
        false
    );
    assert_eq!(site.run(&["send", "hi"]).await.out, "You said: hi\n");
    let mode = std::fs::metadata(site.state_dir().join("token")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    // While it lives it counts as a user of the private servers, which would then be left running.
    gateway.kill().await.unwrap();
}
