//! The log's finished model calls, each joined to its request.

use std::collections::BTreeMap;

use clawtrail_schemas::events::Usage;
use clawtrail_schemas::{Event, ModelRef, Record, Seq, SessionKey, Timestamp};

use crate::log::{Filter, Log, LogError};

/// A call that was cut off never ends, so the oldest requests have to be let go.
const OPEN_REQUESTS_MAX: usize = 65_536;

pub(super) struct Call {
    /// Its `model.requested`.
    pub request: Seq,
    pub model: ModelRef,
    pub session: SessionKey,
    pub ended_at: Timestamp,
    pub has_failed: bool,
    pub usage: Usage,
}

impl Call {
    /// A refusal costs nothing, whatever the price.
    pub fn is_charged(&self) -> bool {
        !self.has_failed || self.usage.total() > 0
    }
}

pub(super) struct Calls<'a> {
    log: &'a Log,
    filter: Filter,
    open_requests: BTreeMap<Seq, ModelRef>,
}

impl<'a> Calls<'a> {
    /// Those that ended within the filter.
    pub fn new(log: &'a Log, filter: Filter) -> Self {
        let filter = Filter { type_prefix: Some("model.".to_owned()), ..filter };
        Self { log, filter, open_requests: BTreeMap::new() }
    }

    pub async fn next_page(&mut self) -> Result<Option<Vec<Call>>, LogError> {
        let Some(events) = self.log.next_page(&mut self.filter).await? else { return Ok(None) };
        let mut calls = Vec::new();
        for Record { seq, at, session, cause, event, .. } in events.into_iter().map(|it| it.record)
        {
            let (has_failed, usage) = match event {
                Event::ModelResponded(responded) => (false, responded.usage),
                Event::ModelFailed(failed) => (true, failed.usage),
                Event::ModelRequested(requested) => {
                    self.remember(seq, requested.model);
                    continue;
                }
                _ => continue,
            };
            let request = cause.unwrap_or_default();
            let (Some(model), Some(session)) = (self.model_of(request).await?, session) else {
                let problem = "it answers no session's model.requested".to_owned();
                return Err(LogError::Unreadable { seq, problem });
            };
            calls.push(Call { request, model, session, ended_at: at, has_failed, usage });
        }
        Ok(Some(calls))
    }

    fn remember(&mut self, request: Seq, model: ModelRef) {
        self.open_requests.insert(request, model);
        if self.open_requests.len() > OPEN_REQUESTS_MAX {
            self.open_requests.pop_first();
        }
    }

    /// The request may lie before the filter's start.
    async fn model_of(&mut self, request: Seq) -> Result<Option<ModelRef>, LogError> {
        if let Some(model) = self.open_requests.remove(&request) {
            return Ok(Some(model));
        }
        Ok(match self.log.event(request).await?.map(|stored| stored.record.event) {
            Some(Event::ModelRequested(requested)) => Some(requested.model),
            _ => None,
        })
    }
}
