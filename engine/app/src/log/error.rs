use clawtrail_schemas::Seq;

const UNDEFINED_TABLE: &str = "42P01";
const INSUFFICIENT_PRIVILEGE: &str = "42501";

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error(
        "CLAWTRAIL_DATABASE_URL is not a Postgres address. Write it like \
         postgres://user:password@host:5432/database, or unset it to use a private server"
    )]
    BadUrl,
    #[error(
        "cannot connect to Postgres at {server}: {problem}. Check that it is running and that \
         CLAWTRAIL_DATABASE_URL is right, or unset that to use a private server"
    )]
    Unreachable { server: String, problem: String },
    #[error("there is no log here yet. `clawtrail serve` or `clawtrail demo` starts one")]
    NoLog,
    #[error("a request to Postgres failed: {0}. Nothing committed is lost; see the server's log")]
    Database(sqlx::Error),
    #[error(
        "the database role may not do this ({0}). Nothing was changed. To read facts it needs \
         `SELECT clawtrail.grant_reader('<role>')` from the log's owner; for more, use the owner's role"
    )]
    Denied(String),
    #[error(
        "cannot set up the schema `clawtrail`: {0}. The role needs CREATE on the database, and \
         this build must be at least as new as the last one that wrote there"
    )]
    Migration(sqlx::migrate::MigrateError),
    #[error(
        "the database's encoding is {0}, which cannot hold every message. Use one created with ENCODING 'UTF8'"
    )]
    Encoding(String),
    #[error("another gateway is writing to this log, and is unharmed")]
    Locked,
    #[error(
        "the log now ends at event {found}, which is not where this gateway left it ({expected}): \
         another gateway has written to it, or it was restored from a backup"
    )]
    Diverged { expected: Seq, found: Seq },
    #[error("the log was restored from a backup")]
    Restored,
    #[error(
        "the database has lost the whole log, which had reached event {0}. No new one is begun. \
         Restore a backup, or restart this gateway to begin with none"
    )]
    Emptied(Seq),
    #[error(
        "Postgres has not answered. Nothing committed is lost; check the server and the network"
    )]
    Silent,
    #[error(
        "CLAWTRAIL_DATABASE_URL leads to a pooler in transaction mode, where two gateways could \
         both take the writer's lock. Nothing was started. Connect directly, or in session mode"
    )]
    Pooled,
    #[error(
        "event {seq} cannot be read: {problem}. Nothing was changed. If a newer clawtrail wrote \
         it, upgrade this one"
    )]
    Unreadable { seq: Seq, problem: String },
    #[error(
        "event {0} is missing from the log. Nothing was changed. Restore the database from a backup"
    )]
    Gap(Seq),
    #[error(
        "this database already holds a log, which ends at event {0} and is unharmed. Import into \
         an empty one: another --state-dir, or another CLAWTRAIL_DATABASE_URL"
    )]
    NotEmpty(Seq),
    #[error("cannot read {name}: {problem}")]
    File { name: String, problem: String },
    #[error("{0}. Nothing was changed. `clawtrail verify` says how far the events are sound")]
    Damaged(String),
}

impl LogError {
    /// Whether the role may not read what was asked for.
    pub(crate) fn is_denied(&self) -> bool {
        matches!(self, Self::Denied(_))
    }

    /// Whether trying again on a new connection may help. A privilege can be granted meanwhile.
    pub fn may_pass(&self) -> bool {
        matches!(
            self,
            Self::Unreachable { .. }
                | Self::Database(_)
                | Self::Denied(_)
                | Self::Silent
                | Self::Emptied(_)
        )
    }

    /// Whether a writer must drop all that it has in memory, and begin again from the log.
    pub(crate) fn ends_term(&self) -> bool {
        matches!(self, Self::Locked | Self::Diverged { .. } | Self::Restored)
    }
}

impl From<sqlx::Error> for LogError {
    fn from(error: sqlx::Error) -> Self {
        let Some(refusal) = error.as_database_error() else { return Self::Database(error) };
        match refusal.code().as_deref() {
            Some(UNDEFINED_TABLE) => Self::NoLog,
            Some(INSUFFICIENT_PRIVILEGE) => Self::Denied(refusal.message().to_owned()),
            _ => Self::Database(error),
        }
    }
}
