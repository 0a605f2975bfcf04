//! Deciding a log's decisions again, with no effects: by the rules of their time, or by others.
//!
//! Each is judged on the state that the log records, so one difference never leads to another.

mod decisions;
mod verdict;

pub use verdict::{Difference, Fate, Verdict};

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use clawtrail_projections::{State, Step};
use clawtrail_schemas::config::Config;
use clawtrail_schemas::events::{
    ChannelRule, ConfigApplied, CooldownContinued, CronDisabled, CronFired, DeliveryPlanned,
    DeliverySuppressed, Disabling, GatewayStarted, Suppression, ToolFinished, ToolVerdict,
};
use clawtrail_schemas::{Address, ChannelId, Content, Event, Record, Seq};

use self::decisions::{Court, Heard};
use crate::Rules;
use crate::cron::Move;
use crate::door::Words;
use crate::route::Target;

/// A reply is planned in the decision that records it, so it is never far behind.
const RECENT_MAX: usize = 64;

/// `Text` is an event's content as the caller has it. Few are ever decoded.
pub struct Replayer<Text> {
    decode: fn(&Text) -> Option<Content>,
    /// In place of each config that the log has.
    what_if: Option<Arc<Config>>,
    state: State,
    configs: BTreeMap<Seq, LoggedConfig>,
    in_force: Option<InForce>,
    build: String,
    /// The latest message, until its route is decided.
    message: Option<(Record, Option<Text>)>,
    recent_texts: VecDeque<(Seq, Text)>,
    /// The latest answers, and where each is owed.
    recent_answers: VecDeque<(Seq, Address)>,
    pub checked: u64,
    /// They needed content that has been erased, or that this reader may not see.
    pub skipped: u64,
}

struct LoggedConfig {
    config: Option<Arc<Config>>,
    channels: BTreeMap<ChannelId, ChannelRule>,
}

struct InForce {
    version: Seq,
    rules: Rules,
}

/// What was decided, and what is decided now, unless that cannot be told.
struct Decided {
    seq: Seq,
    kind: &'static str,
    recorded: Verdict,
    replayed: Option<Verdict>,
}

impl<Text> Replayer<Text> {
    pub fn new(decode: fn(&Text) -> Option<Content>, what_if: Option<Arc<Config>>) -> Self {
        Self {
            decode,
            what_if,
            state: State::default(),
            configs: BTreeMap::new(),
            in_force: None,
            build: String::new(),
            message: None,
            recent_texts: VecDeque::new(),
            recent_answers: VecDeque::new(),
            checked: 0,
            skipped: 0,
        }
    }

    /// Takes every event of a log, in order.
    pub fn take(&mut self, record: Record, text: Option<Text>, differences: &mut Vec<Difference>) {
        if let Some((message, text)) = self.message.take() {
            self.take_message(&message, text.as_ref(), &record, differences);
        }
        if let Event::MessageReceived(_) = record.event {
            self.message = Some((record, text));
            return;
        }
        self.follow_rules(&record, text.as_ref());
        if let Some(text) = text {
            push_recent(&mut self.recent_texts, (record.seq, text));
        }
        if let Some(decided) = self.decide(&record) {
            self.compare(decided, differences);
        }
        if let (Event::TurnEnded(_), Some(session)) = (&record.event, &record.session)
            && let Some(turn) = self.state.lanes.turn(session)
        {
            push_recent(
                &mut self.recent_answers,
                (record.seq, turn.origin.answered().reply_to.clone()),
            );
        }
        self.state.apply(&record);
    }

    /// Its route is the next event, and says whether an RPC client named the session.
    fn take_message(
        &mut self,
        message: &Record,
        text: Option<&Text>,
        next: &Record,
        differences: &mut Vec<Difference>,
    ) {
        if let (Event::MessageReceived(facts), Event::RouteDecided(route), Some(session)) =
            (&message.event, &next.event, &message.session)
        {
            let target =
                (facts.channel == ChannelId::WEBCHAT).then(|| Target::behind(session, route));
            let heard = Heard { facts, actor: message.actor.as_ref(), target };
            let content = text.and_then(self.decode);
            let words = content.as_ref().map(|content| Words::Text(content.text()));
            let admission = Decided {
                seq: message.seq,
                kind: message.event.kind(),
                recorded: Verdict::Admitted {
                    purpose: facts.handling.purpose,
                    owner: facts.handling.owner,
                },
                replayed: self.court().and_then(|court| court.admission(&heard, words)),
            };
            let is_dropped = matches!(admission.replayed, Some(Verdict::Dropped { .. }));
            let route = Decided {
                seq: next.seq,
                kind: next.event.kind(),
                recorded: Verdict::routed(session, route),
                replayed: self.court().map(|court| court.route(&heard)),
            };
            self.compare(admission, differences);
            // A message that would not get in has no route to differ.
            if !is_dropped {
                self.compare(route, differences);
            }
        }
        self.state.apply(message);
    }

    fn decide(&self, record: &Record) -> Option<Decided> {
        let (court, session) = (self.court(), record.session.as_ref());
        let spawn = |request| Some(court?.spawn(session?, request));
        let (recorded, replayed) = match &record.event {
            Event::MessageDropped(dropped) => (
                Verdict::Dropped { reason: dropped.reason },
                court.and_then(|it| it.drop(record, dropped)),
            ),
            Event::SpawnGranted(granted) => (Verdict::Granted, spawn(&granted.request)),
            Event::SpawnRefused(refused) => {
                (Verdict::Refused { reason: refused.reason }, spawn(&refused.request))
            }
            Event::DeliveryPlanned(planned) => {
                let recorded =
                    Verdict::Planned { address: planned.address.clone(), split: planned.split };
                (recorded, self.plan(record, planned))
            }
            Event::DeliverySuppressed(kept) if kept.reason == Suppression::SendPolicy => (
                Verdict::Suppressed { address: kept.address.clone() },
                self.suppression(record, kept),
            ),
            Event::CooldownStarted(started)
            | Event::CooldownContinued(CooldownContinued(started)) => {
                let recorded = Verdict::Rests { stats: started.stats.clone() };
                (recorded, court.map(|court| court.cooldown(record, started)))
            }
            Event::CronFired(CronFired { job, slot: Some(slot), next_at, .. }) => {
                let recorded = Move::Fire { slot: *slot, next_at: *next_at };
                (Verdict::Job(recorded), court.and_then(|court| court.job(record, job)))
            }
            Event::CronSkipped(skipped) => {
                let recorded = Verdict::Job(Move::Skip(skipped.clone()));
                (recorded, court.and_then(|court| court.job(record, &skipped.job)))
            }
            Event::CronDisabled(CronDisabled {
                job,
                reason: reason @ (Disabling::AgentGone | Disabling::MakerGone),
            }) => {
                let recorded = Verdict::Job(Move::Disable { reason: *reason });
                (recorded, court.and_then(|court| court.job(record, job)))
            }
            Event::ToolStarted(it) => self.tool(record, &it.tool, Fate::Runs, &it.verdict),
            Event::ToolFinished(ToolFinished { granted: Some(it), .. }) => {
                self.tool(record, &it.tool, Fate::Runs, &it.verdict)
            }
            Event::ApprovalRequested(it) => self.tool(record, &it.tool, Fate::Asks, &it.verdict),
            Event::ToolRefused(it) if !it.by_tool => {
                self.tool(record, &it.tool, Fate::Refused, &it.verdict)
            }
            _ => return None,
        };
        Some(Decided { seq: record.seq, kind: record.event.kind(), recorded, replayed })
    }

    /// What was decided, and what is decided now.
    fn tool(
        &self,
        record: &Record,
        tool: &str,
        fate: Fate,
        ToolVerdict { rule, layer, given, .. }: &ToolVerdict,
    ) -> (Verdict, Option<Verdict>) {
        let content = given.is_command.then(|| self.recent(record.seq)).flatten();
        let command = content.as_ref().and_then(Content::command);
        let replay = || {
            let session = record.session.as_ref()?;
            let turn = self.state.lanes.turn(session)?;
            let was_read = matches!(turn.step, Step::Examining(_)) && turn.lost_by().is_none();
            let is_erased = was_read && command.is_none();
            self.court().filter(|_| !is_erased)?.tool(session, tool, given, command)
        };
        (Verdict::Tool { tool: tool.to_owned(), fate, rule: Some(*rule), layer: *layer }, replay())
    }

    fn recent(&self, seq: Seq) -> Option<Content> {
        let (_, text) = self.recent_texts.iter().rfind(|(recent, _)| *recent == seq)?;
        (self.decode)(text)
    }

    fn plan(&self, record: &Record, planned: &DeliveryPlanned) -> Option<Verdict> {
        let text = || Some(self.recent(planned.text)?.text().to_owned());
        match &planned.request {
            Some(request) => self.court()?.send(record, request, text),
            None => {
                let address = self.owed(record).unwrap_or(&planned.address);
                self.court()?.reply(record.session.as_ref(), address, planned.chat, text)
            }
        }
    }

    /// Whether it would go in parts is beside the point of whether it would go.
    fn suppression(&self, record: &Record, kept: &DeliverySuppressed) -> Option<Verdict> {
        let text = || Some(String::new());
        match &kept.request {
            Some(request) => self.court()?.send(record, request, text),
            None => {
                let address = self.owed(record).unwrap_or(&kept.address);
                self.court()?.reply(record.session.as_ref(), address, kept.chat, text)
            }
        }
    }

    fn owed(&self, record: &Record) -> Option<&Address> {
        let found = self.recent_answers.iter().rfind(|(answer, _)| Some(*answer) == record.cause);
        found.map(|(_, address)| address)
    }

    fn compare(&mut self, decided: Decided, differences: &mut Vec<Difference>) {
        let Decided { seq, kind, recorded, replayed } = decided;
        let Some(replayed) = replayed else { return self.skipped += 1 };
        self.checked += 1;
        let is_same = match self.what_if {
            Some(_) => recorded.has_same_effect(&replayed),
            None => recorded == replayed,
        };
        if !is_same {
            let cause = format!("{replayed}, instead of {recorded}");
            let config = self.in_force.as_ref().map_or(Seq::ZERO, |in_force| in_force.version);
            let build = self.build.clone();
            differences.push(Difference { seq, kind, recorded, replayed, build, config, cause });
        }
    }

    fn court(&self) -> Option<Court<'_>> {
        Some(Court { rules: &self.in_force.as_ref()?.rules, state: &self.state })
    }

    fn follow_rules(&mut self, record: &Record, text: Option<&Text>) {
        match &record.event {
            Event::ConfigLoaded(loaded) => {
                let config = text.and_then(self.decode).and_then(|it| it.config()).map(Arc::new);
                let channels = loaded.channels.clone();
                self.configs.insert(record.seq, LoggedConfig { config, channels });
            }
            Event::GatewayStarted(GatewayStarted { config, build, .. }) => {
                self.build.clone_from(build);
                self.in_force = self.rules_of(*config);
            }
            Event::ConfigApplied(ConfigApplied { config }) => {
                self.in_force = self.rules_of(*config)
            }
            _ => {}
        }
    }

    fn rules_of(&self, version: Seq) -> Option<InForce> {
        let logged = self.configs.get(&version)?;
        let config = self.what_if.as_ref().or(logged.config.as_ref())?.clone();
        Some(InForce { version, rules: Rules::as_logged(config, logged.channels.clone()) })
    }
}

fn push_recent<T>(recent: &mut VecDeque<T>, item: T) {
    if recent.len() == RECENT_MAX {
        recent.pop_front();
    }
    recent.push_back(item);
}
