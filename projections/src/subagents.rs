//! The `SubagentRegistry`: every run from its spawn until its parent has read the result.

use std::time::Duration;

use clawtrail_schemas::events::RunStatus;
use clawtrail_schemas::{Event, Origin, Record, RunId, Seq, SessionKey, Timestamp};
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
    pub deadline: Timestamp,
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
    pub fn children(&self, parent: &SessionKey) -> impl Iterator<Item = &Run> {
        let children = self.children.get(parent).into_iter().flatten();
        children.filter_map(|child| self.runs.get(child))
    }

    pub fn spawns_for(&self, message: Seq) -> u32 {
        self.spawns.get(&message).copied().unwrap_or(0)
    }

    /// In no particular order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&SessionKey, &Run)> {
        self.runs.iter()
    }

    pub(crate) fn apply(&mut self, session: &SessionKey, record: &Record) {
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
                    announce: None,
                };
                *self.spawns.entry(run.origin.message).or_default() += 1;
                self.children.entry(run.parent.clone()).or_default().push(session.clone());
                self.runs.insert(session.clone(), run);
            }
            Event::TurnStarted(_) => {
                self.set_status(session, RunStatus::Running);
                self.forget_announced(session, record);
            }
            Event::TurnEnded(ended) if ended.settled && !self.runs.contains_key(session) => {
                self.spawns.remove(&ended.message);
            }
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
        self.runs.values_mut().for_each(|run| run.deadline = run.deadline + by);
    }

    fn set_status(&mut self, child: &SessionKey, status: RunStatus) {
        if let Some(run) = self.runs.get_mut(child) {
            run.status = status;
        }
    }

    fn forget_announced(&mut self, parent: &SessionKey, turn_started: &Record) {
        let Some(children) = self.children.get_mut(parent) else { return };
        let is_read = |seq| turn_started.cause == Some(seq) || turn_started.inputs.contains(&seq);
        children.retain(|child| {
            let announced = self.runs.get(child).and_then(|run| run.announce).is_some_and(is_read);
            if announced {
                self.runs.remove(child);
            }
            !announced
        });
        if children.is_empty() {
            self.children.remove(parent);
        }
    }
}
