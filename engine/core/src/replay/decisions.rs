//! Each kind of decision, made again by the functions that first made it.

use clawtrail_projections::State;
use clawtrail_schemas::events::{
    CooldownStarted, DropReason, MessageDropped, MessageReceived, PlanRequest, SpawnRequest,
    ToolFacts,
};
use clawtrail_schemas::{Actor, Address, CommandLine, JobId, PeerKind, Record, SessionKey};

use super::{Fate, Verdict};
use crate::door::{Knock, Words};
use crate::route::Target;
use crate::safety::{self, Case};
use crate::spawn::Allowance;
use crate::{Rules, cooldown, cron, delivery};

/// The rules to go by, and the state just before the event.
#[derive(Clone, Copy)]
pub(super) struct Court<'a> {
    pub rules: &'a Rules,
    pub state: &'a State,
}

/// A message, as the log has it.
pub(super) struct Heard<'a> {
    pub facts: &'a MessageReceived,
    pub actor: Option<&'a Actor>,
    pub target: Option<Target>,
}

impl Heard<'_> {
    fn knock(&self) -> Knock<'_> {
        let sender = match self.actor {
            Some(Actor::Sender(id) | Actor::Token(id)) if !self.facts.anonymous => Some(id),
            _ => None,
        };
        Knock { facts: self.facts, sender, target: self.target.as_ref() }
    }
}

impl Court<'_> {
    /// `None` if that would take the text, and there is none.
    pub fn admission(self, message: &Heard, words: Option<Words>) -> Option<Verdict> {
        let (Self { rules, state }, knock) = (self, message.knock());
        let purpose = match knock.admit(rules, state).and_then(|()| knock.route(rules, state)) {
            Ok(route) => knock.purpose(rules, state, &route.session, words?),
            Err(reason) => Err(reason),
        };
        Some(match purpose {
            Ok(purpose) => Verdict::Admitted { purpose, owner: knock.is_owner(rules) },
            Err(reason) => Verdict::Dropped { reason },
        })
    }

    pub fn drop(self, record: &Record, dropped: &MessageDropped) -> Option<Verdict> {
        let target = dropped.target.clone().map(Target::from);
        let message = Heard { facts: &dropped.message, actor: record.actor.as_ref(), target };
        let is_command = dropped.reason == DropReason::CommandNotAllowed;
        let verdict = self.admission(&message, Some(Words::Unkept { is_command }))?;
        let stranger = message.facts.paired_sender(message.knock().sender);
        Some(match (verdict, stranger) {
            (Verdict::Dropped { reason: DropReason::PairingRequired }, Some(stranger)) => {
                Verdict::Dropped {
                    reason: crate::pairing::judge(self.state, record.at, &stranger).0,
                }
            }
            (verdict, _) => verdict,
        })
    }

    pub fn route(self, message: &Heard) -> Verdict {
        Verdict::of_route(message.knock().route(self.rules, self.state))
    }

    pub fn spawn(self, parent: &SessionKey, request: &SpawnRequest) -> Verdict {
        match Allowance::of(&self.rules.config, &parent.agent()).decide(request) {
            Ok(()) => Verdict::Granted,
            Err(reason) => Verdict::Refused { reason },
        }
    }

    /// `session` is absent for what the gateway says to a stranger, to which no policy applies.
    pub fn reply(
        self,
        session: Option<&SessionKey>,
        address: &Address,
        chat: PeerKind,
        text: impl FnOnce() -> Option<String>,
    ) -> Option<Verdict> {
        let policy = &self.rules.config.session.send_policy;
        if session.is_some_and(|session| delivery::is_denied(policy, session, address, chat)) {
            return Some(Verdict::Suppressed { address: address.clone() });
        }
        self.planned(address.clone(), text)
    }

    pub fn send(
        self,
        record: &Record,
        request: &PlanRequest,
        text: impl FnOnce() -> Option<String>,
    ) -> Option<Verdict> {
        let session = record.session.as_ref()?;
        // An operator's send has an actor, and a tool's has a cause.
        let turn = record.cause.and_then(|_| self.state.lanes.turn(session));
        match delivery::address(self.rules, session, request, turn.map(|turn| &turn.origin)) {
            Ok(found) if found.is_denied => Some(Verdict::Suppressed { address: found.address }),
            Ok(found) => self.planned(found.address, text),
            Err(_) => Some(Verdict::Unsendable),
        }
    }

    fn planned(self, address: Address, text: impl FnOnce() -> Option<String>) -> Option<Verdict> {
        let split = match delivery::text_limit(self.rules, &address) {
            Some(limit) => delivery::split(&text()?, limit),
            None => None,
        };
        Some(Verdict::Planned { address, split })
    }

    pub fn tool(
        self,
        session: &SessionKey,
        tool: &str,
        given: &ToolFacts,
        command: Option<&CommandLine>,
    ) -> Option<Verdict> {
        let case = Case { session, turn: self.state.lanes.turn(session)?, tool, given, command };
        let (fate, ground) = match safety::judge(self.rules, self.state, &case).0 {
            safety::Verdict::Run(ground) => (Fate::Runs, Some(ground)),
            safety::Verdict::Examine => (Fate::Examined, None),
            safety::Verdict::Ask(ground) => (Fate::Asks, Some(ground)),
            safety::Verdict::Refuse(ground) => (Fate::Refused, Some(ground)),
        };
        let (rule, layer) = (ground.map(|it| it.rule), ground.and_then(|it| it.layer));
        Some(Verdict::Tool { tool: tool.to_owned(), fate, rule, layer })
    }

    pub fn job(self, record: &Record, id: &JobId) -> Option<Verdict> {
        let job = self.state.jobs.get(id)?;
        Some(Verdict::Job(cron::next_move(self.rules, self.state, job, record.at)))
    }

    pub fn cooldown(self, record: &Record, started: &CooldownStarted) -> Verdict {
        let before = self.state.cooldowns.get(&started.profile).map(|known| known.stats.clone());
        let stats = cooldown::after_failure(
            &before.unwrap_or_default(),
            started.reason,
            Some(started.model.model()),
            started.retry_after,
            record.at,
        );
        Verdict::Rests { stats }
    }
}
