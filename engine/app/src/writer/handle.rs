//! How the rest of the gateway talks to the writer.

use std::sync::Arc;

use clawtrail_core::{Command, Engine, Message, Operation, Receipt, Report, Rules};
use clawtrail_projections::{Channels, Cooldowns, State};
use clawtrail_schemas::events::LiveWork;
use clawtrail_schemas::{Seq, TEXT_BYTES_MAX, TokenName, upload};
use clawtrail_sdk::{Accepted, SubmitError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch};

/// Bounds the messages that wait for the writer. Results of steps are never refused.
const WAITING_BYTES_MAX: usize = 128 * 1024 * 1024;
const MESSAGE_OVERHEAD_BYTES: usize = 2048;

pub(super) const LOG_IS_DOWN: &str = "Postgres is not taking its writes";
const STOPPING: &str = "it is shutting down";

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Progress {
    /// The last event committed.
    pub head: Seq,
    pub log_is_down: bool,
    pub stopping: bool,
}

impl Progress {
    /// Why messages are being refused, if they are.
    pub fn problem(&self) -> Option<&'static str> {
        self.stopping.then_some(STOPPING).or(self.log_is_down.then_some(LOG_IS_DOWN))
    }
}

/// What `status` needs of the writer's state.
pub(crate) struct Inspection {
    pub live: LiveWork,
    pub cooldowns: Cooldowns,
    pub channels: Channels,
    pub dead_deliveries: u64,
}

impl Inspection {
    fn of(state: &State) -> Self {
        Self {
            live: state.live_work(),
            cooldowns: state.cooldowns.clone(),
            channels: state.channels.clone(),
            dead_deliveries: state.deliveries.count_dead(),
        }
    }
}

pub(super) enum Input {
    /// A message or an operation.
    Request(Command, Caller),
    Result(Command),
    Reconfigure(Result<Box<Rules>, String>, AfterCommit),
    Inspect(Peek),
    Stop,
}

pub(super) type Peek = Box<dyn FnOnce(&Engine) + Send>;
pub(super) type AfterCommit = Box<dyn FnOnce() + Send>;
type Callback = Box<dyn FnOnce(Result<Accepted, SubmitError>) + Send>;

/// Someone waiting to hear about a message. They always do: dropping this tells them to retry.
pub(super) struct Caller {
    callback: Option<Callback>,
    _room: OwnedSemaphorePermit,
}

impl Caller {
    pub fn answer(mut self, receipt: Receipt) {
        self.call(match receipt {
            Receipt::Accepted { seq, duplicate } => Ok(Accepted { seq, duplicate }),
            Receipt::Refused(reason) => Err(SubmitError::Refused(reason)),
            Receipt::Dropped { seq, reason } => Err(SubmitError::Dropped { seq, reason }),
        });
    }

    pub fn turn_away(mut self, why: &'static str) {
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
    progress: watch::Receiver<Progress>,
    room: Arc<Semaphore>,
}

impl WriterHandle {
    pub(super) fn new(
        inputs: mpsc::UnboundedSender<Input>,
        progress: watch::Receiver<Progress>,
    ) -> Self {
        Self { inputs, progress, room: Arc::new(Semaphore::new(WAITING_BYTES_MAX)) }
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
                let caller = Caller { callback: Some(Box::new(callback)), _room: room };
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
        self.room
            .clone()
            .try_acquire_many_owned(bytes)
            .map_err(|_| SubmitError::Unconfirmed("it is overloaded"))
    }

    /// After a stop the result is dropped, and the next start deals with its step.
    pub fn hand_in(&self, result: Command) {
        let _ = self.inputs.send(Input::Result(result));
    }

    /// `then` runs on the writer, after the commit and before any work under the new rules.
    pub fn reconfigure(
        &self,
        rules: Result<Box<Rules>, String>,
        then: impl FnOnce() + Send + 'static,
    ) {
        let _ = self.inputs.send(Input::Reconfigure(rules, Box::new(then)));
    }

    pub async fn report(&self, report: Report) -> Result<Accepted, SubmitError> {
        self.ask(Command::Report(Box::new(report))).await
    }

    pub async fn inspect(&self) -> Option<Inspection> {
        self.peek(|engine| Inspection::of(engine.state())).await
    }

    /// `None` while the log is down, since what is in memory may not be committed.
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

    /// Resolves once the writer has ended, and so has nothing more to tell anyone.
    pub async fn stopped(&self) {
        self.inputs.closed().await;
    }

    pub fn progress(&self) -> Progress {
        *self.progress.borrow()
    }

    pub fn watch_progress(&self) -> watch::Receiver<Progress> {
        self.progress.clone()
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
