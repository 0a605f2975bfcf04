//! The sessions that were active last.

use clawtrail_schemas::Record;

use super::read::{record, sql_limit};
use super::{Log, LogError};

/// In a busy log the end alone has enough sessions, however many there are before it.
const AMONG_THE_LAST_EVENTS: &str = "\
    SELECT seq, facts FROM clawtrail.events WHERE seq = ANY(ARRAY( \
        SELECT max(seq) FROM ( \
            SELECT session_hash, seq FROM clawtrail.events ORDER BY seq DESC LIMIT 8192) last \
        WHERE session_hash IS NOT NULL GROUP BY session_hash ORDER BY 1 DESC LIMIT $1)) \
    ORDER BY seq DESC";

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

pub(super) async fn sessions(log: &Log, limit: usize) -> Result<Vec<Record>, LogError> {
    let select = |query| sqlx::query(query).bind(sql_limit(limit)).fetch_all(&log.pool);
    let mut rows = select(AMONG_THE_LAST_EVENTS).await?;
    if rows.len() < limit {
        rows = select(LAST_OF_EACH_SESSION).await?;
    }
    rows.iter().map(record).collect()
}
