//! The `cron` tool: the operator's methods, for an owner's turn and for its own agent's jobs.

use std::sync::{Arc, Weak};

use clawtrail_core::Command;
use clawtrail_core::cron::JobAction;
use clawtrail_schemas::rpc::{JobRequest, JobView};
use clawtrail_schemas::step::{ToolError, ToolOutput};
use clawtrail_schemas::{Seq, ToolDefinition, to_json};
use clawtrail_sdk::{Tool, ToolInvocation, async_trait};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Shared;
use crate::current::Current;
use crate::describe::start_of;
use crate::operations::cron::{self, Definition};
use crate::operations::{Limit, OperationError};

const RUNS_SHOWN: usize = 10;
const MESSAGE_CHARS_LISTED: usize = 200;

/// Tools are set up before the gateway that they are part of, so this one is told of it later.
#[derive(Clone)]
pub(crate) struct CronTool(Current<Option<Weak<Shared>>>);

#[derive(Deserialize)]
struct Arguments {
    action: Action,
    #[serde(default, alias = "jobId")]
    id: String,
    /// OpenClaw's models put the job in one of these.
    #[serde(alias = "patch")]
    job: Option<Map<String, Value>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Add,
    #[serde(alias = "status")]
    List,
    Get,
    Update,
    Remove,
    Run,
    Runs,
}

impl CronTool {
    pub fn unconnected() -> Self {
        Self(Current::new(None))
    }

    pub(super) fn connect(&self, gateway: &Arc<Shared>) {
        self.0.set(Some(Arc::downgrade(gateway)));
    }

    async fn gateway(&self) -> Result<Arc<Shared>, ToolError> {
        self.0.until(Option::is_some).await;
        let gateway = self.0.get().iter().find_map(Weak::upgrade);
        Ok(gateway.ok_or("Nothing was done, because the gateway is stopping.")?)
    }
}

#[async_trait]
impl Tool for CronTool {
    fn definition(&self) -> ToolDefinition {
        let text = json!({ "type": "string" });
        let described = |description: &str| json!({ "type": "string", "description": description });
        let schedule = json!({
            "at": described("Once: a time with its offset, or a wait like 20m."),
            "everyMs": { "type": "integer" },
            "expr": described("A cron expression."),
            "tz": text,
        });
        let delivery = json!({ "mode": { "type": "string", "enum": ["announce", "none"] }, "channel": text, "to": text });
        let properties = json!({
            "action": { "type": "string", "enum": ["add", "list", "get", "update", "remove", "run", "runs"] },
            "id": text,
            "name": text,
            "message": described("What you are to do then."),
            "schedule": { "type": "object", "properties": schedule },
            "sessionTarget": { "type": "string", "enum": ["isolated", "main", "current"] },
            "delivery": { "type": "object", "properties": delivery },
            "enabled": { "type": "boolean" },
        });
        ToolDefinition {
            name: "cron".to_owned(),
            description: "Schedule reminders and recurring work. A job replies to this chat unless told otherwise.".to_owned(),
            parameters: json!({ "type": "object", "properties": properties, "required": ["action"] }),
        }
    }

    fn is_owner_only(&self) -> bool {
        true
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput {
        let Arguments { action, id, job, rest } = call.parse()?;
        let (gateway, agent) = (self.gateway().await?, call.session.agent());
        let (log, agent) = (&gateway.log, Some(&agent));
        let request = || {
            let request = JobRequest::deserialize(Value::Object(job.unwrap_or(rest)));
            request.map(Box::new).map_err(|error| format!("Nothing was done: {error}."))
        };
        let definition = match action {
            Action::Add => Definition::Add(request()?),
            Action::Update => Definition::Edit(id, request()?),
            Action::Get => return Ok(to_json(&cron::show(log, &id, agent).await?)),
            Action::Runs => {
                return Ok(to_json(&cron::history(log, &id, agent, RUNS_SHOWN.try_into()?).await?));
            }
            Action::List => {
                let state = log.rebuild().await.map_err(OperationError::from)?.state;
                let own = state.jobs.iter().filter(|job| Some(&job.home.agent()) == agent);
                let listing = cron::listing(log, own, Limit::default()).await?;
                let jobs: Vec<_> = listing.items.iter().map(in_brief).collect();
                return Ok(json!({ "jobs": jobs, "more": listing.more }).to_string());
            }
            Action::Remove => {
                act(&gateway, call, JobAction::Remove(cron::find(log, &id, agent).await?.0))
                    .await?;
                return Ok("Removed.".to_owned());
            }
            Action::Run => {
                act(&gateway, call, JobAction::Run(cron::find(log, &id, agent).await?.0)).await?;
                return Ok("Started. Its reply goes where the job's replies go.".to_owned());
            }
        };
        let action = definition.action(log, call.session.as_str(), agent).await?;
        let defined = act(&gateway, call, action).await?;
        Ok(in_brief(&cron::view_after(log, &gateway.writer, defined).await?).to_string())
    }
}

async fn act(
    gateway: &Shared,
    call: ToolInvocation<'_>,
    action: JobAction,
) -> Result<Seq, ToolError> {
    let (session, call) = (call.session.clone(), call.idempotency_key.to_owned());
    let outcome = gateway.writer.ask(Command::UseJobs { session, call, action }).await;
    Ok(outcome.map_err(|error| error.to_string())?.seq)
}

fn in_brief(job: &JobView) -> Value {
    json!({
        "id": job.id,
        "name": job.name,
        "message": job.message.as_ref().map(|text| start_of(text, MESSAGE_CHARS_LISTED)),
        "enabled": job.enabled,
        "schedule": job.spec.schedule,
        "nextFirings": job.next_firings,
        "lastStatus": job.last_status,
    })
}

impl From<OperationError> for String {
    fn from(error: OperationError) -> Self {
        error.to_string()
    }
}
