//! Proving a log unaltered, and taking it elsewhere: `verify`, `export` and `import`.

mod exports;
mod forger;
mod imports;
mod second_verifier;
mod signatures;
mod tampering;

use clawtrail_replay_tests::Site;
use serde_json::Value;

use crate::operations::text;
use crate::rig::Rig;

async fn say(rig: &Rig, peer: &str, words: &str) {
    rig.say(&rig.site.settle().await.head.to_string(), peer, words).await;
    rig.site.settle().await;
}

async fn export(site: &Site, filter: &[&str]) -> String {
    text(site, &[&["export"], filter].concat()).await
}

/// Its JSON, once that is seen to agree with its exit code.
async fn verify(site: &Site, arguments: &[&str]) -> Value {
    let said = site.run(&[&["verify", "--json"], arguments].concat()).await;
    let report: Value = serde_json::from_str(&said.out).unwrap_or_else(|_| panic!("{said:?}"));
    assert_eq!(said.code, if report["ok"] == true { 0 } else { 1 }, "{said:?}");
    assert_eq!(report["firstBad"].is_null(), report["ok"] == true);
    report
}

async fn verify_text(site: &Site, export: &str, arguments: &[&str]) -> Value {
    let file = save(site, "export.jsonl", export);
    verify(site, &[&[file.as_str()], arguments].concat()).await
}

/// Beside the state directory. Returns the path.
fn save(site: &Site, name: &str, text: &str) -> String {
    let path = site.state_dir().with_file_name(name);
    std::fs::write(&path, text).unwrap();
    path.display().to_string()
}

fn public_key_file(site: &Site) -> String {
    site.state_dir().join("signing.key.pub").display().to_string()
}

fn parse(export: &str) -> Vec<Value> {
    export.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The position of the first line that holds this text.
fn position(export: &str, text: &str) -> u64 {
    let line = export.lines().find(|line| line.contains(text));
    parse(line.unwrap_or_else(|| panic!("no line has {text}")))[0]["seq"].as_u64().unwrap()
}

/// With `edit` applied to the line of this event.
fn edited(export: &str, seq: u64, edit: impl Fn(&str) -> String) -> String {
    let start = format!(r#"{{"seq":{seq},"#);
    let line = |line: &str| if line.starts_with(&start) { edit(line) } else { line.to_owned() };
    let edited: String = export.lines().map(|it| line(it) + "\n").collect();
    assert_ne!(edited, export, "the edit changed nothing");
    edited
}

fn first_lines(export: &str, count: u64) -> String {
    export.split_inclusive('\n').take(count as usize).collect()
}
