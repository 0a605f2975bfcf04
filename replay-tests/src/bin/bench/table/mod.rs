//! Every target of speed and size, each beside what it is held against.

mod footprint;
mod long_log;
mod plot;
mod recovery;
mod row;
mod throughput;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;

use self::row::Row;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// How long the long log is
    #[arg(long, default_value_t = 10_000_000)]
    events: u64,
    /// Draw latency against load, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Throughput,
    Recovery,
    LongLog,
    Footprint,
}

pub async fn run(Options { only, events, plot }: Options) -> ExitCode {
    let mut rows = Vec::new();
    for part in if only.is_empty() { Part::value_variants() } else { &only } {
        rows.extend(match part {
            Part::Throughput => throughput::rows(plot.as_deref()).await,
            Part::Recovery => recovery::rows().await,
            Part::LongLog => long_log::rows(events).await,
            Part::Footprint => footprint::rows().await,
        });
    }
    println!("\n{}", Row::HEADER);
    rows.iter().for_each(|row| println!("{row}"));
    ExitCode::from(u8::from(!rows.iter().all(Row::reaches_must)))
}
