//! Sessions, turns, tools and subagents, as sentences.

use std::time::Duration;

use clawtrail_schemas::Record;
use clawtrail_schemas::events::{
    ResetTrigger, RunStatus, SessionReset, SessionStopped, SpawnRefusal, SpawnRefused,
    SubagentEnded, ToolOutcome, TurnEnded, TurnOutcome, TurnStarted,
};

use super::{count, duration, events};

pub(super) fn stopped(stopped: &SessionStopped) -> String {
    match stopped.killed {
        0 => "the session is stopped".to_owned(),
        killed => {
            format!(
                "the session is stopped, with {}",
                count(killed.into(), "subagent", "subagents")
            )
        }
    }
}

pub(super) fn reset(reset: &SessionReset) -> String {
    let why = match reset.trigger {
        ResetTrigger::Request => "on request",
        ResetTrigger::Daily => "as it does each day",
        ResetTrigger::Job => "for the job's next run",
        ResetTrigger::Idle => "after being idle",
    };
    let model = reset.model.as_ref().map(|model| format!(", on {model}")).unwrap_or_default();
    format!("the session starts afresh {why}{model}")
}

pub(super) fn read_by(record: &Record) -> String {
    events(record.cause.into_iter().chain(record.inputs.iter().copied()))
}

pub(super) fn turn_started(record: &Record, started: &TurnStarted) -> String {
    let overheard = match started.overheard.len() as u64 {
        0 => String::new(),
        heard => format!(" and {}", count(heard, "overheard message", "overheard messages")),
    };
    let purpose = if started.compacts { "to compact, for" } else { "and reads" };
    format!("a turn begins {purpose} {}{overheard}", read_by(record))
}

pub(super) fn turn_ended(record: &Record, ended: &TurnEnded) -> String {
    let how = match ended.outcome {
        TurnOutcome::Completed => "ends",
        TurnOutcome::ModelFailed => "fails, as no model answered,",
        TurnOutcome::TooLong => "fails, as the conversation is too long,",
        TurnOutcome::TimedOut => "runs out of time",
        TurnOutcome::StepCap => "reaches its limit of steps",
        TurnOutcome::Interrupted => "is cut off by a restart",
        TurnOutcome::Stopped => "is stopped",
        TurnOutcome::Superseded => "gives way to a newer message",
    };
    let by = match &record.inputs[..] {
        [] => String::new(),
        inputs => format!(" ({})", events(inputs.iter().copied())),
    };
    let is_waiting = !ended.settled && ended.outcome == TurnOutcome::Completed;
    let more = if is_waiting { ", with more to come" } else { "" };
    format!("the turn {how}{by} after {}{more}", duration(Duration::from_millis(ended.duration_ms)))
}

pub(super) fn tool_finished(outcome: ToolOutcome) -> &'static str {
    match outcome {
        ToolOutcome::Ok => "the tool returns",
        ToolOutcome::Error => "the tool fails",
        ToolOutcome::Refused => "the model is told of the refusal",
        ToolOutcome::Yielded => "the agent waits for its subagents",
        ToolOutcome::Unknown => "the tool was cut off, and may or may not have had its effect",
        ToolOutcome::Skipped => "the tool is not run",
    }
}

pub(super) fn spawn_refused(refused: &SpawnRefused) -> String {
    let request = &refused.request;
    let target = request.target_agent_id.as_ref();
    let target = target.map_or("the agent that was named".to_owned(), |id| format!("agent {id}"));
    let why = match refused.reason {
        SpawnRefusal::MaxDepth => {
            format!("it would be at depth {}", request.depth.saturating_add(1))
        }
        SpawnRefusal::MaxChildren => format!("the session has {} at work", request.active_children),
        SpawnRefusal::MaxSpawns => format!("the request has had {}", request.earlier_spawns),
        SpawnRefusal::AgentIdRequired => "no agent was named".to_owned(),
        SpawnRefusal::NotRegistered => format!("{target} is not in the config"),
        SpawnRefusal::NotAllowed => format!("{target} is not allowed"),
    };
    let allowed: Vec<_> = refused.allowed_agent_ids.iter().map(|agent| agent.as_str()).collect();
    let allowed = if allowed.is_empty() { "none".to_owned() } else { allowed.join(", ") };
    format!("a subagent is refused, as {why}; allowed agents: {allowed}")
}

pub(super) fn run_ended(ended: &SubagentEnded) -> String {
    let how = match ended.status {
        RunStatus::Complete => "is done",
        RunStatus::Error => "has failed",
        RunStatus::Killed => "is killed",
        RunStatus::Pending | RunStatus::Running => "ends",
    };
    format!("the subagent {how} after {}", duration(Duration::from_millis(ended.duration_ms)))
}
