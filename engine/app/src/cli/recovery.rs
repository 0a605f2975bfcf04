//! `clawtrail recovery`

use clawtrail_schemas::events::GatewayStarted;
use clawtrail_schemas::rpc::ApprovalView;
use clawtrail_schemas::{Event, Record, Seq, SessionKey, Timestamp};
use serde::Serialize;

use super::context::Context;
use super::terminal::{say, say_json};
use super::{Verdict, describe, report};
use crate::history::{History, fold};
use crate::log::{Filter, Log, LogError};
use crate::operations::{Limit, approvals};
use crate::{Error, servers};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub(super) struct Report {
    seq: Seq,
    at: Timestamp,
    #[serde(flatten)]
    start: GatewayStarted,
    /// What was done about each step that had been in flight.
    interrupted: Vec<Item>,
    /// The commands that went on waiting for a person.
    approvals: Vec<ApprovalView>,
}

#[derive(Serialize)]
struct Item {
    seq: Seq,
    #[serde(rename = "type")]
    kind: &'static str,
    session: Option<SessionKey>,
    summary: String,
}

pub(super) async fn run(context: &Context, args: &Args) -> Result<Verdict, Error> {
    let (log, _server) = servers::open_log(&context.settings).await?;
    let report = Report::read(&log).await?;
    if args.json {
        say_json(&report)?;
    } else {
        report.lines().iter().try_for_each(say)?;
    }
    Ok(Verdict::Yes)
}

impl Report {
    pub async fn read(log: &Log) -> Result<Self, LogError> {
        let Some(Record { seq, at, event: Event::GatewayStarted(start), .. }) =
            log.last_start().await?
        else {
            return Err(LogError::NoLog);
        };
        // A start commits with all that it decides, so those events follow it and share its time.
        let (mut rest, mut interrupted) = (Filter::after(seq), Vec::new());
        while let Some(events) = log.next_page(&mut rest).await? {
            let records = events.iter().map(|event| &event.record);
            interrupted.extend(records.filter(|record| record.inputs.contains(&seq)).map(Item::of));
            if events.last().is_some_and(|last| last.record.at > at) {
                break;
            }
        }
        let mut approvals = Vec::new();
        if start.found.approvals > 0 {
            let state = fold::state(log, log.snapshot(seq).await?.unwrap_or_default(), seq).await?;
            approvals = approvals::pending(log, &state, at, Limit::default()).await?.items;
        }
        Ok(Self { seq, at, start, interrupted, approvals })
    }

    pub fn lines(&self) -> Vec<String> {
        let GatewayStarted { build, after, snapshot, replayed, found, .. } = &self.start;
        let (seq, at, after) =
            (self.seq, describe::local_time(self.at), describe::previous_run(*after));
        let source = snapshot
            .map_or("from the start of the log".to_owned(), |seq| format!("after snapshot {seq}"));
        let mut lines = vec![
            format!("started   {at}, {after} (event {seq}, build {build})"),
            format!("replayed  {} {source}", describe::count(*replayed, "event", "events")),
            format!("found     {}", describe::live_work(found)),
        ];
        lines.extend(self.interrupted.iter().map(|Item { seq, session, summary, .. }| {
            let session = session.as_ref().map_or("", SessionKey::as_str);
            format!("resumed   {session}: {summary} (event {seq})")
        }));
        let entries = self.approvals.iter().map(report::approvals::entry);
        lines.extend(entries.map(|it| format!("waiting   {}", it.replace('\n', "\n        "))));
        lines
    }
}

impl Item {
    fn of(record: &Record) -> Self {
        let summary = describe::event(record);
        Self {
            seq: record.seq,
            kind: record.event.kind(),
            session: record.session.clone(),
            summary,
        }
    }
}
