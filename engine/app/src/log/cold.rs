//! Fetching, for a whole batch of commands at once, the history that their decisions need.

use clawtrail_core::{Cold, Needs};
use clawtrail_projections::Session;
use clawtrail_schemas::SessionKey;
use futures_util::TryStreamExt;
use sqlx::PgConnection;

use super::{Log, LogError, read};

impl Log {
    /// One session, folded from its own events. With none, its `last` is zero.
    pub async fn session(&self, key: &SessionKey) -> Result<Session, LogError> {
        let needs = Needs { sessions: [key.clone()].into_iter().collect(), ..Needs::default() };
        let mut cold = read(&mut *self.pool.acquire().await?, &needs).await?;
        Ok(cold.sessions.remove(key).unwrap_or_default())
    }
}

pub(super) async fn read(connection: &mut PgConnection, needs: &Needs) -> Result<Cold, LogError> {
    let mut cold = Cold::default();
    if !needs.keys.is_empty() {
        cold.seen = read::positions_of(&mut *connection, &needs.keys).await?;
    }
    if !needs.contents.is_empty() {
        cold.contents = read::contents(&mut *connection, &needs.contents).await?;
    }
    if !needs.sessions.is_empty() {
        cold.sessions.extend(needs.sessions.iter().map(|key| (key.clone(), Session::default())));
        let hashes: Vec<_> = needs.sessions.iter().map(SessionKey::index_hash).collect();
        let select = "SELECT seq, facts, hash FROM clawtrail.events \
            WHERE session_hash = ANY($1) ORDER BY session_hash, seq";
        let mut rows = sqlx::query(select).bind(hashes).fetch(connection);
        while let Some(row) = rows.try_next().await? {
            let record = read::record(&row)?;
            // Looking the session up by its key also sorts out two keys with one hash.
            if let Some(session) =
                record.session.as_ref().and_then(|key| cold.sessions.get_mut(key))
            {
                session.apply(&record);
            }
        }
    }
    Ok(cold)
}
