//! `clawtrail export`

use std::io::{self, Write};

use super::Verdict;
use super::context::Context;
use super::progress::Progress;
use super::terminal::{exact_stdout, remark};
use crate::export::{self, Part};
use crate::history::History;
use crate::operations::When;
use crate::selection::SelectionArgs;
use crate::{Error, servers};

const BUFFER_BYTES: usize = 256 * 1024;
const HELP: &str = "\
With no filter it is a backup of the log, which `clawtrail import` restores. With one, other events
become digests, and configs and prompts are withheld.";

#[derive(clap::Args)]
#[command(after_help = format!("{}\n\n{HELP}", When::HELP))]
pub(super) struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// It is always JSON Lines
    #[arg(long, hide = true)]
    json: bool,
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let (log, _server) = servers::open_log(&context.settings).await?;
    let may_read_content = log.may_read_content().await?;
    if !may_read_content {
        remark("This role may not read content, so all of it is withheld: this is no backup.");
    }
    let mut output = io::BufWriter::with_capacity(BUFFER_BYTES, exact_stdout());
    let length = log.length_hint().await;
    let progress = |verb| {
        let mut progress = Progress::new(verb, length);
        move |seq| progress.reach(seq)
    };
    if may_read_content && args.selection.is_everything() {
        export::write_whole(&log, &mut output, progress("exporting")).await?;
    } else {
        args.selection.caveat(&log).await?.into_iter().for_each(remark);
        let selection = args.selection.resolve(&log).await?;
        let part = Part::choose(&log, selection, progress("reading")).await?;
        if part.is_empty() {
            remark("No event matches, so nothing was exported.");
        }
        part.write(&log, &mut output, progress("exporting")).await?;
    }
    output.flush()?;
    Ok(Verdict::Yes)
}
