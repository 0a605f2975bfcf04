//! Removing content, in the commit that records its erasure, and finding what is left to remove.

use clawtrail_schemas::{Event, Seq, SessionKey};
use foldhash::HashMap;
use sqlx::PgConnection;

use super::{Log, LogError, Stored, to_sql};

/// Two keys can share a hash.
const OF_SESSIONS: &str = "UPDATE clawtrail.events e SET content = NULL, salt = NULL \
    FROM unnest($1::bigint[], $2::text[], $3::bigint[]) AS erased (session_hash, key, seq) \
    WHERE e.session_hash = ANY($1) AND e.session_hash = erased.session_hash AND e.seq < erased.seq \
    AND e.content IS NOT NULL AND e.facts::json->>'session' = erased.key";

const OF_EVENTS: &str = "UPDATE clawtrail.events SET content = NULL, salt = NULL \
    WHERE seq = ANY($1) AND content IS NOT NULL";

impl Stored {
    pub(crate) fn is_erasure(&self) -> bool {
        matches!(self.record.event, Event::SessionErased(_) | Event::ContentErased(_))
    }
}

pub(super) async fn carry_out(
    connection: &mut PgConnection,
    events: &[Stored],
) -> sqlx::Result<()> {
    let (mut hashes, mut keys, mut ends, mut copies) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for Stored { record, .. } in events {
        match (&record.event, &record.session) {
            (Event::SessionErased(_), Some(session)) => {
                hashes.push(session.index_hash());
                keys.push(session.as_str());
                ends.push(to_sql(record.seq));
            }
            (Event::ContentErased(erased), _) => {
                copies.extend(erased.events.iter().copied().map(to_sql))
            }
            _ => {}
        }
    }
    sqlx::query(OF_SESSIONS).bind(hashes).bind(keys).bind(ends).execute(&mut *connection).await?;
    sqlx::query(OF_EVENTS).bind(copies).execute(connection).await.map(drop)
}

impl Log {
    /// By [`SessionKey::index_hash`], how many events have content. Those with none are left out.
    pub(crate) async fn count_contents(
        &self,
        sessions: &[SessionKey],
    ) -> Result<HashMap<i64, i64>, LogError> {
        let select = "SELECT session_hash, count(*) FROM clawtrail.events \
            WHERE session_hash = ANY($1) AND content IS NOT NULL GROUP BY session_hash";
        let hashes: Vec<_> = sessions.iter().map(SessionKey::index_hash).collect();
        let rows = sqlx::query_as(select).bind(hashes).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().collect())
    }

    pub(crate) async fn having_content(&self, seqs: &[Seq]) -> Result<Vec<Seq>, LogError> {
        let select = "SELECT seq FROM clawtrail.events WHERE seq = ANY($1) AND content IS NOT NULL ORDER BY seq";
        let seqs: Vec<_> = seqs.iter().copied().map(to_sql).collect();
        let found = sqlx::query_scalar(select).bind(seqs).fetch_all(&self.pool).await?;
        Ok(found.into_iter().map(super::from_sql).collect())
    }
}
