//! `clawtrail subagents`, and the methods `tasks.*` and `subagents.*`.

use std::time::Duration;

use clawtrail_core::Operation;
use clawtrail_core::route::Target;
use clawtrail_schemas::rpc::WaitParams;
use clawtrail_schemas::{Attachment, ExternalId, RunId, SpawnArguments, SpawnContext};
use serde::{Deserialize, Serialize};

use super::limit::Limit;
use super::{Noun, OperationError, Outcome, Plan, Report, by_json_name, fresh_key, runs};

/// Not the main session, where a `/new` typed in a chat would kill a workflow's runs.
const WORKFLOW_SESSION: &str = "workflow";

#[derive(clap::Subcommand, Serialize, Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub(crate) enum Subagents {
    /// List live runs as a tree, the newest first
    #[serde(rename = "tasks.list")]
    List {
        /// The runs below this session instead, finished ones too
        #[arg(long = "session", value_name = "KEY")]
        session_key: Option<String>,
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Show a run, with its task and its result
    #[serde(rename = "tasks.get")]
    Show {
        /// As `subagents list` prints it
        run_id: RunId,
    },
    /// End a run and all below it
    #[serde(rename = "tasks.cancel")]
    Kill {
        /// As `subagents list` prints it
        run_id: RunId,
    },
    /// Start a run, under the same checks as an agent's own spawn
    #[serde(rename = "subagents.spawn")]
    Spawn(Spawn),
    /// Wait for a run to end and print its result. Exits 1 unless it completed
    #[serde(rename = "subagents.wait")]
    Wait {
        /// As `subagents list` prints it
        run_id: RunId,
        /// Give up waiting after this long; the run goes on [default: 30000]
        #[arg(long, value_name = "MS")]
        timeout_ms: Option<u64>,
    },
}

#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Spawn {
    /// What the subagent should do
    task: String,
    /// A repeat with this key returns the first run, and starts nothing [default: a new one]
    #[arg(long = "key", value_name = "KEY", default_value_t = fresh_key())]
    #[arg(hide_default_value = true)]
    idempotency_key: ExternalId,
    /// The parent [default: the default agent's session `workflow`]
    #[arg(long = "session", value_name = "KEY")]
    session_key: Option<String>,
    /// The agent to run it [default: the parent's]
    #[arg(long = "agent", value_name = "ID")]
    agent_id: Option<String>,
    /// A name for lists
    #[arg(long)]
    label: Option<String>,
    /// A model that the config names
    #[arg(long)]
    model: Option<String>,
    /// End the run after this long
    #[arg(long, value_name = "SECONDS")]
    run_timeout_seconds: Option<u32>,
    /// `fork` begins with the parent's transcript [default: isolated]
    #[arg(long, value_parser = by_json_name::<SpawnContext>)]
    context: Option<SpawnContext>,
    #[arg(skip)]
    attachments: Option<Vec<Attachment>>,
    #[arg(skip)]
    thread: Option<bool>,
}

impl Noun for Subagents {
    const METHODS: &[&str] =
        &["tasks.list", "tasks.get", "tasks.cancel", "subagents.spawn", "subagents.wait"];

    fn plan(self) -> Plan {
        match self {
            Self::List { session_key, limit } => Plan::read(async move |log| {
                runs::list(&log, session_key, limit).await.map(Report::Runs)
            }),
            Self::Show { run_id } => {
                Plan::read(async move |log| runs::find(&log, run_id).await.map(Report::Run))
            }
            Self::Kill { run_id } => Plan::act_after(async move |log| {
                Ok(Operation::Kill(runs::find(&log, run_id).await?.child_session_key))
            }),
            Self::Spawn(spawn) => Plan::act(spawn.into_operation()),
            Self::Wait { run_id, timeout_ms } => Plan::Wait {
                run: run_id,
                patience: Duration::from_millis(
                    timeout_ms.unwrap_or(WaitParams::TIMEOUT_DEFAULT_MS),
                ),
            },
        }
    }
}

impl Spawn {
    fn into_operation(self) -> Outcome<Operation> {
        let parent = Target::parse(None, self.session_key.as_deref().or(Some(WORKFLOW_SESSION)))
            .map_err(OperationError::Invalid)?;
        let arguments = SpawnArguments {
            task: self.task,
            agent_id: self.agent_id,
            label: self.label,
            model: self.model,
            run_timeout_seconds: self.run_timeout_seconds,
            context: self.context,
            thread: self.thread,
            attachments: self.attachments,
            // The result is for the caller, so the parent is never woken.
            expects_completion_message: Some(false),
        };
        Ok(Operation::Spawn { key: self.idempotency_key, parent, arguments })
    }
}
