//! Events to read, whether from the log in Postgres or from an export of it.

mod file;
pub(crate) mod fold;
mod index;
mod lines;
mod request;
mod row;
mod rules;
mod text;

pub use file::ExportFile;
pub use lines::Lines;
pub use request::PastRequest;
pub use row::{Columns, RawContent, RawEvent, Row};
pub use rules::ConfigPeriod;

use std::sync::Arc;

use clawtrail_core::{Person, Rules};
use clawtrail_projections::{Session, State};
use clawtrail_schemas::{Content, Record, Seq, SessionKey, Timestamp};
use foldhash::{HashMap, HashSet};

use crate::log::{Filter, Head, LogError, Stored};

/// What a scan reads. The default is all of it.
#[derive(Debug, Clone, Copy)]
pub struct Scan {
    pub after: Seq,
    /// Inclusive.
    pub until: Seq,
    /// Without it, Postgres sends far less.
    pub with_content: bool,
}

impl Default for Scan {
    fn default() -> Self {
        Self { after: Seq::ZERO, until: Seq::END, with_content: true }
    }
}

/// The events that a filtered export leaves out are simply absent.
pub trait History: Sync {
    fn head(&self) -> impl Future<Output = Result<Head, LogError>> + Send;

    /// The next events in order, past which it moves the filter. `None` at the end.
    fn next_page(
        &self,
        filter: &mut Filter,
    ) -> impl Future<Output = Result<Option<Vec<Stored>>, LogError>> + Send;

    /// The last events that match, newest first.
    fn latest(
        &self,
        filter: &Filter,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<Stored>, LogError>> + Send;

    /// The last event of each of the sessions that were active most recently, newest first.
    fn latest_sessions(
        &self,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<Record>, LogError>> + Send;

    /// The session's events whose type has this prefix, newest first.
    fn latest_in(
        &self,
        session: &SessionKey,
        type_prefix: &str,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<Record>, LogError>> + Send {
        let filter = Filter::within(Some(session), Seq::ZERO).of_type(type_prefix);
        async move { Ok(self.latest(&filter, limit).await?.into_iter().map(|it| it.record).collect()) }
    }

    /// The latest of a type that belongs to no session.
    fn last_sessionless(
        &self,
        kind: &str,
    ) -> impl Future<Output = Result<Option<Record>, LogError>> + Send {
        let filter = Filter::within(None, Seq::ZERO).of_type(kind);
        async move { Ok(self.latest(&filter, 1).await?.pop().map(|event| event.record)) }
    }

    fn last_start(&self) -> impl Future<Output = Result<Option<Record>, LogError>> + Send {
        self.last_sessionless("gateway.started")
    }

    /// The event at `seq`, or else the first one after it.
    fn event_from(&self, seq: Seq)
    -> impl Future<Output = Result<Option<Stored>, LogError>> + Send;

    /// Leaves out the events whose content is absent, erased or withheld.
    fn contents(
        &self,
        seqs: &[Seq],
    ) -> impl Future<Output = Result<HashMap<Seq, Arc<Content>>, LogError>> + Send;

    /// Those of these events that are there, in any order.
    fn each_of(
        &self,
        seqs: &[Seq],
        each: impl FnMut(RawEvent<'_>) -> Result<(), LogError> + Send,
    ) -> impl Future<Output = Result<(), LogError>> + Send;

    /// Of events whose content was left out, those for which that is no sign of an erasure.
    fn withheld(&self, seqs: &[Seq]) -> impl Future<Output = Result<Vec<Seq>, LogError>> + Send {
        async move {
            let mut erased = HashSet::default();
            let note = |event: RawEvent| {
                erased.extend((event.content == RawContent::Absent).then_some(event.seq));
                Ok(())
            };
            if !seqs.is_empty() {
                self.each_of(seqs, note).await?;
            }
            Ok(seqs.iter().copied().filter(|seq| !erased.contains(seq)).collect())
        }
    }

    /// Whether it is an export that leaves events out.
    fn is_filtered(&self) -> Result<bool, LogError> {
        Ok(false)
    }

    /// The latest sound snapshot that is no later than `until`.
    fn snapshot(
        &self,
        _until: Seq,
    ) -> impl Future<Output = Result<Option<State>, LogError>> + Send {
        async { Ok(None) }
    }

    /// As it stood after the event at `until`.
    fn session_at(
        &self,
        key: &SessionKey,
        until: Seq,
    ) -> impl Future<Output = Result<Session, LogError>> + Send {
        fold::session(self, key, until)
    }

    /// Every row in order, as of one moment and in bounded memory. Nothing is decoded or checked.
    fn scan_rows<E: From<LogError> + Send>(
        &self,
        scan: Scan,
        each: impl FnMut(Row<'_>) -> Result<(), E> + Send,
    ) -> impl Future<Output = Result<(), E>> + Send;

    /// The last position, where that is known without reading everything. For showing progress.
    fn length_hint(&self) -> impl Future<Output = Option<Seq>> + Send;

    /// [`History::scan_rows`] for those who want only events.
    fn scan<E: From<LogError> + Send>(
        &self,
        scan: Scan,
        mut each: impl FnMut(RawEvent<'_>) -> Result<(), E> + Send,
    ) -> impl Future<Output = Result<(), E>> + Send {
        self.scan_rows(scan, move |row| match row {
            Row::Event(event) => each(event),
            Row::Start(_) | Row::StandIn { .. } => Ok(()),
            Row::Damaged(problem) => Err(LogError::Damaged(problem).into()),
        })
    }

    fn event(&self, seq: Seq) -> impl Future<Output = Result<Option<Stored>, LogError>> + Send {
        async move { Ok(self.event_from(seq).await?.filter(|event| event.record.seq == seq)) }
    }

    /// The last event before `time`, by bisection: the log's time never runs backwards.
    fn position_before(
        &self,
        time: Timestamp,
    ) -> impl Future<Output = Result<Seq, LogError>> + Send {
        async move {
            let (mut before, mut not_before) = (Seq::ZERO, self.head().await?.seq.next());
            while before.next() < not_before {
                let middle = Seq(before.0.midpoint(not_before.0));
                match self.event_from(middle).await? {
                    Some(event) if event.record.at < time => before = event.record.seq.max(middle),
                    _ => not_before = middle,
                }
            }
            Ok(before)
        }
    }

    /// Which config was in force when, oldest first.
    fn config_periods(&self) -> impl Future<Output = Result<Vec<ConfigPeriod>, LogError>> + Send {
        rules::config_periods(self)
    }

    /// A reader who may not see content gets the default config.
    fn latest_rules(&self) -> impl Future<Output = Result<Rules, LogError>> + Send {
        rules::latest(self)
    }

    /// The inner error says what to type instead.
    fn person(
        &self,
        typed: &str,
    ) -> impl Future<Output = Result<Result<Person, String>, LogError>> + Send {
        rules::person(self, typed)
    }
}
