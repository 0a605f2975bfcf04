//! `clawtrail usage`, and the method `usage.get`: one pass over the log's model calls.

mod calls;
mod prices;
mod tally;

use std::collections::BTreeSet;

use chrono::Local;
use clawtrail_schemas::AgentId;
use clawtrail_schemas::rpc::{Grouping, Listing, UsageGroup, UsageRow, UsageView};
use foldhash::HashMap;
use serde::Deserialize;

use self::calls::{Call, Calls};
use self::prices::PriceBook;
use self::tally::Tally;
use super::limit::LIMIT_MAX;
use super::{Noun, Outcome, Plan, Report, When, by_json_name, sessions};
use crate::log::{Filter, Log};

#[derive(Deserialize)]
pub(crate) enum UsageMethod {
    #[serde(rename = "usage.get")]
    Get(UsageQuery),
}

#[derive(clap::Args, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UsageQuery {
    /// `agent`, `model`, `session` or `day`; give it twice to group by both [default: model]
    #[arg(long, value_name = "WHAT", value_parser = by_json_name::<Grouping>)]
    #[serde(default)]
    by: Vec<Grouping>,
    /// From this point on
    #[arg(long, value_name = "T")]
    since: Option<When>,
    /// Up to and including this point
    #[arg(long, value_name = "T")]
    until: Option<When>,
    /// Only this agent's calls
    #[arg(long = "agent", value_name = "ID")]
    agent_id: Option<AgentId>,
    /// Only this session's calls: a key, or a short name for one
    #[arg(long = "session", value_name = "KEY")]
    session_key: Option<String>,
}

impl Noun for UsageMethod {
    const METHODS: &[&str] = &["usage.get"];

    fn plan(self) -> Plan {
        let Self::Get(query) = self;
        Plan::read(async move |log| query.answer(&log, LIMIT_MAX).await.map(Report::Usage))
    }
}

impl UsageQuery {
    /// In the order asked for, each once.
    fn groupings(&self) -> Vec<Grouping> {
        let mut groupings = Vec::new();
        for grouping in &self.by {
            if !groupings.contains(grouping) {
                groupings.push(*grouping);
            }
        }
        if groupings.is_empty() { vec![Grouping::Model] } else { groupings }
    }

    pub async fn answer(&self, log: &Log, rows_max: usize) -> Outcome<UsageView> {
        // The end is fixed first, so that every config of those calls is in the book.
        let mut calls = Calls::new(log, self.filter(log).await?);
        let mut book = PriceBook::read(log).await?;
        let groupings = self.groupings();
        let mut tallies = HashMap::<UsageGroup, Tally>::default();
        let (mut total, mut unpriced_models) = (Tally::default(), BTreeSet::new());
        while let Some(page) = calls.next_page().await? {
            for call in page.iter().filter(|call| self.includes(call)) {
                let prices = book.prices(&call.model, call.request);
                tallies.entry(group(call, &groupings)).or_default().add(call, prices);
                total.add(call, prices);
                if prices.is_none() && call.is_charged() {
                    unpriced_models.insert(call.model.clone());
                }
            }
        }

        let row = |(group, tally): (_, Tally)| UsageRow { group, figures: tally.figures() };
        let mut rows: Vec<_> = tallies.into_iter().map(row).collect();
        rows.sort_by_cached_key(|row| {
            Vec::from_iter(groupings.iter().map(|by| row.group.name(*by)))
        });
        let rows = Listing::first(rows_max, rows);
        Ok(UsageView { by: groupings, rows, total: total.figures(), unpriced_models })
    }

    async fn filter(&self, log: &Log) -> Outcome<Filter> {
        let mut filter = Filter { until: log.head().await?.seq, ..Filter::default() };
        if let Some(since) = self.since {
            filter.after = since.position_before(log).await?;
        }
        if let Some(until) = self.until {
            filter.until = filter.until.min(until.last_position(log).await?);
        }
        if let Some(name) = &self.session_key {
            let agent = self.agent_id.clone().unwrap_or(AgentId::MAIN);
            filter.session = Some(sessions::find_for(log, name, &agent).await?.0);
        }
        Ok(filter)
    }

    fn includes(&self, call: &Call) -> bool {
        self.agent_id.as_ref().is_none_or(|agent| *agent == call.session.agent())
    }
}

fn group(call: &Call, groupings: &[Grouping]) -> UsageGroup {
    let by = |grouping| groupings.contains(&grouping);
    let day = || call.ended_at.to_utc().with_timezone(&Local).date_naive().to_string();
    UsageGroup {
        agent: by(Grouping::Agent).then(|| call.session.agent()),
        model: by(Grouping::Model).then(|| call.model.clone()),
        session_key: by(Grouping::Session).then(|| call.session.clone()),
        day: by(Grouping::Day).then(day),
    }
}
