//! A turn as a state machine: model, tools, model, and so on until there is an answer.

use clawtrail_schemas::events::{Lane, ToolOutcome, TurnStarted, Usage};
use clawtrail_schemas::{Event, EventId, ModelRef, Origin, ProfileId, Record, Seq, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Squeeze, Tries};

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
    /// For its next reply.
    tries: Tries,
    pub squeeze: Squeeze,
    /// The `compaction.requested` that it serves, in place of answering anything.
    pub compacts_for: Option<Seq>,
    /// Whether a tool's outcome has been lost.
    pub in_doubt: bool,
    pub yielded: bool,
    /// Its latest call, and the model of its latest reply.
    pub asked: Option<Asked>,
    pub answered_by: Option<ModelRef>,
    /// A window that a provider has named.
    pub window: Option<(ModelRef, u32)>,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    pub model: ModelRef,
    pub profile: ProfileId,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Step {
    NeedsModel { not_before: Timestamp },
    Model,
    NeedsTool(Calls),
    Tool { calls: Calls, side_effects: bool },
    Answered,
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
            tries: Tries::default(),
            squeeze: Squeeze::default(),
            compacts_for: record.cause.filter(|_| started.compacts),
            in_doubt: false,
            asked: None,
            answered_by: None,
            window: None,
            usage: Usage::default(),
        }
    }

    pub fn calls(&self) -> Option<Calls> {
        match self.step {
            Step::NeedsTool(calls) | Step::Tool { calls, .. } => Some(calls),
            _ => None,
        }
    }

    /// For the summary that it is writing, or else for its next reply.
    pub fn tries(&self) -> &Tries {
        self.squeeze.compacting.as_ref().map_or(&self.tries, |compacting| &compacting.tries)
    }

    pub(crate) fn tries_mut(&mut self) -> &mut Tries {
        self.squeeze.compacting.as_mut().map_or(&mut self.tries, |compacting| &mut compacting.tries)
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        let needs_model = Step::NeedsModel { not_before: record.at };
        self.last = record.seq;
        self.tries_mut().apply(record);
        self.squeeze.apply(record);
        self.step = match (&record.event, self.calls()) {
            (Event::ModelRequested(requested), _) => {
                let (model, profile) = (requested.model.clone(), requested.profile.clone());
                self.asked = Some(Asked { model, profile });
                Step::Model
            }
            (Event::ModelResponded(responded), _) if responded.summary => {
                self.usage += responded.usage;
                needs_model
            }
            (Event::ModelResponded(responded), _) => {
                self.replies += 1;
                self.usage += responded.usage;
                self.answered_by = self.asked.as_ref().map(|asked| asked.model.clone());
                let (reply, reply_id) = (record.seq, record.id);
                match responded.calls {
                    0 => Step::Answered,
                    count => Step::NeedsTool(Calls { reply, reply_id, next: 0, count }),
                }
            }
            (Event::ModelFailed(failed), _) => {
                self.usage += failed.usage;
                if let Some(window) = failed.window {
                    self.window = Some((failed.model.clone(), window));
                }
                Step::NeedsModel { not_before: failed.retry_at.unwrap_or(record.at) }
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
