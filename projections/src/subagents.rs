//! The `SubagentRegistry`: every run from its spawn until its parent has read the result.

use std::time::Duration;

use clawtrail_schemas::events::{Lane, RunStatus, Usage};
use clawtrail_schemas::{Event, ModelRef, Origin, Record, RunId, Seq, SessionKey, Timestamp};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct SubagentRegistry {
    /// By the child's session.
    runs: HashMap<SessionKey, Run>,
    /// Each parent's children, oldest first.
    children: HashMap<SessionKey, Vec<SessionKey>>,
    /// How many runs each unsettled message has led to.
    spawns: HashMap<Seq, u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub parent: SessionKey,
    pub depth: u32,
    pub origin: Origin,
    pub status: RunStatus,
    pub registered_at: Timestamp,
    pub deadline: Option<Timestamp>,
    pub quiet: bool,
    /// The last that it called, and what its turns have used.
    pub model: ModelRef,
    pub usage: Usage,
    /// Where its result waits in the parent's queue.
    pub announce: Option<Seq>,
}

impl Run {
    pub fn is_active(&self) -> bool {
        matches!(self.status, RunStatus::Pending | RunStatus::Running)
    }
}

impl SubagentRegistry {
    pub fn run(&self, child: &SessionKey) -> Option<&Run> {
        self.runs.get(child)
    }

    /// The runs of `parent` whose results it has not read yet.
    pub fn children(&self, parent: &SessionKey) -> impl Iterator<Item = (&SessionKey, &Run)> {
        let children = self.children.get(parent).into_iter().flatten();
        children.filter_map(|child| self.runs.get_key_value(child))
    }

    pub fn spawns_for(&self, message: Seq) -> u32 {
        self.spawns.get(&message).copied().unwrap_or(0)
    }

    /// In no particular order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&SessionKey, &Run)> {
        self.runs.iter()
    }

    /// Whether work on this message, in this session, is for a parent and not for a person.
    pub fn serves(&self, session: &SessionKey, message: Seq) -> bool {
        self.run(session).is_some_and(|run| run.origin.message == message)
    }

    pub(crate) fn apply(&mut self, session: &SessionKey, record: &Record) {
        for (message, settled) in record.answer().iter().flat_map(|answer| answer.messages()) {
            if settled && !self.serves(session, message) {
                self.spawns.remove(&message);
            }
        }
        match &record.event {
            Event::SubagentRegistered(registered) => {
                let run = Run {
                    id: registered.run,
                    parent: registered.parent.clone(),
                    depth: registered.depth,
                    origin: registered.origin.clone(),
                    status: RunStatus::Pending,
                    registered_at: record.at,
                    deadline: registered.deadline,
                    quiet: registered.quiet,
                    model: registered.model.clone(),
                    usage: Usage::default(),
                    announce: None,
                };
                *self.spawns.entry(run.origin.message).or_default() += 1;
                self.children.entry(run.parent.clone()).or_default().push(session.clone());
                self.runs.insert(session.clone(), run);
            }
            Event::TurnStarted(started) => {
                if started.lane == Lane::Subagent {
                    self.set_status(session, RunStatus::Running);
                }
                let is_read = |seq| record.cause == Some(seq) || record.inputs.contains(&seq);
                self.forget_children(session, |_, run| run.announce.is_some_and(is_read));
            }
            Event::TurnEnded(ended) => {
                let run = self.runs.get_mut(session);
                if let Some(run) = run.filter(|run| run.origin.message == ended.message) {
                    run.usage += ended.usage;
                    ended.model.iter().for_each(|model| run.model.clone_from(model));
                }
            }
            Event::AnnounceSkipped(skipped) => {
                self.forget_children(session, |child, _| *child == skipped.child)
            }
            Event::SessionStopped(_) => self.forget_children(session, |_, _| true),
            Event::SubagentEnded(ended) => self.set_status(session, ended.status),
            Event::AnnounceQueued(announce) => {
                if let Some(run) = self.runs.get_mut(&announce.child) {
                    run.announce = Some(record.seq);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn extend_deadlines(&mut self, by: Duration) {
        self.runs
            .values_mut()
            .for_each(|run| run.deadline = run.deadline.map(|deadline| deadline + by));
    }

    fn set_status(&mut self, child: &SessionKey, status: RunStatus) {
        if let Some(run) = self.runs.get_mut(child) {
            run.status = status;
        }
    }

    fn forget_children(&mut self, parent: &SessionKey, which: impl Fn(&SessionKey, &Run) -> bool) {
        let Some(children) = self.children.get_mut(parent) else { return };
        children.retain(|child| {
            let is_over = self.runs.get(child).is_some_and(|run| which(child, run));
            if is_over {
                self.runs.remove(child);
            }
            !is_over
        });
        if children.is_empty() {
            self.children.remove(parent);
        }
    }
}
