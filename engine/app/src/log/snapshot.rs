//! Rebuilding the live state, and the snapshots that shorten it.

use clawtrail_projections::{FOLD_VERSION, State};
use clawtrail_schemas::{Digest, Seq};

use super::{Filter, Head, Log, LogError, to_sql};

#[derive(Debug)]
pub struct Rebuilt {
    pub state: State,
    /// The position of the snapshot that it began from.
    pub snapshot: Option<Seq>,
}

impl Log {
    /// The live state at the end of the log: the latest sound snapshot, plus the events after it.
    pub async fn rebuild(&self) -> Result<Rebuilt, LogError> {
        let snapshot = self.latest_snapshot().await?;
        let position = snapshot.as_ref().map(|state| state.head);
        let state = self.fold(snapshot.unwrap_or_default(), Seq::END).await?;
        Ok(Rebuilt { state, snapshot: position })
    }

    /// Folds into `state` the events that follow it, as far as `until`.
    pub async fn fold(&self, mut state: State, until: Seq) -> Result<State, LogError> {
        let mut rest = Filter { until, ..Filter::after(state.head) };
        while let Some(events) = self.next_page(&mut rest).await? {
            for event in events {
                if event.record.seq != state.head.next() {
                    return Err(LogError::Gap(state.head.next()));
                }
                state.apply(&event.record);
            }
        }
        Ok(state)
    }

    async fn latest_snapshot(&self) -> Result<Option<State>, LogError> {
        let select = "SELECT s.state, s.checksum FROM clawtrail.snapshots s \
            JOIN clawtrail.events e USING (seq, hash) WHERE s.fold_version = $1 ORDER BY seq DESC";
        let rows: Vec<(String, Vec<u8>)> =
            sqlx::query_as(select).bind(FOLD_VERSION).fetch_all(&self.pool).await?;
        let sound =
            rows.iter().filter(|(json, checksum)| Digest::of(json.as_bytes()).0[..] == **checksum);
        Ok(sound.into_iter().find_map(|(json, _)| serde_json::from_str(json).ok()))
    }

    /// Keeps the one before it too, in case this one turns out to be unsound.
    pub(crate) async fn save_snapshot(&self, json: &str, head: Head) -> Result<(), LogError> {
        let save = "WITH pruned AS (DELETE FROM clawtrail.snapshots \
                WHERE seq > $1 OR seq < (SELECT max(seq) FROM clawtrail.snapshots WHERE seq < $1)) \
            INSERT INTO clawtrail.snapshots (seq, fold_version, hash, checksum, state) \
            VALUES ($1, $2, $3, $4, $5) ON CONFLICT (seq) DO NOTHING";
        sqlx::query(save)
            .bind(to_sql(head.seq))
            .bind(FOLD_VERSION)
            .bind(head.hash.0)
            .bind(Digest::of(json.as_bytes()).0)
            .bind(json)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
