use clawtrail_schemas::events::LogRestored;

use crate::log::LogError;

#[derive(Debug, thiserror::Error)]
pub enum NatsError {
    #[error(
        "CLAWTRAIL_NATS_URL is not a NATS address. Write it like nats://user:password@host:4222 or \
         tls://host:4222?ca=FILE&cert=FILE&key=FILE&creds=FILE, or unset it to use a private server"
    )]
    BadUrl,
    #[error(
        "cannot connect to NATS at {server}: {problem}. Check that it is running and that \
         CLAWTRAIL_NATS_URL is right, or unset that to use a private server"
    )]
    Unreachable { server: String, problem: String },
    #[error("the NATS server at {0} has JetStream turned off. Start it with `-js`")]
    NoJetStream(String),
    #[error("a request to JetStream failed: {0}")]
    JetStream(String),
    #[error(
        "the stream {0} was not made for this log, so nothing is published to it, and runners get \
         no steps. Check CLAWTRAIL_DATABASE_URL. Then delete the stream, or set \
         clawtrail.nats.stream and clawtrail.nats.subjectPrefix to names of its own"
    )]
    ForeignStream(String),
    #[error(
        "a gateway on another database is using `{0}` on this NATS, and is unharmed. Check \
         CLAWTRAIL_DATABASE_URL, or set clawtrail.nats.stream and clawtrail.nats.subjectPrefix \
         to names of its own"
    )]
    Taken(String),
    #[error(
        "the stream has events that the log lacks, as far as {}, as happens when Postgres is \
         restored from a backup", .0.lost_through
    )]
    Restored(LogRestored),
    #[error(
        "cannot read {path}, which CLAWTRAIL_NATS_URL names: {source}. Mend its path or its permissions"
    )]
    File { path: String, source: std::io::Error },
    #[error(transparent)]
    Log(#[from] LogError),
}

impl NatsError {
    /// Fails with itself if it is one that no waiting will mend.
    pub(crate) fn unless_lasting(self) -> Result<Self, Self> {
        if matches!(self, Self::Unreachable { .. }) { Ok(self) } else { Err(self) }
    }

    pub(crate) fn jetstream(error: impl ToString) -> Self {
        Self::JetStream(error.to_string())
    }
}
