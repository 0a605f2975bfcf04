//! All live work.

use std::time::Duration;

use clawtrail_schemas::events::{LiveWork, RunStatus};
use clawtrail_schemas::{Event, Record, Seq, SessionKey, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    Approvals, Channels, Conversations, Cooldowns, Deliveries, DeliveryStep, Doubts, InputKind,
    Jobs, Lanes, Pairing, Step, SubagentRegistry, Tokens,
};

/// Raise it whenever a fold or the shape of [`State`] or of a `Session` changes: older snapshots are then ignored.
pub const FOLD_VERSION: i32 = 9;

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The position of the last event folded in, and its time.
    pub head: Seq,
    pub at: Timestamp,
    /// The position of the latest `gateway.started`, and its time.
    pub started: Seq,
    pub started_at: Timestamp,
    /// Whether that gateway has since stopped in good order.
    pub stopped: bool,
    /// The version of the config in force.
    pub config: Seq,
    /// The latest event that may have taken a permission away.
    pub rights_changed: Seq,
    pub paused: Option<Pause>,
    pub doubts: Doubts,
    pub lanes: Lanes,
    pub subagents: SubagentRegistry,
    pub deliveries: Deliveries,
    pub conversations: Conversations,
    pub approvals: Approvals,
    pub pairing: Pairing,
    pub cooldowns: Cooldowns,
    pub tokens: Tokens,
    pub channels: Channels,
    pub jobs: Jobs,
}

/// Its `gateway.paused`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub seq: Seq,
    pub at: Timestamp,
}

impl State {
    pub fn apply(&mut self, record: &Record) {
        self.head = record.seq;
        self.at = record.at;
        match &record.event {
            Event::GatewayStarted(started) => {
                (self.started, self.stopped, self.config) = (record.seq, false, started.config);
                self.started_at = record.at;
                self.lanes.lose_steps(record);
                // A pause is made up for as a whole, when it ends.
                if self.paused.is_none() {
                    self.extend_deadlines(Duration::from_millis(started.downtime_ms));
                }
            }
            Event::LogRestored(_) => self.lanes.lose_steps(record),
            Event::GatewayPaused(_) => self.paused = Some(Pause { seq: record.seq, at: record.at }),
            Event::GatewayResumed(_) => {
                let length = self.paused.take().map(|pause| record.at.since(pause.at));
                self.extend_deadlines(length.unwrap_or_default());
            }
            Event::ConfigApplied(applied) => {
                (self.config, self.rights_changed) = (applied.config, record.seq)
            }
            Event::ApprovalRevoked(_) => self.rights_changed = record.seq,
            Event::GatewayStopped(_) => self.stopped = true,
            _ => {}
        }
        if let Some(session) = &record.session {
            self.lanes.apply(session, record);
            self.subagents.apply(session, record);
            self.conversations.apply(session, record);
            self.approvals.apply(session, record);
            self.jobs.apply(session, record);
        }
        self.deliveries.apply(record);
        self.pairing.apply(record);
        self.cooldowns.apply(record);
        self.tokens.apply(record);
        self.channels.apply(record);
        self.doubts.apply(record);
    }

    fn extend_deadlines(&mut self, by: Duration) {
        self.lanes.extend_deadlines(by);
        self.subagents.extend_deadlines(by);
    }

    /// Whether it was begun by an earlier gateway, so that a send or a connection has no result to come.
    pub fn is_orphan(&self, step: Seq) -> bool {
        step < self.started
    }

    /// Whether it has work, or holds the words of a job.
    pub fn is_in_use(&self, session: &SessionKey) -> bool {
        self.lanes.get(session).is_some() || self.jobs.at_home_in(session).is_some()
    }

    /// How many things it holds.
    pub fn size(&self) -> usize {
        let work = self.lanes.iter().len() + self.subagents.iter().len();
        work + self.deliveries.iter().len() + self.jobs.iter().len()
    }

    pub fn live_work(&self) -> LiveWork {
        let approvals = self.approvals.pending.len() as u64;
        let mut work = LiveWork { approvals, ..LiveWork::default() };
        for (_, lane) in self.lanes.iter() {
            work.queued_messages += lane.queued(InputKind::Message) as u64;
            let Some(turn) = &lane.turn else { continue };
            work.turns += 1;
            work.model_calls += u64::from(matches!(turn.step, Step::Model));
            work.tool_calls += u64::from(matches!(turn.step, Step::Tool { .. }));
        }
        for (_, run) in self.subagents.iter() {
            match run.status {
                RunStatus::Pending => work.pending_subagents += 1,
                RunStatus::Running => work.running_subagents += 1,
                RunStatus::Complete | RunStatus::Error | RunStatus::Killed => {
                    work.unannounced_results += 1
                }
            }
        }
        for (_, delivery) in self.deliveries.iter() {
            match delivery.step {
                DeliveryStep::Waiting { .. } => work.waiting_deliveries += 1,
                DeliveryStep::Sending => work.sends += 1,
                DeliveryStep::Dead { .. } => {}
            }
        }
        work
    }
}
