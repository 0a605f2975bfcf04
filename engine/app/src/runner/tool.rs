//! The steps of a tool call.

use std::sync::Arc;

use clawtrail_core::safety::policy::installed_name;
use clawtrail_core::{Examination, Examined, HistoryRead, ToolRun};
use clawtrail_schemas::Content;
use clawtrail_schemas::events::SafetyRule;
use clawtrail_schemas::step::{ToolError, ToolOutput};
use clawtrail_sdk::{Bounds, Tool, ToolInvocation};

use super::Steps;
use crate::log::LogError;

impl Steps {
    pub(super) async fn examine(&self, examination: &Examination) -> Result<Examined, ToolError> {
        let Examination { run, approved } = examination;
        let (tool, bounds) = self.prepare(run)?;
        let command = tool.examine(invocation(run, &bounds)).await?;
        let earlier = self.fetch(approved).await.map_err(unread)?;
        let is_same = |content: &Option<Arc<Content>>| {
            content.as_deref().and_then(Content::command) == Some(&command)
        };
        let same_as = approved.iter().zip(&earlier).filter(|(_, content)| is_same(content));
        let same_as = same_as.map(|(request, _)| *request).collect();
        Ok(Examined { command: Box::new(command), same_as })
    }

    pub(super) async fn run_tool(&self, run: &ToolRun) -> ToolOutput {
        let (tool, bounds) = self.prepare(run)?;
        tool.run(invocation(run, &bounds)).await
    }

    pub(super) async fn read_history(&self, read: &HistoryRead) -> ToolOutput {
        let session = self.contents.log().session(&read.of).await.map_err(unread)?;
        let transcript = session.transcript.positions();
        let latest = &transcript[transcript.len().saturating_sub(read.entries)..];
        let latest = self.fetch(latest).await.map_err(unread)?;
        let lines = latest.iter().flatten().map(|it| format!("{}: {}", it.role(), it.text()));
        Ok(lines.collect::<Vec<_>>().join("\n"))
    }

    fn prepare(&self, run: &ToolRun) -> Result<(Arc<dyn Tool>, Bounds), ToolError> {
        let plugins = self.plugins.get();
        let tool = plugins
            .tools
            .get(installed_name(&run.call.name))
            .ok_or("The tool is not installed.")?;
        let bounds = plugins.premises.bounds(run);
        Ok((tool.clone(), bounds.ok_or_else(|| ToolError::refused(SafetyRule::UnknownAgent))?))
    }
}

fn invocation<'a>(run: &'a ToolRun, bounds: &'a Bounds) -> ToolInvocation<'a> {
    let ToolRun { session, call, .. } = run;
    ToolInvocation { session, idempotency_key: &call.id, arguments: &call.arguments, bounds }
}

fn unread(error: LogError) -> ToolError {
    error.to_string().into()
}
