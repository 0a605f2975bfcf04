//! Whether a command runs at once, waits for a person, or is refused.

use clawtrail_projections::State;
use clawtrail_schemas::config::{Config, Exec, ExecAsk, ExecMode, ExecSecurity};
use clawtrail_schemas::events::{ApprovalOutcome, PolicyLayer, SafetyRule};
use clawtrail_schemas::{AgentId, Seq};

use super::{Caller, Case, Ground, Verdict};
use crate::Rules;

pub(super) fn are_off(config: &Config, agent: &AgentId) -> bool {
    stance(config, agent).0 == ExecSecurity::Deny
}

/// Of the agents that bind the caller, the strictest has its way.
pub(super) fn judge(
    rules: &Rules,
    state: &State,
    caller: &Caller,
    case: &Case,
) -> Result<Verdict, Ground> {
    let is_standing = |request| {
        state.approvals.standing_for(&caller.agent, caller.is_owner).any(|it| it == request)
    };
    let answer = answer(case, is_standing)?;
    let is_allowed_always = case.given.same_as.iter().copied().any(is_standing);

    let by = |agent: &AgentId| {
        let (security, ask) = stance(rules.config(), agent);
        let command = match (security, case.command) {
            (ExecSecurity::Deny, _) => return Err(SafetyRule::ExecDenied),
            (_, None) => return Ok(Verdict::Examine),
            (_, Some(command)) => command,
        };
        let pass = match security {
            ExecSecurity::Full => Some(SafetyRule::ExecFull),
            _ if rules.allowlists.cover(rules.config(), agent, command) => Some(SafetyRule::Listed),
            _ => is_allowed_always.then_some(SafetyRule::AllowedAlways),
        };
        Ok(match (pass, ask, answer) {
            (None, ExecAsk::Off, _) => return Err(SafetyRule::NotListed),
            (_, _, Some(rule)) | (Some(rule), ExecAsk::Off | ExecAsk::OnMiss, None) => {
                Verdict::Run(rule.into())
            }
            (Some(_), ExecAsk::Always, None) => Verdict::Ask(SafetyRule::AlwaysAsk.into()),
            (None, _, None) => Verdict::Ask(SafetyRule::NotListed.into()),
        })
    };
    let of_parent = |rule| Ground { rule, layer: Some(PolicyLayer::Parent) };
    caller.bound_by().iter().try_fold(by(&caller.agent)?, |so_far, parent| {
        Ok(match (so_far, by(parent).map_err(of_parent)?) {
            (Verdict::Run(_), Verdict::Ask(ground)) => Verdict::Ask(of_parent(ground.rule)),
            _ => so_far,
        })
    })
}

/// What a person has said to this call, if it has asked. A no outlasts any change of policy.
fn answer(
    case: &Case,
    is_standing: impl Fn(Seq) -> bool,
) -> Result<Option<SafetyRule>, SafetyRule> {
    let Some(approval) = &case.turn.approval else { return Ok(None) };
    let has_changed = case.command.is_some() && !case.given.same_as.contains(&approval.request);
    match approval.outcome {
        None | Some(ApprovalOutcome::Deny | ApprovalOutcome::Withdrawn) => Err(SafetyRule::Denied),
        Some(ApprovalOutcome::Expired) => Err(SafetyRule::Expired),
        Some(_) if has_changed => Err(SafetyRule::Changed),
        Some(ApprovalOutcome::AllowOnce) => Ok(Some(SafetyRule::AllowedOnce)),
        Some(ApprovalOutcome::AllowAlways) if is_standing(approval.request) => {
            Ok(Some(SafetyRule::AllowedAlways))
        }
        Some(ApprovalOutcome::AllowAlways) => Err(SafetyRule::Revoked),
    }
}

/// `security` with no `ask` beside it never asks, as in OpenClaw.
fn stance(config: &Config, agent: &AgentId) -> (ExecSecurity, ExecAsk) {
    let of_mode = |exec: &Exec| {
        exec.mode.map(|mode| match mode {
            ExecMode::Deny => (ExecSecurity::Deny, ExecAsk::Off),
            ExecMode::Allowlist => (ExecSecurity::Allowlist, ExecAsk::Off),
            ExecMode::Ask | ExecMode::Auto => (ExecSecurity::Allowlist, ExecAsk::OnMiss),
            ExecMode::Full => (ExecSecurity::Full, ExecAsk::Off),
        })
    };
    let security = config.exec(agent, |exec| of_mode(exec).map(|mode| mode.0).or(exec.security));
    let ask = config.exec(agent, |exec| of_mode(exec).map(|mode| mode.1).or(exec.ask));
    let usual = if security.is_some() { ExecAsk::Off } else { ExecAsk::OnMiss };
    (security.unwrap_or(ExecSecurity::Allowlist), ask.unwrap_or(usual))
}
