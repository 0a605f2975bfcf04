//! The built-in tools. They act only on the log, and see only their own session and its children.

use clawtrail_projections::Turn;
use clawtrail_schemas::SpawnArguments;
use clawtrail_schemas::events::{MessageForwarded, Overrides, RunStatus};
use clawtrail_schemas::{Content, Seq, SessionKey, parse_arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::prompt::SessionTool;
use crate::spawn::{self, Allowance, Granted, Spawn};
use crate::trail::{Draft, Trail};
use crate::{announce, delivery, session, turn};

const HISTORY_ENTRIES: usize = 20;
const HISTORY_ENTRIES_MAX: usize = 200;

pub(crate) struct Call<'a> {
    pub session: &'a SessionKey,
    pub turn: &'a Turn,
    /// The event that holds the call.
    pub reply: Seq,
    pub arguments: &'a str,
}

pub(crate) enum Done {
    /// `cause` is the event that explains the result, if one was recorded.
    Result {
        cause: Option<Seq>,
        output: Result<String, String>,
    },
    Yield,
    /// A runner must read it, since content is not in memory.
    ReadHistory {
        of: SessionKey,
        entries: usize,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Arguments {
    action: Option<String>,
    #[serde(alias = "target", alias = "runId")]
    session_key: Option<String>,
    #[serde(alias = "text")]
    message: Option<String>,
    limit: Option<usize>,
    channel: Option<String>,
    to: Option<String>,
    account_id: Option<String>,
    thread_id: Option<String>,
}

pub(crate) fn run(trail: &mut Trail, tool: SessionTool, call: &Call) -> Done {
    try_run(trail, tool, call)
        .unwrap_or_else(|problem| Done::Result { cause: None, output: Err(problem) })
}

fn try_run(trail: &mut Trail, tool: SessionTool, call: &Call) -> Result<Done, String> {
    let said = |cause, value: Value| Done::Result { cause, output: Ok(value.to_string()) };
    let session = call.session;
    if tool == SessionTool::Spawn {
        return Ok(spawn(trail, call, parse_arguments(call.arguments)?));
    }
    let arguments: Arguments = parse_arguments(call.arguments)?;
    let text = || {
        arguments
            .message
            .clone()
            .filter(|text| !text.trim().is_empty())
            .ok_or("`message` is blank.")
    };
    Ok(match (tool, arguments.action.as_deref()) {
        (SessionTool::Yield, _)
            if turn::will_be_woken(trail.state(), session, call.turn.origin.message) =>
        {
            Done::Yield
        }
        (SessionTool::Yield, _) => {
            return Err(
                "No subagent is out for this request, so there is nothing to wait for. Answer now."
                    .to_owned(),
            );
        }
        (SessionTool::Subagents, Some("cancel" | "kill")) => {
            let child = active_child(trail, call, &arguments)?;
            let (ended, killed) =
                announce::end_by_force(trail, &child, call.reply.into(), RunStatus::Killed);
            said(Some(ended), json!({ "killed": killed }))
        }
        (SessionTool::Subagents, None | Some("list")) => {
            let runs = trail.state().subagents.children(session);
            said(None, runs.map(|(child, run)| json!({ "runId": run.id, "sessionKey": child, "status": run.status })).collect())
        }
        (SessionTool::Subagents, _) => {
            return Err("`action` is list or cancel. To wait, use sessions_yield.".to_owned());
        }
        (SessionTool::AgentsList, _) => said(
            None,
            json!({ "agentIds": Allowance::of(trail.config(), &session.agent()).agents() }),
        ),
        (SessionTool::SessionsList, _) => {
            let keys = [session].into_iter().chain(&trail.session(session).children);
            let is_busy = |key| trail.state().lanes.get(key).is_some();
            said(None, keys.map(|key| json!({ "sessionKey": key, "busy": is_busy(key) })).collect())
        }
        (SessionTool::History, _) => {
            let wanted = arguments
                .session_key
                .as_deref()
                .map_or(session.to_string(), |key| key.trim().to_lowercase());
            let of = [session]
                .into_iter()
                .chain(&trail.session(session).children)
                .find(|key| key.as_str() == wanted);
            let of = of.ok_or("You can read only the sessions that sessions_list shows.")?.clone();
            Done::ReadHistory {
                of,
                entries: arguments.limit.unwrap_or(HISTORY_ENTRIES).min(HISTORY_ENTRIES_MAX),
            }
        }
        (SessionTool::Send, _) => {
            let child = active_child(trail, call, &arguments)?;
            let origin = trail.state().subagents.run(&child).ok_or("It has ended.")?.origin.clone();
            let draft =
                Draft::caused(&child, call.reply, MessageForwarded { origin, source: call.reply });
            // Only a run's last reply is its result.
            let text = format!(
                "{}\n\n[From your parent. Your next reply replaces any earlier one, so give the whole result.]",
                text()?
            );
            let seq = trail.emit(draft.content(Content::Message {
                text,
                from: None,
                images: Vec::new(),
            }));
            said(Some(seq), json!({ "status": "queued" }))
        }
        (SessionTool::Status, _) => {
            Done::Result { cause: None, output: Ok(session::status(trail, session)) }
        }
        (SessionTool::Message, _) => {
            let parts =
                [&arguments.channel, &arguments.to, &arguments.account_id, &arguments.thread_id];
            let overrides =
                Overrides::parse(parts.map(Option::as_deref)).map_err(|error| error.to_string())?;
            let send = delivery::Send {
                session,
                why: call.reply.into(),
                origin: Some(&call.turn.origin),
                key: None,
            };
            said(
                Some(delivery::send(trail, send, overrides, text()?)?),
                json!({ "status": "queued" }),
            )
        }
        (SessionTool::Spawn, _) => {
            unreachable!("it has arguments of its own, and is handled above")
        }
    })
}

fn spawn(trail: &mut Trail, call: &Call, arguments: SpawnArguments) -> Done {
    let spawn = Spawn {
        parent: call.session,
        why: call.reply.into(),
        origin: call.turn.origin.clone(),
        key: None,
        arguments,
    };
    match spawn::spawn(trail, spawn) {
        Ok(Granted { seq, run, child }) => {
            let said = json!({ "status": "accepted", "runId": run, "childSessionKey": child });
            Done::Result { cause: Some(seq), output: Ok(said.to_string()) }
        }
        Err(refused) => Done::Result { cause: refused.seq, output: Err(refused.explanation) },
    }
}

/// By its session key or its run id. A run answers to the chat that started it, with that message's
/// rights, so a request from elsewhere or with fewer rights may not touch it.
fn active_child(trail: &Trail, call: &Call, arguments: &Arguments) -> Result<SessionKey, String> {
    let wanted = arguments.session_key.as_deref().unwrap_or_default().trim();
    let mut active =
        trail.state().subagents.children(call.session).filter(|(_, run)| run.is_active());
    let found = active.find(|(child, run)| {
        child.as_str().eq_ignore_ascii_case(wanted) || wanted.parse() == Ok(run.id)
    });
    let (child, run) = found.ok_or(
        "`sessionKey` must name one of your running subagents; the subagents tool lists them.",
    )?;
    let caller = &call.turn.origin;
    if caller.reply_to != run.origin.reply_to || (run.origin.owner && !caller.owner) {
        return Err("That subagent works for someone else's request. Leave it be.".to_owned());
    }
    Ok(child.clone())
}
