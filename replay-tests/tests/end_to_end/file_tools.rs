//! The file tools and the `gateway` tool, through the real binary.

mod gateway;
mod secrets;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use clawtrail_replay_tests::fakes::{Answer, Chat};
use serde_json::{Value, json};

use crate::rig::Rig;

const OWNER: &str = "boss";
const STRANGER: &str = "passer-by";

/// Takes a message as `<tool> <arguments>`, and answers with the result.
fn obey(chat: &Chat) -> Answer {
    if chat.follows_tool() {
        return Answer::Text(chat.last().to_owned());
    }
    let (name, arguments) = chat.last().split_once(' ').unwrap();
    let tool = ["read", "write", "edit", "ls", "gateway"].into_iter().find(|tool| *tool == name);
    Answer::Calls(vec![(tool.unwrap(), arguments.to_owned())])
}

async fn prepare() -> Rig {
    let mut rig = Rig::prepare(obey, |_| 200).await;
    rig.site.config["commands"]["ownerAllowFrom"] = json!([format!("webhook:{OWNER}")]);
    fs::create_dir_all(in_workspace(&rig, "")).unwrap();
    rig
}

fn in_workspace(rig: &Rig, name: &str) -> PathBuf {
    rig.site.state_dir().join("workspace").join(name)
}

fn config_file(rig: &Rig) -> PathBuf {
    rig.site.state_dir().with_file_name("config.json5")
}

async fn call(rig: &Rig, sender: &str, tool: &str, arguments: Value) -> String {
    let earlier = rig.receiver.count();
    rig.say(&format!("m{earlier}"), sender, &format!("{tool} {arguments}")).await;
    rig.receiver.wait_for(earlier + 1).await.remove(earlier).text
}

async fn read(rig: &Rig, sender: &str, path: &str) -> String {
    call(rig, sender, "read", json!({ "path": path })).await
}

async fn write(rig: &Rig, sender: &str, path: &str) -> String {
    call(rig, sender, "write", json!({ "path": path, "content": "changed" })).await
}

/// The rule of each `tool.refused`, in order.
async fn refusals(rig: &Rig) -> Vec<String> {
    let events = rig.site.events().await;
    let refused = events.iter().filter(|event| event.record.event.kind() == "tool.refused");
    let facts = refused.map(|event| serde_json::from_str::<Value>(&event.json()).unwrap());
    facts.map(|facts| facts["data"]["verdict"]["rule"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn an_agent_writes_edits_lists_and_reads_in_a_workspace_that_did_not_exist() {
    let mut rig = prepare().await;
    fs::remove_dir(in_workspace(&rig, "")).unwrap();
    rig.site.start().await;
    assert_eq!(write(&rig, OWNER, "notes/a.md").await, "Wrote 7 bytes to notes/a.md.");
    let edit = json!({ "path": "notes/a.md", "oldText": "changed", "newText": "edited" });
    call(&rig, OWNER, "edit", edit).await;
    assert_eq!(call(&rig, OWNER, "ls", json!({})).await, "notes/");
    assert_eq!(read(&rig, OWNER, "/workspace/notes/a.md").await, "edited");
    assert!(call(&rig, OWNER, "read", json!({ "file": "a" })).await.contains("`path`"));
    assert_eq!(refusals(&rig).await, [""; 0]);
}

#[tokio::test]
async fn each_attempt_to_leave_the_workspace_is_a_refusal_on_record() {
    let mut rig = prepare().await;
    let outside = rig.site.state_dir().with_file_name("outside.txt");
    fs::write(&outside, "private").unwrap();
    symlink(&outside, in_workspace(&rig, "link")).unwrap();
    rig.site.start().await;
    for path in ["../../outside.txt", outside.to_str().unwrap(), "link"] {
        assert!(read(&rig, OWNER, path).await.contains("outside the workspace"));
        assert!(write(&rig, OWNER, path).await.contains("outside the workspace"));
    }
    assert_eq!(refusals(&rig).await, ["outside_workspace"; 6]);
    assert_eq!(fs::read_to_string(outside).unwrap(), "private");
}

#[tokio::test]
async fn f29_an_agent_cannot_write_the_config_that_lies_in_its_workspace() {
    let mut rig = prepare().await;
    rig.site.config["agents"]["defaults"]["workspace"] = ".".into();
    rig.site.start().await;
    for path in ["config.json5", ".env", "state/auth.json"] {
        write(&rig, OWNER, path).await;
    }
    read(&rig, OWNER, "state/signing.key").await;
    assert!(write(&rig, OWNER, "other.txt").await.starts_with("Wrote"));
    assert_eq!(refusals(&rig).await, ["gateway_file"; 4]);
    assert_eq!(fs::read_to_string(config_file(&rig)).unwrap(), rig.site.config.to_string());
    assert!(!config_file(&rig).with_file_name(".env").exists());
}

#[tokio::test]
async fn a_stranger_neither_reads_the_memory_nor_writes_the_instructions() {
    let mut rig = prepare().await;
    fs::write(in_workspace(&rig, "MEMORY.md"), "the safe is behind the clock").unwrap();
    symlink("MEMORY.md", in_workspace(&rig, "innocent")).unwrap();
    symlink("AGENTS.md", in_workspace(&rig, "dangling")).unwrap();
    rig.site.start().await;
    for (private, instructions) in [("MEMORY.md", "AGENTS.md"), ("innocent", "dangling")] {
        read(&rig, STRANGER, private).await;
        write(&rig, STRANGER, instructions).await;
    }
    assert_eq!(refusals(&rig).await, ["owners_file"; 4]);
    assert!(rig.model.seen().iter().all(|chat| chat.mentions("behind the clock") == 0));
    assert!(!in_workspace(&rig, "AGENTS.md").exists());

    assert_eq!(read(&rig, OWNER, "innocent").await, "the safe is behind the clock");
    assert!(write(&rig, OWNER, "AGENTS.md").await.starts_with("Wrote"));
}
