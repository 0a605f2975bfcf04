//! Reading several sessions as one, in the order of the log and no further than is asked for.

use std::collections::VecDeque;

use clawtrail_schemas::{Seq, SessionKey};
use foldhash::HashMap;

use crate::history::History;
use crate::log::{Filter, LogError, Stored};

/// Under `None` are the events of no session.
#[derive(Default)]
pub(super) struct Cursors(HashMap<Option<SessionKey>, Cursor>);

struct Cursor {
    /// `None` once there is no more to read.
    rest: Option<Filter>,
    page: VecDeque<Stored>,
}

impl Cursors {
    /// Nothing happens if it is open already.
    pub fn open(&mut self, session: Option<&SessionKey>, after: Seq, until: Seq) {
        self.0.entry(session.cloned()).or_insert_with(|| Cursor {
            rest: Some(Filter { until, ..Filter::within(session, after) }),
            page: VecDeque::new(),
        });
    }

    /// The earliest event of any, unless it comes after `limit`.
    pub async fn next(
        &mut self,
        log: &impl History,
        limit: Seq,
    ) -> Result<Option<Stored>, LogError> {
        for cursor in self.0.values_mut() {
            cursor.fill(log).await?;
        }
        let fronts = self.0.values_mut().filter_map(|it| Some((it.page.front()?.record.seq, it)));
        let earliest = fronts.filter(|(seq, _)| *seq <= limit).min_by_key(|(seq, _)| *seq);
        Ok(earliest.and_then(|(_, cursor)| cursor.page.pop_front()))
    }
}

impl Cursor {
    async fn fill(&mut self, log: &impl History) -> Result<(), LogError> {
        while self.page.is_empty()
            && let Some(rest) = &mut self.rest
        {
            match log.next_page(rest).await? {
                Some(page) => self.page = page.into(),
                None => self.rest = None,
            }
        }
        Ok(())
    }
}
