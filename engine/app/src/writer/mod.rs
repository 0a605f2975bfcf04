//! The single writer. Each round takes every command that is waiting, reads what they need,
//! decides them, commits the events in one transaction, and only then lets anything follow.
//!
//! Commands gather while a commit is in flight, so a busier gateway makes bigger batches.

mod alerts;
mod handle;
mod intake;
mod signer;
mod snapshots;

pub(crate) use handle::{Progress, WriterHandle};
pub(crate) use intake::Intake;
pub(crate) use signer::Signer;

use std::sync::Arc;
use std::time::Duration;

use clawtrail_core::{Cold, Command, Decided, Engine, Moment, Start};
use clawtrail_projections::Tokens;
use clawtrail_schemas::Seq;
use tokio::time::Instant;

use self::intake::Round;
use self::snapshots::Snapshots;
use crate::clock::{self, Clock};
use crate::current::Current;
use crate::gateway::Runs;
use crate::log::{Appender, Batch, Contents, Log, LogError, Stored};
use crate::relay::Feed;
use crate::runner::Runner;

/// How often an idle writer checks its connection, and the wall clock against its timers.
const IDLE_CHECK: Duration = Duration::from_secs(2);
/// How long a stop waits for steps in flight. Those that take longer are resumed at the next start.
const STOP_GRACE: Duration = Duration::from_secs(3);

pub(crate) struct Writer {
    pub engine: Engine,
    pub appender: Appender,
    pub signer: Signer,
    pub intake: Intake,
    pub log: Log,
    pub contents: Arc<Contents>,
    pub runner: Runner,
    pub runs: Arc<Runs>,
    /// As committed, for the gateway to admit clients by.
    pub tokens: Current<Tokens>,
    pub feed: Feed,
    pub clock: Clock,
}

impl Writer {
    /// Commits the start, and with it everything that recovery decides.
    pub async fn start(&mut self, snapshot: Option<Seq>) -> Result<(), LogError> {
        let start = Start { build: env!("CARGO_PKG_VERSION").to_owned(), snapshot };
        self.process(Round::of(Command::Start(start))).await
    }

    /// Returns after a stop, or when the log is no longer this writer's to append to.
    pub async fn run(mut self, snapshot: Option<Seq>) -> Result<(), LogError> {
        let mut snapshots = Snapshots::new(self.log.clone(), snapshot.unwrap_or_default());
        let mut stop_by = None;
        while stop_by.is_none_or(|deadline| !self.runner.is_idle() && Instant::now() < deadline) {
            let wake_time = self.wake_time(stop_by);
            let round = self.intake.next_round(wake_time).await;
            if round.stop {
                stop_by.get_or_insert(Instant::now() + STOP_GRACE);
            }
            self.process(round).await?;
            snapshots.save_if_due(self.engine.state(), self.appender.head());
        }
        self.process(Round::of(Command::Stop)).await?;
        snapshots.save_last(self.engine.state(), self.appender.head()).await;
        Ok(())
    }

    fn wake_time(&mut self, stop_by: Option<Instant>) -> Instant {
        let now = self.clock.now();
        let until_due = self.engine.next_deadline().map(|due| due.since(now));
        let wake = Instant::now() + until_due.map_or(IDLE_CHECK, |wait| wait.min(IDLE_CHECK));
        stop_by.map_or(wake, |deadline| deadline.min(wake))
    }

    /// The events go into the batch, followed by a signature if they make one due.
    fn decide(&mut self, commands: Vec<Command>, cold: Cold, moment: Moment) -> (Batch, Decided) {
        let mut batch = Batch::after(self.appender.head());
        let mut decided = self.engine.decide(commands, cold, moment);
        loop {
            self.signer.note(&decided.entries);
            batch.seal(std::mem::take(&mut decided.entries), &mut rand::rng());
            let Some(sign) = self.signer.sign_if_due(batch.head, moment.now) else {
                return (batch, decided);
            };
            let moment = Moment { entropy: rand::random(), ..moment };
            decided.append(self.engine.decide(vec![sign], Cold::default(), moment));
        }
    }

    async fn process(&mut self, round: Round) -> Result<(), LogError> {
        let Round { mut commands, mut waiting, .. } = round;
        self.engine.add_due(&mut commands, self.clock.now());
        let was_quiet = commands.is_empty();
        self.runner.note_finished(&commands);

        let needs = self.engine.needs(&commands);
        let cold = self.intake.wait_for(self.appender.read_cold(&needs), &mut waiting).await?;
        let moment = Moment {
            now: self.clock.now(),
            utc_offset_seconds: clock::utc_offset_seconds(),
            entropy: rand::random(),
        };
        let (batch, Decided { receipts, updates, work, sessions, .. }) =
            self.decide(commands, cold, moment);

        if !batch.events.is_empty() {
            self.intake.wait_for(self.appender.append(&batch), &mut waiting).await?;
            if batch.events.iter().any(Stored::is_erasure) {
                self.contents.forget_all();
            } else {
                self.contents.remember(batch.contents);
            }
            if batch.events.iter().any(|event| Tokens::are_changed_by(&event.record.event)) {
                self.tokens.set(self.engine.state().tokens.clone());
            }
            batch.events.iter().for_each(|event| alerts::warn_of(&event.record));
            self.runs.news.committed(&batch.events);
            self.runs.approvals.committed(&batch.events, self.engine.state());
            self.feed.offer(batch.events);
            self.intake.committed(batch.head.seq);
            snapshots::save_sessions(&self.log, sessions);
        } else if was_quiet {
            self.intake.wait_for(self.appender.check_in(), &mut waiting).await?;
        }

        if let Some(after_commit) = waiting.after_commit {
            after_commit();
        }
        // In this order, a client follows its run before any news of it, and news precedes tokens.
        for (caller, receipt) in waiting.callers.into_iter().zip(receipts) {
            caller.answer(receipt);
        }
        self.runs.publish(updates);
        for work in work {
            self.runner.start(work);
        }
        waiting.inspections.into_iter().for_each(|peek| peek(&self.engine));
        Ok(())
    }
}
