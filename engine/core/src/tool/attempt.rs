//! One call put before the defences, and what follows from their verdict. Only this starts a tool.

use std::path::Path;

use clawtrail_schemas::events::{
    FileFacts, Reach, SafetyRule, ToolFacts, ToolGranted, ToolOutcome, ToolProposed, ToolRefused,
    ToolStarted, ToolVerdict,
};
use clawtrail_schemas::rpc::Progress;
use clawtrail_schemas::step::ToolError;
use clawtrail_schemas::workspace::{self, MOUNT, PathKind};
use clawtrail_schemas::{CommandLine, Content, Event, Seq, ToolCall, parse_arguments};
use serde::Deserialize;

use super::Slot;
use crate::prompt::SessionTool;
use crate::safety::{self, Case, Ground, Leeway, Verdict};
use crate::session_tools::{self, Call, Done};
use crate::trail::{Draft, Trail};
use crate::{Examination, Examined, HistoryRead, ToolRun, Work, approval};

pub(super) struct Attempt<'a> {
    slot: Slot<'a>,
    call: &'a ToolCall,
    kind: Kind,
    given: ToolFacts,
    command: Option<Box<CommandLine>>,
    inputs: Vec<Seq>,
}

#[derive(Clone, Copy)]
enum Kind {
    Session(SessionTool),
    Plugin { side_effects: bool, queued: bool },
}

impl Attempt<'_> {
    /// If the call is gone, or names no tool, it gets its result at once.
    pub fn with(trail: &mut Trail, slot: Slot, then: impl FnOnce(&mut Trail, Attempt)) {
        let (reply, last) = (trail.content(slot.calls.reply), slot.turn.last);
        let Some(call) = reply.as_ref().and_then(|it| it.calls().get(slot.calls.next as usize))
        else {
            let text = "Not run: the call has been erased.".to_owned();
            trail.emit(slot.result(last, ToolOutcome::Skipped, text));
            return;
        };
        let above = trail.session(slot.session).above().to_vec();
        let mut given = ToolFacts { above, ..ToolFacts::default() };
        let kind = if let Some(tool) = trail.role(slot.session).tool(&call.name) {
            Kind::Session(tool)
        } else if let Some(tool) = trail.engine.rules.tool(&call.name) {
            given.owner_only = tool.owner_only;
            given.is_command = tool.reach == Reach::Command;
            given.file = file_facts(trail, slot, tool.reach, &call.arguments);
            // Only what works in the workspace goes to where that is.
            let is_elsewhere =
                trail.config().clawtrail.runners.tools.contains(&slot.session.agent());
            let queued = is_elsewhere && tool.reach != Reach::Own;
            Kind::Plugin { side_effects: tool.side_effects, queued }
        } else {
            let text = format!("There is no tool named {:?}. Use one of those listed.", call.name);
            trail.emit(slot.result(last, ToolOutcome::Error, text));
            return;
        };
        then(trail, Attempt { slot, call, kind, given, command: None, inputs: Vec::new() });
    }

    pub fn decide(mut self, trail: &mut Trail, examined: Option<Examined>, inputs: Vec<Seq>) {
        self.inputs = inputs;
        if let Some(Examined { command, same_as }) = examined {
            (self.command, self.given.same_as) = (Some(command), same_as);
        }
        let Slot { session, turn, .. } = self.slot;
        let (tool, given, command) = (&self.call.name, &self.given, self.command.as_deref());
        let case = Case { session, turn, tool, given, command };
        match (safety::judge(&trail.engine.rules, trail.state(), &case), command) {
            ((Verdict::Run(ground), leeway), _) => self.run(trail, ground, leeway),
            ((Verdict::Refuse(ground), _), _) => {
                self.refuse(trail, ground, false, ToolError::refused(ground.rule).text)
            }
            ((Verdict::Ask(ground), _), Some(command)) => {
                let verdict = self.verdict(trail, ground);
                approval::request(trail, self.slot, tool, verdict, command)
            }
            ((Verdict::Examine | Verdict::Ask(_), leeway), _) => self.propose(trail, leeway),
        }
    }

    pub fn refused_by_tool(self, trail: &mut Trail, rule: SafetyRule, text: String) {
        self.refuse(trail, rule.into(), true, text);
    }

    fn refuse(&self, trail: &mut Trail, ground: Ground, by_tool: bool, text: String) {
        let (tool, call) = (self.call.name.clone(), self.slot.calls.next);
        let verdict = self.verdict(trail, ground);
        let refused = trail.emit(self.draft(ToolRefused { tool, call, verdict, by_tool }));
        trail.emit(self.slot.result(refused, ToolOutcome::Refused, text));
    }

    fn propose(mut self, trail: &mut Trail, leeway: Leeway) {
        self.command = None;
        let Slot { session, turn, calls } = self.slot;
        let (tool, queued) = (self.call.name.clone(), self.is_queued());
        let step = trail.emit(self.draft(ToolProposed { tool, call: calls.next, queued }));
        let asked = turn.approval.as_ref().map(|approval| approval.request);
        let agent = session.agent();
        let standing = trail.state().approvals.standing_for(&agent, turn.origin.owner);
        let approved = standing.filter(|request| Some(*request) != asked).chain(asked).collect();
        let examination = Examination { run: self.work(step, leeway), approved };
        trail.start(Work::Examine(examination).queued_if(queued));
    }

    fn run(&self, trail: &mut Trail, ground: Ground, leeway: Leeway) {
        let Slot { session, turn, calls } = self.slot;
        let (tool, verdict) = (self.call.name.clone(), self.verdict(trail, ground));
        trail.tell(turn, || Progress::Tool { name: tool.clone().into() });
        let started = |side_effects, source| {
            let (tool, verdict) = (tool.clone(), verdict.clone());
            let place = self.command.as_ref().map(|command| command.place);
            let (call, queued) = (calls.next, self.is_queued());
            self.draft(ToolStarted { tool, call, side_effects, verdict, place, source, queued })
        };
        let session_tool = match self.kind {
            Kind::Session(session_tool) => session_tool,
            Kind::Plugin { side_effects, queued } => {
                let step = trail.emit(started(side_effects, None));
                return trail.start(Work::RunTool(self.work(step, leeway)).queued_if(queued));
            }
        };

        let call = Call { session, turn, reply: calls.reply, arguments: &self.call.arguments };
        let (cause, outcome, text) = match session_tools::run(trail, session_tool, &call) {
            Done::Result { cause, output: Ok(text) } => (cause, ToolOutcome::Ok, text),
            Done::Result { cause, output: Err(text) } => (cause, ToolOutcome::Error, text),
            Done::Yield => (None, ToolOutcome::Yielded, "Waiting for them.".to_owned()),
            Done::ReadHistory { of, entries } => {
                let step = trail.emit(started(false, Some(of.clone())));
                let read = HistoryRead { step, session: session.clone(), of, entries };
                return trail.start(Work::ReadHistory(read));
            }
        };
        let granted = Some(Box::new(ToolGranted { tool, verdict }));
        trail.emit(self.slot.granted_result(cause.unwrap_or(turn.last), outcome, text, granted));
    }

    fn is_queued(&self) -> bool {
        matches!(self.kind, Kind::Plugin { queued: true, .. })
    }

    fn verdict(&self, trail: &Trail, Ground { rule, layer }: Ground) -> ToolVerdict {
        ToolVerdict { rule, layer, config: trail.config_version(), given: self.given.clone() }
    }

    fn draft(&self, event: impl Into<Event>) -> Draft {
        let draft = Draft::caused(self.slot.session, self.slot.turn.last, event);
        let draft = draft.inputs(self.inputs.clone());
        match &self.command {
            Some(command) => draft.content(Content::Command(command.clone())),
            None => draft,
        }
    }

    fn work(&self, step: Seq, leeway: Leeway) -> ToolRun {
        let bound_by = safety::binding(self.slot.turn.origin.owner, &self.given.above).to_vec();
        ToolRun {
            step,
            session: self.slot.session.clone(),
            call: self.call.clone(),
            leeway,
            bound_by,
        }
    }
}

/// Arguments that cannot be read name no path. The tool says what is wrong with them.
fn file_facts(trail: &Trail, slot: Slot, reach: Reach, arguments: &str) -> Option<FileFacts> {
    #[derive(Deserialize)]
    struct Arguments {
        #[serde(default)]
        path: String,
    }
    let Reach::Path(touch) = reach else { return None };
    let Arguments { path } = parse_arguments(arguments).ok()?;
    let folder = trail.engine.rules.surroundings.folders.get(&slot.session.agent());
    let relative = workspace::relative(&path, folder.map_or(Path::new(MOUNT), |it| it));
    let kind = relative.map_or(PathKind::Outside, |relative| PathKind::of(&relative));
    Some(FileFacts { kind, touch })
}
