//! `clawtrail events`

use std::io::{self, Write};
use std::time::Duration;

use clawtrail_schemas::rpc::EventSummary;

use super::context::Context;
use super::source::FromArg;
use super::{Verdict, terminal};
use crate::Error;
use crate::describe;
use crate::history::History;
use crate::log::Stored;
use crate::operations::When;
use crate::selection::SelectionArgs;

const FOLLOW_POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(after_help = When::HELP)]
pub(super) struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Keep printing events as they are committed
    #[arg(long, short, conflicts_with_all = ["until", "from"])]
    follow: bool,
    /// Print JSON Lines, in the form that NATS carries: facts, and no content
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    from: FromArg,
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let interrupted = terminal::interrupted()?;
    let log = args.from.open(context).await?;
    tokio::select! {
        listed = list(&log, args) => listed?,
        () = interrupted => {}
    }
    Ok(Verdict::Yes)
}

async fn list(log: &impl History, args: Args) -> Result<(), Error> {
    let Args { selection, follow, json, .. } = args;
    if let Some(caveat) = selection.caveat(log).await? {
        terminal::remark(caveat);
    }
    let mut selection = if follow {
        let selection = selection.resolve_unchecked(log).await?;
        if let Some(problem) = selection.unknown_name(log).await? {
            terminal::remark(&format!("waiting, though so far {problem}"));
        }
        selection
    } else {
        selection.resolve(log).await?
    };
    let end = selection.filter.until;
    loop {
        selection.filter.until = end.min(log.head().await?.seq);
        while let Some(events) = selection.next_page(log).await? {
            let lines = if json {
                events.iter().map(Stored::json).collect()
            } else {
                sentences(log, &events).await?
            };
            let mut stdout = io::BufWriter::new(io::stdout().lock());
            lines.iter().try_for_each(|line| writeln!(stdout, "{line}"))?;
            stdout.flush()?;
        }
        if !follow {
            return Ok(());
        }
        // What matched nothing need not be scanned again.
        selection.filter.after = selection.filter.after.max(selection.filter.until);
        tokio::time::sleep(FOLLOW_POLL).await;
    }
}

async fn sentences(log: &impl History, events: &[Stored]) -> Result<Vec<String>, Error> {
    let line = |EventSummary { seq, at, kind, session, summary, words }| {
        let session = session.map(|key| format!("[{key}] ")).unwrap_or_default();
        let words = words.as_ref().map(describe::quoted).unwrap_or_default();
        let line = format!(
            "{seq:>6}  {}  {kind:<20}  {session}{summary}{words}",
            describe::local_time(at)
        );
        terminal::escape(&line).into_owned()
    };
    Ok(describe::summaries(log, &Vec::from_iter(events)).await?.into_iter().map(line).collect())
}
