//! Folding a session from its own events, and the snapshots that keep that short.

use clawtrail_projections::{FOLD_VERSION, Session};
use clawtrail_schemas::{Digest, Seq, SessionKey, to_json};
use foldhash::HashMap;
use futures_util::TryStreamExt;
use sqlx::PgConnection;

use super::{Log, LogError, read, to_sql};

const SNAPSHOTS: &str = "SELECT state, checksum FROM clawtrail.session_snapshots s \
    WHERE session_hash = ANY($1) AND fold_version = $2 AND seq <= $3 \
    AND hash = (SELECT hash FROM clawtrail.events WHERE seq = s.seq)";

const LATER_EVENTS: &str = "SELECT later.seq, later.facts \
    FROM unnest($1::bigint[], $2::bigint[]) AS wanted (session_hash, after), LATERAL ( \
        SELECT seq, facts FROM clawtrail.events WHERE session_hash = ANY(ARRAY[wanted.session_hash]) \
        AND seq > wanted.after AND seq <= $3 ORDER BY session_hash, seq) later \
    ORDER BY later.seq";

const SAVE: &str = "INSERT INTO clawtrail.session_snapshots \
    SELECT $1, seq, $3, hash, $4, $5 FROM clawtrail.events WHERE seq = $2 \
    ON CONFLICT (session_hash) DO UPDATE SET (seq, fold_version, hash, checksum, state) = \
    (excluded.seq, excluded.fold_version, excluded.hash, excluded.checksum, excluded.state)";

impl Log {
    /// With no events, its `last` is zero.
    pub async fn session(&self, key: &SessionKey) -> Result<Session, LogError> {
        self.session_at(key, Seq::END).await
    }

    /// As it stood after the event at `until`.
    pub async fn session_at(&self, key: &SessionKey, until: Seq) -> Result<Session, LogError> {
        let mut folded = fold(&mut *self.pool.acquire().await?, [key].into_iter(), until).await?;
        Ok(folded.remove(key).unwrap_or_default())
    }

    pub(crate) async fn save_session(
        &self,
        key: &SessionKey,
        session: &Session,
    ) -> Result<(), LogError> {
        let json = to_json(&(key, session));
        let save = sqlx::query(SAVE).bind(key.index_hash()).bind(to_sql(session.last));
        let save = save.bind(FOLD_VERSION).bind(Digest::of(json.as_bytes()).0).bind(&json);
        save.execute(&self.pool).await?;
        Ok(())
    }
}

pub(super) async fn fold(
    connection: &mut PgConnection,
    keys: impl Iterator<Item = &SessionKey>,
    until: Seq,
) -> Result<HashMap<SessionKey, Session>, LogError> {
    let keys: Vec<_> = keys.collect();
    let hashes: Vec<_> = keys.iter().map(|key| key.index_hash()).collect();
    let mut sessions: HashMap<_, _> =
        keys.iter().map(|&key| (key.clone(), Session::default())).collect();

    let select = sqlx::query_as(SNAPSHOTS).bind(&hashes).bind(FOLD_VERSION).bind(to_sql(until));
    let rows: Vec<(String, Vec<u8>)> = select.fetch_all(&mut *connection).await?;
    let sound =
        rows.iter().filter(|(json, checksum)| Digest::of(json.as_bytes()).0[..] == **checksum);
    for (key, saved) in sound.filter_map(|(json, _)| serde_json::from_str(json).ok()) {
        sessions.entry(key).and_modify(|session| *session = saved);
    }

    let after: Vec<_> = keys.iter().map(|key| to_sql(sessions[*key].last)).collect();
    let select = sqlx::query(LATER_EVENTS).bind(hashes).bind(after).bind(to_sql(until));
    let mut rows = select.fetch(connection);
    while let Some(row) = rows.try_next().await? {
        let record = read::record(&row)?;
        // Two keys can share a hash, and then each of their events comes twice.
        let session = record.session.as_ref().and_then(|key| sessions.get_mut(key));
        if let Some(session) = session.filter(|session| session.last < record.seq) {
            session.apply(&record);
        }
    }
    Ok(sessions)
}
