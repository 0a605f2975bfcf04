//! The log as a [`History`].

use std::sync::Arc;

use clawtrail_projections::{Session, State};
use clawtrail_schemas::{Content, Record, Seq, SessionKey};
use foldhash::HashMap;

use super::{Filter, Head, Log, LogError, Stored, latest, read, scan, to_sql};
use crate::history::{ConfigPeriod, History, RawEvent, Row, Scan, fold};

impl History for Log {
    async fn head(&self) -> Result<Head, LogError> {
        Log::head(self).await
    }

    async fn next_page(&self, filter: &mut Filter) -> Result<Option<Vec<Stored>>, LogError> {
        Log::next_page(self, filter).await
    }

    async fn latest(&self, filter: &Filter, limit: usize) -> Result<Vec<Stored>, LogError> {
        Ok(filter.without_strays(self.select(filter, "DESC", limit).await?))
    }

    async fn latest_sessions(&self, limit: usize) -> Result<Vec<Record>, LogError> {
        latest::sessions(self, limit).await
    }

    async fn event_from(&self, seq: Seq) -> Result<Option<Stored>, LogError> {
        let select =
            "SELECT seq, facts, hash FROM clawtrail.events WHERE seq >= $1 ORDER BY seq LIMIT 1";
        let row = sqlx::query(select).bind(to_sql(seq)).fetch_optional(&self.pool).await?;
        row.as_ref().map(read::stored).transpose()
    }

    async fn contents(&self, seqs: &[Seq]) -> Result<HashMap<Seq, Arc<Content>>, LogError> {
        Log::contents(self, seqs).await
    }

    async fn snapshot(&self, until: Seq) -> Result<Option<State>, LogError> {
        match self.latest_snapshot(until).await {
            Err(error) if error.is_denied() => Ok(None),
            outcome => outcome,
        }
    }

    async fn session_at(&self, key: &SessionKey, until: Seq) -> Result<Session, LogError> {
        match Log::session_at(self, key, until).await {
            Err(error) if error.is_denied() => fold::session(self, key, until).await,
            outcome => outcome,
        }
    }

    async fn each_of(
        &self,
        seqs: &[Seq],
        each: impl FnMut(RawEvent<'_>) -> Result<(), LogError> + Send,
    ) -> Result<(), LogError> {
        scan::each_of(self, seqs, each).await
    }

    async fn scan_rows<E: From<LogError> + Send>(
        &self,
        scan: Scan,
        each: impl FnMut(Row<'_>) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        scan::rows(self, scan, each).await
    }

    async fn length_hint(&self) -> Option<Seq> {
        Log::head(self).await.ok().map(|head| head.seq)
    }

    /// Through the index on sessions, since these events have none.
    async fn config_periods(&self) -> Result<Vec<ConfigPeriod>, LogError> {
        let select = "SELECT seq, facts FROM clawtrail.events \
            WHERE session_hash IS NULL AND type IN ('gateway.started', 'config.applied') \
            ORDER BY session_hash, seq";
        let rows = sqlx::query(select).fetch_all(&self.pool).await?;
        let records = rows.iter().map(read::record).collect::<Result<Vec<_>, _>>()?;
        Ok(ConfigPeriod::begun_by(records))
    }
}
