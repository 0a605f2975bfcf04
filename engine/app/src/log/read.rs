//! Queries. None of them writes, so all work under a read-only role.

use std::sync::Arc;

use clawtrail_core::{Cold, Needs};
use clawtrail_schemas::{AgentId, Content, Digest, OnceKey, Record, Seq, SessionKey};
use foldhash::HashMap;
use sqlx::postgres::PgRow;
use sqlx::{PgExecutor, QueryBuilder, Row};

use super::{Head, Log, LogError, Stored, from_sql, to_sql};

/// Which events to read. The default is all of them.
#[derive(Debug, Clone)]
pub struct Filter {
    pub after: Seq,
    /// Inclusive.
    pub until: Seq,
    pub session: Option<SessionKey>,
    /// Only the events that belong to no session.
    pub sessionless: bool,
    pub type_prefix: Option<String>,
    pub agent: Option<AgentId>,
}

impl Default for Filter {
    fn default() -> Self {
        Self::after(Seq::ZERO)
    }
}

impl Filter {
    /// How many events are read at a time.
    pub(crate) const PAGE: usize = 2048;

    pub fn after(after: Seq) -> Self {
        Self {
            after,
            until: Seq::END,
            session: None,
            sessionless: false,
            type_prefix: None,
            agent: None,
        }
    }

    /// The events of one session, or with `None` those of no session.
    pub fn within(session: Option<&SessionKey>, after: Seq) -> Self {
        Self { session: session.cloned(), sessionless: session.is_none(), ..Self::after(after) }
    }

    #[must_use]
    pub fn of_type(self, prefix: &str) -> Self {
        Self { type_prefix: Some(prefix.to_owned()), ..self }
    }

    /// Moves past a page that an index has found, and returns the events of it that do match.
    pub(crate) fn pass(&mut self, page: Vec<Stored>) -> Option<Vec<Stored>> {
        self.after = page.last()?.record.seq;
        Some(self.without_strays(page))
    }

    /// Two keys can share a hash.
    pub(crate) fn without_strays(&self, mut found: Vec<Stored>) -> Vec<Stored> {
        found.retain(|event| self.session.is_none() || event.record.session == self.session);
        found
    }
}

impl Log {
    pub async fn head(&self) -> Result<Head, LogError> {
        head(&self.pool).await
    }

    /// The next events in order, past which it moves the filter. `None` at the end of the log.
    pub async fn next_page(&self, filter: &mut Filter) -> Result<Option<Vec<Stored>>, LogError> {
        let page = self.select(filter, "ASC", Filter::PAGE).await?;
        Ok(filter.pass(page))
    }

    /// What the indexes find, which may include a session whose key has the same hash.
    pub(super) async fn select(
        &self,
        filter: &Filter,
        direction: &'static str,
        limit: usize,
    ) -> Result<Vec<Stored>, LogError> {
        let mut query =
            QueryBuilder::new("SELECT seq, facts, hash FROM clawtrail.events WHERE seq > ");
        query.push_bind(to_sql(filter.after)).push(" AND seq <= ").push_bind(to_sql(filter.until));
        if let Some(prefix) = &filter.type_prefix {
            query.push(" AND starts_with(type, ").push_bind(prefix).push(")");
        }
        if let Some(agent) = &filter.agent {
            // An agent's id needs no escape, and no text in the facts holds a bare quote.
            let keys = format!(r#","agent":"{agent}","session":"#);
            query.push(" AND strpos(facts, ").push_bind(keys).push(") > 0");
        }
        // Asked with `=` and for the order of `seq`, the planner may walk the whole log instead.
        let by_session = format!(" ORDER BY session_hash {direction}, seq {direction}");
        match &filter.session {
            Some(session) => query
                .push(" AND session_hash = ANY(")
                .push_bind([session.index_hash()])
                .push(")")
                .push(by_session),
            None if filter.sessionless => query.push(" AND session_hash IS NULL").push(by_session),
            None => query.push(" ORDER BY seq ").push(direction),
        };
        query.push(" LIMIT ").push_bind(sql_limit(limit));
        query.build().fetch_all(&self.pool).await?.iter().map(stored).collect()
    }

    pub async fn event(&self, seq: Seq) -> Result<Option<Stored>, LogError> {
        let select = sqlx::query("SELECT seq, facts, hash FROM clawtrail.events WHERE seq = $1");
        select.bind(to_sql(seq)).fetch_optional(&self.pool).await?.as_ref().map(stored).transpose()
    }

    /// Leaves out the events whose content is absent or erased, and all if the role may read none.
    pub async fn contents(&self, seqs: &[Seq]) -> Result<HashMap<Seq, Arc<Content>>, LogError> {
        if !self.may_read_content().await? {
            return Ok(HashMap::default());
        }
        contents(&self.pool, seqs).await
    }

    pub(crate) async fn may_read_content(&self) -> Result<bool, LogError> {
        let select = "SELECT has_column_privilege('clawtrail.events', 'content', 'SELECT') \
            AND has_column_privilege('clawtrail.events', 'salt', 'SELECT') \
            FROM (SELECT count(*) FROM clawtrail.events WHERE false) AS fails_if_there_is_no_log";
        let ask = || sqlx::query_scalar(select).fetch_one(&self.pool);
        Ok(*self.may_read_content.get_or_try_init(ask).await?)
    }

    pub async fn position_of(&self, key: OnceKey) -> Result<Option<Seq>, LogError> {
        Ok(positions_of(&self.pool, &[key]).await?.remove(&key))
    }

    /// Whether that very event is in it, and so all that came before it.
    pub(crate) async fn has(&self, Head { seq, hash }: Head) -> Result<bool, LogError> {
        let select = "SELECT EXISTS (SELECT FROM clawtrail.events WHERE seq = $1 AND hash = $2)";
        Ok(sqlx::query_scalar(select).bind(to_sql(seq)).bind(hash.0).fetch_one(&self.pool).await?)
    }

    /// For deciding without writing.
    pub(crate) async fn read_cold(&self, needs: &Needs) -> Result<Cold, LogError> {
        super::cold::read(&mut *self.pool.acquire().await?, needs).await
    }
}

pub(super) async fn head(database: impl PgExecutor<'_>) -> Result<Head, LogError> {
    let select = sqlx::query_as("SELECT seq, hash FROM clawtrail.events ORDER BY seq DESC LIMIT 1");
    let last = select.fetch_optional(database).await?;
    Ok(last
        .map_or_else(Head::default, |(seq, hash)| Head { seq: from_sql(seq), hash: Digest(hash) }))
}

pub(super) async fn positions_of(
    database: impl PgExecutor<'_>,
    keys: &[OnceKey],
) -> Result<HashMap<OnceKey, Seq>, LogError> {
    let select = "SELECT once_key, seq FROM clawtrail.events WHERE once_key = ANY($1) AND once_key IS NOT NULL";
    let keys: Vec<_> = keys.iter().map(|key| key.0).collect();
    let rows = sqlx::query_as(select).bind(keys).fetch_all(database).await?;
    Ok(rows.into_iter().map(|(key, seq)| (OnceKey(key), from_sql(seq))).collect())
}

pub(super) async fn contents(
    database: impl PgExecutor<'_>,
    seqs: &[Seq],
) -> Result<HashMap<Seq, Arc<Content>>, LogError> {
    let select =
        "SELECT seq, content FROM clawtrail.events WHERE seq = ANY($1) AND content IS NOT NULL";
    let seqs: Vec<_> = seqs.iter().copied().map(to_sql).collect();
    let rows = sqlx::query(select).bind(seqs).fetch_all(database).await?;
    let decode = |row: &PgRow| {
        let seq = from_sql(row.try_get(0)?);
        let content =
            serde_json::from_str(row.try_get(1)?).map_err(|error| LogError::Unreadable {
                seq,
                problem: format!("its content is in an unknown form ({error})"),
            })?;
        Ok((seq, content))
    };
    rows.iter().map(decode).collect()
}

pub(super) fn sql_limit(limit: usize) -> i64 {
    i64::try_from(limit).unwrap_or(i64::MAX)
}

/// From a row that starts with `seq, facts`.
pub(super) fn record(row: &PgRow) -> Result<Record, LogError> {
    let seq = from_sql(row.try_get(0)?);
    Record::decode(row.try_get(1)?)
        .map_err(|error| LogError::Unreadable { seq, problem: error.to_string() })
}

pub(super) fn stored(row: &PgRow) -> Result<Stored, LogError> {
    Ok(Stored { record: record(row)?, facts: row.try_get(1)?, hash: Digest(row.try_get(2)?) })
}
