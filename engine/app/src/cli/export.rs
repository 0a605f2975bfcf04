//! `clawtrail export`

use std::io::{self, Write};

use super::Verdict;
use super::context::Context;
use super::progress::Progress;
use super::source::FromArg;
use crate::Error;
use crate::history::{History, Row, Scan};

const BUFFER_BYTES: usize = 256 * 1024;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    source: FromArg,
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let history = args.source.open(context).await?;
    let mut progress = Progress::new("exporting", history.length_hint().await);
    let mut output = io::BufWriter::with_capacity(BUFFER_BYTES, io::stdout());
    let scan = history.scan(Scan::default(), |event| {
        progress.reach(event.seq);
        Row::Event(event).write_line(&mut output).map_err(Error::from)
    });
    scan.await?;
    output.flush()?;
    Ok(Verdict::Yes)
}
