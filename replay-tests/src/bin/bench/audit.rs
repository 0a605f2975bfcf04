//! The auditor's commands and the console, on a long log of real traffic.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clawtrail::log::{Filter, Log};
use clawtrail::schemas::{Record, Seq};
use clawtrail_replay_tests::Site;

use crate::drive::over_rpc;

const RUNS: usize = 5;
/// How many places in the log each quick command is tried at.
const PLACES: u64 = 9;

pub async fn run(events: u64) {
    let mut site = over_rpc::long_log(events).await;
    let (log, _server) = site.log().await;
    let head = log.head().await.unwrap().seq.0;
    let export = site.state_dir().join("export.jsonl");
    let file = export.to_str().unwrap();
    println!("{head} events, half from turns and half from delegations");

    let into_file = || Stdio::from(std::fs::File::create(&export).unwrap());
    type Output<'a> = &'a dyn Fn() -> Stdio;
    let whole: [(&str, &[&str], Output); 5] = [
        ("export", &["export"], &into_file),
        ("verify", &["verify"], &Stdio::null),
        ("replay", &["replay"], &Stdio::null),
        ("verify FILE", &["verify", file], &Stdio::null),
        ("replay --from FILE", &["replay", "--from", file], &Stdio::null),
    ];
    for (name, arguments, output) in whole {
        let mut runs: Vec<_> = (0..RUNS).map(|_| time(&site, arguments, output())).collect();
        runs.sort_unstable();
        let (took, megabytes) = runs[RUNS / 2];
        println!(
            "{name:<20} {:>9.0} events a second, {megabytes} MB",
            head as f64 / took.as_secs_f64()
        );
    }

    let mut places = Vec::new();
    for place in 1..=PLACES {
        places.push(reply_after(&log, Seq(head * place / (PLACES + 1))).await);
    }
    type Argument = fn(&Record) -> String;
    let quick: [(&str, Argument); 3] = [
        ("why", |reply| reply.seq.to_string()),
        ("state --at", |reply| reply.seq.to_string()),
        ("events --session", |reply| reply.session.as_ref().unwrap().to_string()),
    ];
    for (command, argument) in quick {
        let once = |reply| {
            let argument = argument(reply);
            time(
                &site,
                &Vec::from_iter(command.split(' ').chain([argument.as_str()])),
                Stdio::null(),
            )
            .0
        };
        let mut times: Vec<_> = places.iter().map(once).collect();
        times.sort_unstable();
        println!(
            "{command:<26} median {:>4} ms, worst {:>4} ms",
            times[times.len() / 2].as_millis(),
            times[times.len() - 1].as_millis()
        );
    }

    site.start().await;
    for arguments in [&["console"][..], &["console", "--from", file]] {
        time_console(&site, arguments);
    }
}

fn time_console(site: &Site, arguments: &[&str]) {
    let (began, mut link) = (Instant::now(), String::new());
    let mut console =
        site.command(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(console.stdout.take().unwrap()).read_line(&mut link).unwrap();
    println!("{} gives its link in {:.0?}", arguments.join(" "), began.elapsed());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/browser/timing.mjs");
    let walked = Command::new("node").args([script, link.trim()]).status();
    console.kill().unwrap();
    console.wait().unwrap();
    assert!(walked.unwrap().success(), "the browser's walk failed; run `scripts/needs test`");
}

async fn reply_after(log: &Log, seq: Seq) -> Record {
    let mut replies = Filter::after(seq).of_type("delivery.planned");
    log.next_page(&mut replies).await.unwrap().unwrap().remove(0).record
}

/// From the start of the process to its end, and the most memory that it was seen to hold, in MB.
fn time(site: &Site, arguments: &[&str], output: Stdio) -> (Duration, u64) {
    let (began, mut kilobytes) = (Instant::now(), 0);
    let mut child = site.command(arguments).stdout(output).stderr(Stdio::null()).spawn().unwrap();
    loop {
        if let Some(status) = child.try_wait().unwrap() {
            assert!(status.success(), "{arguments:?} failed");
            return (began.elapsed(), kilobytes / 1024);
        }
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
        kilobytes = peak.map_or(kilobytes, |peak| peak.parse().unwrap());
        std::thread::sleep(Duration::from_millis(2));
    }
}
