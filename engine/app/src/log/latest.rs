//! The newest events of sessions, found through the index on sessions.

use clawtrail_schemas::{Record, SessionKey};

use super::{Log, LogError, read};

/// Hops from one session to the next in the index, so the cost is that of the sessions and not
/// that of their events.
const LAST_OF_EACH_SESSION: &str = "\
    WITH RECURSIVE last AS ( \
        (SELECT session_hash, seq FROM clawtrail.events WHERE session_hash IS NOT NULL \
            ORDER BY session_hash DESC, seq DESC LIMIT 1) \
        UNION ALL \
        SELECT next.session_hash, next.seq FROM last, LATERAL ( \
            SELECT session_hash, seq FROM clawtrail.events WHERE session_hash < last.session_hash \
            ORDER BY session_hash DESC, seq DESC LIMIT 1) next) \
    SELECT seq, facts FROM clawtrail.events \
    WHERE seq = ANY(ARRAY(SELECT seq FROM last ORDER BY seq DESC LIMIT $1)) ORDER BY seq DESC";

impl Log {
    /// The last event of each of the sessions that were active most recently, newest first.
    pub async fn latest_sessions(&self, limit: usize) -> Result<Vec<Record>, LogError> {
        let select = sqlx::query(LAST_OF_EACH_SESSION).bind(sql_limit(limit));
        select.fetch_all(&self.pool).await?.iter().map(read::record).collect()
    }

    /// The session's events whose type has this prefix, newest first.
    pub async fn latest_in(
        &self,
        session: &SessionKey,
        type_prefix: &str,
        limit: usize,
    ) -> Result<Vec<Record>, LogError> {
        // With `=`, the planner may walk the whole log backwards instead.
        let select = "SELECT seq, facts FROM clawtrail.events \
            WHERE session_hash = ANY($1) AND starts_with(type, $2) \
            ORDER BY session_hash DESC, seq DESC LIMIT $3";
        let select = sqlx::query(select).bind([session.index_hash()]).bind(type_prefix);
        let rows = select.bind(sql_limit(limit)).fetch_all(&self.pool).await?;
        let mut records = rows.iter().map(read::record).collect::<Result<Vec<_>, _>>()?;
        // Two keys can share a hash.
        records.retain(|record| record.session.as_ref() == Some(session));
        Ok(records)
    }
}

fn sql_limit(limit: usize) -> i64 {
    i64::try_from(limit).unwrap_or(i64::MAX)
}
