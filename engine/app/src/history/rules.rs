//! The rules that were in force, and the people that they tell apart.

use std::collections::BTreeSet;

use clawtrail_core::{Person, Rules};
use clawtrail_schemas::{Content, Event, Record, Seq};

use super::History;
use crate::log::{Filter, LogError};

/// From the event `since` on, the `config.loaded` at `config` was in force.
#[derive(Debug, Clone, Copy)]
pub struct ConfigPeriod {
    pub since: Seq,
    pub config: Seq,
}

impl ConfigPeriod {
    /// The periods that these events begin, oldest first.
    pub(crate) fn begun_by(records: impl IntoIterator<Item = Record>) -> Vec<Self> {
        let begun = |Record { seq: since, event, .. }| match event {
            Event::GatewayStarted(started) => Some(Self { since, config: started.config }),
            Event::ConfigApplied(applied) => Some(Self { since, config: applied.config }),
            _ => None,
        };
        let mut periods: Vec<_> = records.into_iter().filter_map(begun).collect();
        periods.sort_by_key(|period| period.since);
        periods.dedup_by_key(|period| period.config);
        periods
    }
}

pub(super) async fn config_periods(
    history: &(impl History + ?Sized),
) -> Result<Vec<ConfigPeriod>, LogError> {
    let mut records = Vec::new();
    for kind in ["gateway.started", "config.applied"] {
        let mut filter = Filter::default().of_type(kind);
        while let Some(events) = history.next_page(&mut filter).await? {
            records.extend(events.into_iter().map(|event| event.record));
        }
    }
    Ok(ConfigPeriod::begun_by(records))
}

pub(super) async fn latest(history: &(impl History + ?Sized)) -> Result<Rules, LogError> {
    // A filtered export need not have any.
    let Some(ConfigPeriod { config: version, .. }) = history.config_periods().await?.pop() else {
        return Ok(Rules::as_logged(Default::default(), Default::default()));
    };
    let channels = match history.event(version).await?.map(|event| event.record.event) {
        Some(Event::ConfigLoaded(loaded)) => loaded.channels,
        _ => Default::default(),
    };
    let config =
        history.contents(&[version]).await?.get(&version).and_then(|it| Content::config(it));
    Ok(Rules::as_logged(config.unwrap_or_default().into(), channels))
}

pub(super) async fn person(
    history: &(impl History + ?Sized),
    typed: &str,
) -> Result<Result<Person, String>, LogError> {
    let mut messages = Filter::default().of_type("message.");
    let mut senders = BTreeSet::new();
    while let Some(events) = history.next_page(&mut messages).await? {
        senders.extend(events.iter().filter_map(|event| Person::sender_of(&event.record)));
    }
    Ok(Person::find(&history.latest_rules().await?, typed, &senders))
}
