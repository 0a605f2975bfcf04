//! `clawtrail why`, and the method `events.why`.

use clawtrail_schemas::Seq;
use clawtrail_schemas::rpc::WhyView;
use serde::Deserialize;

use super::{Noun, OperationError, Outcome, Plan, Report};
use crate::history::History;
use crate::why;

#[derive(Deserialize)]
pub(crate) enum WhyMethod {
    #[serde(rename = "events.why")]
    Why(WhyQuery),
}

#[derive(clap::Args, Deserialize)]
pub(crate) struct WhyQuery {
    /// The event's position, as `events` prints it
    pub seq: u64,
}

impl Noun for WhyMethod {
    const METHODS: &[&str] = &["events.why"];

    fn plan(self) -> Plan {
        let Self::Why(query) = self;
        Plan::read(async move |log| query.answer(&log).await.map(Report::Why))
    }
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
