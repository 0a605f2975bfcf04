//! Verdicts on tool calls, and approvals, as sentences.

use clawtrail_schemas::events::{
    ApprovalOutcome, ApprovalResolved, PolicyLayer, SafetyRule, ToolFinished, ToolStarted,
    ToolVerdict,
};
use clawtrail_schemas::{Actor, Record};

pub(super) fn started(started: &ToolStarted) -> String {
    let place = started.place.map(|place| format!(" {place}")).unwrap_or_default();
    format!("the tool {} runs{place}, as {}", started.tool, ground(&started.verdict))
}

pub(super) fn finished(finished: &ToolFinished) -> String {
    let outcome = super::work::tool_finished(finished.outcome);
    match &finished.granted {
        Some(it) => format!("{outcome} ({} may act, as {})", it.tool, ground(&it.verdict)),
        None => outcome.to_owned(),
    }
}

pub(super) fn resolved(record: &Record, resolved: &ApprovalResolved) -> String {
    let how = match resolved.outcome {
        ApprovalOutcome::AllowOnce => "is allowed once",
        ApprovalOutcome::AllowAlways => "is allowed for good",
        ApprovalOutcome::Deny => "is denied",
        ApprovalOutcome::Expired => "expires with no answer",
        ApprovalOutcome::Withdrawn => "is withdrawn, as its turn ends",
    };
    let by = match (&record.actor, &resolved.channel) {
        (Some(Actor::Sender(sender)), Some(channel)) => format!(", by {sender} on {channel}"),
        _ => String::new(),
    };
    format!("request {} {how}{by}", resolved.id)
}

pub(crate) fn ground(verdict: &ToolVerdict) -> String {
    let rule = match verdict.rule {
        SafetyRule::Permitted => "no list keeps it out",
        SafetyRule::UnknownAgent => "the agent has left the config",
        SafetyRule::OwnerOnly => "it is for owners only",
        SafetyRule::NotInProfile => "it is not in the profile",
        SafetyRule::DenyList => "it is on the deny list",
        SafetyRule::NotInAllowList => "it is not on the allow list",
        SafetyRule::InsideWorkspace => "its path is inside the workspace",
        SafetyRule::OutsideWorkspace => "its path leads out of the workspace",
        SafetyRule::OwnersFile => "the file is the owner's",
        SafetyRule::GatewayFile => "it would reach the gateway's own files",
        SafetyRule::ReadOnly => "the workspace is read-only",
        SafetyRule::ExecDenied => "commands are turned off",
        SafetyRule::ExecFull => "every command is allowed",
        SafetyRule::Listed => "each of its programs is listed",
        SafetyRule::NotListed => "the allowlist does not cover the command",
        SafetyRule::AlwaysAsk => "every command must ask",
        SafetyRule::AllowedOnce => "it was allowed once",
        SafetyRule::AllowedAlways => "it was allowed for good",
        SafetyRule::Denied => "it was denied",
        SafetyRule::Expired => "its request expired",
        SafetyRule::Revoked => "its approval was revoked",
        SafetyRule::Changed => "it is no longer what was approved",
        SafetyRule::NoSandbox => "there is no sandbox",
    };
    let layer = match verdict.layer {
        None => "",
        Some(PolicyLayer::Global) => " (for all agents)",
        Some(PolicyLayer::Agent) => " (for this agent)",
        Some(PolicyLayer::Group) => " (for this group)",
        Some(PolicyLayer::Sandbox) => " (for sandboxed sessions)",
        Some(PolicyLayer::Subagent) => " (a limit on subagents)",
        Some(PolicyLayer::Parent) => " (for an agent that passed the work on)",
    };
    format!("{rule}{layer}")
}
