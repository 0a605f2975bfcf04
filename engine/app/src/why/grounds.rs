//! What a decision went by, and what lost, judged by the config of its own time.

use std::collections::hash_map::Entry;

use clawtrail_core::Rules;
use clawtrail_core::route::{self, NearMiss};
use clawtrail_schemas::events::{DropReason, MessageReceived, RouteStep, Suppression, code};
use clawtrail_schemas::rpc::{Grounds, LostOption};
use clawtrail_schemas::{Actor, Content, Event, Record, Seq};
use foldhash::HashMap;
use serde_json::Value;

use super::causes::parent;
use super::{Events, safety, settings};
use crate::history::History;
use crate::log::LogError;

/// A config may have thousands of bindings that each name one other peer.
const NEAR_MISSES_MAX: usize = 5;

/// By version. `None` for one that this reader may not see.
#[derive(Default)]
pub(super) struct Configs(HashMap<Seq, Option<LoggedConfig>>);

struct LoggedConfig {
    json: Value,
    rules: Rules,
}

impl Configs {
    pub async fn grounds(
        &mut self,
        log: &impl History,
        events: &Events,
        record: &Record,
    ) -> Result<Option<Grounds>, LogError> {
        if let Event::ModelRequested(requested) = &record.event {
            let lost: Vec<_> = requested.passed_over.iter().cloned().map(LostOption::Key).collect();
            return Ok((!lost.is_empty()).then(|| Grounds { lost, ..Grounds::default() }));
        }
        let Some(version) = version(log, record).await? else { return Ok(None) };
        let mut grounds = Grounds { config: Some(version), ..Grounds::default() };
        if let Some(config) = self.get(log, version).await? {
            grounds.rules = match safety::verdict(record) {
                Some(verdict) => {
                    safety::behind(record, verdict, first_message(events, record), &config.json)
                }
                None => settings::behind(record, &config.json),
            };
            if let Some((message, steps)) = routed(events, record) {
                grounds.lost = config.near_misses(message, steps);
            }
        }
        if let Event::PolicyChanged(changed) = &record.event
            && let Some(previous) = self.get(log, changed.previous).await?
        {
            let earlier = safety::named(&changed.keys, &previous.json);
            grounds.lost = earlier.into_iter().map(LostOption::Replaced).collect();
        }
        Ok(Some(grounds))
    }

    async fn get(
        &mut self,
        log: &impl History,
        version: Seq,
    ) -> Result<Option<&LoggedConfig>, LogError> {
        let config = match self.0.entry(version) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(LoggedConfig::read(log, version).await?),
        };
        Ok(config.as_ref())
    }
}

async fn version(log: &impl History, record: &Record) -> Result<Option<Seq>, LogError> {
    Ok(match &record.event {
        Event::RouteDecided(route) => Some(route.config),
        Event::MessageDropped(dropped) => Some(dropped.config),
        Event::SpawnGranted(granted) => Some(granted.config),
        Event::SpawnRefused(refused) => Some(refused.config),
        Event::CompactionStarted(started) => Some(started.config),
        Event::PolicyChanged(changed) => Some(changed.config),
        Event::DeliverySuppressed(kept) if kept.reason == Suppression::SendPolicy => {
            in_force_at(log, record.seq).await?
        }
        Event::ChannelDisconnected(_)
        | Event::ChannelFailed(_)
        | Event::CronSkipped(_)
        | Event::HookRefused(_) => in_force_at(log, record.seq).await?,
        _ => safety::verdict(record).map(|verdict| verdict.config),
    })
}

async fn in_force_at(log: &impl History, seq: Seq) -> Result<Option<Seq>, LogError> {
    let periods = log.config_periods().await?;
    Ok(periods.iter().rfind(|period| period.since < seq).map(|period| period.config))
}

/// The message at the start of this event's causes.
fn first_message<'a>(events: &'a Events, record: &'a Record) -> Option<&'a MessageReceived> {
    let earlier = |later: &&Record| {
        let seq = parent(later).filter(|seq| *seq < later.seq)?;
        Some(&events.get(&seq)?.record)
    };
    match &std::iter::successors(Some(record), earlier).last()?.event {
        Event::MessageReceived(message) => Some(message),
        _ => None,
    }
}

/// The message that the bindings were asked about, and the steps that came of it.
fn routed<'a>(
    events: &'a Events,
    record: &'a Record,
) -> Option<(&'a MessageReceived, &'a [RouteStep])> {
    let arrival = record.cause.map_or(Some(record), |cause| Some(&events.get(&cause)?.record))?;
    match (&arrival.actor, &arrival.event, &record.event) {
        (Some(Actor::Sender(_)), Event::MessageReceived(message), Event::RouteDecided(route)) => {
            Some((message, &route.steps))
        }
        (Some(Actor::Sender(_)), _, Event::MessageDropped(dropped)) => {
            matches!(dropped.reason, DropReason::NoDefaultAgent | DropReason::UnboundAccount)
                .then_some((&dropped.message, &[]))
        }
        _ => None,
    }
}

impl LoggedConfig {
    async fn read(log: &impl History, version: Seq) -> Result<Option<Self>, LogError> {
        let loaded = log.event(version).await?.map(|event| event.record.event);
        let content = log.contents(&[version]).await?.remove(&version);
        let (Some(Event::ConfigLoaded(loaded)), Some(content @ Content::Config(json))) =
            (loaded, content.as_deref())
        else {
            return Ok(None);
        };
        let rules = content.config().map(|it| Rules::as_logged(it.into(), loaded.channels));
        Ok(rules.map(|rules| Self { json: json.clone(), rules }))
    }

    fn near_misses(&self, message: &MessageReceived, steps: &[RouteStep]) -> Vec<LostOption> {
        let mut misses = route::near_misses(&self.rules, route::Request::of(message), steps);
        misses.sort_by_key(|miss| miss.differs.is_some());
        let lost = |NearMiss { binding, differs }| LostOption::Binding {
            setting: settings::binding(&self.json, binding),
            differs: differs.as_ref().map(code),
        };
        misses.into_iter().take(NEAR_MISSES_MAX).map(lost).collect()
    }
}
