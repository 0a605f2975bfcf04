//! The method `events.list`: the log as sentences, from the newest back.

use clawtrail_schemas::rpc::EventPage;
use clawtrail_schemas::{AgentId, Seq};
use serde::Deserialize;

use super::{Limit, OperationError, Outcome, When};
use crate::history::History;
use crate::log::Filter;
use crate::{describe, selection};

/// No index finds a type or an agent, so one request looks at no more events than this.
const SEARCHED_MAX: u64 = 200_000;

/// A misspelt filter would show too much, so unknown keys are refused.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct EventsQuery {
    #[serde(rename = "type")]
    type_prefix: Option<String>,
    agent_id: Option<AgentId>,
    session_key: Option<String>,
    /// For asking what is new, under the same `since`.
    #[serde(default)]
    after: Seq,
    since: Option<When>,
    until: Option<When>,
    #[serde(default)]
    limit: Limit,
}

impl EventsQuery {
    pub async fn answer(&self, log: &impl History) -> Outcome<EventPage> {
        let head = log.head().await?.seq;
        let (mut filter, limit) = (self.filter(log, head).await?, self.limit.get());
        let floor = filter.after;
        if filter.session.is_none() {
            filter.after = floor.max(Seq(filter.until.0.saturating_sub(SEARCHED_MAX)));
        }
        let found = log.latest(&filter, self.limit.and_one()).await?;
        let next = found.get(limit).map_or(filter.after, |left_out| left_out.record.seq);
        let items = describe::summaries(log, &Vec::from_iter(found.iter().take(limit))).await?;
        let next = Some(next).filter(|next| *next > floor);
        Ok(EventPage { items, head, next, filtered: log.is_filtered()? })
    }

    async fn filter(&self, log: &impl History, head: Seq) -> Outcome<Filter> {
        let mut filter = selection::filter(&self.type_prefix, &self.agent_id, &self.session_key)
            .map_err(OperationError::Invalid)?;
        if let Some(since) = self.since {
            filter.after = since.position_before(log).await?;
        }
        filter.after = filter.after.max(self.after);
        filter.until = match self.until {
            Some(until) => until.last_position(log).await?.min(head),
            None => head,
        };
        Ok(filter)
    }
}
