//! Repeats one seed, or tries new ones for a while.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use clawtrail_schemas::{Entry, Event, to_json};
use clawtrail_simulator::{export, simulate};

/// Runs clawtrail's decisions through seeded traffic and faults, and checks its promises.
#[derive(Parser)]
#[command(name = "clawtrail-sim", arg_required_else_help = true)]
struct Options {
    /// Run this seed and print its last events. With --minutes, the seed to begin at.
    #[arg(long)]
    seed: Option<u64>,
    /// Run seed after seed for this long, and stop at the first failure.
    #[arg(long, value_parser = parse_minutes)]
    minutes: Option<Duration>,
    /// How many of the last events to print.
    #[arg(long, default_value_t = 30)]
    events: usize,
    /// Print the log as an export: that of --seed, or of the first seed from it with this type of event.
    #[arg(long, value_name = "TYPE", num_args = 0..=1, default_missing_value = "log.created", value_parser = Event::KINDS.to_vec())]
    export: Option<String>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let first = options.seed.unwrap_or_else(|| rand::random::<u32>().into());
    if let Some(kind) = &options.export {
        let mut logs = (first..).map(|seed| simulate(seed, None).log);
        let log = logs.find(|log| log.iter().any(|entry| entry.record.event.kind() == kind));
        println!("{}", export(&log.unwrap_or_default()).join("\n"));
        return ExitCode::SUCCESS;
    }
    let began = Instant::now();
    let (mut seeds, mut events) = (0, 0);
    loop {
        let seed = first.wrapping_add(seeds);
        let outcome = simulate(seed, None);
        seeds += 1;
        events += outcome.log.len();
        if outcome.failure.is_some() || options.minutes.is_none() {
            outcome.log.iter().rev().take(options.events).rev().for_each(print_entry);
        }
        if let Some(failure) = outcome.failure {
            println!("seed {seed} failed: {failure}");
            println!("repeat it with: scripts/simulate --seed {seed}");
            return ExitCode::FAILURE;
        }
        if began.elapsed() >= options.minutes.unwrap_or_default() {
            let seconds = began.elapsed().as_secs();
            println!("passed: seeds {first} to {seed} ({seeds}), {events} events, {seconds} s");
            return ExitCode::SUCCESS;
        }
    }
}

fn parse_minutes(text: &str) -> Result<Duration, &'static str> {
    let minutes = text.parse::<f64>().ok();
    let duration = minutes.and_then(|minutes| Duration::try_from_secs_f64(minutes * 60.0).ok());
    duration.ok_or("give a number of minutes, such as 20 or 0.5")
}

fn print_entry(entry: &Entry) {
    println!("{}", entry.record.encode(None));
    if let Some(content) = &entry.content {
        println!("    {}", to_json(content));
    }
}
