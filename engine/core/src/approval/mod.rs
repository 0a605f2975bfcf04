//! A command waits for a person: the request, the first answer, expiry, and taking back an "always".

mod chats;

pub(crate) use chats::{answer_in_chat, parse_answer};

use std::time::Duration;

use clawtrail_projections::Turn;
use clawtrail_schemas::events::{
    ApprovalOutcome, ApprovalRequested, ApprovalResolved, ApprovalRevoked, Decision, ToolVerdict,
    code,
};
use clawtrail_schemas::rpc::Progress;
use clawtrail_schemas::{Actor, ApprovalId, CommandLine, Content, OnceKey, Origin, Seq};

use crate::tool::Slot;
use crate::trail::{Draft, Trail};

/// 60 bits, so that no two in a log are alike.
const ID_LENGTH: usize = 12;

pub(crate) struct Answer<'a> {
    pub id: ApprovalId,
    pub decision: Decision,
    pub by: Actor,
    /// The `/approve` message, if it came that way.
    pub message: Option<&'a Origin>,
}

pub(crate) fn request(
    trail: &mut Trail,
    Slot { session, turn, .. }: Slot,
    tool: &str,
    verdict: ToolVerdict,
    command: &CommandLine,
) {
    let id: ApprovalId = trail.readable_code::<ID_LENGTH>().parse().expect("a code is a name");
    let patience =
        Duration::from_secs(trail.config().clawtrail.approval_expiry_seconds.get().into());
    let (tool, expires_at) = (tool.to_owned(), trail.now + patience);
    let requested =
        ApprovalRequested { id: id.clone(), tool, expires_at, owner: turn.origin.owner, verdict };
    let draft = Draft::caused(session, turn.last, requested);
    let request = trail.emit(draft.content(Content::Command(Box::new(command.clone()))));
    let progress = Progress::Approval { id: id.clone(), preview: command.into() };
    trail.tell_all_held_up(session, turn, &progress);
    let text = chats::question(&id, &session.agent(), &turn.origin, command, patience);
    chats::ask(trail, session, (request, &id), &turn.origin, &text);
}

/// What the log must be asked, to tell a late answer why it is late.
pub(crate) fn once_keys(id: &ApprovalId) -> impl Iterator<Item = OnceKey> {
    ApprovalOutcome::ALL.into_iter().map(|outcome| outcome.once_key(id))
}

/// The error says why the answer counts for nothing.
pub(crate) fn resolve(trail: &mut Trail, answer: Answer) -> Result<Seq, String> {
    let Answer { id, decision, by, message } = answer;
    expire_if_due(trail, &id);
    let Some(pending) = trail.state().approvals.pending.get(&id) else {
        return Err(why_too_late(trail, &id));
    };
    let channel = message.map(|origin| origin.reply_to.channel.clone());
    let resolved = ApprovalResolved { id, outcome: decision.into(), channel };
    let inputs = [pending.request].into_iter().chain(message.map(|origin| origin.message));
    Ok(trail.emit(Draft::caused(&pending.session, by, resolved).inputs(inputs.collect())))
}

fn why_too_late(trail: &Trail, id: &ApprovalId) -> String {
    let earlier = |outcome: ApprovalOutcome| Some((outcome, trail.seen(outcome.once_key(id))?));
    match ApprovalOutcome::ALL.into_iter().find_map(earlier) {
        Some((ApprovalOutcome::Expired, seq)) => {
            format!("the request {id} has expired (event {seq}), and its command was not run")
        }
        Some((ApprovalOutcome::Withdrawn, seq)) => {
            format!("the request {id} was withdrawn as its turn ended (event {seq}); nothing ran")
        }
        Some((outcome, seq)) => {
            format!("the request {id} was already decided: {} (event {seq})", code(&outcome))
        }
        None => {
            format!("the request {id} is unknown; `clawtrail approvals list` shows those that wait")
        }
    }
}

pub(crate) fn expire_if_due(trail: &mut Trail, id: &ApprovalId) {
    if trail.state().approvals.pending.get(id).is_some_and(|it| it.expires_at <= trail.now) {
        close(trail, id, ApprovalOutcome::Expired);
    }
}

/// For a turn that is ending.
pub(crate) fn withdraw(trail: &mut Trail, turn: &Turn) {
    if let Some(approval) = &turn.approval {
        close(trail, &approval.id, ApprovalOutcome::Withdrawn);
    }
}

fn close(trail: &mut Trail, id: &ApprovalId, outcome: ApprovalOutcome) {
    if let Some(pending) = trail.state().approvals.pending.get(id) {
        let resolved = ApprovalResolved { id: id.clone(), outcome, channel: None };
        trail.emit(Draft::caused(&pending.session, pending.request, resolved));
    }
}

pub(crate) fn revoke(trail: &mut Trail, by: Actor, id: ApprovalId) -> Result<Seq, String> {
    let unknown =
        || format!("nothing is always allowed as {id}; see `clawtrail approvals allowed`");
    let standing = trail.state().approvals.standing.get(&id).ok_or_else(unknown)?;
    let draft = Draft::caused(&standing.session, by, ApprovalRevoked { id });
    Ok(trail.emit(draft.inputs(vec![standing.request])))
}
