//! The steps of a tool call.

use std::sync::Arc;

use clawtrail_core::safety::policy::installed_name;
use clawtrail_core::{Examination, Examined, ToolRun};
use clawtrail_schemas::Content;
use clawtrail_schemas::events::SafetyRule;
use clawtrail_schemas::step::{ToolError, ToolOutput};
use clawtrail_sdk::{Bounds, Tool, ToolInvocation};

use super::Inputs;
use crate::plugins::Plugins;

pub(super) async fn examine(
    plugins: &Plugins,
    Examination { run, approved }: &Examination,
    earlier: Inputs,
) -> Result<Examined, ToolError> {
    let (tool, bounds) = prepare(plugins, run)?;
    let command = tool.examine(invocation(run, &bounds)).await?;
    let is_same = |content: &Option<Arc<Content>>| {
        content.as_deref().and_then(Content::command) == Some(&command)
    };
    let same_as = approved.iter().zip(&earlier).filter(|(_, content)| is_same(content));
    let same_as = same_as.map(|(request, _)| *request).collect();
    Ok(Examined { command: Box::new(command), same_as })
}

pub(super) async fn run(plugins: &Plugins, run: &ToolRun) -> ToolOutput {
    let (tool, bounds) = prepare(plugins, run)?;
    tool.run(invocation(run, &bounds)).await
}

fn prepare<'a>(plugins: &'a Plugins, run: &ToolRun) -> Result<(&'a dyn Tool, Bounds), ToolError> {
    let tool =
        plugins.tools.get(installed_name(&run.call.name)).ok_or("The tool is not installed.")?;
    let bounds = plugins.premises.bounds(run);
    Ok((tool.as_ref(), bounds.ok_or_else(|| ToolError::refused(SafetyRule::UnknownAgent))?))
}

fn invocation<'a>(run: &'a ToolRun, bounds: &'a Bounds) -> ToolInvocation<'a> {
    let ToolRun { session, call, .. } = run;
    ToolInvocation { session, idempotency_key: &call.id, arguments: &call.arguments, bounds }
}
