//! Carrying out steps: model calls, tool calls, sends and connections. A runner decides and remembers nothing.
//!
//! This is the gateway's own. Model and tool steps may instead go through `dispatch` and the `wire`
//! to a `process`, where the same `executor` carries them out.

mod channel;
mod executor;
mod model;
mod process;
mod steps;
mod task;
mod tool;
pub(crate) mod wire;

pub(crate) use executor::{Executor, Inputs};
pub use process::RunnerOptions;
pub(crate) use process::run as run_process;
pub(crate) use steps::Steps;
pub(crate) use task::{Outcome, Task};

use std::sync::Arc;

use clawtrail_core::{ChannelNews, Command, Connection, HistoryRead, Sending, StepRef, Work};
use clawtrail_projections::State;
use clawtrail_schemas::Seq;
use clawtrail_schemas::step::{ConnectionError, SendError};
use foldhash::HashMap;
use tokio::task::AbortHandle;

use self::executor::{PANICKED, unless_panic};
use crate::dispatch::Dispatcher;

pub(crate) struct Runner {
    steps: Arc<Steps>,
    dispatcher: Dispatcher,
    running: HashMap<Seq, AbortHandle>,
    /// Apart from the rest, since a stop does not wait for them.
    connections: HashMap<Seq, AbortHandle>,
}

impl Runner {
    /// `state` says which steps are with runners already.
    pub fn new(steps: Arc<Steps>, state: &State) -> Self {
        let (dispatcher, (running, connections)) =
            (Dispatcher::new(&steps, state), Default::default());
        Self { steps, dispatcher, running, connections }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    pub fn start(&mut self, work: Work) {
        let (steps, step) = (self.steps.clone(), work.step());
        match work {
            Work::CallModel(_) | Work::Examine(_) | Work::RunTool(_) => {
                let Some(task) = Task::of(work) else { return };
                self.spawn(
                    step,
                    async move { steps.report(task.step(), steps.carry_out(&task).await) },
                )
            }
            Work::Queue(work) => {
                Task::of(*work).into_iter().for_each(|it| self.dispatcher.offer(it))
            }
            Work::ReadHistory(read) => self.spawn(step, async move {
                let outcome = steps.read_history(&read).await;
                let HistoryRead { session, .. } = read;
                steps.report(StepRef { session, step }, outcome);
            }),
            Work::Send(sending) => self.spawn(step, async move { send(&steps, &sending).await }),
            Work::Connect(connection) => {
                let holding = tokio::spawn(async move { connect(&steps, connection).await });
                self.connections.insert(step, holding.abort_handle());
            }
            Work::Cancel(_) => {
                match self.running.remove(&step).or_else(|| self.connections.remove(&step)) {
                    Some(task) => task.abort(),
                    None => self.dispatcher.withdraw(step),
                }
            }
        }
    }

    pub fn note_finished(&mut self, commands: &[Command]) {
        for step in commands.iter().filter_map(Command::step) {
            self.running.remove(&step);
        }
    }

    fn spawn(&mut self, step: Seq, task: impl Future<Output = ()> + Send + 'static) {
        self.running.insert(step, tokio::spawn(task).abort_handle());
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.running.values().chain(self.connections.values()).for_each(AbortHandle::abort);
    }
}

async fn send(steps: &Steps, sending: &Sending) {
    let mut result =
        unless_panic(steps.send(sending), || Err(SendError::unavailable(PANICKED))).await;
    if let Err(error) = &mut result {
        steps.executor.clean(&mut error.detail);
    }
    let Sending { delivery, step, .. } = *sending;
    steps.writer.hand_in(Command::SendDone { delivery, step, result });
}

async fn connect(steps: &Steps, connection: Connection) {
    let failed = || ConnectionError::unavailable(PANICKED);
    let mut error = unless_panic(steps.connect(&connection), failed).await;
    steps.executor.clean(&mut error.detail);
    let Connection { account, step, .. } = connection;
    steps.writer.hand_in(Command::Channel { account, step, news: ChannelNews::Lost(error) });
}
