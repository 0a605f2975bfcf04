//! Processor time and memory, from `/proc`.

use std::fs;
use std::time::Duration;

/// Used so far by one process.
pub fn used(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields = stat.rsplit_once(") ").map_or("", |(_name, fields)| fields).split(' ');
    let ticks: u64 = fields.skip(11).take(2).filter_map(|ticks| ticks.parse::<u64>().ok()).sum();
    Duration::from_millis(ticks * 10)
}

pub fn children(parent: u32) -> Vec<u32> {
    let pids = fs::read_dir("/proc").unwrap().flatten();
    let pids = pids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|pid| status_field(*pid, "PPid:") == Some(parent.into())).collect()
}

pub fn resident_megabytes(pid: u32) -> u64 {
    status_field(pid, "VmRSS:").unwrap_or(0) / 1024
}

pub fn peak_megabytes(pid: u32) -> u64 {
    status_field(pid, "VmHWM:").expect("it is running") / 1024
}

fn status_field(pid: u32, name: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
