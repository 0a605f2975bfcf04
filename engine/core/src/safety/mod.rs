//! The four defences. [`judge`] applies them, and no tool runs without its leave.

mod allowlist;
mod commands;
mod filters;
mod leeway;
pub mod policy;

pub(crate) use allowlist::Allowlists;
pub use allowlist::{argument_pattern, program_pattern};
pub use leeway::Leeway;

use clawtrail_projections::{State, Turn};
use clawtrail_schemas::config::{Config, ToolLists};
use clawtrail_schemas::events::{PolicyLayer, Reach, SafetyRule, ToolFacts};
use clawtrail_schemas::workspace::Touch;
use clawtrail_schemas::{AgentId, CommandLine, Origin, PeerKind, Place, SessionKey};

use crate::{Rules, admission};

/// Whose call it is, as far as rights go.
#[derive(Debug, Clone)]
pub(crate) struct Caller<'a> {
    pub agent: AgentId,
    pub is_main: bool,
    pub is_subagent: bool,
    pub is_owner: bool,
    pub is_direct: bool,
    /// The lists of the group that the work came from.
    pub group: Vec<ToolLists>,
    /// The other agents that the work has passed through.
    pub above: &'a [AgentId],
}

impl<'a> Caller<'a> {
    pub fn new(rules: &Rules, session: &SessionKey, origin: &Origin, above: &'a [AgentId]) -> Self {
        Self {
            agent: session.agent(),
            is_main: session.is_main(),
            is_subagent: session.is_subagent(),
            is_owner: origin.owner,
            is_direct: origin.chat == PeerKind::Direct,
            group: admission::tool_lists(rules, origin),
            above,
        }
    }

    fn bound_by(&self) -> &[AgentId] {
        binding(self.is_owner, self.above)
    }
}

/// An owner could have asked any agent. Anyone else has only the rights of those they did ask.
pub(crate) fn binding(is_owner: bool, above: &[AgentId]) -> &[AgentId] {
    if is_owner { &[] } else { above }
}

pub(crate) struct Case<'a> {
    pub session: &'a SessionKey,
    pub turn: &'a Turn,
    pub tool: &'a str,
    pub given: &'a ToolFacts,
    /// Absent until the tool has read it.
    pub command: Option<&'a CommandLine>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Run(Ground),
    /// The tool must first say what the command would run.
    Examine,
    Ask(Ground),
    Refuse(Ground),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ground {
    pub rule: SafetyRule,
    pub layer: Option<PolicyLayer>,
}

impl From<SafetyRule> for Ground {
    fn from(rule: SafetyRule) -> Self {
        Self { rule, layer: None }
    }
}

/// The first defence that refuses has the last word. The leeway is for a call that runs.
pub(crate) fn judge(rules: &Rules, state: &State, case: &Case) -> (Verdict, Leeway) {
    let (config, given) = (rules.config(), case.given);
    let caller = Caller::new(rules, case.session, &case.turn.origin, &given.above);
    let leeway = Leeway::of(config, &caller);
    let defences = || {
        // Its own restrictions have gone from the config with it.
        if ![&caller.agent].into_iter().chain(caller.bound_by()).all(|it| config.agents.has(it)) {
            return Err(SafetyRule::UnknownAgent.into());
        }

        // 1. Tool policy.
        policy::check(config, &caller, leeway.sandboxed, case.tool, given.owner_only)?;

        // 2. File policy. The tool applies it again to where the path really leads.
        if let Some(file) = given.file {
            leeway.rights.check(file.kind, file.touch)?;
            return Ok(Verdict::Run(SafetyRule::InsideWorkspace.into()));
        }
        if !given.is_command {
            return Ok(Verdict::Run(SafetyRule::Permitted.into()));
        }

        // 3. Approvals.
        let verdict = commands::judge(rules, state, &caller, case)?;

        // 4. The sandbox. If the config has moved the command since it was read, it is read again.
        let is_in_place =
            |command: &CommandLine| (command.place != Place::Host) == leeway.sandboxed;
        Ok(if case.command.is_some_and(is_in_place) { verdict } else { Verdict::Examine })
    };
    (defences().unwrap_or_else(Verdict::Refuse), leeway)
}

/// Whether any session of the agent may run a command, and would run it in a sandbox.
pub fn needs_sandbox(config: &Config, agent: &AgentId) -> bool {
    let caller = Caller {
        agent: agent.clone(),
        is_main: false,
        is_subagent: false,
        is_owner: true,
        is_direct: true,
        group: Vec::new(),
        above: &[],
    };
    Leeway::of(config, &caller).sandboxed && offer(config, &caller)("exec", false, Reach::Command)
}

/// Says which tools are worth telling a model of: those of which some call could pass.
pub(crate) fn offer(config: &Config, caller: &Caller) -> impl Fn(&str, bool, Reach) -> bool {
    let leeway = Leeway::of(config, caller);
    move |tool, owner_only, reach| {
        let has_use = match reach {
            Reach::Own | Reach::Path(Touch::Read) => true,
            Reach::Path(Touch::Write) => leeway.rights.may_write,
            Reach::Command => !commands::are_off(config, &caller.agent),
        };
        has_use && policy::check(config, caller, leeway.sandboxed, tool, owner_only).is_ok()
    }
}
