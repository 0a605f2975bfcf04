//! The writer's end of its inbox: gathering a round, and turning callers away during an outage.

use std::pin::pin;
use std::time::Duration;

use clawtrail_core::{Command, StepRef};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, timeout, timeout_at};

use super::handle::{
    AfterCommit, Caller, Input, LOG_IS_DOWN, Peek, Progress, Role, STANDBY, WriterHandle,
};

const ROUND_COMMANDS_MAX: usize = 1024;
const ROUND_BYTES_MAX: usize = 8 * 1024 * 1024;
/// A shorter outage costs callers only the wait.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Round {
    pub commands: Vec<Command>,
    pub waiting: Waiting,
    pub stop: bool,
    pub resign: bool,
    bytes: usize,
}

/// Those who wait for the round's commit.
#[derive(Default)]
pub(super) struct Waiting {
    /// One for each request among the commands, in order.
    pub callers: Vec<Caller>,
    pub inspections: Vec<Peek>,
    pub vouchers: Vec<oneshot::Sender<()>>,
    pub after_commit: Option<AfterCommit>,
}

impl Round {
    pub fn of(command: Command) -> Self {
        Self { commands: vec![command], ..Self::default() }
    }

    fn is_full(&self) -> bool {
        self.commands.len() >= ROUND_COMMANDS_MAX || self.bytes >= ROUND_BYTES_MAX
    }

    fn push(&mut self, command: Command) {
        self.bytes += command.text_bytes();
        self.commands.push(command);
    }
}

pub(crate) struct Intake {
    inputs: mpsc::UnboundedReceiver<Input>,
    /// What came during an outage and could not be turned away, or has to wait for the next round.
    held: std::collections::VecDeque<Input>,
    progress: watch::Sender<Progress>,
    role_changes: watch::Sender<()>,
}

impl Intake {
    pub fn new() -> (Self, WriterHandle) {
        let ((sender, inputs), progress) = (mpsc::unbounded_channel(), watch::Sender::default());
        let handle = WriterHandle::new(sender, progress.clone());
        let role_changes = handle.role_changes.clone();
        (Self { inputs, held: Default::default(), progress, role_changes }, handle)
    }

    pub(super) fn take_role(&mut self, role: Role) {
        if self.progress.borrow().role != role {
            self.progress
                .send_modify(|progress| (progress.role, progress.log_is_down) = (role, false));
            self.role_changes.send_replace(());
        }
    }

    /// For a standby. Returns once it is to stop.
    pub(super) async fn turn_all_away(&mut self) {
        while !self.progress.borrow().stopping {
            let input = match self.held.pop_front() {
                None => self.inputs.recv().await,
                held => held,
            };
            match input {
                None | Some(Input::Stop) => return,
                Some(Input::Request(_, mut caller)) => caller.turn_away(STANDBY),
                Some(_) => {}
            }
        }
    }

    pub(super) fn close(&mut self) {
        self.inputs.close();
        while self.inputs.try_recv().is_ok() {}
    }

    /// Everything that is waiting; an empty round if nothing comes by `deadline`.
    pub(super) async fn next_round(&mut self, deadline: Instant) -> Round {
        if self.held.is_empty() {
            self.held.extend(timeout_at(deadline, self.inputs.recv()).await.ok().flatten());
        }
        let mut round = Round::default();
        while !round.is_full()
            && let Some(input) = self.held.pop_front().or_else(|| self.inputs.try_recv().ok())
        {
            match input {
                Input::Request(command, caller) => {
                    round.push(command);
                    round.waiting.callers.push(caller);
                }
                Input::Result(result) => round.push(result),
                // What a round reads beforehand depends on the rules, so they change between rounds.
                Input::Reconfigure(..) if !round.commands.is_empty() => {
                    self.held.push_front(input);
                    break;
                }
                Input::Reconfigure(rules, then) => {
                    round.push(Command::Reconfigure(rules));
                    round.waiting.after_commit = Some(then);
                    break;
                }
                Input::Inspect(inspection) => round.waiting.inspections.push(inspection),
                Input::Vouch(voucher) => round.waiting.vouchers.push(voucher),
                Input::Resign => round.resign = true,
                Input::Stop => {
                    round.stop = true;
                    self.progress.send_modify(|progress| progress.stopping = true);
                }
            }
        }
        round
    }

    /// Waits for the log. If that takes too long, those waiting and all newcomers are told to retry.
    pub(super) async fn wait_for<T>(
        &mut self,
        log: impl Future<Output = T>,
        waiting: &mut Waiting,
    ) -> T {
        let mut log = pin!(log);
        if let Ok(outcome) = timeout(PATIENCE, &mut log).await {
            return outcome;
        }
        tracing::warn!("{LOG_IS_DOWN}: refusing messages until it does");
        self.progress.send_modify(|progress| progress.log_is_down = true);
        waiting.inspections.clear();
        let impatient = waiting.callers.iter_mut().filter(|caller| !caller.is_patient());
        impatient.for_each(|caller| caller.turn_away(LOG_IS_DOWN));
        let outcome = loop {
            tokio::select! {
                outcome = &mut log => break outcome,
                Some(input) = self.inputs.recv() => match input {
                    Input::Request(_, mut caller) if !caller.is_patient() => caller.turn_away(LOG_IS_DOWN),
                    Input::Inspect(_) | Input::Vouch(_) => {}
                    // A runner asks again every few seconds, and one of each claim is enough.
                    Input::Request(Command::Claim(of, _), mut caller) if self.holds_claim(&of) => {
                        caller.turn_away(LOG_IS_DOWN)
                    }
                    input => self.held.push_back(input),
                },
            }
        };
        self.progress.send_modify(|progress| progress.log_is_down = false);
        outcome
    }

    fn holds_claim(&self, of: &StepRef) -> bool {
        self.held
            .iter()
            .any(|it| matches!(it, Input::Request(Command::Claim(held, _), _) if held == of))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_change_of_rules_has_a_round_to_itself_and_keeps_its_place() {
        let (mut intake, handle) = Intake::new();
        handle.hand_in(Command::Stop);
        handle.reconfigure(Err("a bad edit".to_owned()), || ());
        handle.hand_in(Command::Stop);
        for is_change in [false, true, false] {
            let Round { commands, waiting, .. } = intake.next_round(Instant::now()).await;
            assert_eq!(commands.len(), 1);
            assert_eq!(matches!(commands[0], Command::Reconfigure(_)), is_change);
            assert_eq!(waiting.after_commit.is_some(), is_change);
        }
    }
}
