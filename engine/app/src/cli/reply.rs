//! How a turn ended, for the commands that wait for one.

use std::io;

use clawtrail_schemas::events::TurnOutcome;
use clawtrail_schemas::rpc::TurnReply;

use super::Verdict;
use super::terminal::{remark, say, say_json};

pub(super) fn print(reply: &TurnReply, json: bool) -> io::Result<Verdict> {
    match why_unanswered(reply) {
        _ if json => say_json(reply)?,
        Some(why) => remark(&format!("({why})")),
        None => say(&reply.text)?,
    }
    Ok((reply.outcome == TurnOutcome::Completed).into())
}

/// For the endings that bring no notice of their own.
pub(super) fn why_unanswered(reply: &TurnReply) -> Option<&'static str> {
    match reply.outcome {
        TurnOutcome::Stopped => Some("the session was stopped first"),
        TurnOutcome::Superseded => Some("a newer message took its place"),
        _ => None,
    }
}
