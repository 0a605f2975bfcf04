//! What the last start found and did, and what still waits for an operator.

use clawtrail_projections::Turn;
use clawtrail_schemas::events::GatewayStarted;
use clawtrail_schemas::rpc::{ApprovalView, EventSummary, Listing};
use clawtrail_schemas::{Event, Record, Seq, Timestamp};
use serde::Serialize;

use crate::cli::describe;
use crate::cli::report::{self, summary_line};
use crate::history::{History, fold};
use crate::log::{Filter, Log, LogError};
use crate::operations::{Limit, approvals, recovery};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::cli) struct Report {
    seq: Seq,
    at: Timestamp,
    #[serde(flatten)]
    start: GatewayStarted,
    /// What was done about each step that had been in flight.
    interrupted: Vec<EventSummary>,
    /// The claims of the steps that runners went on with.
    kept: Vec<EventSummary>,
    /// The commands that went on waiting for a person.
    approvals: Vec<ApprovalView>,
    /// These two are as things stand now, from any start.
    paused: bool,
    unresolved: Listing<EventSummary>,
}

impl Report {
    pub async fn read(log: &Log) -> Result<Self, LogError> {
        let Some(Record { seq, at, event: Event::GatewayStarted(start), .. }) =
            log.last_start().await?
        else {
            return Err(LogError::NoLog);
        };
        let mut interrupted = decided_with(log, (seq, at), seq).await?;
        // A paused start leaves its decisions to the operator's word.
        if let Some(resumed) =
            log.last_sessionless("gateway.resumed").await?.filter(|it| it.seq > seq)
        {
            interrupted.extend(decided_with(log, (resumed.seq, resumed.at), seq).await?);
        }
        let then = fold::state(log, log.snapshot(seq).await?.unwrap_or_default(), seq).await?;
        let claims = then.lanes.turns().map(|(_, turn)| turn).filter_map(Turn::claim);
        let mut kept = Vec::new();
        for claim in Vec::from_iter(claims.map(|claim| claim.seq)) {
            kept.extend(log.event(claim).await?.map(|event| describe::summary(&event.record)));
        }
        kept.sort_by_key(|claim| claim.seq);
        let approvals = approvals::pending(log, &then, at, Limit::default()).await?.items;
        let now = log.rebuild().await?.state;
        let unresolved = recovery::unresolved(log, &now, Limit::default()).await?;
        Ok(Self {
            seq,
            at,
            start,
            interrupted,
            kept,
            approvals,
            paused: now.paused.is_some(),
            unresolved,
        })
    }

    pub fn lines(&self) -> Vec<String> {
        let GatewayStarted { build, after, snapshot, replayed, found, standby, .. } = &self.start;
        let (seq, at, after) =
            (self.seq, describe::local_time(self.at), describe::previous_run(*after));
        let source = match snapshot {
            Some(seq) => format!("after snapshot {seq}"),
            None if *standby => "after those that it had followed as a standby".to_owned(),
            None => "from the start of the log".to_owned(),
        };
        let mut lines = vec![
            format!("started   {at}, {after} (event {seq}, build {build})"),
            format!("replayed  {} {source}", describe::count(*replayed, "event", "events")),
            format!("found     {}", describe::live_work(found)),
        ];
        let labelled =
            |label: &'static str| move |item| format!("{label:<9} {}", summary_line(item));
        lines.extend(self.interrupted.iter().map(labelled("resumed")));
        lines.extend(self.kept.iter().map(labelled("kept")));
        let entries = self.approvals.iter().map(report::approvals::entry);
        lines.extend(entries.map(|it| format!("waiting   {}", it.replace('\n', "\n        "))));
        lines.extend(self.unresolved.items.iter().map(labelled("open")));
        let hints = [
            (
                self.unresolved.items.iter().any(|item| item.kind == "log.restored"),
                "Erase and revoke again whatever you had since the backup. A turn that was open in it may have finished already.",
            ),
            (self.unresolved.more, "There are more; see `clawtrail recovery list --limit N`."),
            (
                !self.unresolved.items.is_empty(),
                "Close each with `clawtrail recovery resolve EVENT`, or let a parked turn `retry`.",
            ),
            (
                self.paused,
                "The gateway is paused. `clawtrail recovery --plan` shows what `clawtrail resume` would do.",
            ),
        ];
        lines
            .extend(hints.into_iter().filter(|(holds, _)| *holds).map(|(_, hint)| hint.to_owned()));
        lines
    }
}

/// An event commits with all that it decides, so those follow it and share its time.
async fn decided_with(
    log: &Log,
    (seq, at): (Seq, Timestamp),
    start: Seq,
) -> Result<Vec<EventSummary>, LogError> {
    let (mut rest, mut found) = (Filter::after(seq), Vec::new());
    while let Some(events) = log.next_page(&mut rest).await? {
        let records = events.iter().map(|event| &event.record).take_while(|record| record.at == at);
        found
            .extend(records.filter(|record| record.inputs.contains(&start)).map(describe::summary));
        if events.last().is_some_and(|last| last.record.at > at) {
            break;
        }
    }
    Ok(found)
}
