//! Times clawtrail and Restate on the same work. `docs/performance.md` gives the method.

mod audit;
mod fleet;
mod history;
mod jobs;
mod load;
mod over_http;
mod over_rpc;
mod overload;
mod peer;
mod routes;
mod single;
mod soak;
mod tools;

use clap::{Parser, ValueEnum};
use clawtrail_replay_tests::cpu;

use self::load::Outcome;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Prints a line for each run, and then each subject at its best concurrency.
#[derive(Parser)]
#[command(name = "scripts/bench")]
struct Options {
    #[arg(long, value_delimiter = ',', default_value = "turn,delegation")]
    workloads: Vec<Workload>,
    #[arg(long, value_delimiter = ',', default_value = "restate,rpc,rpc-shared,http")]
    subjects: Vec<Subject>,
    /// How many requests are in flight
    #[arg(long, value_delimiter = ',', default_value = "64,256,1000", value_parser = clap::value_parser!(u16).range(1..=1000))]
    clients: Vec<u16>,
    /// How long to measure, after six seconds of warm-up
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=300))]
    seconds: u64,
    /// Time route decisions instead
    #[arg(long)]
    routes: bool,
    /// Time single turns in sessions with a short and a long past instead
    #[arg(long)]
    history: bool,
    /// Time single turns with one tool call instead
    #[arg(long)]
    tools: bool,
    /// Time an idle gateway and its firings instead, with so many jobs stored
    #[arg(long, value_name = "JOBS", num_args = 0..=1, default_missing_value = "10000")]
    jobs: Option<usize>,
    /// Time the auditor's commands instead, on a log of so many events
    #[arg(long, value_name = "EVENTS", num_args = 0..=1, default_missing_value = "1000000")]
    audit: Option<u64>,
    /// Time one runner against four, and a standby's takeovers, instead
    #[arg(long)]
    fleet: bool,
    /// Watch the gateway's memory over so many turns instead
    #[arg(long, value_name = "TURNS", num_args = 0..=1, default_missing_value = "1000000")]
    soak: Option<u64>,
    /// Offer ten times the load that can be served instead
    #[arg(long)]
    overload: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Workload {
    Turn,
    Delegation,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Subject {
    Restate,
    /// Steps in process, with a WebSocket for each client
    Rpc,
    /// Steps in process, with all clients on one WebSocket
    RpcShared,
    /// The webhook channel in and out, and a model server
    Http,
}

#[derive(Debug, Clone, Copy)]
struct Run {
    workload: Workload,
    subject: Subject,
    clients: u16,
    seconds: u64,
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().unwrap().get_name().to_owned()
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let options = Options::parse();
    match options {
        Options { routes: true, .. } => routes::run(),
        Options { history: true, .. } => history::run().await,
        Options { tools: true, .. } => tools::run().await,
        Options { jobs: Some(count), .. } => jobs::run(count).await,
        Options { audit: Some(events), .. } => audit::run(events).await,
        Options { fleet: true, seconds, .. } => fleet::run(seconds).await,
        Options { soak: Some(turns), .. } => soak::run(turns).await,
        Options { overload: true, seconds, .. } => overload::run(seconds).await,
        _ => compare(options).await,
    }
}

async fn compare(Options { workloads, subjects, clients, seconds, .. }: Options) {
    let mut results = Vec::new();
    for &workload in &workloads {
        for &subject in &subjects {
            for &clients in &clients {
                let run = Run { workload, subject, clients, seconds };
                let outcome = match subject {
                    Subject::Restate => peer::restate(run),
                    Subject::Rpc | Subject::RpcShared => over_rpc::run(run).await,
                    Subject::Http => over_http::run(run).await,
                };
                println!("{}  {}", row(run, &outcome), outcome.remarks);
                results.push((run, outcome));
            }
        }
    }

    println!("\nAt the best concurrency of each:");
    for &workload in &workloads {
        let best = |subject| {
            let runs = results
                .iter()
                .filter(|(run, _)| (run.workload, run.subject) == (workload, subject));
            runs.max_by(|(_, a), (_, b)| a.per_second.total_cmp(&b.per_second))
        };
        for (run, outcome) in subjects.iter().copied().filter_map(best) {
            let ratio =
                best(Subject::Restate).map(|(_, peer)| outcome.per_second / peer.per_second);
            println!(
                "{}{}",
                row(*run, outcome),
                ratio.map_or(String::new(), |ratio| format!("  {ratio:.1}x Restate"))
            );
        }
    }
}

fn row(run: Run, outcome: &Outcome) -> String {
    let (workload, subject, clients) = (name(run.workload), name(run.subject), run.clients);
    let Outcome { per_second, p50_ms, p99_ms, .. } = outcome;
    format!(
        "{workload:<10} {subject:<10} {clients:>4} clients {per_second:>7.0}/s  p50 {p50_ms:>6.2} ms  p99 {p99_ms:>6.2} ms"
    )
}
