//! The `gateway` tool. It can ask for the config file to be read again, and cannot change it.

use clawtrail_schemas::ToolDefinition;
use clawtrail_schemas::rpc::Status;
use clawtrail_schemas::step::{ToolError, ToolOutput};
use clawtrail_sdk::{Tool, ToolInvocation, async_trait};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use super::Shared;
use crate::reload::ReloadAnswer;

const STOPPING: &str = "The gateway did not answer, because it is stopping.";

/// Tools are set up before the gateway that they are part of, so this one asks by message.
pub(crate) struct GatewayTool(mpsc::Sender<Request>);

pub(super) enum Request {
    Status(oneshot::Sender<Status>),
    Reload(ReloadAnswer),
}

/// Answers the tool's requests, or passes them on to whoever follows the config.
pub(super) async fn serve(
    shared: &Shared,
    mut requests: mpsc::Receiver<Request>,
    reloads: mpsc::Sender<ReloadAnswer>,
) {
    while let Some(request) = requests.recv().await {
        match request {
            Request::Status(answer) => _ = answer.send(shared.status().await),
            Request::Reload(answer) => _ = reloads.send(answer).await,
        }
    }
}

#[derive(Deserialize)]
struct Arguments {
    action: Action,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Status,
    Reload,
}

impl GatewayTool {
    /// For commands that only look at the tools. A gateway puts a connected one in its place.
    pub fn unconnected() -> Self {
        Self::new().0
    }

    pub(super) fn new() -> (Self, mpsc::Receiver<Request>) {
        let (sender, requests) = mpsc::channel(1);
        (Self(sender), requests)
    }

    async fn ask<T>(&self, request: fn(oneshot::Sender<T>) -> Request) -> Result<T, ToolError> {
        let (sender, answer) = oneshot::channel();
        self.0.send(request(sender)).await.map_err(|_| STOPPING)?;
        Ok(answer.await.map_err(|_| STOPPING)?)
    }
}

#[async_trait]
impl Tool for GatewayTool {
    fn definition(&self) -> ToolDefinition {
        let properties = json!({ "action": { "type": "string", "enum": ["status", "reload"] } });
        let parameters =
            json!({ "type": "object", "properties": properties, "required": ["action"] });
        ToolDefinition {
            name: "gateway".to_owned(),
            description: "Show the gateway's status, or reload its config.".to_owned(),
            parameters,
        }
    }

    /// To read the same file twice does no harm.
    fn has_side_effects(&self) -> bool {
        false
    }

    fn is_owner_only(&self) -> bool {
        true
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput {
        match call.parse::<Arguments>()?.action {
            Action::Status => {
                let status = self.ask(Request::Status).await?;
                Ok(json!(Status { database: None, signed: None, workload: None, ..status })
                    .to_string())
            }
            Action::Reload => match self.ask(Request::Reload).await? {
                Ok(()) => Ok("Applied: the config file is now in force.".to_owned()),
                Err(why) => Err(format!("Refused, and the previous config stays: {why}").into()),
            },
        }
    }
}
