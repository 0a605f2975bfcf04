//! Requests for approval, as lines for a person. A command is never shortened.

use std::io;

use clawtrail_schemas::events::{ApprovalOutcome, code};
use clawtrail_schemas::rpc::{
    ApprovalStatus, ApprovalView, CommandPreview, Deed, Hidden, Requester, ShownCommand,
};
use clawtrail_schemas::{Actor, ApprovalId, ChannelId, PeerKind, visible};

use super::field;
use crate::cli::terminal::{program, say};
use crate::describe::{ground, local_time};

/// A line that says whose it is, and one for the command alone.
pub(in crate::cli) fn entry(view: &ApprovalView) -> String {
    let ApprovalView { id, session_key, .. } = view;
    let when = match &view.resolved {
        Some(resolved) => format!("allowed {}", deed(&resolved.deed)),
        None => format!("until {}", local_time(view.expires_at)),
    };
    let from = view.requested_by.as_ref().map(|by| format!(", for {}", requester(by)));
    let (place, command) = match &view.command {
        ShownCommand::Shown(preview) => (format!(", {}", preview.place), prompt_line(preview)),
        ShownCommand::Hidden { hidden } => (String::new(), absence(*hidden).to_owned()),
    };
    format!("{id}  {session_key}{}{place}; {when}\n    {command}", from.unwrap_or_default())
}

pub(super) fn show(view: &ApprovalView) -> io::Result<()> {
    field("request", Some(format!("{} (event {})", view.id, view.seq)))?;
    field("status", Some(code(&view.status)))?;
    match &view.command {
        ShownCommand::Shown(CommandPreview { command, workdir, place }) => {
            field("command", Some(command))?;
            field("folder", Some(workdir))?;
            field("runs", Some(place))?;
        }
        ShownCommand::Hidden { hidden } => field("command", Some(absence(*hidden)))?,
    }
    field("agent", Some(&view.agent_id))?;
    field("session", Some(&view.session_key))?;
    field("for", view.requested_by.as_ref().map(requester))?;
    field("asks as", Some(ground(&view.verdict)))?;
    field("asked", Some(local_time(view.requested_at)))?;
    match &view.resolved {
        Some(it) => field("ended", Some(format!("{} {}", code(&it.outcome), deed(&it.deed))))?,
        None => field("expires", Some(local_time(view.expires_at)))?,
    }
    field("revoked", view.revoked.as_ref().map(deed))?;
    next_step(view).map_or(Ok(()), |advice| say(format!("\n{advice}")))
}

/// For someone whose message waits on the request.
pub(in crate::cli) fn question(id: &ApprovalId, preview: &CommandPreview) -> String {
    format!(
        "Request {id} waits for approval to run this {}:\n    {}",
        preview.place,
        prompt_line(preview)
    )
}

pub(in crate::cli) fn how_to_answer(id: &ApprovalId) -> String {
    let program = program();
    format!(
        "To allow it:  {program} approvals approve {id} [--always]\n\
         To refuse it: {program} approvals deny {id}"
    )
}

fn next_step(view: &ApprovalView) -> Option<String> {
    let outcome = view.resolved.as_ref().map(|resolved| resolved.outcome);
    let is_erased = view.command == ShownCommand::Hidden { hidden: Hidden::Erased };
    match (view.status, outcome) {
        (ApprovalStatus::Pending, _) => Some(how_to_answer(&view.id)),
        (ApprovalStatus::Allowed, Some(ApprovalOutcome::AllowAlways)) if is_erased => {
            Some("As its command is erased, it no longer allows anything.".to_owned())
        }
        (ApprovalStatus::Allowed, Some(ApprovalOutcome::AllowAlways)) => {
            Some(format!("To take it back: {} approvals revoke {}", program(), view.id))
        }
        _ => None,
    }
}

fn prompt_line(CommandPreview { command, workdir, .. }: &CommandPreview) -> String {
    format!("{workdir}$ {command}")
}

fn absence(hidden: Hidden) -> &'static str {
    match hidden {
        Hidden::Erased => "[erased]",
        Hidden::Withheld => "[hidden: this reader may not see content]",
    }
}

fn requester(Requester { sender, address, chat, owner, .. }: &Requester) -> String {
    let who = sender.as_ref().map_or("someone".to_owned(), |id| visible(id.as_str()));
    let group = match chat {
        PeerKind::Direct => String::new(),
        kind => format!(" in {} {}", kind.as_str(), visible(address.to.as_str())),
    };
    let rights = if *owner { "an owner" } else { "not an owner" };
    format!("{who}{group} on {}/{} ({rights})", address.channel, address.account_id)
}

fn deed(Deed { seq, at, by, channel }: &Deed) -> String {
    let on = |channel: &ChannelId| format!(" on {channel}");
    let who = match by {
        Some(Actor::Sender(id) | Actor::Token(id)) => {
            format!("by {}{} ", visible(id.as_str()), channel.as_ref().map(on).unwrap_or_default())
        }
        _ => String::new(),
    };
    format!("{who}at {} (event {seq})", local_time(*at))
}
