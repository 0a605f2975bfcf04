//! The `exec` tool: says what a command line would run, and runs it in a sandbox or on the host.
//! Whether it may run is the gateway's decision. `docs/sandbox.md` describes what it then sees.

mod arguments;
mod environment;
mod output;
mod process;
mod reading;
mod sandbox;
mod view;

use std::ffi::OsString;
use std::path::PathBuf;

use clawtrail_sdk::schemas::config::Sandbox;
use clawtrail_sdk::schemas::events::{Reach, SafetyRule};
use clawtrail_sdk::schemas::step::{ToolError, ToolOutput};
use clawtrail_sdk::schemas::{CommandLine, Place, ToolDefinition};
use clawtrail_sdk::{Tool, ToolInvocation, async_trait};
use serde_json::json;

use self::arguments::Arguments;
use self::environment::Environment;
use self::process::{Job, Launch};
use self::sandbox::{Chosen, Sandboxes};
use self::view::View;

pub struct Exec {
    sandboxes: Sandboxes,
}

impl Exec {
    /// `own_folder` is for its bookkeeping, and is not made until there is some.
    pub fn new(own_folder: PathBuf) -> Self {
        Self::with_variables(own_folder, std::env::vars_os())
    }

    /// Finds and runs the sandbox programs by these variables (`PATH`, `DOCKER_HOST` and the
    /// like) instead of the process's own. Commands get none of them.
    pub fn with_variables(
        own_folder: PathBuf,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        Self { sandboxes: Sandboxes::new(own_folder, variables) }
    }

    /// Where commands would run with these settings, or else what is wrong and how to cure it.
    pub async fn sandbox_for(&self, settings: &Sandbox) -> Result<Place, String> {
        Ok(self.sandboxes.choose(settings).await?.place())
    }

    /// The checks that examining and running share.
    async fn prepare(&self, call: ToolInvocation<'_>) -> Result<(Job, Option<Chosen>), ToolError> {
        let arguments: Arguments = call.parse()?;
        arguments.check()?;
        let bounds = call.bounds;
        let chosen = match &bounds.sandbox {
            Some(settings) => Some(self.sandboxes.choose(settings).await.map_err(no_sandbox)?),
            None => None,
        };

        let view = View::open(&bounds.folder, chosen.as_ref().map_or(Place::Host, Chosen::place))?;
        if chosen.is_some() {
            self.sandboxes.check_folder(&view, bounds)?;
        }
        let job = Job {
            workdir: arguments.workdir(&view, &bounds.folder)?,
            timeout: arguments.timeout(bounds.timeout),
            environment: Environment::new(&view, bounds.sandbox.as_ref()),
            command: arguments.command,
            view,
        };
        Ok((job, chosen))
    }
}

#[async_trait]
impl Tool for Exec {
    fn definition(&self) -> ToolDefinition {
        ToolDefinition {
            name: "exec".to_owned(),
            description: "Run a sh command, starting in the workspace. Plain commands (no \
                          variables, redirection or cd) are likelier to run without approval."
                .to_owned(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "command": { "type": "string" },
                    "workdir": { "type": "string" },
                    "timeout": { "type": "number", "description": "Seconds" },
                },
                "required": ["command"],
            }),
        }
    }

    fn reach(&self) -> Reach {
        Reach::Command
    }

    async fn examine(&self, call: ToolInvocation<'_>) -> Result<CommandLine, ToolError> {
        let (job, _) = self.prepare(call).await?;
        let reading = tokio::task::spawn_blocking(move || reading::read(&job));
        reading.await.map_err(|_| "Nothing was run: the command could not be read.".into())
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput {
        let (job, chosen) = self.prepare(call).await?;
        let outcome = match chosen {
            Some(chosen) => self.sandboxes.run(&chosen, &job, call.bounds).await,
            None => process::run(Launch::on_host(), &job).await,
        };
        match outcome {
            Ok(finished) => finished.into_result(),
            Err(why) if job.view.place == Place::Host => {
                Err(format!("Nothing was run: the shell did not start ({why}).").into())
            }
            Err(why) => Err(no_sandbox(format!(
                "the sandbox did not start ({why}). Its owner can check it with `clawtrail doctor`."
            ))),
        }
    }

    async fn recover(&self) {
        self.sandboxes.sweep().await;
    }
}

fn no_sandbox(cure: String) -> ToolError {
    ToolError::refused_because(SafetyRule::NoSandbox, &cure)
}
