//! What a read found, as lines for a person or for a script.

pub(super) mod approvals;
pub(super) mod channels;
pub(super) mod checkpoints;
pub(super) mod cooldowns;
pub(super) mod cron;
pub(super) mod recovery;
pub(super) mod state;
pub(super) mod tokens;
mod trace;
mod usage;
pub(super) mod why;
pub(super) mod workload;

use std::io;

use clawtrail_schemas::events::{PairedSender, code};
use clawtrail_schemas::rpc::{
    CompactionTrouble, DeliveryView, EventSummary, Listing, PairingStatus, PairingView, RunView,
    SessionSummary, SessionView,
};
use serde::Serialize;

use super::terminal::{remark, say, say_json};
use crate::describe::{self, count, local_time};
use crate::operations::Report;

const START_CHARS_MAX: usize = 72;

pub(super) fn print(report: &Report, json: bool) -> io::Result<()> {
    match report {
        Report::Sessions(sessions) => list(sessions, json, "sessions", session_line),
        Report::Runs(runs) => {
            let mut root = None;
            list(runs, json, "runs", |run| {
                let parent = &run.parent_session_key;
                let is_new_root = !parent.is_subagent() && root.replace(parent) != Some(parent);
                let heading = if is_new_root { format!("{parent}\n") } else { String::new() };
                heading + &run_line(run)
            })
        }
        Report::Deliveries(deliveries) => {
            list(deliveries, json, "dead or pending deliveries", delivery_line)
        }
        Report::Approvals(open) => list(open, json, "commands waiting", approvals::entry),
        Report::Allowed(all) => list(all, json, "commands always allowed", approvals::entry),
        Report::Pairing(senders) => list(senders, json, "requests or approvals", pairing_line),
        Report::Channels(all) => list(all, json, "accounts that keep a connection", channels::line),
        Report::Checkpoints(points) => list(points, json, "checkpoints", checkpoints::line),
        Report::Cooldowns(keys) => list(keys, json, "resting keys", cooldowns::line),
        Report::Jobs(jobs) => list(jobs, json, "jobs", cron::line),
        Report::JobRuns(runs) => list(runs, json, "runs", cron::run_line),
        Report::Tokens(named) => list(named, json, "named tokens", tokens::line),
        Report::Unresolved(items) => {
            list(items, json, "parked turns or unknown outcomes", summary_line)
        }
        Report::Usage(usage) => usage::print(usage, json),
        _ if json => say_json(report),
        Report::Why(why) => why::lines(why).iter().try_for_each(say),
        Report::Events(page) => page.items.iter().map(summary_line).try_for_each(say),
        Report::Recovery(last) => recovery::lines(last).iter().try_for_each(say),
        Report::Trace(turns) => trace::show(turns),
        Report::State(state) => state::show(state),
        Report::Session(session) => show_session(session),
        Report::Job(job) => cron::show(job),
        Report::CronStatus(status) => cron::show_status(status),
        Report::Cooldown(key) => cooldowns::show(key),
        Report::Approval(request) => approvals::show(request),
        Report::Run(run) => show_run(run),
        Report::Delivery(delivery) => show_delivery(delivery),
    }
}

fn list<'a, Item: Serialize>(
    listing: &'a Listing<Item>,
    json: bool,
    what: &str,
    mut line: impl FnMut(&'a Item) -> String,
) -> io::Result<()> {
    for item in &listing.items {
        if json { say_json(item)? } else { say(line(item))? }
    }
    if listing.more {
        remark("there are more; pass a higher --limit");
    } else if listing.items.is_empty() && !json {
        remark(&format!("there are no {what}"));
    }
    Ok(())
}

pub(super) fn summary_line(EventSummary { seq, session, summary, .. }: &EventSummary) -> String {
    let session = session.as_ref().map(|key| format!("{key}: ")).unwrap_or_default();
    format!("{session}{summary} (event {seq})")
}

fn session_line(session: &SessionSummary) -> String {
    format!("{}  {}  {}", local_time(session.updated_at), session.session_key, activity(session))
}

fn activity(session: &SessionSummary) -> String {
    let SessionSummary { running, queued, active_subagents: subagents, .. } = *session;
    let parts = [
        running.then(|| "in a turn".to_owned()),
        (queued > 0).then(|| format!("{queued} queued")),
        (subagents > 0).then(|| count(subagents as u64, "subagent", "subagents")),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { "idle".to_owned() } else { parts.join(", ") }
}

fn run_line(run: &RunView) -> String {
    let indent = "  ".repeat(run.depth as usize);
    let (agent, about) = (run.child_session_key.agent(), run.label.as_ref().or(run.task.as_ref()));
    format!("{indent}{}  {:<8}  {agent}{}", run.run_id, code(&run.status), start_of(about))
}

fn delivery_line(delivery: &DeliveryView) -> String {
    let DeliveryView { id, since, address, detail, .. } = delivery;
    let (since, standing, detail) =
        (local_time(*since), standing(delivery), start_of(detail.as_ref()));
    format!("{id:>6}  {since}  {standing:<15}  {}{detail}", describe::address(address))
}

fn standing(delivery: &DeliveryView) -> String {
    let reason = delivery.reason.as_ref().map(|reason| format!(" ({reason})"));
    code(&delivery.status) + &reason.unwrap_or_default()
}

fn pairing_line(PairingView { sender, status }: &PairingView) -> String {
    let PairedSender { channel, account_id, sender_id } = sender;
    let who = format!("{sender_id} on {channel}/{account_id}");
    match status {
        PairingStatus::Pending { code, expires_at } => {
            format!("{code}  {who}, until {}", local_time(*expires_at))
        }
        PairingStatus::Approved => format!("approved  {who}"),
    }
}

fn show_session(session: &SessionView) -> io::Result<()> {
    field("session", Some(&session.summary.session_key))?;
    field("now", Some(activity(&session.summary)))?;
    field("updated", Some(local_time(session.summary.updated_at)))?;
    field("model", session.model.as_ref())?;
    field("route", session.last_route.as_ref().map(describe::address))?;
    field("context", Some(count(session.context_tokens, "token", "tokens")))?;
    let summary = |seq| format!("event {seq} stands in for earlier history, which --all shows");
    field("summary", session.summary_seq.map(summary))?;
    field("trouble", session.failed_compactions.as_ref().map(compaction_trouble))?;
    let earlier = Some(session.earlier_messages as u64).filter(|earlier| *earlier > 0);
    field("left out", earlier.map(|earlier| count(earlier, "earlier entry", "earlier entries")))?;
    for entry in &session.messages {
        say(format!("\n{} (event {})", entry.role, entry.seq))?;
        let calls =
            entry.calls.iter().map(|call| format!("calls {} {}", call.name, call.arguments));
        let images = entry
            .images
            .iter()
            .map(|image| format!("[{}, {} bytes]", image.media_type, image.bytes));
        // Indented, so that no text can pass for another speaker's entry.
        for text in std::iter::once(entry.text.clone()).chain(images).chain(calls) {
            text.lines().try_for_each(|line| say(format!("  {line}")))?;
        }
    }
    Ok(())
}

fn compaction_trouble(trouble: &CompactionTrouble) -> String {
    let failed = count(trouble.count.into(), "compaction has", "compactions have");
    let (at, reason) = (local_time(trouble.last_at), trouble.last_reason);
    format!("{failed} failed, last at {at}, as {reason}")
}

fn show_run(run: &RunView) -> io::Result<()> {
    field("run", Some(run.run_id))?;
    field("label", run.label.as_ref())?;
    field("status", Some(code(&run.status)))?;
    field("session", Some(&run.child_session_key))?;
    field("parent", Some(&run.parent_session_key))?;
    field("model", Some(&run.model))?;
    field("spawned", Some(local_time(run.registered_at)))?;
    field("took", run.duration_ms.map(|duration| format!("{duration} ms")))?;
    field("task", run.task.as_ref())?;
    field("result", run.result.as_ref())
}

fn show_delivery(delivery: &DeliveryView) -> io::Result<()> {
    field("delivery", Some(delivery.id))?;
    field("status", Some(standing(delivery)))?;
    field("reported", delivery.reported.as_ref().map(code))?;
    field("since", Some(local_time(delivery.since)))?;
    field("to", Some(describe::address(&delivery.address)))?;
    field("session", delivery.session_key.as_ref())?;
    field("attempts", delivery.attempts)?;
    field("next try", delivery.not_before.map(local_time))?;
    field("failure", delivery.detail.as_ref())?;
    field("text", delivery.text.as_ref())
}

/// Further lines of the value stay in its column.
fn field(name: &str, value: Option<impl ToString>) -> io::Result<()> {
    let Some(value) = value else { return Ok(()) };
    say(format!("{name:<9} {}", value.to_string().replace('\n', "\n          ")))
}

fn start_of(text: Option<&String>) -> String {
    let start = text.map(|text| describe::start_of(text, START_CHARS_MAX));
    start.filter(|start| !start.is_empty()).map(|start| format!(": {start}")).unwrap_or_default()
}
