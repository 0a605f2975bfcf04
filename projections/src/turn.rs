//! A turn as a state machine: model, tools, model, and so on until there is an answer.

use clawtrail_schemas::events::{FailureReason, Lane, ToolOutcome, TurnStarted, Usage};
use clawtrail_schemas::{Event, EventId, ModelRef, Origin, Record, Seq, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: Seq,
    pub lane: Lane,
    pub origin: Origin,
    /// Further messages that it has read.
    pub others: Vec<Seq>,
    pub started_at: Timestamp,
    pub deadline: Timestamp,
    pub step: Step,
    /// Its latest event: the start of a step in flight, or else the cause of the next.
    pub last: Seq,
    pub replies: u32,
    /// Calls made, and calls failed, since the last reply.
    pub attempts: u32,
    pub failures: u32,
    /// Whether a tool's outcome has been lost.
    pub in_doubt: bool,
    pub yielded: bool,
    pub model: Option<ModelRef>,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Step {
    NeedsModel { not_before: Timestamp },
    Model,
    NeedsTool(Calls),
    Tool { calls: Calls, side_effects: bool },
    Answered,
    Failed(FailureReason),
}

/// The tool calls of one reply, and how far the turn has got with them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Calls {
    pub reply: Seq,
    pub reply_id: EventId,
    pub next: u32,
    pub count: u32,
}

impl Turn {
    pub(crate) fn start(record: &Record, started: &TurnStarted, origin: Origin) -> Self {
        Self {
            id: record.seq,
            lane: started.lane,
            origin,
            others: Vec::new(),
            yielded: false,
            started_at: record.at,
            deadline: started.deadline,
            step: Step::NeedsModel { not_before: record.at },
            last: record.seq,
            replies: 0,
            attempts: 0,
            failures: 0,
            in_doubt: false,
            model: None,
            usage: Usage::default(),
        }
    }

    pub fn calls(&self) -> Option<Calls> {
        match self.step {
            Step::NeedsTool(calls) | Step::Tool { calls, .. } => Some(calls),
            _ => None,
        }
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        let needs_model = Step::NeedsModel { not_before: record.at };
        self.last = record.seq;
        self.step = match (&record.event, self.calls()) {
            (Event::ModelRequested(requested), _) => {
                self.attempts = requested.attempt;
                self.model = Some(requested.model.clone());
                Step::Model
            }
            (Event::ModelResponded(responded), _) => {
                self.replies += 1;
                (self.attempts, self.failures) = (0, 0);
                self.usage += responded.usage;
                let (reply, reply_id) = (record.seq, record.id);
                match responded.calls {
                    0 => Step::Answered,
                    count => Step::NeedsTool(Calls { reply, reply_id, next: 0, count }),
                }
            }
            (Event::ModelFailed(failed), _) => {
                self.failures += 1;
                match failed.retry_at {
                    Some(not_before) => Step::NeedsModel { not_before },
                    None => Step::Failed(failed.reason),
                }
            }
            (Event::ModelInterrupted(_), _) => needs_model,
            (Event::ToolStarted(started), Some(calls)) => {
                Step::Tool { calls, side_effects: started.side_effects }
            }
            (Event::ToolFinished(finished), Some(calls)) => {
                self.yielded |= finished.outcome == ToolOutcome::Yielded;
                self.in_doubt |= finished.outcome == ToolOutcome::Unknown;
                match finished.call.saturating_add(1) {
                    next if next < calls.count => Step::NeedsTool(Calls { next, ..calls }),
                    _ => needs_model,
                }
            }
            _ => self.step,
        };
    }
}
