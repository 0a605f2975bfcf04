//! The state machine that the writer drives.

use std::sync::Arc;

use clawtrail_projections::{Session, State, Step};
use clawtrail_schemas::events::DeliverySent;
use clawtrail_schemas::{Content, Entry, Seq, SessionKey, Timestamp};
use foldhash::HashMap;

use crate::agenda::{Agenda, Subject};
use crate::door::Knock;
use crate::sessions::Sessions;
use crate::trail::Trail;
use crate::versions::{self, Versions};
use crate::{Cold, Command, Message, Needs, Operation, Receipt, Rules, Update, Work};
use crate::{
    approval, channel, chat_command, claim, cooldown, cron, delivery, gateway, hook, lane, message,
    model, operation, recovery, suspicion, tool, turn,
};

#[derive(Debug)]
pub struct Engine {
    pub(crate) rules: Rules,
    pub(crate) versions: Versions,
    pub(crate) state: State,
    pub(crate) sessions: Sessions,
    pub(crate) agenda: Agenda,
    /// The replies of parked turns. A timer or a free slot sets those going, with no read before.
    pub(crate) held: HashMap<Seq, Arc<Content>>,
}

/// All that a batch of decisions knows of time and chance.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub now: Timestamp,
    /// Of the host's time zone, for daily resets.
    pub utc_offset_seconds: i32,
    /// Fresh random bits, from which event ids are derived.
    pub entropy: u128,
}

#[derive(Debug, Default)]
pub struct Decided {
    /// To be committed together. The engine has folded them in already.
    pub entries: Vec<Entry>,
    /// One for each message, operation, use of jobs, hook, claim and report, in order.
    pub receipts: Vec<Receipt>,
    pub updates: Vec<Update>,
    pub work: Vec<Work>,
    /// Copies worth keeping after the commit, so that a long session need not be folded from its start.
    pub sessions: Vec<(SessionKey, Session)>,
}

impl Decided {
    /// Adds what was decided next, for the same commit.
    pub fn append(&mut self, Self { entries, receipts, updates, work, sessions }: Self) {
        self.entries.extend(entries);
        self.receipts.extend(receipts);
        self.updates.extend(updates);
        self.work.extend(work);
        self.sessions.extend(sessions);
    }
}

impl Engine {
    pub fn new(rules: Rules, state: State) -> Self {
        let (versions, sessions, agenda, held) = Default::default();
        Self { rules, versions, state, sessions, agenda, held }
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// Whether its sender would get in as things stand, and so is worth fetching files for.
    pub fn would_admit(&self, message: &Message) -> bool {
        let knock =
            Knock { facts: &message.facts(), sender: message.inbound.sender(), target: None };
        knock.admit(&self.rules, &self.state).is_ok()
    }

    /// When to call [`Engine::decide`] again even if there is no command.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        let for_jobs = cron::next_deadline(&self.rules, &self.state);
        self.agenda.next_deadline().into_iter().chain(for_jobs).min()
    }

    /// Puts a command for each job that is due ahead of the others, since a job needs reads too.
    /// Being first, no edit can swallow its slot.
    pub fn add_due(&self, commands: &mut Vec<Command>, now: Timestamp) {
        let stands_alone = |command: &Command| {
            matches!(command, Command::Start(_) | Command::Stop | Command::Reconfigure(_))
        };
        if !commands.iter().any(stands_alone) {
            let due = cron::due(&self.rules, &self.state, now.max(self.state.at));
            commands.splice(..0, due.map(Command::Due));
        }
    }

    /// What to read from the log before deciding these commands.
    pub fn needs(&self, commands: &[Command]) -> Needs {
        let mut needs = Needs::default();
        for command in commands {
            match command {
                Command::Start(_) => {
                    needs.keys.extend(versions::once_keys(&self.rules));
                    needs.contents.extend(Some(self.state.config).filter(|it| *it != Seq::ZERO));
                    self.need_live_work(&mut needs);
                }
                Command::Reconfigure(rules) => {
                    needs.keys.extend(rules.iter().flat_map(|rules| versions::once_keys(rules)))
                }
                Command::Receive(message) => {
                    let facts = message.facts();
                    needs.keys.push(facts.once_key());
                    if let Some(chat_command::Parsed::Approve(Some((id, _)))) =
                        chat_command::parse(&self.rules, &facts, &message.inbound.text)
                    {
                        needs.keys.extend(approval::once_keys(&id));
                    }
                    // An earlier command of this batch may unbind the conversation, so both are read.
                    let bound = self
                        .state
                        .conversations
                        .get(&facts.reply_to())
                        .map(|bound| bound.session.clone());
                    for session in message
                        .route(&self.rules, None)
                        .map(|route| route.session)
                        .into_iter()
                        .chain(bound)
                    {
                        self.need_session(&session, &mut needs);
                    }
                }
                Command::Operate(token, operation) => {
                    needs.keys.extend(operation.once_key(token));
                    if let Operation::ResolveApproval { id, .. } = operation {
                        needs.keys.extend(approval::once_keys(id));
                    }
                    if let Some(session) = operation.session(&self.rules) {
                        self.need_session(&session, &mut needs);
                    }
                    match operation {
                        Operation::Job(action) => cron::need_for_action(self, action, &mut needs),
                        Operation::Resume => self.need_live_work(&mut needs),
                        Operation::RetryTurn(item) => recovery::parked_by(&self.state, *item)
                            .into_iter()
                            .for_each(|(session, _)| self.need_calls(session, &mut needs)),
                        _ => {}
                    }
                }
                Command::Claim(of, _) if of.step > self.state.rights_changed => {}
                Command::Claim(of, _) | Command::Decline(of) => {
                    self.need_calls(&of.session, &mut needs)
                }
                Command::Lapse(steps) => {
                    steps.iter().for_each(|of| self.need_calls(&of.session, &mut needs))
                }
                Command::UseJobs { action, .. } => cron::need_for_action(self, action, &mut needs),
                Command::Due(job) => cron::need_for_run(self, job, &mut needs),
                Command::Hook(request) => hook::need(self, request, &mut needs),
                Command::ToolExamined { session, .. } | Command::ToolDone { session, .. } => {
                    self.need_calls(session, &mut needs)
                }
                Command::SendDone { result: Ok(sent), .. } => {
                    needs.keys.extend(sent.tracking_id.as_ref().map(DeliverySent::once_key))
                }
                Command::Report(report) => {
                    needs.keys.push(report.reported.status.once_key(&report.reported.tracking_id))
                }
                Command::Stop
                | Command::Channel { .. }
                | Command::Sign(_)
                | Command::ModelDone { .. }
                | Command::SendDone { .. } => {}
            }
        }
        needs
    }

    pub fn decide(&mut self, commands: Vec<Command>, mut cold: Cold, moment: Moment) -> Decided {
        self.sessions.load(std::mem::take(&mut cold.sessions));
        let mut trail = Trail::new(self, cold, moment);
        for command in commands {
            record(&mut trail, command);
            settle(&mut trail);
        }
        trail.engine.agenda.wake_due(trail.now);
        settle(&mut trail);
        let decided =
            Decided { sessions: trail.engine.sessions.take_due_copies(), ..trail.decided };
        self.sessions.trim(&self.state);
        decided
    }

    pub(crate) fn need_session(&self, session: &SessionKey, needs: &mut Needs) {
        if self.sessions.get(session).is_none() {
            needs.sessions.insert(session.clone());
        }
    }

    fn need_live_work(&self, needs: &mut Needs) {
        let runs = self.state.subagents.iter().flat_map(|(child, run)| [child, &run.parent]);
        for session in self.state.lanes.iter().map(|(key, _)| key).chain(runs) {
            self.need_session(session, needs);
            self.need_calls(session, needs);
        }
        // A runner's answer is recorded during a pause, and acted on after it.
        let answered = self.state.lanes.turns().filter(|(_, turn)| turn.step == Step::Answered);
        needs.contents.extend(answered.map(|(_, turn)| turn.last));
    }

    fn need_calls(&self, session: &SessionKey, needs: &mut Needs) {
        let calls = self.state.lanes.turn(session).and_then(|turn| turn.calls());
        needs.contents.extend(calls.map(|calls| calls.reply));
    }
}

fn record(trail: &mut Trail, command: Command) {
    match command {
        Command::Start(start) => gateway::start(trail, start),
        Command::Stop => gateway::stop(trail),
        Command::Sign(signed) => gateway::sign(trail, signed),
        Command::Reconfigure(rules) => gateway::reconfigure(trail, rules),
        Command::Receive(message) => {
            let receipt = message::receive(trail, message);
            trail.decided.receipts.push(receipt);
        }
        Command::Operate(token, operation) => {
            let receipt = operation::operate(trail, &token, operation);
            trail.decided.receipts.push(receipt);
        }
        Command::UseJobs { session, call, action } => {
            let receipt = cron::use_tool(trail, &session, &call, action);
            trail.decided.receipts.push(receipt);
        }
        Command::Hook(request) => {
            let receipt = hook::receive(trail, *request);
            trail.decided.receipts.push(receipt);
        }
        Command::Due(job) => cron::advance(trail, &job),
        Command::Claim(of, claimed) => {
            let receipt = claim::grant(trail, &of, claimed);
            trail.decided.receipts.push(receipt);
        }
        Command::Decline(of) => claim::decline(trail, &of),
        Command::Lapse(steps) => claim::lapse(trail, &steps),
        Command::ModelDone { session, step, result, identifiers } => {
            model::done(trail, &session, step, result, &identifiers)
        }
        Command::ToolExamined { session, step, result } => {
            tool::examined(trail, &session, step, result)
        }
        Command::ToolDone { session, step, output } => tool::done(trail, &session, step, output),
        Command::Report(report) => {
            let receipt = delivery::report(trail, *report);
            trail.decided.receipts.push(receipt);
        }
        Command::Channel { account, step, news } => channel::hear(trail, account, step, news),
        Command::SendDone { delivery, step, result } => {
            delivery::done(trail, delivery, step, result);
        }
    }
}

/// Does what the state calls for, until everything waits on a step, a timer or a full lane.
fn settle(trail: &mut Trail) {
    while !trail.state().stopped {
        let is_paused = trail.state().paused.is_some();
        match trail.engine.agenda.next_awake() {
            // Accounts stay connected, since input is still to be recorded.
            Some(Subject::Session(_) | Subject::Delivery(_)) if is_paused => {}
            Some(Subject::Session(session)) => turn::advance(trail, &session),
            Some(Subject::Delivery(id)) => delivery::advance(trail, id),
            Some(Subject::Cooldown(profile)) => cooldown::advance(trail, &profile),
            Some(Subject::Channel(account)) => channel::advance(trail, &account),
            None if is_paused => break,
            None if suspicion::let_next_run(trail) || lane::start_next_turn(trail) => {}
            None => break,
        }
    }
}
