//! Runs the chaos test for as long as it is told, and prints its figures.

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use clawtrail_replay_tests::chaos;

/// Kills, freezes and cuts off gateways, runners, Postgres and NATS at random, under load.
#[derive(Parser)]
#[command(name = "scripts/chaos")]
struct Options {
    #[arg(long, default_value_t = 30.0)]
    minutes: f64,
    /// It fixes the faults [default: a new one]
    #[arg(long)]
    seed: Option<u64>,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Options { minutes, seed } = Options::parse();
    let seed = seed.unwrap_or_else(|| rand::random::<u32>().into());
    let report = chaos::run(seed, Duration::from_secs_f64(minutes * 60.0)).await;
    println!("seed {seed}: {} faults in {minutes} minutes", report.faults.values().sum::<u32>());
    report.faults.iter().for_each(|(fault, count)| println!("{count:>9}  {fault}"));
    report.figures.iter().for_each(|(what, count)| println!("{count:>9}  {what}"));
    report.violations.iter().take(20).for_each(|violation| println!("BROKEN: {violation}"));
    println!("{} promises broken", report.violations.len());
    ExitCode::from(u8::from(!report.violations.is_empty()))
}
