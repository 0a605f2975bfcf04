//! Rebuilding the live state, and the snapshots that shorten it, for now and for any earlier moment.

use clawtrail_projections::{FOLD_VERSION, State};
use clawtrail_schemas::{Digest, Seq, to_json};

use super::{Head, Log, LogError, from_sql, to_sql};
use crate::history::{History, fold};

/// Old snapshots are thinned out until they are at most this many events apart.
const EVENTS_APART_MAX: u64 = 20_000;
/// Unless they are so large that they would take more than this, before Postgres compresses them.
const BYTES_PER_EVENT_MAX: u64 = 16;
/// Saving this often leaves room for the batch that crosses the line.
pub(crate) const SNAPSHOT_DUE_AFTER: u64 = EVENTS_APART_MAX / 10 * 9;

const LATEST: &str = "SELECT seq, state, checksum FROM clawtrail.snapshots s \
    WHERE seq <= $1 AND fold_version = $2 \
    AND hash = (SELECT hash FROM clawtrail.events WHERE seq = s.seq) ORDER BY seq DESC LIMIT 1";

/// The one before the new one stays, in case the new one turns out to be unsound. The one before
/// that goes, unless this would leave too wide a gap.
const SAVE: &str = "WITH earlier AS (SELECT ARRAY( \
        SELECT seq FROM clawtrail.snapshots WHERE seq < $1 ORDER BY seq DESC LIMIT 3) AS seqs), \
    thinned AS (DELETE FROM clawtrail.snapshots WHERE seq = \
        (SELECT seqs[2] FROM earlier WHERE seqs[1] - coalesce(seqs[3], 0) <= $6)) \
    INSERT INTO clawtrail.snapshots (seq, fold_version, hash, checksum, state) \
    VALUES ($1, $2, $3, $4, $5) ON CONFLICT (seq) DO UPDATE \
    SET fold_version = $2, hash = $3, checksum = $4, state = $5";

#[derive(Debug)]
pub struct Rebuilt {
    pub state: State,
    /// The position of the snapshot that it began from.
    pub snapshot: Option<Seq>,
}

impl Log {
    /// The live state at the end of the log: the latest sound snapshot, plus the events after it.
    pub async fn rebuild(&self) -> Result<Rebuilt, LogError> {
        let snapshot = self.snapshot(Seq::END).await?;
        let position = snapshot.as_ref().map(|state| state.head);
        let state = self.fold(snapshot.unwrap_or_default(), Seq::END).await?;
        Ok(Rebuilt { state, snapshot: position })
    }

    /// As [`Log::rebuild`], and it saves the snapshots that are missing on its way: all of them
    /// after an import or a change of the fold. Only for whoever holds the writer's lock.
    pub(crate) async fn rebuild_and_save_snapshots(&self) -> Result<Rebuilt, LogError> {
        let snapshot = self.latest_snapshot(Seq::END).await?;
        let position = snapshot.as_ref().map(|state| state.head);
        let mut state = snapshot.unwrap_or_default();
        // Any later one is unsound, or from another fold or another log.
        let unusable = sqlx::query("DELETE FROM clawtrail.snapshots WHERE seq > $1");
        unusable.bind(to_sql(state.head)).execute(&self.pool).await?;

        let mut apart = EVENTS_APART_MAX;
        while let Some(next) = self.event(Seq(state.head.0 + apart)).await? {
            state = self.fold(state, next.record.seq).await?;
            let json = to_json(&state);
            self.save_snapshot(&json, next.head()).await?;
            apart = events_apart(&json);
        }
        Ok(Rebuilt { state: self.fold(state, Seq::END).await?, snapshot: position })
    }

    /// Folds into `state` the events that follow it, as far as `until`.
    pub async fn fold(&self, state: State, until: Seq) -> Result<State, LogError> {
        fold::state(self, state, until).await
    }

    pub(super) async fn latest_snapshot(&self, mut until: Seq) -> Result<Option<State>, LogError> {
        loop {
            let select = sqlx::query_as(LATEST).bind(to_sql(until)).bind(FOLD_VERSION);
            let row: Option<(i64, String, Vec<u8>)> = select.fetch_optional(&self.pool).await?;
            let Some((seq, json, checksum)) = row.filter(|(seq, ..)| *seq > 0) else {
                return Ok(None);
            };
            let is_sound = Digest::of(json.as_bytes()).0[..] == checksum;
            match serde_json::from_str::<State>(&json) {
                Ok(state) if is_sound && state.head == from_sql(seq) => return Ok(Some(state)),
                _ => until = from_sql(seq).previous(),
            }
        }
    }

    pub(crate) async fn save_snapshot(&self, json: &str, head: Head) -> Result<(), LogError> {
        sqlx::query(SAVE)
            .bind(to_sql(head.seq))
            .bind(FOLD_VERSION)
            .bind(head.hash.0)
            .bind(Digest::of(json.as_bytes()).0)
            .bind(json)
            .bind(events_apart(json).cast_signed())
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}

fn events_apart(snapshot: &str) -> u64 {
    EVENTS_APART_MAX.max(snapshot.len() as u64 / BYTES_PER_EVENT_MAX)
}
