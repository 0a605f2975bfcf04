//! Restate, through its own driver in `peers/`.

use std::process::{Command, Stdio};

use crate::load::Outcome;
use crate::{Run, name};

pub fn restate(run: Run) -> Outcome {
    let mut driver = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/run"));
    driver.args([
        "restate",
        &name(run.workload),
        &run.seconds.to_string(),
        &run.clients.to_string(),
    ]);
    let output = driver.stdin(Stdio::null()).output().expect("cannot run the peer's driver");
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "the peer's driver failed:\n{said}");
    let outcome: Outcome = serde_json::from_slice(&output.stdout).unwrap();
    let usage: serde_json::Value = serde_json::from_str(said.lines().last().unwrap()).unwrap();
    Outcome { remarks: format!("CPU ms each: {}", usage["cpu_ms_each"]), ..outcome }
}
