//! `clawtrail verify`

use std::path::PathBuf;

use clawtrail_schemas::events::PublicKey;

use super::Verdict;
use super::context::Context;
use super::progress::Progress;
use super::terminal::{say, say_json};
use crate::describe::count;
use crate::history::{History, Lines, Row, Scan};
use crate::proof::{Anchors, Report, Verifier, read_public_key};
use crate::{Error, servers};

const HELP: &str = "\
Exits 0 if every check passes, and 1 if not.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub(super) struct Args {
    /// An export to check in place of the log; `-` is standard input
    file: Option<PathBuf>,
    #[arg(long, hide = true, conflicts_with = "file")]
    from: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// What the reader knows from elsewhere.
#[derive(clap::Args)]
pub(super) struct TrustArgs {
    /// The gateway's public key, or a file with it. Repeat it for each key that has signed
    #[arg(long = "key", value_name = "KEY_OR_FILE", value_parser = read_public_key)]
    keys: Vec<PublicKey>,
    /// Events kept from NATS or `events --json`, as JSON Lines, which it must still hold
    #[arg(long, value_name = "FILE")]
    anchors: Option<PathBuf>,
}

impl TrustArgs {
    pub fn verifier(self) -> Result<Verifier, Error> {
        let anchors = self.anchors.as_deref().map(Anchors::read).transpose()?;
        Ok(Verifier::new(self.keys, anchors.unwrap_or_default()))
    }
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let mut verifier = args.trust.verifier()?;
    let mut take = |row: Row<'_>, progress: &mut Progress| {
        progress.reach(row.seq().unwrap_or_default());
        verifier.take(&row);
    };
    if let Some(path) = args.file.or(args.from) {
        let (mut lines, mut progress) = (Lines::open(&path)?, Progress::new("checking", None));
        while let Some(row) = lines.next_row()? {
            take(row, &mut progress);
        }
    } else {
        let (log, _server) = servers::open_log(&context.settings).await?;
        let mut progress = Progress::new("checking", log.length_hint().await);
        let scan = log.scan_rows(Scan::default(), |row| {
            take(row, &mut progress);
            Ok::<_, Error>(())
        });
        scan.await?;
    }
    let report = verifier.finish();
    let printed = if args.json { say_json(&report) } else { say(describe(&report)) };
    // A closed pipe must not turn a failure into success.
    if report.ok {
        printed?;
    }
    Ok(report.ok.into())
}

pub(super) fn describe(report: &Report) -> String {
    if let (Some(first_bad), Some(problem)) = (report.first_bad, &report.problem) {
        return format!("FAILED at event {first_bad}: {problem}.");
    }
    let events = count(report.events, "event", "events");
    let mut lines = vec![format!("ok       {events}, through {} ({})", report.head, report.hash)];
    if report.filtered {
        lines.push("part     a filtered export: this shows it unaltered, not complete".to_owned());
    }
    lines.push(format!("content  {}", content(report)));
    lines.push(format!("signed   {}", signatures(report)));
    lines.extend(report.signed_by.iter().map(|key| format!("key      {key}")));
    lines.extend(anchors(report).map(|anchors| format!("anchors  {anchors}")));
    if !report.key_checked {
        lines.push(
            "Without --key this does not show who wrote it: a log that was rewritten whole passes too."
                .to_owned(),
        );
    }
    if report.anchored_through.is_none() && !report.filtered {
        lines.push("Without --anchors this does not show that its end was not cut off.".to_owned());
    }
    lines.join("\n")
}

fn content(report: &Report) -> String {
    let events = |number| count(number, "event", "events");
    match (report.erased, report.withheld) {
        _ if !report.content_checked => "not checked, since this role may not read it".to_owned(),
        (0, 0) => "matches its digests".to_owned(),
        (erased, 0) => format!("matches its digests; erased on record from {}", events(erased)),
        (_, withheld) => format!("matches its digests; withheld from {}", events(withheld)),
    }
}

fn signatures(report: &Report) -> String {
    let Some(through) = report.signed_through else { return "not at all".to_owned() };
    // The signature itself is the event after.
    match report.head.0.saturating_sub(through.next().0) {
        0 => format!("through event {through}"),
        later => format!(
            "through event {through}; no signature vouches yet for the last {}",
            count(later, "event", "events")
        ),
    }
}

fn anchors(report: &Report) -> Option<String> {
    let matched = report
        .anchored_through
        .map(|through| format!("{} matched, through event {through}", report.anchors_matched));
    let outside = (report.anchors_outside > 0)
        .then(|| format!("{} outside this part, and not checked", report.anchors_outside));
    matched.into_iter().chain(outside).reduce(|first, second| format!("{first}; {second}"))
}
