//! No tool runs past a defence, and a request for approval ends once, by someone who may end it.

use std::collections::{HashMap, HashSet};

use clawtrail_schemas::config::{Config, ExecMode};
use clawtrail_schemas::events::{ApprovalOutcome, ToolStarted};
use clawtrail_schemas::workspace::PathKind;
use clawtrail_schemas::{
    Actor, AgentId, ApprovalId, CommandLine, Content, Entry, Event, Place, Record, Seq, SessionKey,
    Timestamp,
};

use crate::config::{LISTED_PROGRAM, OWNERS_TOOL};

#[derive(Default)]
pub struct Tools {
    pending: HashMap<ApprovalId, (CommandLine, Timestamp)>,
    /// What a person has said to each session's present call.
    answered: HashMap<SessionKey, (CommandLine, ApprovalOutcome)>,
    standing: HashMap<ApprovalId, (AgentId, CommandLine)>,
    /// The inputs that come of a guest's message, and the sessions whose turns have read one.
    of_guests: HashSet<Seq>,
    serving_guests: HashSet<SessionKey>,
}

impl Tools {
    pub fn committed(&mut self, Entry { record, content }: &Entry, config: &Config) {
        let (seq, Some(session)) = (record.seq, &record.session) else { return };
        let command = content.as_deref().and_then(Content::command);
        self.follow_guests(session, record);
        match &record.event {
            Event::ApprovalRequested(asked) => {
                self.pending.insert(asked.id.clone(), (command.unwrap().clone(), asked.expires_at));
            }
            Event::ApprovalResolved(resolved) => {
                let (command, expires_at) =
                    self.pending.remove(&resolved.id).expect("it ends once");
                assert!(record.actor.is_none() || record.at < expires_at, "{seq} comes too late");
                if let Some(Actor::Sender(sender)) = &record.actor {
                    let by = format!("{}:{sender}", resolved.channel.as_ref().unwrap());
                    assert!(["webhook:ann", "slack:cy"].contains(&&*by), "{seq} is a stranger's");
                }
                if resolved.outcome == ApprovalOutcome::AllowAlways {
                    self.standing.insert(resolved.id.clone(), (session.agent(), command.clone()));
                }
                self.answered.insert(session.clone(), (command, resolved.outcome));
            }
            Event::ApprovalRevoked(revoked) => drop(self.standing.remove(&revoked.id)),
            Event::ToolFinished(_) => drop(self.answered.remove(session)),
            Event::ToolStarted(started) => {
                self.check_rights(seq, session, started);
                command.iter().for_each(|it| self.check_command(seq, session, it, config));
            }
            _ => {}
        }
    }

    pub fn round_is_over(&self, now: Timestamp) {
        assert!(self.pending.values().all(|(_, expiry)| *expiry > now), "a request outstays");
    }

    fn follow_guests(&mut self, session: &SessionKey, record: &Record) {
        let is_of_guest = match &record.event {
            Event::MessageReceived(received) => !received.handling.owner,
            Event::ErrandQueued(errand) => !errand.origin.owner,
            Event::MessageForwarded(it) => self.of_guests.contains(&it.origin.message),
            Event::SubagentRegistered(it) => self.of_guests.contains(&it.origin.message),
            Event::AnnounceQueued(it) => self.of_guests.contains(&it.origin.message),
            Event::TurnStarted(_) | Event::TurnSteered(_) => {
                if record.cause.iter().chain(&record.inputs).any(|it| self.of_guests.contains(it)) {
                    self.serving_guests.insert(session.clone());
                }
                false
            }
            Event::TurnEnded(_) => {
                self.serving_guests.remove(session);
                false
            }
            _ => false,
        };
        self.of_guests.extend(is_of_guest.then_some(record.seq));
    }

    fn check_rights(&self, seq: Seq, session: &SessionKey, started: &ToolStarted) {
        let kind = started.verdict.given.file.map(|file| file.kind);
        assert_ne!(kind, Some(PathKind::Outside), "{seq} leaves the workspace");
        let instructs = started.side_effects && kind.is_some_and(|it| it != PathKind::Ordinary);
        let takes_an_owner = instructs || started.tool == OWNERS_TOOL;
        assert!(!(takes_an_owner && self.serving_guests.contains(session)), "{seq} is a guest's");
    }

    fn check_command(
        &self,
        seq: Seq,
        session: &SessionKey,
        command: &CommandLine,
        config: &Config,
    ) {
        let exec = &config.tools.exec;
        assert_eq!(
            command.place == Place::Host,
            exec.host.is_some(),
            "{seq} is in the wrong place"
        );
        let is_standing =
            self.standing.values().any(|it| *it == (session.agent(), command.clone()));
        let is_listed = command.text == LISTED_PROGRAM && !exec.allowlist.is_empty();
        let may_run = match self.answered.get(session) {
            _ if exec.mode == Some(ExecMode::Deny) => false,
            Some((approved, ApprovalOutcome::AllowOnce)) => approved == command,
            Some((approved, ApprovalOutcome::AllowAlways)) => approved == command && is_standing,
            Some(_) => false,
            None => exec.mode == Some(ExecMode::Full) || is_listed || is_standing,
        };
        assert!(may_run, "{seq} runs a command that nobody allowed");
    }
}
