//! Which sandbox is used, and what is said when there is none.

use std::fs;

use clawtrail_sdk::Tool;
use clawtrail_sdk::schemas::Place;
use clawtrail_sdk::schemas::config::Sandbox;
use clawtrail_sdk::schemas::events::SafetyRule;
use serde_json::json;

use crate::podman::IMAGE;
use crate::rig::Rig;

async fn refusal(rig: &Rig) -> String {
    let error = rig.examine_with(json!({ "command": "touch made" })).await.unwrap_err();
    assert_eq!(error.refused, Some(SafetyRule::NoSandbox));
    assert_eq!(rig.run("touch made").await.unwrap_err(), error);
    assert!(!rig.file("made").exists());
    error.text
}

#[tokio::test]
async fn with_no_sandbox_a_command_is_refused_with_the_cure() {
    let mut rig = Rig::host();
    rig.bounds.sandbox = Some(Sandbox::default());
    assert!(refusal(&rig).await.contains("apt install bubblewrap"));
}

#[tokio::test]
async fn a_sandbox_that_breaks_is_not_taken_for_a_failing_command() {
    let rig = Rig::bubblewrap();
    rig.run("true").await.unwrap();
    rig.install_script("bwrap", "echo no namespaces today >&2; exit 1");

    let error = rig.run("true").await.unwrap_err();
    assert_eq!(error.refused, Some(SafetyRule::NoSandbox));
    assert!(error.text.contains("no namespaces today"));
    assert!(refusal(&rig).await.contains("needs version 0.8 and user namespaces"));
}

#[tokio::test]
async fn an_engine_is_preferred_only_if_it_has_the_image() {
    let rig = Rig::podman();
    rig.install("bwrap");
    rig.install_script("docker", "echo no engine is running >&2; exit 1");
    let choose =
        async |settings| rig.exec.sandbox_for(&serde_json::from_value(settings).unwrap()).await;

    assert_eq!(choose(json!({})).await, Ok(Place::Bubblewrap));
    assert_eq!(choose(json!({ "docker": { "image": IMAGE } })).await, Ok(Place::Podman));
    let lacking = choose(json!({ "docker": { "image": "localhost/absent" } })).await;
    assert!(lacking.unwrap_err().contains("podman pull localhost/absent"));
    let silent = choose(json!({ "backend": "docker" })).await;
    assert!(silent.unwrap_err().contains("no engine is running"));
}

#[tokio::test]
async fn unsafe_or_senseless_settings_are_refused_by_name() {
    let mut rig = Rig::bubblewrap();
    for (key, value) in [
        ("network", json!("host")),
        ("network", json!("container:other")),
        ("network", json!("name=host")),
        ("memory", json!("plenty")),
        ("memory", json!(512)),
        ("env", json!({ "A;B": "c" })),
    ] {
        rig.configure(json!({ key: value }));
        assert!(refusal(&rig).await.contains(&format!("sandbox.docker.{key}")));
    }
}

#[tokio::test]
async fn engines_are_asked_once_and_not_at_start_up() {
    let rig = Rig::bubblewrap();
    let calls = rig.root.join("calls");
    rig.install_script("docker", &format!("echo $1 >>{}; exit 1", calls.display()));
    rig.exec.recover().await;
    assert!(!calls.exists() && !rig.root.join("state/exec").exists());

    rig.examine("true").await;
    rig.run("true").await.unwrap();
    rig.exec.recover().await;
    assert_eq!(fs::read_to_string(calls).unwrap(), "info\n");
}
