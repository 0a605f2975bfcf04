//! A turn as a state machine: model, tools, model, and so on until there is an answer.

use clawtrail_schemas::events::{ApprovalOutcome, Lane, ToolOutcome, TurnStarted, Usage};
use clawtrail_schemas::{
    ApprovalId, Event, EventId, ModelRef, Origin, ProfileId, Record, Seq, Timestamp,
};
use serde::{Deserialize, Serialize};

use crate::{Claim, Crashes, Holder, Squeeze, Tries};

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
    pub last_at: Timestamp,
    /// Of its latest step.
    pub holder: Holder,
    pub crashes: Crashes,
    pub replies: u32,
    /// For its next reply.
    tries: Tries,
    pub squeeze: Squeeze,
    /// The `compaction.requested` that it serves, in place of answering anything.
    pub compacts_for: Option<Seq>,
    /// Whether a tool's outcome has been lost.
    pub in_doubt: bool,
    pub yielded: bool,
    /// The one that its present call has asked for.
    pub approval: Option<Approval>,
    /// Since when it has held no slot: it waits for a person, after them for a slot, or for an operator.
    pub parked_at: Option<Timestamp>,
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub id: ApprovalId,
    pub request: Seq,
    pub outcome: Option<ApprovalOutcome>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Step {
    NeedsModel {
        not_before: Timestamp,
    },
    Model,
    NeedsTool(Calls),
    /// The call's command is being read.
    Examining(Calls),
    AwaitingApproval {
        calls: Calls,
        expires_at: Timestamp,
    },
    Tool {
        calls: Calls,
        side_effects: bool,
    },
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
            approval: None,
            parked_at: None,
            started_at: record.at,
            deadline: started.deadline,
            step: Step::NeedsModel { not_before: record.at },
            last: record.seq,
            last_at: record.at,
            holder: Holder::default(),
            crashes: Crashes::default(),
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
            Step::NeedsTool(calls)
            | Step::Examining(calls)
            | Step::AwaitingApproval { calls, .. }
            | Step::Tool { calls, .. } => Some(calls),
            Step::NeedsModel { .. } | Step::Model | Step::Answered => None,
        }
    }

    /// Whether a step has been recorded, and its result has not.
    pub fn is_in_flight(&self) -> bool {
        matches!(self.step, Step::Model | Step::Examining(_) | Step::Tool { .. })
    }

    /// Whether the result of this step is wanted.
    pub fn awaits(&self, step: Seq) -> bool {
        self.last == step && self.is_in_flight() && self.lost_by().is_none()
    }

    /// The event since which its step in flight is an orphan, if it is one.
    pub fn lost_by(&self) -> Option<Seq> {
        let Holder::Lost { by, .. } = self.holder else { return None };
        self.is_in_flight().then_some(by)
    }

    pub fn claim(&self) -> Option<&Claim> {
        let Holder::Runner(claim) = &self.holder else { return None };
        self.is_in_flight().then_some(claim)
    }

    /// Whether its step in flight is one that must never run again.
    pub fn may_have_had_an_effect(&self) -> bool {
        matches!(self.step, Step::Tool { side_effects: true, .. }) && self.holder.may_have_begun()
    }

    pub(crate) fn meet_crash(&mut self, is_alone: bool) {
        self.crashes.meet(is_alone, self.step != Step::Model);
    }

    /// It leaves the step what it is, and only says who has it.
    pub(crate) fn follow_claim(&mut self, record: &Record) {
        self.holder.apply(record);
        self.last_at = record.at;
        if let Event::StepLapsed(lapsed) = &record.event
            && !lapsed.declined
        {
            self.meet_crash(lapsed.alone);
        }
    }

    pub(crate) fn slots(&self) -> u32 {
        self.parked_at.is_none().into()
    }

    /// The wait for a person does not count against the deadline.
    fn follow_approval(&mut self, record: &Record) {
        match &record.event {
            Event::ApprovalRequested(requested) => {
                let (id, request) = (requested.id.clone(), record.seq);
                self.approval = Some(Approval { id, request, outcome: None });
                self.parked_at = Some(record.at);
                return;
            }
            Event::ApprovalResolved(resolved) => {
                self.approval.iter_mut().for_each(|it| it.outcome = Some(resolved.outcome));
                return;
            }
            Event::TurnParked(_) => return self.parked_at = Some(record.at),
            Event::ToolFinished(_) => self.approval = None,
            _ => {}
        }
        if let Some(parked_at) = self.parked_at.take_if(|_| self.crashes.parked.is_none()) {
            self.deadline = self.deadline + record.at.since(parked_at);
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
        (self.last, self.last_at) = (record.seq, record.at);
        self.holder.apply(record);
        self.crashes.apply(record);
        self.tries_mut().apply(record);
        self.squeeze.apply(record);
        self.follow_approval(record);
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
            (Event::ToolProposed(_), Some(calls)) => Step::Examining(calls),
            (Event::ApprovalRequested(requested), Some(calls)) => {
                Step::AwaitingApproval { calls, expires_at: requested.expires_at }
            }
            (Event::ApprovalResolved(_), Some(calls)) => Step::NeedsTool(calls),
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
