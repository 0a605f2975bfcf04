//! Logs that an earlier build wrote, and what it made of them. Every later build must agree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use clawtrail::schemas::{Event, Record};
use clawtrail_replay_tests::Site;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How many positions to look at the state from, and how many requests to rebuild.
const SAMPLES: usize = 8;

/// A command, without `--json` or the log, and what it printed.
#[derive(Serialize, Deserialize)]
struct Reading {
    command: Vec<String>,
    output: Value,
}

fn logs() -> Vec<PathBuf> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("golden")).unwrap();
    let files = folder.map(|file| file.unwrap().path());
    files.filter(|path| path.to_str().unwrap().ends_with(".log.jsonl")).collect()
}

fn records(log: &Path) -> Vec<Record> {
    fs::read_to_string(log).unwrap().lines().map(|line| Record::decode(line).unwrap()).collect()
}

async fn read(site: &Site, log: &Path, command: Vec<String>) -> Reading {
    let mut arguments: Vec<_> = command.iter().map(String::as_str).collect();
    arguments.extend((command[0] != "verify").then_some("--from"));
    let said = site.run(&[&arguments[..], &[log.to_str().unwrap(), "--json"]].concat()).await;
    let mut output: Value = serde_json::from_str(&said.out).unwrap_or_else(|_| panic!("{said:?}"));
    // They are stored content, shown as it is, and would be most of the file.
    output.as_object_mut().unwrap().remove("tools");
    Reading { command, output }
}

fn commands(records: &[Record]) -> Vec<Vec<String>> {
    let spread = |records: Vec<&Record>| -> Vec<String> {
        let sampled = records.iter().rev().step_by(records.len().div_ceil(SAMPLES).max(1));
        sampled.map(|record| record.seq.to_string()).collect()
    };
    let is_call = |record: &&Record| matches!(record.event, Event::ModelRequested(_));
    let states = spread(records.iter().collect()).into_iter().map(|at| format!("state --at {at}"));
    let calls = spread(records.iter().filter(is_call).collect());
    let prompts = calls.into_iter().map(|seq| format!("prompt {seq}"));
    let all = ["verify".to_owned(), "replay".to_owned()].into_iter().chain(states).chain(prompts);
    all.map(|command| command.split(' ').map(str::to_owned).collect()).collect()
}

/// A later build may add keys, and may change or drop nothing.
fn agrees(expected: &Value, found: &Value) -> bool {
    match (expected, found) {
        (Value::Object(keys), _) => keys.iter().all(|(key, value)| agrees(value, &found[key])),
        (Value::Array(expected), Value::Array(found)) => {
            expected.len() == found.len() && expected.iter().zip(found).all(|(a, b)| agrees(a, b))
        }
        _ => expected == found,
    }
}

#[tokio::test]
async fn each_golden_log_verifies_replays_and_folds_as_it_did_when_it_was_written() {
    let site = Site::scripted("echo");
    for log in logs() {
        let path = log.to_str().unwrap().replace(".log.", ".readings.");
        let Ok(readings) = fs::read_to_string(&path) else {
            let mut lines = String::new();
            for command in commands(&records(&log)) {
                lines +=
                    &(serde_json::to_string(&read(&site, &log, command).await).unwrap() + "\n");
            }
            fs::write(&path, lines).unwrap();
            panic!("{path} was missing, and is now written; read it, and commit it");
        };
        for line in readings.lines() {
            let expected: Reading = serde_json::from_str(line).unwrap();
            let Reading { command, output } = read(&site, &log, expected.command).await;
            assert!(agrees(&expected.output, &output), "{log:?} {command:?} gives {output}");
        }
    }
}

#[test]
fn the_golden_logs_hold_every_type_of_event() {
    let held: BTreeSet<_> =
        logs().iter().flat_map(|log| records(log)).map(|it| it.event.kind()).collect();
    let missed: Vec<_> = Event::KINDS.iter().filter(|kind| !held.contains(*kind)).collect();
    assert!(missed.is_empty(), "no golden log has {missed:?}; docs/testing.md says how to add one");
}
