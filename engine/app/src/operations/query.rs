//! The reads that need only a history, and so work on an export too. The console is made of them.

use clawtrail_schemas::Seq;
use clawtrail_schemas::rpc::WhyView;
use serde::Deserialize;

use super::events::EventsQuery;
use super::trace::TraceQuery;
use super::{Limit, Noun, OperationError, Outcome, Plan, Report, StateQuery, recovery, sessions};
use crate::history::History;
use crate::why;

#[derive(Deserialize)]
pub(crate) enum Query {
    #[serde(rename = "events.list")]
    Events(EventsQuery),
    #[serde(rename = "events.why")]
    Why(WhyQuery),
    #[serde(rename = "state.get")]
    State(StateQuery),
    #[serde(rename = "sessions.list")]
    Sessions {
        #[serde(default)]
        limit: Limit,
    },
    #[serde(rename = "sessions.trace")]
    Trace(TraceQuery),
    #[serde(rename = "recovery.get")]
    Recovery {},
}

impl Noun for Query {
    const METHODS: &[&str] = &[
        "events.list",
        "events.why",
        "state.get",
        "sessions.list",
        "sessions.trace",
        "recovery.get",
    ];

    fn plan(self) -> Plan {
        Plan::read(async move |log| self.answer(&log).await)
    }
}

impl Query {
    pub async fn answer(self, log: &impl History) -> Outcome<Report> {
        Ok(match self {
            Self::Events(query) => Report::Events(query.answer(log).await?),
            Self::Why(query) => Report::Why(query.answer(log).await?),
            Self::State(query) => Report::State(query.answer(log).await?.into()),
            Self::Sessions { limit } => Report::Sessions(sessions::list(log, limit).await?),
            Self::Trace(query) => Report::Trace(query.answer(log).await?),
            Self::Recovery {} => Report::Recovery(recovery::last(log).await?.into()),
        })
    }
}

#[derive(clap::Args, Deserialize)]
pub(crate) struct WhyQuery {
    /// The event's position, as `events` prints it
    pub seq: u64,
}

impl WhyQuery {
    pub async fn answer(&self, log: &impl History) -> Outcome<WhyView> {
        let seq = Seq(self.seq);
        match why::explain(log, seq).await? {
            Some(why) => Ok(why),
            None => Err(OperationError::NoEvent { seq, last: log.head().await?.seq }),
        }
    }
}
