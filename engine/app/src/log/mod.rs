//! The log in Postgres. [`Log`] reads it; only the writer holds an appender.

mod append;
mod cold;
mod contents;
mod copy;
mod erase;
mod error;
mod history;
mod insert;
mod latest;
mod lock;
mod read;
mod restore;
mod scan;
mod seal;
mod sessions;
mod signatures;
mod snapshot;

pub(crate) use append::Appender;
pub(crate) use contents::Contents;
pub use error::LogError;
pub(crate) use lock::Candidate;
pub use read::Filter;
pub(crate) use restore::Restorer;
pub(crate) use seal::Batch;
pub use snapshot::Rebuilt;
pub(crate) use snapshot::SNAPSHOT_DUE_AFTER;

use std::sync::Arc;
use std::time::Duration;

use clawtrail_schemas::config::Secret;
use clawtrail_schemas::{Digest, Record, Seq, published_json};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool};
use tokio::sync::OnceCell;

const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_WAIT: Duration = Duration::from_secs(30);

/// Every query here is meant to use an index. A plan cached while the log was still small would
/// otherwise go on scanning all of it.
const SESSION_SETUP: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off";

/// An event as the log holds it.
#[derive(Debug, Clone)]
pub struct Stored {
    pub record: Record,
    /// The bytes that were hashed.
    pub facts: String,
    pub hash: Digest,
}

impl Stored {
    /// The form that NATS and `events --json` carry.
    pub fn json(&self) -> String {
        published_json(&self.facts, self.hash)
    }

    pub fn head(&self) -> Head {
        Head { seq: self.record.seq, hash: self.hash }
    }
}

/// The end of a log: enough to tell it from any other, and to chain the next event.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Head {
    pub seq: Seq,
    pub hash: Digest,
}

#[derive(Debug, Clone)]
pub struct Log {
    pool: PgPool,
    may_read_content: Arc<OnceCell<bool>>,
}

impl Log {
    /// Fails at once, with the cause, if the server cannot be reached. Writes nothing.
    pub async fn connect(url: &Secret) -> Result<Self, LogError> {
        let is_postgres =
            ["postgres://", "postgresql://"].iter().any(|s| url.expose().starts_with(s));
        let options = url.expose().parse::<PgConnectOptions>().ok().filter(|_| is_postgres);
        let options = options.ok_or(LogError::BadUrl)?;
        // PgBouncer refuses a client that sets the digits, and no float is read here.
        let options = options.application_name("clawtrail").extra_float_digits(None);
        let options = options.disable_statement_logging();
        // A pool would keep trying, and then report only that it timed out.
        connect(&options).await?.close().await?;
        let pool = PgPoolOptions::new()
            .max_connections(4)
            .acquire_timeout(CONNECT_TIMEOUT)
            .after_connect(|connection, _| {
                Box::pin(async {
                    sqlx::Executor::execute(connection, SESSION_SETUP).await.map(drop)
                })
            })
            .connect_lazy_with(options);
        Ok(Self { pool, may_read_content: Arc::default() })
    }

    /// As `psql` takes it, without any password.
    pub fn address(&self) -> String {
        let options = self.pool.connect_options();
        let encode = |text: &str| utf8_percent_encode(text, ESCAPED_IN_URL).to_string();
        let (user, port) = (encode(options.get_username()), options.get_port());
        let database = encode(options.get_database().unwrap_or_default());
        match options.get_socket() {
            Some(folder) => {
                format!("postgres:///{database}?user={user}&port={port}&host={}", folder.display())
            }
            None => format!("postgres://{user}@{}:{port}/{database}", options.get_host()),
        }
    }

    /// For SQL of your own.
    pub fn pool(&self) -> &PgPool {
        &self.pool
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

async fn connect(options: &PgConnectOptions) -> Result<PgConnection, LogError> {
    let problem = match tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await {
        Ok(Ok(connection)) => return Ok(connection),
        Ok(Err(sqlx::Error::Io(error))) => error.to_string(),
        Ok(Err(sqlx::Error::Database(error))) => error.message().to_owned(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it did not answer".to_owned(),
    };
    let server = match options.get_socket() {
        Some(folder) => folder.display().to_string(),
        None => format!("{}:{}", options.get_host(), options.get_port()),
    };
    Err(LogError::Unreachable { server, problem })
}

/// For what must not wait for ever on a server that has vanished, and is safe to try again.
pub(crate) async fn within_reason<T>(
    request: impl Future<Output = Result<T, LogError>>,
) -> Result<T, LogError> {
    tokio::time::timeout(ANSWER_WAIT, request).await.unwrap_or(Err(LogError::Silent))
}

fn to_sql(seq: Seq) -> i64 {
    i64::try_from(seq.0).unwrap_or(i64::MAX)
}

fn from_sql(seq: i64) -> Seq {
    Seq(seq.unsigned_abs())
}
