//! How the rest of the gateway talks to the writer.

use std::sync::Arc;

use clawtrail_core::{Command, Engine, Message, Operation, Receipt, Report, Rules, StepRef};
use clawtrail_schemas::events::StepClaimed;
use clawtrail_schemas::{Seq, TEXT_BYTES_MAX, TokenName, upload};
use clawtrail_sdk::{Accepted, SubmitError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch};

use super::Inspection;
use crate::clock;
use crate::current::Current;

/// Bounds the messages that wait for the writer. Results of steps are never refused.
const WAITING_BYTES_MAX: usize = 64 * 1024 * 1024;
const MESSAGE_OVERHEAD_BYTES: usize = 2048;

pub(super) const LOG_IS_DOWN: &str = "Postgres is not taking its writes";
pub(super) const STANDBY: &str = "it is a standby";
const STOPPING: &str = "it is shutting down, or handing over";

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Standby,
    Active,
}

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Progress {
    /// The last event committed.
    pub head: Seq,
    pub role: Role,
    pub log_is_down: bool,
    pub stopping: bool,
}

impl Progress {
    /// Why messages are being refused, if they are.
    pub fn problem(&self) -> Option<&'static str> {
        let problems = [
            (self.stopping, STOPPING),
            (self.role == Role::Standby, STANDBY),
            (self.log_is_down, LOG_IS_DOWN),
        ];
        problems.into_iter().find_map(|(holds, problem)| holds.then_some(problem))
    }
}

pub(super) enum Input {
    /// A message or an operation.
    Request(Command, Caller),
    Result(Command),
    Reconfigure(Result<Box<Rules>, String>, AfterCommit),
    Inspect(Peek),
    /// Told once all before it is committed, and the log has been seen to be ours since.
    Vouch(oneshot::Sender<()>),
    Resign,
    Stop,
}

pub(super) type Peek = Box<dyn FnOnce(&Engine) + Send>;
type Callback = Box<dyn FnOnce(Result<Accepted, SubmitError>) + Send>;

/// It runs when dropped, since an edit holds for this gateway whether or not it is the writer.
pub(super) struct AfterCommit(Option<Box<dyn FnOnce() + Send>>);

impl Drop for AfterCommit {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|then| then());
    }
}

/// Someone waiting to hear about a message. They always do: dropping this tells them to retry.
pub(super) struct Caller {
    callback: Option<Callback>,
    /// A runner's claim takes none, and waits out an outage.
    room: Option<OwnedSemaphorePermit>,
}

impl Caller {
    pub fn answer(mut self, receipt: Receipt) {
        self.call(match receipt {
            Receipt::Accepted { seq, duplicate } => Ok(Accepted { seq, duplicate }),
            Receipt::Busy => Err(SubmitError::Busy),
            Receipt::Refused(reason) => Err(SubmitError::Refused(reason)),
            Receipt::Dropped { seq, reason } => Err(SubmitError::Dropped { seq, reason }),
        });
    }

    pub fn is_patient(&self) -> bool {
        self.room.is_none()
    }

    pub fn turn_away(&mut self, why: &'static str) {
        self.call(Err(SubmitError::Unconfirmed(why)));
    }

    fn call(&mut self, outcome: Result<Accepted, SubmitError>) {
        if let Some(callback) = self.callback.take() {
            callback(outcome);
        }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.call(Err(SubmitError::Unconfirmed(STOPPING)));
    }
}

#[derive(Clone)]
pub(crate) struct WriterHandle {
    inputs: mpsc::UnboundedSender<Input>,
    progress: watch::Sender<Progress>,
    /// Apart from the progress, so that a commit does not wake every connection.
    pub(super) role_changes: watch::Sender<()>,
    trouble: Current<Option<String>>,
    room: Arc<Semaphore>,
}

impl WriterHandle {
    pub(super) fn new(
        inputs: mpsc::UnboundedSender<Input>,
        progress: watch::Sender<Progress>,
    ) -> Self {
        let (role_changes, trouble) = (watch::Sender::new(()), Current::new(None));
        Self {
            inputs,
            progress,
            role_changes,
            trouble,
            room: Arc::new(Semaphore::new(WAITING_BYTES_MAX)),
        }
    }

    /// `callback` runs on the writer, after the commit and before any work that follows from it.
    pub fn submit_then(
        &self,
        message: Message,
        callback: impl FnOnce(Result<Accepted, SubmitError>) + Send + 'static,
    ) {
        self.request(Command::Receive(message), callback);
    }

    pub async fn operate(
        &self,
        by: TokenName,
        operation: Operation,
    ) -> Result<Accepted, SubmitError> {
        self.ask(Command::Operate(by, operation)).await
    }

    fn request(
        &self,
        command: Command,
        callback: impl FnOnce(Result<Accepted, SubmitError>) + Send + 'static,
    ) {
        match self.make_room(&command) {
            Ok(room) => {
                let caller = Caller { callback: Some(Box::new(callback)), room: Some(room) };
                let _ = self.inputs.send(Input::Request(command, caller));
            }
            Err(error) => callback(Err(error)),
        }
    }

    pub async fn submit(&self, message: Message) -> Result<Accepted, SubmitError> {
        self.ask(Command::Receive(message)).await
    }

    /// For any command that has a receipt.
    pub async fn ask(&self, command: Command) -> Result<Accepted, SubmitError> {
        let (sender, receiver) = oneshot::channel();
        self.request(command, |outcome| drop(sender.send(outcome)));
        receiver.await.unwrap_or(Err(SubmitError::Unconfirmed(STOPPING)))
    }

    fn make_room(&self, command: &Command) -> Result<OwnedSemaphorePermit, SubmitError> {
        check_size(command)?;
        if let Some(problem) = self.progress().problem() {
            return Err(SubmitError::Unconfirmed(problem));
        }
        let bytes = (command.text_bytes() + MESSAGE_OVERHEAD_BYTES) as u32;
        self.room.clone().try_acquire_many_owned(bytes).map_err(|_| SubmitError::Busy)
    }

    /// After a stop the result is dropped, and the next start deals with its step.
    pub fn hand_in(&self, result: Command) {
        let _ = self.inputs.send(Input::Result(result));
    }

    pub async fn claim(&self, of: StepRef, claimed: StepClaimed) -> Result<Accepted, SubmitError> {
        let (sender, receiver) = oneshot::channel();
        let caller =
            Caller { callback: Some(Box::new(|outcome| drop(sender.send(outcome)))), room: None };
        let _ = self.inputs.send(Input::Request(Command::Claim(of, claimed), caller));
        receiver.await.unwrap_or(Err(SubmitError::Unconfirmed(STOPPING)))
    }

    /// Whether all that was handed in is committed, and no other gateway has taken over.
    pub async fn is_sure_of_the_log(&self) -> bool {
        let (sender, receiver) = oneshot::channel();
        self.inputs.send(Input::Vouch(sender)).is_ok() && receiver.await.is_ok()
    }

    /// `then` runs on the writer, after the commit and before any work under the new rules.
    pub fn reconfigure(
        &self,
        rules: Result<Box<Rules>, String>,
        then: impl FnOnce() + Send + 'static,
    ) {
        let _ = self.inputs.send(Input::Reconfigure(rules, AfterCommit(Some(Box::new(then)))));
    }

    pub async fn report(&self, report: Report) -> Result<Accepted, SubmitError> {
        self.ask(Command::Report(Box::new(report))).await
    }

    pub async fn inspect(&self) -> Option<Inspection> {
        self.peek(|engine| {
            Inspection::of(engine.state(), Some(engine.rules().config()), clock::now())
        })
        .await
    }

    /// `None` on a standby, and while the log is down, since what is in memory may not be committed.
    pub async fn peek<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Engine) -> T + Send + 'static,
    ) -> Option<T> {
        let (sender, receiver) = oneshot::channel();
        let peek = Box::new(|engine: &Engine| drop(sender.send(look(engine))));
        self.inputs.send(Input::Inspect(peek)).ok()?;
        receiver.await.ok()
    }

    pub fn stop(&self) {
        let _ = self.inputs.send(Input::Stop);
    }

    /// Makes it drop its state, and begin again from the log.
    pub fn resign(&self) {
        let _ = self.inputs.send(Input::Resign);
    }

    /// Resolves once it has ended or changed its role, so that no news will come of what was asked so far.
    pub async fn gone(&self) {
        let mut changes = self.role_changes.subscribe();
        tokio::select! {
            () = self.inputs.closed() => {}
            _ = changes.changed() => {}
        }
    }

    /// What Postgres last said, while it is in trouble.
    pub fn trouble(&self) -> &Current<Option<String>> {
        &self.trouble
    }

    pub(super) fn note_head(&self, head: Seq) {
        self.progress
            .send_if_modified(|progress| std::mem::replace(&mut progress.head, head) != head);
    }

    pub fn progress(&self) -> Progress {
        *self.progress.borrow()
    }

    pub fn watch_progress(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }
}

fn check_size(command: &Command) -> Result<(), SubmitError> {
    let (text, is_blank) = match command {
        Command::Receive(Message { inbound, .. }) => {
            upload::check_images(&inbound.images)?;
            (&inbound.text, inbound.is_blank())
        }
        Command::Operate(_, Operation::Send { text, .. }) => (text, text.trim().is_empty()),
        Command::Hook(hook) => (&hook.text, hook.text.trim().is_empty()),
        _ => return Ok(()),
    };
    if text.len() > TEXT_BYTES_MAX {
        return Err(SubmitError::TooLong);
    }
    if is_blank { Err(SubmitError::Blank) } else { Ok(()) }
}
