//! What a conversation's log shows, and whether that is good enough.

use std::time::Duration;

use clawtrail::log::Stored;
use clawtrail::schemas::events::{CompactionFailure, FailureReason, TurnOutcome, Usage};
use clawtrail::schemas::{Event, ModelRef};

use crate::conversation::SERVERS;
use crate::messages::{IDENTIFIERS, TURNS};

#[derive(Default)]
pub struct Figures {
    api: &'static str,
    /// One for each server.
    answers: [usize; 2],
    calls: [usize; 2],
    failed_calls: usize,
    compactions: usize,
    summaries_rejected: usize,
    overflows: usize,
    usage: Usage,
    identifiers_kept: usize,
    time: Duration,
}

impl Figures {
    pub fn of(api: &'static str, events: &[Stored], context: &str, time: Duration) -> Self {
        let identifiers_kept = IDENTIFIERS.iter().filter(|id| context.contains(*id)).count();
        let mut figures = Self { api, identifiers_kept, time, ..Self::default() };
        events.iter().for_each(|event| figures.count(&event.record.event));
        figures
    }

    fn count(&mut self, event: &Event) {
        match event {
            Event::ModelRequested(requested) => self.calls[server(&requested.model)] += 1,
            Event::ModelFailed(failed) => {
                self.failed_calls += 1;
                self.overflows += usize::from(failed.reason == FailureReason::ContextOverflow);
            }
            Event::CompactionCompleted(_) => self.compactions += 1,
            Event::CompactionFailed(failed) => {
                use CompactionFailure::{Empty, NoShrink};
                self.summaries_rejected += usize::from(matches!(failed.reason, Empty | NoShrink));
            }
            Event::TurnEnded(ended) => {
                self.usage += ended.usage;
                let is_answered = ended.outcome == TurnOutcome::Completed && ended.reply.is_some();
                if let Some(model) = ended.model.as_ref().filter(|_| is_answered) {
                    self.answers[server(model)] += 1;
                }
            }
            _ => {}
        }
    }

    fn answered(&self) -> usize {
        self.answers.iter().sum()
    }

    pub fn faults(&self) -> Vec<String> {
        let checks = [
            (self.answered() == TURNS, "a message got no answer from a model"),
            (self.answers.iter().all(|count| *count > 0), "one of the servers never answered"),
            (self.compactions > 0, "the conversation was never compacted"),
            (self.usage.cached > 0, "no cached tokens were recorded"),
            (self.identifiers_kept == IDENTIFIERS.len(), "an identifier of turn 1 was lost"),
        ];
        let failed = checks.into_iter().filter(|(holds, _)| !holds);
        failed.map(|(_, fault)| format!("over {}, {fault}", self.api)).collect()
    }
}

fn server(model: &ModelRef) -> usize {
    SERVERS.iter().position(|name| *name == model.provider()).unwrap()
}

pub fn print_table(runs: &[Figures]) {
    let row = |name: &str, cell: fn(&Figures) -> String| {
        let cells: String = runs.iter().map(|run| format!("{:>20}", cell(run))).collect();
        println!("{name:<30}{cells}");
    };
    row("", |run| run.api.to_owned());
    row("Turns answered", |run| format!("{} of {TURNS}", run.answered()));
    row("Compactions", |run| run.compactions.to_string());
    row("Summaries rejected", |run| run.summaries_rejected.to_string());
    row("Overflows", |run| run.overflows.to_string());
    row("Tokens in", |run| (run.usage.total() - run.usage.output).to_string());
    row("  of which cached", |run| run.usage.cached.to_string());
    row("Tokens out", |run| run.usage.output.to_string());
    row("Calls to the first server", |run| run.calls[0].to_string());
    row("Calls to the second server", |run| run.calls[1].to_string());
    row("Calls that failed", |run| run.failed_calls.to_string());
    row("Identifiers of turn 1 kept", |run| {
        format!("{} of {}", run.identifiers_kept, IDENTIFIERS.len())
    });
    row("Time", |run| format!("{} s", run.time.as_secs()));
}
