//! The single writer. Each round takes every command that is waiting, reads what they need,
//! decides them, commits the events in one transaction, and only then lets anything follow.
//!
//! Commands gather while a commit is in flight, so a busier gateway makes bigger batches.

mod alerts;
mod handle;
mod inspection;
mod intake;
mod seat;
mod signer;
mod snapshots;
mod standby;

pub(crate) use handle::{Progress, Role, WriterHandle};
pub(crate) use inspection::Inspection;
pub(crate) use intake::Intake;
pub(crate) use seat::{Seat, Succession};

use std::time::Duration;

use clawtrail_core::{Cold, Command, Decided, Engine, Moment, Start};
use clawtrail_projections::Tokens;
use clawtrail_schemas::Seq;
use tokio::time::Instant;

use self::intake::Round;
use self::signer::Signer;
use self::snapshots::Snapshots;
use self::standby::Witnessed;
use crate::clock::{self, Clock};
use crate::log::{Appender, Batch, LogError, Stored};
use crate::relay::Feed;
use crate::runner::{Runner, Steps};

/// How often an idle writer sends its heartbeat, and checks the wall clock against its timers.
const IDLE_CHECK: Duration = Duration::from_secs(2);
/// How long a stop waits for steps in flight. Those that take longer are resumed at the next start.
const STOP_GRACE: Duration = Duration::from_secs(3);

/// One term of a gateway as the writer.
struct Writer {
    engine: Engine,
    appender: Appender,
    signer: Signer,
    runner: Runner,
    clock: Clock,
    relay: Feed,
    /// Where its state was rebuilt from.
    base: Seq,
    committed: Witnessed,
}

impl Writer {
    fn new(
        engine: Engine,
        appender: Appender,
        signer: Signer,
        runner: Runner,
        clock: Clock,
        relay: Feed,
    ) -> Self {
        let (base, committed) = Default::default();
        Self { engine, appender, signer, runner, clock, relay, base, committed }
    }

    /// Commits the start, and with it everything that recovery decides.
    async fn start(&mut self, seat: &mut Seat, start: Start) -> Result<(), LogError> {
        self.base = start.base.unwrap_or_default();
        self.process(seat, Round::of(Command::Start(start))).await?;
        self.relay.open();
        seat.intake.take_role(Role::Active);
        if self.engine.state().paused.is_some() {
            tracing::warn!(
                "paused: input is recorded, and nothing is done until `clawtrail resume`"
            );
        }
        Ok(())
    }

    /// Returns after a stop, or when the log is no longer this writer's to append to.
    async fn run(&mut self, seat: &mut Seat) -> Result<(), LogError> {
        let mut snapshots = Snapshots::new(seat.steps.log().clone(), self.base);
        let mut stop_by = None;
        while stop_by.is_none_or(|deadline| !self.runner.is_idle() && Instant::now() < deadline) {
            let round = seat.intake.next_round(self.wake_time(stop_by)).await;
            if round.resign {
                return Err(LogError::Restored);
            }
            if round.stop {
                stop_by.get_or_insert(Instant::now() + STOP_GRACE);
            }
            self.process(seat, round).await?;
            snapshots.save_if_due(self.engine.state(), self.appender.head());
        }
        self.process(seat, Round::of(Command::Stop)).await?;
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

    async fn process(&mut self, seat: &mut Seat, round: Round) -> Result<(), LogError> {
        let Round { mut commands, mut waiting, .. } = round;
        self.engine.add_due(&mut commands, self.clock.now());
        self.runner.note_finished(&commands);

        let needs = self.engine.needs(&commands);
        let cold = seat.intake.wait_for(self.appender.read_cold(&needs), &mut waiting).await?;
        let moment = clock::moment(self.clock.now());
        let (batch, Decided { receipts, updates, work, sessions, .. }) =
            self.decide(commands, cold, moment);

        if batch.events.is_empty() {
            seat.intake.wait_for(self.appender.check_in(), &mut waiting).await?;
        } else {
            seat.intake.wait_for(self.appender.append(&batch), &mut waiting).await?;
            self.spread(seat, batch);
            snapshots::save_sessions(seat.steps.log(), sessions);
        }
        // After a freeze, what was committed before it may be another gateway's to carry out.
        while self.appender.is_stale() {
            seat.intake.wait_for(self.appender.check_in(), &mut waiting).await?;
        }

        drop(waiting.after_commit);
        // In this order, a client follows its run before any news of it, and news precedes tokens.
        for (caller, receipt) in waiting.callers.into_iter().zip(receipts) {
            caller.answer(receipt);
        }
        seat.steps.runs.publish(updates);
        for work in work {
            self.runner.start(work);
        }
        waiting.vouchers.into_iter().for_each(|voucher| _ = voucher.send(()));
        waiting.inspections.into_iter().for_each(|peek| peek(&self.engine));
        Ok(())
    }

    /// Tells all who keep anything of the log that the batch is committed.
    fn spread(&mut self, seat: &Seat, batch: Batch) {
        let (Steps { contents, runs, writer, .. }, state) = (&*seat.steps, self.engine.state());
        if batch.events.iter().any(Stored::is_erasure) {
            contents.forget_all();
        } else {
            contents.remember(batch.contents);
        }
        if batch.events.iter().any(|event| Tokens::are_changed_by(&event.record.event)) {
            seat.tokens.set(state.tokens.clone());
        }
        batch.events.iter().for_each(|event| alerts::warn_of(&event.record));
        runs.news.committed(&batch.events);
        runs.approvals.committed(&batch.events, state);
        self.relay.offer(batch.events);
        writer.note_head(batch.head.seq);
        self.committed = Witnessed::of(state);
    }
}
