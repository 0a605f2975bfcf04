//! Going forward from some events through all that they led to, until that work is over.
//!
//! No index leads from a cause to its effects. An effect is in the same session, in one that an
//! event names, in none, or else part of the same decision.

use clawtrail_projections::{DeliveryStep, State};
use clawtrail_schemas::events::{
    DeliveryExpired, DeliveryFailed, DeliveryReported, DeliverySent, Purpose,
};
use clawtrail_schemas::{Event, Record, Seq, Timestamp};

use super::Events;
use super::cursors::Cursors;
use crate::descent::Descent;
use crate::history::History;
use crate::log::{Filter, LogError, Stored};

const EVENTS_SHOWN_MAX: usize = 400;
pub(super) const EVENTS_READ_MAX: usize = 10_000;
const DECISION_EVENTS_MAX: u64 = 256;

pub(super) struct Story {
    pub events: Events,
    pub unfinished: bool,
    pub truncated: bool,
}

struct Walk<'a, Log> {
    log: &'a Log,
    end: Seq,
    /// Later events that are known to belong.
    seeds: Events,
    cursors: Cursors,
    descent: Descent,
    /// A fold of the story alone, which says what is left of its work.
    work: State,
    /// Of the last event taken.
    latest: Timestamp,
    events: Events,
}

pub(super) async fn from(log: &impl History, seeds: Events) -> Result<Story, LogError> {
    let end = log.head().await?.seq;
    let (cursors, descent, work, latest, events) = Default::default();
    let mut walk = Walk { log, end, seeds, cursors, descent, work, latest, events };
    let mut truncated = true;
    for _ in 0..EVENTS_READ_MAX {
        if walk.events.len() >= EVENTS_SHOWN_MAX {
            break;
        }
        if !walk.advance().await? {
            truncated = false;
            break;
        }
    }
    Ok(Story { unfinished: !truncated && walk.is_at_work(), truncated, events: walk.events })
}

impl<Log: History> Walk<'_, Log> {
    /// Looks at one event. False when there is none left to look at.
    async fn advance(&mut self) -> Result<bool, LogError> {
        let next_seed = self.seeds.keys().next().copied().unwrap_or(Seq::END);
        match self.cursors.next(self.log, next_seed).await? {
            Some(event) if self.seeds.remove(&event.record.seq).is_some() => {
                self.take(event).await?
            }
            // The events of one decision share their time, so nothing more can follow.
            Some(event) if event.record.at > self.latest && !self.is_at_work() => {
                self.cursors = Cursors::default()
            }
            Some(event) if self.belongs(&event.record) => self.take(event).await?,
            Some(event) if bears_on_all_work(&event.record) && self.is_at_work() => {
                self.events.insert(event.record.seq, event);
            }
            Some(_) => {}
            None => match self.seeds.pop_first() {
                Some((_, seed)) => self.take(seed).await?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn is_at_work(&self) -> bool {
        let State { lanes, subagents, deliveries, .. } = &self.work;
        self.descent.is_in_a_turn()
            || lanes.iter().len() + subagents.iter().len() > 0
            || deliveries.iter().any(|(_, it)| !matches!(it.step, DeliveryStep::Dead { .. }))
    }

    fn belongs(&self, record: &Record) -> bool {
        let has_work_in = |session| {
            self.work.lanes.get(session).is_some()
                || self.work.subagents.children(session).next().is_some()
        };
        let stops_it = matches!(record.event, Event::SessionStopped(_))
            && record.session.as_ref().is_some_and(has_work_in);
        let goes_on = stops_it || self.descent.goes_on_with(record) || self.is_effect(record);
        goes_on && !super::causes::begins_a_run(record)
    }

    fn is_effect(&self, record: &Record) -> bool {
        record.cause.iter().chain(&record.inputs).any(|seq| self.descent.contains(*seq))
    }

    async fn take(&mut self, event: Stored) -> Result<(), LogError> {
        let record = &event.record;
        let named = match &record.event {
            Event::SpawnGranted(granted) => Some(&granted.child),
            Event::SubagentRegistered(registered) => Some(&registered.parent),
            Event::CronFired(fired) => Some(&fired.session_key),
            _ => None,
        };
        for session in [None, record.session.as_ref(), named] {
            self.cursors.open(session, record.seq, self.end);
        }
        self.descent.add(record);
        self.work.apply(record);
        self.latest = record.at;
        if self.may_reach_unnamed_sessions(record) {
            self.seed_rest_of_decision(record).await?;
        }
        match record.event {
            Event::DeliveryFailed(DeliveryFailed { delivery, retry_at: None, .. })
            | Event::DeliveryReported(DeliveryReported {
                delivery, undelivered: Some(_), ..
            })
            | Event::DeliveryExpired(DeliveryExpired { delivery }) => {
                self.seed_revival(record, delivery).await?
            }
            Event::CronFired(_) => self.seed_finish(record).await?,
            Event::DeliverySent(DeliverySent { tracking_id: Some(_), .. }) => {
                self.seed_reports(record).await?
            }
            _ => {}
        }
        self.events.insert(record.seq, event);
        Ok(())
    }

    fn may_reach_unnamed_sessions(&self, record: &Record) -> bool {
        match &record.event {
            Event::MessageReceived(received) => received.handling.purpose == Purpose::Command,
            Event::DeliveryPlanned(planned) => planned.request.is_some(),
            Event::SubagentEnded(_) => {
                record.session.as_ref().is_some_and(|it| self.work.subagents.run(it).is_none())
            }
            _ => record.actor.is_some(),
        }
    }

    async fn seed_rest_of_decision(&mut self, record: &Record) -> Result<(), LogError> {
        let until = self.end.min(Seq(record.seq.0.saturating_add(DECISION_EVENTS_MAX)));
        let next = self.log.next_page(&mut Filter { until, ..Filter::after(record.seq) }).await?;
        for event in next.unwrap_or_default() {
            if event.record.at == record.at && self.is_effect(&event.record) {
                self.seeds.insert(event.record.seq, event);
            }
        }
        Ok(())
    }

    /// A dead delivery is over, unless an operator takes it up again, which may be days later.
    async fn seed_revival(&mut self, death: &Record, delivery: Seq) -> Result<(), LogError> {
        let mut retries = self.later("delivery.retried", death);
        while let Some(events) = self.log.next_page(&mut retries).await? {
            let revives_it =
                |event: &Stored| super::causes::parent(&event.record) == Some(delivery);
            self.seeds.extend(events.into_iter().filter(revives_it).map(|it| (it.record.seq, it)));
        }
        Ok(())
    }

    /// They come after the work is over. Every later reply has some too, so one page is all it reads.
    async fn seed_reports(&mut self, sent: &Record) -> Result<(), LogError> {
        let reports = self.log.next_page(&mut self.later("delivery.reported", sent)).await?;
        let own = reports.into_iter().flatten().filter(|it| it.record.cause == Some(sent.seq));
        self.seeds.extend(own.map(|it| (it.record.seq, it)));
        Ok(())
    }

    /// It is a decision of its own, which comes after the run's work is over.
    async fn seed_finish(&mut self, fired: &Record) -> Result<(), LogError> {
        let later = self.log.next_page(&mut self.later("cron.finished", fired)).await?;
        let own = later.into_iter().flatten().next().filter(|it| it.record.inputs == [fired.seq]);
        self.seeds.extend(own.map(|it| (it.record.seq, it)));
        Ok(())
    }

    fn later(&self, kind: &str, than: &Record) -> Filter {
        let in_session = Filter::within(than.session.as_ref(), than.seq);
        Filter { until: self.end, type_prefix: Some(kind.to_owned()), ..in_session }
    }
}

fn bears_on_all_work(record: &Record) -> bool {
    matches!(
        record.event,
        Event::GatewayStarted(_)
            | Event::GatewayStopped(_)
            | Event::ConfigApplied(_)
            | Event::PolicyChanged(_)
    )
}
