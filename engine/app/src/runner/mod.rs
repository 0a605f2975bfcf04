//! Carrying out steps: model calls, tool calls and sends. A runner decides and remembers nothing.

mod model;
mod report;
mod tool;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_core::delivery::chunk;
use clawtrail_core::{Command, HistoryRead, Sending, ToolRun, Work};
use clawtrail_schemas::events::FailureReason;
use clawtrail_schemas::step::{ModelError, SendError};
use clawtrail_schemas::{Content, Seq};
use clawtrail_sdk::Outbound;
use foldhash::HashMap;
use futures_util::FutureExt;
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;

use crate::current::Current;
use crate::gateway::Runs;
use crate::log::{Contents, LogError};
use crate::plugins::Plugins;
use crate::secrets::Scrubber;
use crate::writer::WriterHandle;

/// Lanes bound the model calls; this bounds the sockets that sends hold.
const SENDS_MAX: usize = 256;
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
const PANICKED: &str = "the plugin panicked";

pub(crate) struct Runner {
    steps: Arc<Steps>,
    running: HashMap<Seq, AbortHandle>,
}

struct Steps {
    plugins: Current<Plugins>,
    scrubber: Current<Scrubber>,
    contents: Arc<Contents>,
    runs: Arc<Runs>,
    writer: WriterHandle,
    send_slots: Semaphore,
}

impl Runner {
    pub fn new(
        plugins: Current<Plugins>,
        scrubber: Current<Scrubber>,
        contents: Arc<Contents>,
        runs: Arc<Runs>,
        writer: WriterHandle,
    ) -> Self {
        let send_slots = Semaphore::new(SENDS_MAX);
        let steps = Steps { plugins, scrubber, contents, runs, writer, send_slots };
        Self { steps: Arc::new(steps), running: HashMap::default() }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    pub fn start(&mut self, work: Work) {
        let steps = self.steps.clone();
        match work {
            Work::CallModel(call) => self.spawn(call.step, async move {
                let failed = || Err(ModelError::new(FailureReason::BadResponse, PANICKED));
                let (result, identifiers) =
                    match unless_panic(steps.call_model(&call), failed).await {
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
            Work::Cancel(step) => self.running.remove(&step).iter().for_each(AbortHandle::abort),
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
        self.running.values().for_each(AbortHandle::abort);
    }
}

impl Steps {
    async fn send(&self, sending: &Sending) -> Result<(), SendError> {
        let plugins = self.plugins.get();
        let accounts = plugins.channels.get(&sending.address.channel);
        let channel = accounts.and_then(|accounts| accounts.get(&sending.address.account_id));
        let channel =
            channel.ok_or_else(|| SendError::unavailable("its account is not configured"))?;
        let _slot = self.send_slots.acquire().await;
        let content = self
            .fetch(&[sending.text])
            .await
            .map_err(|error| SendError::rejected(error.to_string()))?;
        let text = content
            .iter()
            .flatten()
            .next()
            .ok_or_else(|| SendError::rejected("its text has been erased"))?
            .text();

        let part = sending
            .part
            .and_then(|(index, limit)| chunk::split(text, limit).into_iter().nth(index as usize));
        let text = part.as_deref().unwrap_or(text);
        let outbound = Outbound { idempotency_key: &sending.key, address: &sending.address, text };
        let result = tokio::time::timeout(SEND_TIMEOUT, channel.send(outbound)).await;
        result.unwrap_or_else(|_| Err(SendError::unavailable("the channel did not answer")))
    }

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
