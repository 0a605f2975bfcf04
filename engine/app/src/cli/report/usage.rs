//! Tokens and cost, as a table.

use std::io;

use clawtrail_schemas::events::code;
use clawtrail_schemas::rpc::{UsageFigures, UsageRow, UsageView};

use crate::cli::terminal::{Align, remark, say, say_aligned, say_json};
use crate::describe::count;

const HEADINGS: [&str; 8] =
    ["CALLS", "FAILED", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "CACHE HITS", "COST"];

pub(super) fn print(usage: &UsageView, json: bool) -> io::Result<()> {
    if json {
        return usage.rows.items.iter().try_for_each(say_json);
    }
    if usage.rows.items.is_empty() {
        remark("there are no such model calls");
        return Ok(());
    }
    let headings = usage.by.iter().map(|by| code(by).to_uppercase());
    let mut table = vec![headings.chain(HEADINGS.map(str::to_owned)).collect::<Vec<_>>()];
    for UsageRow { group, figures } in &usage.rows.items {
        table.push(usage.by.iter().map(|by| group.name(*by)).chain(cells(figures)).collect());
    }
    let mut total = vec!["total".to_owned()];
    total.resize(usage.by.len(), String::new());
    total.extend(cells(&usage.total));
    table.push(total);
    say_aligned(&table, |column| if column < usage.by.len() { Align::Left } else { Align::Right })?;
    tell_of_unpriced(usage)
}

fn cells(figures: &UsageFigures) -> [String; HEADINGS.len()] {
    let cost = match (figures.cost, figures.cost_at_least) {
        (Some(cost), _) => format!("{cost:.4}"),
        (None, Some(part)) => format!("at least {part:.4}"),
        (None, None) => "no price".to_owned(),
    };
    [
        grouped(figures.calls),
        grouped(figures.failed_calls),
        grouped(figures.input),
        grouped(figures.output),
        grouped(figures.cache_read),
        grouped(figures.cache_write),
        figures.cache_hit_rate.map_or("-".to_owned(), |rate| format!("{:.1}%", rate * 100.0)),
        cost,
    ]
}

fn tell_of_unpriced(usage: &UsageView) -> io::Result<()> {
    if usage.unpriced_models.is_empty() {
        return Ok(());
    }
    let calls = count(usage.total.unpriced_calls, "call has", "calls have");
    let models: Vec<_> = usage.unpriced_models.iter().map(ToString::to_string).collect();
    say(format!("\n{calls} no price: {}.", models.join(", ")))?;
    say(
        "Give the model a `cost` in models.providers; once a gateway loads it, it prices the past too.",
    )
}

/// `1234567` as `1,234,567`.
fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
