//! The one connection that writes.
//!
//! A batch is never given up. When a commit fails or goes unconfirmed, the appender reconnects
//! and takes the writer's lock again, which it can only get once the old connection is dead and
//! its transaction settled. The log's head then says whether to send the same rows again.

use std::time::Duration;

use clawtrail_core::{Cold, Needs};
use clawtrail_schemas::SessionKey;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Executor, PgConnection};
use tokio::time::{Instant, sleep};

use super::{
    Batch, Head, Log, LogError, SESSION_SETUP, Stored, cold, connect, erase, read, to_sql,
};

/// Any constant would do; these are the letters of "clawtrai".
const WRITER_LOCK: i64 = 0x636c_6177_7472_6169;
/// Long enough for the backend of a killed gateway to notice and exit.
const LOCK_WAIT: Duration = Duration::from_secs(3);
const LOCK_POLL: Duration = Duration::from_millis(10);
const RETRY_WAIT_MAX: Duration = Duration::from_secs(1);

/// An acknowledged message must be on disk, whatever the server's default.
const WRITER_SETUP: &str = "SET plan_cache_mode = force_generic_plan; \
    SELECT set_config('synchronous_commit', 'on', false) \
    WHERE current_setting('synchronous_commit') = 'off'";

const INSERT: &str = "INSERT INTO clawtrail.events \
    (seq, at, session_hash, type, once_key, hash, facts, salt, content) \
    SELECT unnest($1::bigint[]), to_timestamp(unnest($2::bigint[]) / 1000::float8), \
    unnest($3::bigint[]), unnest($4::text[]), unnest($5::bytea[]), unnest($6::bytea[]), \
    unnest($7::text[]), unnest($8::bytea[]), unnest($9::text[])";

pub(crate) struct Appender {
    options: PgConnectOptions,
    connection: PgConnection,
    backend: Backend,
    head: Head,
    /// Since the last success.
    failures: u32,
}

/// A server process. Its start time tells it from a later one with the same pid.
#[derive(Clone)]
pub(super) struct Backend {
    pid: i32,
    started: String,
}

impl Appender {
    /// Becomes the log's writer, and brings its schema up to date.
    pub async fn open(log: &Log) -> Result<Self, LogError> {
        let options = options_of(log);
        let (mut connection, backend) = take_over(&options).await?;
        migrate(&mut connection).await?;
        let head = read::head(&mut connection).await?;
        Ok(Self { options, connection, backend, head, failures: 0 })
    }

    pub fn head(&self) -> Head {
        self.head
    }

    /// Returns once the batch is on disk, however long that takes.
    pub async fn append(&mut self, batch: &Batch) -> Result<(), LogError> {
        while self.head != batch.head {
            match commit(&mut self.connection, batch).await {
                Ok(()) => self.head = batch.head,
                Err(error) => self.recover(error.into(), batch.head).await?,
            }
        }
        self.succeeded();
        Ok(())
    }

    /// Between commits nothing is in doubt, so what this reads is exactly as of the head.
    pub async fn read_cold(&mut self, needs: &Needs) -> Result<Cold, LogError> {
        loop {
            match cold::read(&mut self.connection, needs).await {
                Ok(cold) => return Ok(cold),
                Err(error) => self.recover(error, self.head).await?,
            }
        }
    }

    /// Lets an idle writer find out that it has lost its connection, and so its lock.
    pub async fn check_in(&mut self) -> Result<(), LogError> {
        while let Err(error) = sqlx::Connection::ping(&mut self.connection).await {
            self.recover(error.into(), self.head).await?;
        }
        self.succeeded();
        Ok(())
    }

    fn succeeded(&mut self) {
        if std::mem::take(&mut self.failures) > 0 {
            tracing::info!("Postgres is back, and nothing was lost");
        }
    }

    /// Afterwards the head is either where it was, or `pending`.
    async fn recover(&mut self, mut error: LogError, pending: Head) -> Result<(), LogError> {
        while error.may_pass() || matches!(error, LogError::Locked) {
            if self.failures.is_multiple_of(60) {
                tracing::warn!("{error}. Trying again until it works");
            }
            sleep(RETRY_WAIT_MAX.min(Duration::from_millis(5) * 2u32.pow(self.failures.min(8))))
                .await;
            self.failures += 1;
            match self.reconnect(pending).await {
                Ok(()) => return Ok(()),
                Err(next) => error = next,
            }
        }
        Err(error)
    }

    async fn reconnect(&mut self, pending: Head) -> Result<(), LogError> {
        let (mut connection, backend) = connect_as_writer(&self.options).await?;
        // After a network fault our old backend may not know that we are gone, and keep the lock.
        let end_old = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
            WHERE pid = $1 AND extract(epoch FROM backend_start)::text = $2";
        let Backend { pid, started } = &self.backend;
        sqlx::query(end_old).bind(pid).bind(started).execute(&mut connection).await?;
        self.backend = backend;

        let locked = lock(&mut connection).await;
        let head = read::head(&mut connection).await?;
        if head != self.head && head != pending {
            return Err(LogError::Diverged { expected: self.head.seq, found: head.seq });
        }
        locked?;
        (self.connection, self.head) = (connection, head);
        Ok(())
    }
}

pub(super) fn options_of(log: &Log) -> PgConnectOptions {
    log.pool.connect_options().as_ref().clone().application_name("clawtrail writer")
}

/// A connection that holds the writer's lock.
pub(super) async fn take_over(
    options: &PgConnectOptions,
) -> Result<(PgConnection, Backend), LogError> {
    let (mut connection, backend) = connect_as_writer(options).await?;
    let encoding: String =
        sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut connection).await?;
    if !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
        return Err(LogError::Encoding(encoding));
    }
    lock(&mut connection).await?;
    Ok((connection, backend))
}

pub(super) async fn migrate(connection: &mut PgConnection) -> Result<(), LogError> {
    let migrator = clawtrail_migrations::migrator();
    migrator.run_direct(None, connection, false).await.map_err(LogError::Migration)
}

async fn connect_as_writer(
    options: &PgConnectOptions,
) -> Result<(PgConnection, Backend), LogError> {
    let mut connection = connect(options).await?;
    connection.execute(SESSION_SETUP).await?;
    connection.execute(WRITER_SETUP).await?;
    let identify = "SELECT pid, extract(epoch FROM backend_start)::text FROM pg_stat_activity \
        WHERE pid = pg_backend_pid()";
    let (pid, started) = sqlx::query_as(identify).fetch_one(&mut connection).await?;
    Ok((connection, Backend { pid, started }))
}

impl super::Log {
    /// Whether a gateway is running on this log. After a crash, no event says that none is.
    pub(crate) async fn has_writer(&self) -> Result<bool, LogError> {
        let select = "SELECT EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database \
            WHERE d.datname = current_database() AND l.locktype = 'advisory' AND l.granted \
            AND (l.classid::bigint << 32 | l.objid::bigint) = $1)";
        Ok(sqlx::query_scalar(select).bind(WRITER_LOCK).fetch_one(&self.pool).await?)
    }
}

async fn lock(connection: &mut PgConnection) -> Result<(), LogError> {
    let deadline = Instant::now() + LOCK_WAIT;
    while Instant::now() < deadline {
        let attempt = sqlx::query_scalar("SELECT pg_try_advisory_lock($1)").bind(WRITER_LOCK);
        if attempt.fetch_one(&mut *connection).await? {
            return Ok(());
        }
        sleep(LOCK_POLL).await;
    }
    Err(LogError::Locked)
}

async fn commit(connection: &mut PgConnection, batch: &Batch) -> sqlx::Result<()> {
    if !batch.events.iter().any(Stored::is_erasure) {
        return insert(connection, batch).await;
    }
    let mut transaction = sqlx::Connection::begin(connection).await?;
    insert(&mut transaction, batch).await?;
    erase::carry_out(&mut transaction, &batch.events).await?;
    transaction.commit().await
}

/// One statement is one transaction, and one round trip.
async fn insert(connection: &mut PgConnection, batch: &Batch) -> sqlx::Result<()> {
    fn column<'a, Row, T>(rows: &'a [Row], value: impl Fn(&'a Row) -> T) -> Vec<T> {
        rows.iter().map(value).collect()
    }
    let (events, contents) = (&batch.events, &batch.sealed_contents);
    sqlx::query(INSERT)
        .bind(column(events, |event| to_sql(event.record.seq)))
        .bind(column(events, |event| event.record.at.millis()))
        .bind(column(events, |event| event.record.session.as_ref().map(SessionKey::index_hash)))
        .bind(column(events, |event| event.record.event.kind()))
        .bind(column(events, |event| event.record.once_key().map(|key| key.0)))
        .bind(column(events, |event| event.hash.0))
        .bind(column(events, |event| event.facts.as_str()))
        .bind(column(contents, |content| content.as_ref().map(|(salt, _)| *salt)))
        .bind(column(contents, |content| content.as_ref().map(|(_, json)| json.as_str())))
        .execute(connection)
        .await
        .map(drop)
}
