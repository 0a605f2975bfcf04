//! The one connection that writes.
//!
//! A batch is never given up. When a commit fails or goes unconfirmed, the appender reconnects
//! and takes the writer's lock again, which it can only get once the old connection is dead and
//! its transaction settled. The log's head then says whether to send the same rows again.

use std::pin::pin;
use std::time::Duration;

use clawtrail_core::{Cold, Needs};
use sqlx::PgConnection;
use sqlx::migrate::MigrateError;
use sqlx::postgres::PgConnectOptions;
use tokio::time::{Instant, sleep, timeout};

use super::lock::{self, Backend};
use super::{Batch, Candidate, Head, Log, LogError, cold, insert, read, within_reason};
use crate::current::Current;

/// Long enough for our own old backend to exit.
const LOCK_WAIT: Duration = Duration::from_secs(3);
const RETRY_WAIT_MAX: Duration = Duration::from_millis(500);
/// Well under the silence after which a standby takes over.
const LEASE: Duration = Duration::from_secs(5);
/// How often a statement that has had no answer is looked for from another connection.
const WATCH_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct Appender {
    options: PgConnectOptions,
    connection: PgConnection,
    backend: Backend,
    head: Head,
    /// When the latest statement that succeeded was sent, so the lock was ours then.
    confirmed: Instant,
    /// Since the last success, and the latest of them.
    failures: u32,
    trouble: Current<Option<String>>,
}

impl Appender {
    /// For a candidate that has the lock. It brings the schema up to date.
    pub async fn open(
        log: &Log,
        Candidate { mut connection, backend, .. }: Candidate,
        trouble: Current<Option<String>>,
    ) -> Result<Self, LogError> {
        migrate(&mut connection).await?;
        let (confirmed, head) = (Instant::now(), read::head(&mut connection).await?);
        let options = log.options_as(lock::GATEWAY);
        trouble.set(None);
        Ok(Self { options, connection, backend, head, confirmed, failures: 0, trouble })
    }

    pub fn head(&self) -> Head {
        self.head
    }

    /// Whether a standby may have taken over since the lock was last known to be ours.
    pub fn is_stale(&self) -> bool {
        self.confirmed.elapsed() > LEASE
    }

    /// Returns once the batch is on disk, however long that takes.
    pub async fn append(&mut self, batch: &Batch) -> Result<(), LogError> {
        while self.head != batch.head {
            let (sent, commit) =
                (Instant::now(), insert::commit(&mut self.connection, batch, self.head));
            match watched(commit, &self.options, &self.backend).await {
                Ok(()) => (self.head, self.confirmed) = (batch.head, sent),
                Err(error) => self.recover(error, batch.head).await?,
            }
        }
        self.succeeded();
        Ok(())
    }

    /// Between commits nothing is in doubt, so what this reads is exactly as of the head.
    pub async fn read_cold(&mut self, needs: &Needs) -> Result<Cold, LogError> {
        loop {
            let read = cold::read(&mut self.connection, needs);
            match watched(read, &self.options, &self.backend).await {
                Ok(cold) => return Ok(cold),
                Err(error) => self.recover(error, self.head).await?,
            }
        }
    }

    /// The heartbeat: it shows a standby that we live, and us that the log is still ours.
    pub async fn check_in(&mut self) -> Result<(), LogError> {
        loop {
            let (sent, read) = (Instant::now(), read::head(&mut self.connection));
            match watched(read, &self.options, &self.backend).await {
                Ok(head) if head != self.head => return Err(self.diverged(head)),
                Ok(_) => break self.confirmed = sent,
                Err(error) => self.recover(error, self.head).await?,
            }
        }
        self.succeeded();
        Ok(())
    }

    /// Keeps the heartbeat up during work that does not use this connection.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> Result<T, LogError> {
        let mut work = pin!(work);
        loop {
            match timeout(LEASE / 4, &mut work).await {
                Ok(outcome) => return Ok(outcome),
                Err(_) => self.check_in().await?,
            }
        }
    }

    fn succeeded(&mut self) {
        if std::mem::take(&mut self.failures) > 0 {
            self.trouble.set(None);
            tracing::info!("Postgres is back, and nothing was lost");
        }
    }

    /// Afterwards the head is either where it was, or `pending`.
    async fn recover(&mut self, mut error: LogError, pending: Head) -> Result<(), LogError> {
        // The tables are gone for a while during a restore.
        while error.may_pass() || matches!(error, LogError::NoLog) {
            if self.failures.is_multiple_of(120) {
                tracing::warn!("{error}. Trying again until it works");
            }
            self.trouble.set(Some(error.to_string()));
            let wait = Duration::from_millis(5) * 2u32.pow(self.failures.min(8));
            sleep(wait.min(RETRY_WAIT_MAX)).await;
            self.failures += 1;
            match within_reason(self.reconnect(pending)).await {
                Ok(()) => return Ok(()),
                Err(next) => error = next,
            }
        }
        Err(error)
    }

    async fn reconnect(&mut self, pending: Head) -> Result<(), LogError> {
        let mut candidate = Candidate::reopen(&self.options).await?;
        candidate.end(&self.backend).await?;
        self.backend = candidate.backend.clone();
        let sent = Instant::now();
        if !candidate.lock_within(LOCK_WAIT).await? {
            return Err(LogError::Locked);
        }
        let head = read::head(&mut candidate.connection).await?;
        if head != self.head && head != pending {
            return Err(self.diverged(head));
        }
        (self.connection, self.head, self.confirmed) = (candidate.connection, head, sent);
        Ok(())
    }

    fn diverged(&self, found: Head) -> LogError {
        LogError::Diverged { expected: self.head.seq, found: found.seq }
    }
}

/// A server that has vanished closes no connection. But a time limit would cut off a commit that
/// waits for a lock or a replica, so it is given up only if the server is not working on it.
async fn watched<T, E: Into<LogError>>(
    statement: impl Future<Output = Result<T, E>>,
    options: &PgConnectOptions,
    backend: &Backend,
) -> Result<T, LogError> {
    let is_at_work = async || Candidate::reopen(options).await?.sees_at_work(backend).await;
    let forsaken = async {
        sleep(WATCH_INTERVAL).await;
        while Box::pin(within_reason(is_at_work())).await.unwrap_or(true) {
            sleep(WATCH_INTERVAL).await;
        }
    };
    tokio::select! {
        biased;
        outcome = statement => outcome.map_err(Into::into),
        () = forsaken => Err(LogError::Silent),
    }
}

pub(super) async fn migrate(connection: &mut PgConnection) -> Result<(), LogError> {
    let migrator = clawtrail_migrations::migrator();
    migrator.run_direct(None, connection, false).await.map_err(|error| match error {
        MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _)
            if is_outage(&error) =>
        {
            error.into()
        }
        error => LogError::Migration(error),
    })
}

fn is_outage(error: &sqlx::Error) -> bool {
    // The connection, a read-only server, its resources, and an operator's hand.
    const PASSING: [&str; 4] = ["08", "25006", "53", "57"];
    let code = error.as_database_error().and_then(|refusal| refusal.code());
    code.is_none_or(|code| PASSING.iter().any(|class| code.starts_with(class)))
}
