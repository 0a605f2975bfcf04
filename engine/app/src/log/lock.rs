//! The writer's lock. It lasts as long as its connection, so a holder that is frozen or cut off
//! keeps it until a standby ends that connection.

use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, Executor, PgConnection, Row};
use tokio::time::{Instant, sleep};

use super::{Log, LogError, SESSION_SETUP, connect};

/// Any constant would do; these are the letters of "clawtrai".
const WRITER_LOCK: i64 = 0x636c_6177_7472_6169;
const LOCK_POLL: Duration = Duration::from_millis(10);
/// A writer uses its connection every two seconds, however idle it is.
const SILENCE_MAX: Duration = Duration::from_secs(8);
/// After a longer gap between two looks, it may be Postgres or we who stood still.
const LOOKS_APART_MAX: Duration = Duration::from_secs(2);
/// Only a connection of this name is ever ended, and so never an import's.
pub(super) const GATEWAY: &str = "clawtrail writer";

/// An acknowledged message must be on disk, whatever the server's default.
const WRITER_SETUP: &str = "SET plan_cache_mode = force_generic_plan; \
    SELECT set_config('synchronous_commit', 'on', false) \
    WHERE current_setting('synchronous_commit') = 'off'";

const HOLDERS: &str = "FROM pg_locks l JOIN pg_database d ON d.oid = l.database \
    WHERE d.datname = current_database() AND l.locktype = 'advisory' AND l.granted \
    AND (l.classid::bigint << 32 | l.objid::bigint) = $1";

/// A connection that is set up to write, and that may have the lock.
pub(crate) struct Candidate {
    pub(super) connection: PgConnection,
    pub(super) backend: Backend,
    silence: Option<Silence>,
}

/// A server process. Its start time tells it from a later one with the same pid.
#[derive(Clone)]
pub(super) struct Backend {
    pid: i32,
    started: String,
}

/// For how long the holder has been seen to wait for its client.
struct Silence {
    /// Its pid, and when it last did anything.
    seen: (i32, String),
    since: Instant,
    last_look: Instant,
}

impl Candidate {
    /// Refuses a database or a pooler that no gateway can run on.
    pub async fn open(log: &Log) -> Result<Self, LogError> {
        Self::open_as(log, GATEWAY).await
    }

    pub(super) async fn open_as(log: &Log, name: &str) -> Result<Self, LogError> {
        let options = log.options_as(name);
        let (mut own, mut other) = tokio::try_join!(connect(&options), connect(&options))?;
        refuse_pooler(&mut own, &mut other).await?;
        let _ = other.close().await;
        let encoding: String = own.fetch_one("SHOW server_encoding").await?.try_get(0)?;
        if !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
            return Err(LogError::Encoding(encoding));
        }
        Self::set_up(own).await
    }

    pub(super) async fn reopen(options: &PgConnectOptions) -> Result<Self, LogError> {
        Self::set_up(connect(options).await?).await
    }

    async fn set_up(mut connection: PgConnection) -> Result<Self, LogError> {
        connection.execute(SESSION_SETUP).await?;
        connection.execute(WRITER_SETUP).await?;
        let identify = "SELECT pid, extract(epoch FROM backend_start)::text FROM pg_stat_activity \
            WHERE pid = pg_backend_pid()";
        let (pid, started) = sqlx::query_as(identify).fetch_one(&mut connection).await?;
        Ok(Self { connection, backend: Backend { pid, started }, silence: None })
    }

    /// Tries at least once.
    pub async fn lock_within(&mut self, patience: Duration) -> Result<bool, LogError> {
        let deadline = Instant::now() + patience;
        loop {
            let attempt = sqlx::query_scalar("SELECT pg_try_advisory_lock($1)").bind(WRITER_LOCK);
            let has_it: bool = attempt.fetch_one(&mut self.connection).await?;
            if has_it || Instant::now() >= deadline {
                return Ok(has_it);
            }
            sleep(LOCK_POLL).await;
        }
    }

    /// To be called often. A holder whose statement is merely slow is left alone.
    pub async fn end_silent_holder(&mut self) -> Result<(), LogError> {
        let select = format!(
            "SELECT pid, state_change::text FROM pg_stat_activity WHERE application_name = $2 \
             AND wait_event_type = 'Client' AND state_change IS NOT NULL \
             AND pid IN (SELECT l.pid {HOLDERS})"
        );
        let select = sqlx::query_as(sqlx::AssertSqlSafe(select)).bind(WRITER_LOCK).bind(GATEWAY);
        let (seen, now) = (select.fetch_optional(&mut self.connection).await?, Instant::now());
        let goes_on =
            |it: &Silence| Some(&it.seen) == seen.as_ref() && now - it.last_look < LOOKS_APART_MAX;
        let since = self.silence.take().filter(goes_on).map_or(now, |it| it.since);
        match seen {
            Some((pid, _)) if now - since >= SILENCE_MAX => {
                tracing::warn!(
                    "the active gateway has been silent for {SILENCE_MAX:?}; ending its connection"
                );
                let end = sqlx::query("SELECT pg_terminate_backend($1)").bind(pid);
                end.execute(&mut self.connection).await?;
            }
            seen => self.silence = seen.map(|seen| Silence { seen, since, last_look: now }),
        }
        Ok(())
    }

    /// After a network fault our old backend may not know that we are gone, and keep the lock.
    pub(super) async fn end(&mut self, Backend { pid, started }: &Backend) -> Result<(), LogError> {
        let end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
            WHERE pid = $1 AND extract(epoch FROM backend_start)::text = $2";
        sqlx::query(end).bind(pid).bind(started).execute(&mut self.connection).await?;
        Ok(())
    }

    /// Whether that one is there, and has a statement to work on.
    pub(super) async fn sees_at_work(&mut self, other: &Backend) -> Result<bool, LogError> {
        let select = "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $1 \
            AND extract(epoch FROM backend_start)::text = $2 \
            AND wait_event_type IS DISTINCT FROM 'Client')";
        let select = sqlx::query_scalar(select).bind(other.pid).bind(&other.started);
        Ok(select.fetch_one(&mut self.connection).await?)
    }
}

/// Such a pooler gives one server process to two clients, or two to one, whichever way it chooses.
async fn refuse_pooler(own: &mut PgConnection, other: &mut PgConnection) -> Result<(), LogError> {
    // Not prepared, since that is among the things that such a pooler breaks.
    async fn pid(connection: &mut PgConnection) -> sqlx::Result<i32> {
        connection.fetch_one("SELECT pg_backend_pid()").await?.try_get(0)
    }
    let first = pid(own).await?;
    for _ in 0..3 {
        if pid(other).await? == first || pid(own).await? != first || pid(own).await? != first {
            return Err(LogError::Pooled);
        }
    }
    Ok(())
}

impl Log {
    /// Whether a gateway is running on this log. After a crash, no event says that none is.
    pub(crate) async fn has_writer(&self) -> Result<bool, LogError> {
        let select = sqlx::AssertSqlSafe(format!("SELECT EXISTS (SELECT {HOLDERS})"));
        Ok(sqlx::query_scalar(select).bind(WRITER_LOCK).fetch_one(&self.pool).await?)
    }

    pub(super) fn options_as(&self, name: &str) -> PgConnectOptions {
        self.pool.connect_options().as_ref().clone().application_name(name)
    }
}
