//! Long conversations with a real model in llama.cpp. `docs/testing.md` says what must hold.

mod conversation;
mod figures;
mod llama;
mod messages;
mod transcript;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clawtrail_replay_tests::fakes::Protocol;

/// Talks over each protocol in turn, and stops the first of two servers half-way.
#[derive(Parser)]
#[command(name = "scripts/real-model")]
struct Options {
    /// The llama-server program
    #[arg(long)]
    server: PathBuf,
    /// A GGUF file
    #[arg(long)]
    model: PathBuf,
    /// The folder for transcripts and the servers' logs
    #[arg(long)]
    output: PathBuf,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let options = Options::parse();
    let mut runs = Vec::new();
    for protocol in [Protocol::Completions, Protocol::Messages] {
        runs.push(conversation::hold(&options, protocol).await);
    }
    figures::print_table(&runs);
    println!("\nThe replies and summaries are in {}/*.txt", options.output.display());

    let faults: Vec<_> = runs.iter().flat_map(figures::Figures::faults).collect();
    for fault in &faults {
        eprintln!("FAILED: {fault}");
    }
    if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
