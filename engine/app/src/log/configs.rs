//! Which config was in force when.

use clawtrail_schemas::{Event, Record, Seq};

use super::{Log, LogError, read};

/// From the event `since` on, the `config.loaded` at `config` was in force.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ConfigPeriod {
    pub since: Seq,
    pub config: Seq,
}

impl Log {
    /// Oldest first.
    pub(crate) async fn config_periods(&self) -> Result<Vec<ConfigPeriod>, LogError> {
        let select = "SELECT seq, facts FROM clawtrail.events \
            WHERE session_hash IS NULL AND type IN ('gateway.started', 'config.applied') \
            ORDER BY session_hash, seq";
        let mut periods = Vec::new();
        for row in sqlx::query(select).fetch_all(&self.pool).await? {
            let Record { seq: since, event, .. } = read::record(&row)?;
            let config = match event {
                Event::GatewayStarted(started) => started.config,
                Event::ConfigApplied(applied) => applied.config,
                _ => continue,
            };
            periods.push(ConfigPeriod { since, config });
        }
        periods.dedup_by_key(|period| period.config);
        Ok(periods)
    }
}
