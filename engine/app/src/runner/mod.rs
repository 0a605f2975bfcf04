//! Carrying out steps: model calls, tool calls, sends and connections. A runner decides and remembers nothing.

mod channel;
mod model;
mod report;
mod tool;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_core::{ChannelNews, Command, HistoryRead, Sending, ToolRun, Work};
use clawtrail_schemas::events::FailureReason;
use clawtrail_schemas::step::{ConnectionError, ModelError, SendError};
use clawtrail_schemas::{Content, Seq};
use foldhash::HashMap;
use futures_util::FutureExt;
use tokio::task::AbortHandle;

use crate::current::Current;
use crate::gateway::Runs;
use crate::log::{Contents, LogError};
use crate::plugins::Plugins;
use crate::secrets::Scrubber;
use crate::writer::WriterHandle;

const PANICKED: &str = "the plugin panicked";

pub(crate) struct Runner {
    steps: Arc<Steps>,
    running: HashMap<Seq, AbortHandle>,
    /// Apart from the rest, since a stop does not wait for them.
    connections: HashMap<Seq, AbortHandle>,
}

struct Steps {
    plugins: Current<Plugins>,
    scrubber: Current<Scrubber>,
    contents: Arc<Contents>,
    runs: Arc<Runs>,
    writer: WriterHandle,
}

impl Runner {
    pub fn new(
        plugins: Current<Plugins>,
        scrubber: Current<Scrubber>,
        contents: Arc<Contents>,
        runs: Arc<Runs>,
        writer: WriterHandle,
    ) -> Self {
        let steps = Steps { plugins, scrubber, contents, runs, writer };
        Self {
            steps: Arc::new(steps),
            running: HashMap::default(),
            connections: HashMap::default(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    pub fn start(&mut self, work: Work) {
        let steps = self.steps.clone();
        match work {
            Work::CallModel(call) => self.spawn(call.step, async move {
                let failed = || Err(ModelError::new(FailureReason::BadResponse, PANICKED));
                let (result, identifiers) = match unless_panic(
                    steps.with_typing(call.typing.as_ref(), steps.call_model(&call)),
                    failed,
                )
                .await
                {
                    Ok((reply, identifiers)) => (Ok(reply), identifiers),
                    Err(error) => (Err(error), Default::default()),
                };
                let (session, step) = (call.session, call.step);
                steps.report(Command::ModelDone { session, step, result, identifiers });
            }),
            Work::Examine(examination) => self.spawn(examination.run.step, async move {
                let result =
                    unless_panic(steps.examine(&examination), || Err(PANICKED.into())).await;
                let ToolRun { session, step, .. } = examination.run;
                steps.report(Command::ToolExamined { session, step, result });
            }),
            Work::RunTool(run) => self.spawn(run.step, async move {
                let output = unless_panic(steps.run_tool(&run), || Err(PANICKED.into())).await;
                let ToolRun { session, step, .. } = run;
                steps.report(Command::ToolDone { session, step, output });
            }),
            Work::ReadHistory(read) => self.spawn(read.step, async move {
                let output = steps.read_history(&read).await;
                let HistoryRead { session, step, .. } = read;
                steps.report(Command::ToolDone { session, step, output });
            }),
            Work::Send(sending) => self.spawn(sending.step, async move {
                let result =
                    unless_panic(steps.send(&sending), || Err(SendError::unavailable(PANICKED)))
                        .await;
                let Sending { delivery, step, .. } = sending;
                steps.report(Command::SendDone { delivery, step, result });
            }),
            Work::Connect(connection) => {
                let step = connection.step;
                let holding = tokio::spawn(async move {
                    let failed = || ConnectionError::unavailable(PANICKED);
                    let news =
                        ChannelNews::Lost(unless_panic(steps.connect(&connection), failed).await);
                    steps.report(Command::Channel { account: connection.account, step, news });
                });
                self.connections.insert(step, holding.abort_handle());
            }
            Work::Cancel(step) => {
                let task = self.running.remove(&step).or_else(|| self.connections.remove(&step));
                task.iter().for_each(AbortHandle::abort)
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

impl Steps {
    /// Outlasts an outage of the log, which is no fault of the step's.
    async fn fetch(&self, seqs: &[Seq]) -> Result<Vec<Option<Arc<Content>>>, LogError> {
        loop {
            match self.contents.get(seqs).await {
                Err(error) if error.may_pass() => {
                    tokio::time::sleep(Duration::from_millis(250)).await
                }
                outcome => return outcome,
            }
        }
    }
}

/// A step that ended with no result would hold its turn until the deadline.
async fn unless_panic<T>(step: impl Future<Output = T>, failed: impl FnOnce() -> T) -> T {
    AssertUnwindSafe(step).catch_unwind().await.unwrap_or_else(|_| failed())
}
