//! The live work at a moment, as lines for a person.

use std::io;

use clawtrail_schemas::Timestamp;
use clawtrail_schemas::events::code;
use clawtrail_schemas::rpc::{
    ConversationView, Listing, SessionWork, StateView, TurnStep, TurnView,
};

use super::{
    approvals, channels, cooldowns, cron, delivery_line, pairing_line, run_line, show_session,
};
use crate::cli::terminal::say;
use crate::describe::{address, duration, local_time};

pub(super) fn show(state: &StateView) -> io::Result<()> {
    say(format!("As it stood after event {}, at {}", state.seq, local_time(state.at)))?;
    let sections = [
        ("sessions at work", lines(&state.sessions, |session| work_line(session, state.at))),
        ("subagents", lines(&state.subagents, |run| run_line(run).replacen("  ", "", 1))),
        ("commands awaiting approval", lines(&state.approvals, approvals::entry)),
        ("unsent deliveries", lines(&state.deliveries, delivery_line)),
        ("accounts", lines(&state.channels, |it| channels::line(it).replace('\n', "\n  "))),
        ("jobs", lines(&state.jobs, cron::line)),
        ("failing keys", lines(&state.cooldowns, cooldowns::line)),
        ("pairings", lines(&state.pairings, pairing_line)),
        ("bound conversations", lines(&state.conversations, conversation_line)),
    ];
    let (empty, filled): (Vec<_>, Vec<_>) =
        sections.iter().partition(|(_, lines)| lines.is_empty());
    for (heading, lines) in filled {
        say(format!("\n{heading}"))?;
        lines.iter().try_for_each(|line| say(format!("  {line}")))?;
    }
    if !empty.is_empty() {
        let headings: Vec<_> = empty.iter().map(|(heading, _)| *heading).collect();
        say(format!("\nno {}", headings.join(", no ")))?;
    }
    let Some(session) = &state.session else { return Ok(()) };
    say("")?;
    show_session(session)
}

fn lines<Item>(listing: &Listing<Item>, line: impl Fn(&Item) -> String) -> Vec<String> {
    let more = listing.more.then(|| "… and more; pass a higher --limit".to_owned());
    listing.items.iter().map(line).chain(more).collect()
}

fn work_line(session: &SessionWork, now: Timestamp) -> String {
    let queue = session.queue.iter().map(|input| format!("{} {}", code(&input.kind), input.seq));
    let queue = Vec::from_iter(queue).join(", ");
    let queue = (!queue.is_empty()).then(|| format!("queued: {queue}"));
    let turn = session.turn.as_ref().map(|turn| turn_line(turn, now));
    format!("{}  {}", session.session_key, Vec::from_iter(turn.into_iter().chain(queue)).join("; "))
}

pub(in crate::cli) fn turn_line(turn: &TurnView, now: Timestamp) -> String {
    let step = match (turn.step, &turn.model) {
        (TurnStep::CallingModel, Some(model)) => format!("waits for {model}"),
        (TurnStep::NeedsModel | TurnStep::CallingModel, _) => "needs a model".to_owned(),
        (TurnStep::NeedsTool, _) => "is about to run a tool".to_owned(),
        (TurnStep::RunningTool, _) => "waits for a tool".to_owned(),
        (TurnStep::AwaitingApproval, _) => "waits for approval".to_owned(),
        (TurnStep::AwaitingRunner, _) => "waits for a runner".to_owned(),
        (TurnStep::Parked, _) => "is parked".to_owned(),
        (TurnStep::Answered, _) => "has its answer".to_owned(),
    };
    let purpose = if turn.compacting { ", to compact" } else { "" };
    let age = duration(now.since(turn.started_at));
    format!("turn {} for message {}, {age} old, {step}{purpose}", turn.id, turn.message)
}

fn conversation_line(bound: &ConversationView) -> String {
    format!("{} goes to {} (event {})", address(&bound.address), bound.session_key, bound.seq)
}
