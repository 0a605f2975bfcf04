//! `clawtrail import`

use std::path::PathBuf;

use clawtrail_schemas::to_json;

use super::Verdict;
use super::context::Context;
use super::progress::Progress;
use super::terminal::{remark, say, say_json};
use super::verify::{self, TrustArgs};
use crate::Error;
use crate::history::{Lines, Row};
use crate::log::{Head, Log, LogError, Restorer};
use crate::proof::{Report, Verifier};
use crate::servers::Server;

const HELP: &str = "\
The database must have no events. The export is verified as it is read, and if that fails nothing
is kept, and the exit code is 1.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub(super) struct Args {
    /// An export that was made with no filter; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    trust: TrustArgs,
    /// Print JSON, as `verify` does
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let (lines, verifier) = (Lines::open(&args.file)?, args.trust.verifier()?);
    let server = Server::postgres(&context.settings).await?;
    let log = Log::connect(server.url()).await?;
    let mut restorer = Restorer::open(&log).await.map_err(|error| match error {
        LogError::Locked => Error::Command(format!(
            "{error}. Nothing was imported. Import into an empty database: another --state-dir, \
             or another CLAWTRAIL_DATABASE_URL"
        )),
        error => error.into(),
    })?;
    let report = restore(&mut restorer, lines, verifier).await?;
    if report.ok
        && let Err(error) = save_snapshot(&log, &report).await
    {
        remark(&format!("The events are in, but the first start will be slow: {error}"));
    }
    restorer.close().await;

    let outcome = if report.ok { "It is imported." } else { "Nothing was imported." };
    match args.json {
        true => say_json(&report)?,
        false => say(format!("{}\n{outcome}", verify::describe(&report)))?,
    }
    Ok(report.ok.into())
}

async fn save_snapshot(log: &Log, report: &Report) -> Result<(), LogError> {
    let state = log.rebuild_and_save_snapshots().await?.state;
    log.save_snapshot(&to_json(&state), Head { seq: report.head, hash: report.hash }).await
}

async fn restore(
    restorer: &mut Restorer,
    mut lines: Lines,
    mut verifier: Verifier,
) -> Result<Report, Error> {
    let mut restore = restorer.begin().await?;
    let mut progress = Progress::new("importing", None);
    while let Some(row) = lines.next_row()? {
        progress.reach(row.seq().unwrap_or_default());
        verifier.take(&row);
        match row {
            _ if verifier.has_failed() => {}
            Row::Event(event) => restore.push(&event).await?,
            _ => {
                return Err(Error::Command(
                    "this is a filtered export, which cannot restore a log. Nothing was imported. \
                     Make one with no filter, under a role that may read content"
                        .to_owned(),
                ));
            }
        }
    }
    let report = verifier.finish();
    if report.ok {
        restore.commit().await?;
    }
    Ok(report)
}
