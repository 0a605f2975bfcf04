//! A session's turns, each as a waterfall.

use std::io;

use clawtrail_schemas::Timestamp;
use clawtrail_schemas::events::code;
use clawtrail_schemas::rpc::{TraceSpan, TraceView, TurnTrace};

use crate::cli::terminal::{remark, say, say_table};
use crate::describe;

const BAR_WIDTH: u128 = 30;

pub(super) fn show(trace: &TraceView) -> io::Result<()> {
    trace.turns.iter().try_for_each(show_turn)?;
    if let Some(next) = trace.next {
        remark(&format!("there are earlier turns; pass --until {next}"));
    }
    Ok(())
}

fn show_turn(TurnTrace { messages, spans }: &TurnTrace) -> io::Result<()> {
    let Some(began) = spans.iter().map(|span| span.at).min() else { return Ok(()) };
    let ends = spans.iter().map(|span| span.end.as_ref().map_or(span.at, |end| end.at));
    let ended = ends.max().unwrap_or(began);
    let asked = super::start_of(messages.first().map(|entry| &entry.text));
    say(format!("{}{asked}", describe::local_time(began)))?;
    say_table(&Vec::from_iter(spans.iter().map(|span| row(span, began, ended))))?;
    say("")
}

fn row(span: &TraceSpan, began: Timestamp, ended: Timestamp) -> [String; 5] {
    let whole = ended.since(began).as_millis().max(1);
    let column = |at: Timestamp| (at.since(began).as_millis() * (BAR_WIDTH - 1) / whole) as usize;
    let (from, to) = (column(span.at), column(span.end.as_ref().map_or(ended, |end| end.at)));
    let bar = " ".repeat(from) + &"█".repeat(to.saturating_sub(from) + 1);
    let (took, outcome) = match &span.end {
        Some(end) => (describe::duration(end.at.since(span.at)), end.outcome.clone()),
        None => (String::new(), "no end seen".to_owned()),
    };
    [format!("{:>6}", span.seq), format!("{} {}", code(&span.kind), span.label), bar, took, outcome]
}
