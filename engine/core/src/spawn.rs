//! The `sessions_spawn` tool: whether a subagent may start, and its place in the registry.

use std::time::Duration;

use clawtrail_projections::{State, Turn};
use clawtrail_schemas::config::Config;
use clawtrail_schemas::events::{
    SpawnGranted, SpawnRefusal, SpawnRefused, SpawnRequest, SubagentRegistered,
};
use clawtrail_schemas::step::ToolOutput;
use clawtrail_schemas::{AgentId, Content, RunId, Seq, SessionKey, ToolDefinition};
use serde::Deserialize;
use serde_json::json;

use crate::trail::{Draft, Trail};

pub(crate) const TOOL: &str = "sessions_spawn";

pub(crate) fn tool_definition() -> ToolDefinition {
    let description = "Hand a task to a subagent that works in the background. Returns at once. \
        The result reaches you later as a new message, so do not wait for it or ask again.";
    let task = "The whole task. The subagent sees nothing else of this conversation.";
    ToolDefinition {
        name: TOOL.to_owned(),
        description: description.to_owned(),
        parameters: json!({
            "type": "object",
            "properties": { "task": { "type": "string", "description": task } },
            "required": ["task"],
        }),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    task: String,
    agent_id: Option<String>,
}

pub(crate) fn depth(state: &State, session: &SessionKey) -> u32 {
    state.subagents.run(session).map_or(0, |run| run.depth)
}

fn decide(config: &Config, request: &SpawnRequest) -> Result<(), SpawnRefusal> {
    let limits = &config.agents.defaults.subagents;
    if request.depth >= limits.max_spawn_depth {
        Err(SpawnRefusal::MaxDepth)
    } else if request.active_children >= limits.max_children_per_agent {
        Err(SpawnRefusal::MaxChildren)
    } else if request.earlier_spawns >= config.clawtrail.max_spawns {
        Err(SpawnRefusal::MaxSpawns)
    } else if request.target_is_unknown {
        Err(SpawnRefusal::NotAllowed)
    } else {
        Ok(())
    }
}

/// Returns the tool's result, and the event that explains it. `reply` holds the call.
pub(crate) fn run_tool(
    trail: &mut Trail,
    parent: &SessionKey,
    turn: &Turn,
    reply: Seq,
    arguments: &str,
) -> (Seq, ToolOutput) {
    let (task, target) = match parse(arguments) {
        Ok(parsed) => parsed,
        Err(problem) => return (reply, Err(format!("Nothing was started: {problem}."))),
    };
    let active = trail.state().subagents.children(parent).filter(|run| run.is_active());
    let request = SpawnRequest {
        target_is_unknown: target.as_ref().is_some_and(|target| *target != parent.agent()),
        target_agent_id: target.filter(|target| *target == parent.agent()),
        earlier_spawns: trail.state().subagents.spawns_for(turn.origin.message),
        depth: depth(trail.state(), parent),
        active_children: active.count() as u32,
    };
    let (agent, config) = (parent.agent(), trail.config_version());
    let limits = &trail.config().agents.defaults.subagents;
    if let Err(reason) = decide(trail.config(), &request) {
        let refused =
            trail.emit(Draft::caused(parent, reply, SpawnRefused { request, reason, config }));
        let result = json!({ "status": "refused", "reason": reason, "error": explain(reason) });
        return (refused, Err(result.to_string()));
    }

    let (run, depth) = (RunId(trail.next_id()), request.depth + 1);
    let child = SessionKey::subagent(&agent, depth, run);
    let registered = SubagentRegistered {
        run,
        parent: parent.clone(),
        depth,
        origin: turn.origin.clone(),
        deadline: trail.now + Duration::from_secs(limits.run_timeout_seconds.into()),
        source: reply,
    };
    let granted = SpawnGranted { request, child: child.clone(), config };
    let granted = trail.emit(Draft::caused(parent, reply, granted));
    trail.emit(Draft::caused(&child, granted, registered).content(Content::Task { text: task }));
    let result = json!({ "status": "accepted", "runId": run, "childSessionKey": child });
    (granted, Ok(result.to_string()))
}

fn parse(arguments: &str) -> Result<(String, Option<AgentId>), String> {
    let Arguments { task, agent_id } = serde_json::from_str(arguments).map_err(|error| {
        format!(r#"the arguments must be JSON like {{"task": "..."}} ({error})"#)
    })?;
    if task.trim().is_empty() {
        return Err("`task` is blank; say what the subagent should do".to_owned());
    }
    let target = agent_id.filter(|id| !id.trim().is_empty()).map(|id| id.parse::<AgentId>());
    Ok((task, target.transpose().map_err(|error| format!("`agentId`: {error}"))?))
}

fn explain(reason: SpawnRefusal) -> &'static str {
    match reason {
        SpawnRefusal::MaxDepth => "Subagents may not nest any deeper. Do the task yourself.",
        SpawnRefusal::MaxChildren => {
            "Too many of your subagents are running. Let one report first."
        }
        SpawnRefusal::MaxSpawns => {
            "This request has had all the subagents it may. Answer with what you have."
        }
        SpawnRefusal::NotAllowed => "You may not start that agent. Leave agentId out.",
    }
}
