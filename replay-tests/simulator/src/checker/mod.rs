//! The promises. Each part keeps its own account from the committed events, and panics when a
//! promise is broken. None asks the projections, whose state is only ever compared.

mod channels;
mod contexts;
mod deliveries;
mod jobs;
mod keys;
mod pauses;
mod receipts;
mod runs;
mod settlements;
mod steps;
mod tokens;
mod tools;
mod turns;

use std::collections::HashMap;

use clawtrail_core::{Command, Receipt, Work};
use clawtrail_projections::State;
use clawtrail_schemas::config::Config;
use clawtrail_schemas::events::{ConfigApplied, GatewayStarted};
use clawtrail_schemas::{Content, Entry, Event, Record, Seq, Timestamp};

use crate::log::Log;

#[derive(Default)]
pub struct Checker {
    /// The fold of every stored event from the first, which no crash touches.
    replayed: State,
    configs: HashMap<Seq, Config>,
    /// The one that the log says is in force.
    config: Config,
    receipts: receipts::Receipts,
    settlements: settlements::Settlements,
    turns: turns::Turns,
    runs: runs::Runs,
    steps: steps::Steps,
    pauses: pauses::Pauses,
    jobs: jobs::Jobs,
    keys: keys::Keys,
    tokens: tokens::Tokens,
    tools: tools::Tools,
    channels: channels::Channels,
    contexts: contexts::Contexts,
    deliveries: deliveries::Deliveries,
}

impl Checker {
    pub fn committed(&mut self, entry: &Entry) {
        let record = &entry.record;
        self.check_envelope(record);
        self.replayed.apply(record);
        self.follow_config(entry);
        self.receipts.committed(record);
        self.runs.committed(record, &self.config);
        self.turns.committed(record, &self.config);
        self.settlements.committed(record);
        self.steps.committed(entry);
        self.jobs.committed(record, &self.config);
        self.pauses.committed(record);
        self.keys.committed(record);
        self.tokens.committed(record);
        self.tools.committed(entry, &self.config);
        self.channels.committed(record, &self.config);
        self.contexts.committed(record);
        self.deliveries.committed(record);
    }

    /// What must be decided together, since a crash may follow any commit.
    pub fn commit_is_whole(&self, live: &State) {
        self.runs.commit_is_whole();
        self.deliveries.commit_is_whole();
        assert_eq!(*live, self.replayed, "the live state is not the replayed state");
    }

    pub fn acknowledged(&mut self, request: &Command, receipt: &Receipt, log: &Log) {
        self.receipts.acknowledged(request, receipt, log);
    }

    pub fn started(&mut self, work: &Work, log: &Log) {
        self.steps.started(work, log);
        self.channels.started(work);
        self.pauses.started(work);
        match if let Work::Queue(work) = work { work } else { work } {
            Work::Send(sending) => self.deliveries.started(sending, log),
            Work::CallModel(call) => self.contexts.started(call),
            _ => {}
        }
    }

    pub fn round_is_over(&self) {
        self.steps.round_is_over();
        // A gateway that has stopped leaves what is due to the next, and a paused one until later.
        if !self.replayed.stopped {
            self.keys.round_is_over(self.replayed.at);
            self.channels.round_is_over(self.replayed.at);
        }
        if !self.replayed.stopped && !self.pauses.is_paused {
            self.turns.round_is_over(self.replayed.at, &self.config, &self.runs, &self.pauses);
            self.tools.round_is_over(self.replayed.at);
        }
    }

    pub fn no_job_is_overdue(&self, since: Seq, now: Timestamp) {
        self.jobs.none_is_overdue(since, now, &self.config);
    }

    pub fn recovered(&self, state: &State, log: &Log) {
        self.receipts.check_none_is_lost(log);
        assert_eq!(*state, self.replayed, "the recovered state is not the replayed state");
    }

    pub fn all_work_has_ended(&self, live: &State, log: &Log) {
        self.receipts.check_none_is_lost(log);
        self.turns.all_work_has_ended();
        self.runs.all_work_has_ended();
        self.jobs.all_work_has_ended();
        self.deliveries.all_work_has_ended();
        self.settlements.all_work_has_ended();
        let State { lanes, subagents, deliveries, .. } = live.clone();
        assert_eq!((lanes, subagents, deliveries), Default::default(), "the state leaks");
    }

    fn check_envelope(&self, record: &Record) {
        let seq = record.seq;
        assert_eq!(seq, self.replayed.head.next(), "the log has a gap");
        assert!(record.at >= self.replayed.at, "time runs backwards at {seq}");
        assert!(record.cause.is_some() != record.actor.is_some(), "{seq} needs one cause or actor");
        let mut sources = record.cause.iter().chain(&record.inputs);
        assert!(
            sources.all(|source| (Seq(1)..seq).contains(source)),
            "{seq} names no earlier event"
        );
    }

    fn follow_config(&mut self, Entry { record, content }: &Entry) {
        if let Some(Content::Config(logged)) = content.as_deref() {
            let config = serde_json::from_value(logged.clone()).expect("a logged config is valid");
            self.configs.insert(record.seq, config);
        }
        if let Event::GatewayStarted(GatewayStarted { config, .. })
        | Event::ConfigApplied(ConfigApplied { config }) = &record.event
        {
            self.config = self.configs[config].clone();
        }
    }
}
