//! Finding signed heads. They belong to no session, so the index on sessions has them together.

use clawtrail_schemas::events::LogSigned;
use clawtrail_schemas::{Event, Record, Seq};

use super::{Log, LogError, read, to_sql};

const LAST_UP_TO: &str = "SELECT seq, facts FROM clawtrail.events \
    WHERE session_hash IS NULL AND type = 'log.signed' AND seq <= $1 \
    ORDER BY session_hash DESC, seq DESC LIMIT 1";

const FIRST_FROM: &str = "SELECT seq, facts FROM clawtrail.events \
    WHERE session_hash IS NULL AND type = 'log.signed' AND seq >= $1 \
    ORDER BY session_hash, seq LIMIT 1";

impl Log {
    pub(crate) async fn last_signature(&self) -> Result<Option<LogSigned>, LogError> {
        Ok(match self.signature(LAST_UP_TO, Seq::END).await? {
            Some(Record { event: Event::LogSigned(signed), .. }) => Some(signed),
            _ => None,
        })
    }

    /// The positions of the last one up to `first`, and of the first one from `last` on.
    pub(crate) async fn signatures_around(
        &self,
        first: Seq,
        last: Seq,
    ) -> Result<(Option<Seq>, Option<Seq>), LogError> {
        let before = self.signature(LAST_UP_TO, first).await?;
        let after = self.signature(FIRST_FROM, last).await?;
        Ok((before.map(|record| record.seq), after.map(|record| record.seq)))
    }

    async fn signature(&self, select: &'static str, seq: Seq) -> Result<Option<Record>, LogError> {
        let row = sqlx::query(select).bind(to_sql(seq)).fetch_optional(&self.pool).await?;
        row.as_ref().map(read::record).transpose()
    }
}
