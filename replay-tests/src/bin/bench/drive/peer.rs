//! The other engines, through their own drivers in `peers/`.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::load::Outcome;
use super::{Run, Subject, name};

pub fn load(Run { workload, subject, clients, seconds }: Run) -> Outcome {
    let (result, said) =
        drive(&[name(subject), name(workload), seconds.to_string(), clients.to_string()]);
    let usage: Value = serde_json::from_str(said.lines().last().unwrap()).unwrap();
    let remarks = format!("CPU ms each: {}; MB: {}", usage["cpu_ms_each"], usage["pss_mb"]);
    Outcome { remarks, ..serde_json::from_value(result).unwrap() }
}

pub fn recovery(peer: Subject) -> Duration {
    let (result, _) = drive(&[name(peer), "recovery".to_owned()]);
    Duration::from_secs_f64(result["recovery_s"].as_f64().unwrap())
}

/// Its result, and its standard error.
fn drive(arguments: &[String]) -> (Value, String) {
    let mut driver = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/run"));
    let output =
        driver.args(arguments).stdin(Stdio::null()).output().expect("cannot run the peer's driver");
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "the peer's driver failed:\n{said}");
    (serde_json::from_slice(&output.stdout).unwrap(), said)
}
