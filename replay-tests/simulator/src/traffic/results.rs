//! What models, tools and channels report.

use std::time::Duration;

use clawtrail_core::{
    ChannelNews, Command, Connection, Examination, Examined, HistoryRead, ToolRun, Work,
};
use clawtrail_schemas::events::{
    ConnectionFailure, FailureReason, Rejected, SafetyRule, SendFailure, StopReason,
};
use clawtrail_schemas::step::{ConnectionError, ModelError, ModelReply, SendError, ToolError};
use clawtrail_schemas::{CommandLine, Digest, Place, Program, Seq, SessionKey, ToolCall};
use serde_json::json;

use super::Habits;
use super::known::Known;
use super::operations::{RECIPIENTS, spawn_arguments, words};
use crate::config::{
    CHANNELS, COMMAND_TOOL, LISTED_PROGRAM, OWNERS_TOOL, READING_TOOL, WRITING_TOOL,
};
use crate::dice::Dice;
use crate::log::Log;

const PATHS: [&str; 6] = ["a", "a", "b/c", "../d", "AGENTS.md", "MEMORY.md"];

const MODEL_FAILURES: [FailureReason; 11] = [
    FailureReason::Billing,
    FailureReason::Format,
    FailureReason::Overloaded,
    FailureReason::ModelNotFound,
    FailureReason::RateLimit,
    FailureReason::ContextOverflow,
    FailureReason::Timeout,
    FailureReason::RateLimit,
    FailureReason::Network,
    FailureReason::Auth,
    FailureReason::ContextOverflow,
];

pub fn success(work: &Work, log: &Log) -> Command {
    match work.clone() {
        Work::CallModel(call) => Command::ModelDone {
            session: call.session,
            step: call.step,
            result: Ok(ModelReply::text("Done.")),
            identifiers: Default::default(),
        },
        Work::RunTool(ToolRun { session, step, .. })
        | Work::ReadHistory(HistoryRead { session, step, .. }) => {
            Command::ToolDone { session, step, output: Ok("It worked.".to_owned()) }
        }
        Work::Examine(examination) => examine(examination, log),
        Work::Send(sending) => Command::SendDone {
            delivery: sending.delivery,
            step: sending.step,
            result: Ok(Default::default()),
        },
        Work::Connect(Connection { account, step, .. }) => {
            let news = ChannelNews::Connected { identity: 1_u64.into() };
            Command::Channel { account, step, news }
        }
        Work::Cancel(_) | Work::Queue(_) => unreachable!("it has no result"),
    }
}

pub fn draw(dice: &mut Dice, work: &Work, known: &Known, habits: &Habits, log: &Log) -> Command {
    let mut command = success(work, log);
    match (&mut command, dice.percent(habits.failures)) {
        (Command::ModelDone { result, .. }, true) => {
            *result = Err(model_error(dice));
        }
        (Command::ModelDone { result, session, .. }, false) => {
            *result = Ok(reply(dice, session, known, habits));
        }
        (Command::ToolDone { output, .. }, true) => *output = Err(tool_error(dice)),
        (Command::ToolExamined { result, .. }, true) => *result = Err(tool_error(dice)),
        (Command::ToolExamined { result: Ok(examined), .. }, false) if dice.percent(10) => {
            (examined.command.files, examined.same_as) = (Some(Digest::of(b"edited")), Vec::new())
        }
        (Command::ToolDone { output, .. }, false) if dice.percent(30) => {
            *output = Ok("A long result. ".repeat(dice.pick(&[50, 600])))
        }
        (Command::SendDone { result, .. }, true) => *result = Err(send_error(dice)),
        (Command::SendDone { result: Ok(sent), step, .. }, false) => {
            sent.tracking_id = dice.maybe(40, &[step.0, step.0, 0]).map(Into::into)
        }
        (Command::Channel { news, .. }, is_failing) => {
            *news = channel_news(dice, is_failing || habits.is_offline)
        }
        _ => {}
    }
    command
}

fn examine(Examination { run, approved }: Examination, log: &Log) -> Command {
    let ToolRun { session, step, call, leeway, .. } = run;
    let name = call.arguments.trim_matches('"').to_owned();
    let program = Program {
        name: name.clone(),
        path: None,
        arguments: Vec::new(),
        expands: false,
        launches: false,
    };
    let command = Box::new(CommandLine {
        text: name,
        workdir: "/workspace".to_owned(),
        place: if leeway.sandboxed { Place::Bubblewrap } else { Place::Host },
        programs: Some(vec![program]),
        files: None,
    });
    let is_same = |request: &Seq| log.content(*request).command() == Some(&command);
    let same_as = approved.into_iter().filter(is_same).collect();
    Command::ToolExamined { session, step, result: Ok(Examined { command, same_as }) }
}

fn send_error(dice: &mut Dice) -> SendError {
    use SendFailure::*;
    match dice.pick(&[
        Unavailable,
        Unavailable,
        RateLimited,
        Unauthorized,
        Unknown,
        Rejected,
        Rejected,
    ]) {
        RateLimited => {
            SendError::rate_limited(Duration::from_secs(dice.pick(&[0, 3, 90])), "later")
        }
        reason => SendError::new(reason, "it failed"),
    }
}

fn channel_news(dice: &mut Dice, is_failing: bool) -> ChannelNews {
    let reason = dice.maybe(5, &[ConnectionFailure::Credentials, ConnectionFailure::Settings]);
    match dice.maybe(25, &["a", "b"]) {
        _ if is_failing => ChannelNews::Lost(ConnectionError::new(
            reason.unwrap_or(ConnectionFailure::Stalled),
            "lost",
        )),
        Some(offset) => ChannelNews::Offset(offset.to_owned()),
        None => ChannelNews::Connected { identity: dice.pick(&[1_u64, 1, 2]).into() },
    }
}

fn tool_error(dice: &mut Dice) -> ToolError {
    let rule = dice.maybe(30, &[SafetyRule::OutsideWorkspace, SafetyRule::NoSandbox]);
    rule.map_or("It failed.".into(), ToolError::refused)
}

fn model_error(dice: &mut Dice) -> ModelError {
    let error = ModelError::new(dice.pick(&MODEL_FAILURES), "it failed");
    let parts = [Rejected::Images, Rejected::Reasoning];
    ModelError {
        retry_after: dice.maybe(15, &[1, 10, 600]).map(Duration::from_secs),
        window: dice.maybe(30, &[1, 1_500]),
        rejected: dice.maybe(30, &parts).filter(|_| error.reason == FailureReason::Format),
        ..error
    }
}

fn reply(dice: &mut Dice, session: &SessionKey, known: &Known, habits: &Habits) -> ModelReply {
    let special = dice.maybe(25, &["NO_REPLY", "ANNOUNCE_SKIP", "", "HEARTBEAT_OK"]);
    let mut reply = ModelReply::text(special.map_or_else(|| words(dice), str::to_owned));
    if dice.percent(habits.tool_calls) {
        reply.calls = (0..dice.roll(1..=3)).map(|_| call(dice, session, known)).collect();
        reply.stop = StopReason::ToolCalls;
    }
    reply.stop = dice.maybe(3, &[StopReason::Length, StopReason::Filtered]).unwrap_or(reply.stop);
    reply.reasoning.extend(dice.maybe(20, &[json!({ "thought": "hmm" })]));
    reply.usage.input = if dice.percent(3) { 200_000 } else { 100 };
    reply
}

fn call(dice: &mut Dice, session: &SessionKey, known: &Known) -> ToolCall {
    let child = known.child_of(dice, session);
    let (name, arguments) = match dice.roll(0..=24) {
        0..7 => ("sessions_spawn", json!(spawn_arguments(dice))),
        7 | 8 => ("sessions_yield", json!({})),
        9 => ("subagents", json!({ "action": "cancel", "sessionKey": child })),
        10 | 11 => ("sessions_send", json!({ "sessionKey": child, "message": "and this" })),
        12 => ("sessions_history", json!({ "sessionKey": child })),
        13 => {
            let (channel, to) = (dice.maybe(40, &CHANNELS), dice.maybe(50, &RECIPIENTS));
            ("message", json!({ "message": words(dice), "channel": channel, "to": to }))
        }
        14 => {
            let names = ["subagents", "agents_list", "sessions_list", "session_status", "unknown"];
            (dice.pick(&names), json!({}))
        }
        15..18 => (READING_TOOL, json!({ "path": dice.pick(&PATHS) })),
        18 | 19 => (WRITING_TOOL, json!({ "path": dice.pick(&PATHS) })),
        20 => (OWNERS_TOOL, json!({})),
        _ => (COMMAND_TOOL, json!(dice.pick(&[LISTED_PROGRAM, "rm", "make"]))),
    };
    let arguments = if dice.percent(2) { "{ cut".to_owned() } else { arguments.to_string() };
    ToolCall { name: name.to_owned(), arguments, ..ToolCall::default() }
}
