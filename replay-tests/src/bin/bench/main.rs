//! The benchmarks. `docs/performance.md` gives their methods and figures.

mod audit;
mod drive;
mod fleet;
mod history;
mod jobs;
mod overload;
mod routes;
mod scale;
mod soak;
mod table;
mod tools;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::drive::{Run, Subject, Workload};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// With no command, it measures each target beside the peers, and exits 1 if one is missed.
#[derive(Parser)]
#[command(name = "scripts/bench", args_conflicts_with_subcommands = true)]
struct Options {
    #[command(flatten)]
    table: table::Options,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Closed loops of your choice, on clawtrail or a peer
    Load {
        #[arg(long, value_delimiter = ',', default_value = "turn,delegation")]
        workloads: Vec<Workload>,
        #[arg(long, value_delimiter = ',', default_value = "rpc,http")]
        subjects: Vec<Subject>,
        /// How many requests are in flight
        #[arg(long, value_delimiter = ',', default_value = "256", value_parser = clap::value_parser!(u16).range(1..=1000))]
        clients: Vec<u16>,
        /// After six seconds of warm-up
        #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=300))]
        seconds: u64,
    },
    /// Each feature on small and large inputs. Exits 1 if a cost grows faster than its input
    Scale {
        /// [default: all]
        inputs: Vec<scale::Input>,
    },
    /// Route decisions
    Routes,
    /// Single turns in sessions with a short and a long, compacted past
    History,
    /// Single turns with one tool call
    Tools,
    /// An idle gateway and its firings, with many jobs stored
    Jobs {
        #[arg(default_value_t = 10_000)]
        jobs: usize,
    },
    /// The auditor's commands and the console on a long log
    Audit {
        #[arg(default_value_t = 1_000_000)]
        events: u64,
    },
    /// One runner against four, and a standby's takeovers
    Fleet,
    /// The gateway's memory over many turns
    Soak {
        #[arg(default_value_t = 1_000_000)]
        turns: u64,
    },
    /// Ten times the load that can be served
    Overload {
        #[arg(default_value_t = 60)]
        seconds: u64,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Options { table, command } = Options::parse();
    match command {
        None => return table::run(table).await,
        Some(Command::Scale { inputs }) => return scale::run(&inputs).await,
        Some(Command::Load { workloads, subjects, clients, seconds }) => {
            drive::run_each(Run::grid(&workloads, &subjects, &clients, seconds)).await;
        }
        Some(Command::Routes) => routes::run(),
        Some(Command::History) => history::run().await,
        Some(Command::Tools) => tools::run().await,
        Some(Command::Jobs { jobs }) => jobs::run(jobs).await,
        Some(Command::Audit { events }) => audit::run(events).await,
        Some(Command::Fleet) => fleet::run().await,
        Some(Command::Soak { turns }) => soak::run(turns).await,
        Some(Command::Overload { seconds }) => overload::run(seconds).await,
    }
    ExitCode::SUCCESS
}
