//! What a step has at hand in the gateway: the log's content, the clients and the writer.

use std::sync::Arc;
use std::time::Duration;

use clawtrail_core::{HistoryRead, StepRef};
use clawtrail_schemas::Seq;
use clawtrail_schemas::events::FailureReason;
use clawtrail_schemas::rpc::RunnersStatus;

use super::{Executor, Inputs, Outcome, Task};
use crate::current::Current;
use crate::dispatch::Link;
use crate::gateway::Runs;
use crate::log::{Contents, Log, LogError, within_reason};
use crate::writer::WriterHandle;

const FETCH_RETRY_WAIT: Duration = Duration::from_millis(250);

pub(crate) struct Steps {
    pub executor: Executor,
    pub contents: Arc<Contents>,
    pub runs: Arc<Runs>,
    pub writer: WriterHandle,
    pub link: Link,
    /// Absent unless this gateway is active and has to do with runners.
    pub runners: Current<Option<RunnersStatus>>,
}

impl Steps {
    pub fn log(&self) -> &Log {
        self.contents.log()
    }

    pub(super) async fn carry_out(&self, task: &Task) -> Outcome {
        let inputs = match self.inputs(task).await {
            Ok(inputs) => inputs,
            Err(failure) => return failure,
        };
        let call = task.model_call();
        let audience = call.and_then(|call| call.audience);
        let tokens =
            |delta: &str| audience.into_iter().for_each(|run| self.runs.stream(run, delta));
        let executing = self.executor.execute(task, inputs, &tokens);
        self.with_typing(call.and_then(|call| call.typing.as_ref()), executing).await
    }

    pub fn report(&self, of: StepRef, outcome: Outcome) {
        self.writer.hand_in(outcome.into_command(of));
    }

    pub async fn inputs(&self, task: &Task) -> Result<Inputs, Outcome> {
        let fetched = self.fetch(&task.positions()).await;
        fetched.map_err(|error| task.failure(FailureReason::Format, error.to_string()))
    }

    pub(super) async fn read_history(&self, read: &HistoryRead) -> Outcome {
        let reading = async {
            let transcript = self.log().session(&read.of).await?.transcript.positions();
            let latest = &transcript[transcript.len().saturating_sub(read.entries)..];
            let latest = self.fetch(latest).await?;
            let lines = latest.iter().flatten().map(|it| format!("{}: {}", it.role(), it.text()));
            Ok::<_, LogError>(lines.collect::<Vec<_>>().join("\n"))
        };
        self.executor.cleaned(Outcome::Tool(reading.await.map_err(|it| it.to_string().into())))
    }

    /// Outlasts an outage of the log, which is no fault of the step's.
    pub(super) async fn fetch(&self, seqs: &[Seq]) -> Result<Inputs, LogError> {
        loop {
            match within_reason(self.contents.get(seqs)).await {
                Err(error) if error.may_pass() => tokio::time::sleep(FETCH_RETRY_WAIT).await,
                outcome => return outcome,
            }
        }
    }
}
