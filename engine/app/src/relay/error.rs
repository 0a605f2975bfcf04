use clawtrail_schemas::Seq;

use crate::log::LogError;

#[derive(Debug, thiserror::Error)]
pub enum RelayError {
    #[error(
        "CLAWTRAIL_NATS_URL is not a NATS address. Write it like nats://host:4222 or \
         nats://user:password@host:4222, or unset it to use a private server"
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
        "the stream {0} was not made for this log, so nothing is published to it. Delete it, or \
         set clawtrail.nats.stream and clawtrail.nats.subjectPrefix to names of its own"
    )]
    ForeignStream(String),
    #[error(
        "the stream {stream} ends with an event ({seq}) that the log does not have, as happens \
         when Postgres is restored from a backup, so nothing is published to it. Tell its \
         consumers, then delete the stream to have it refilled"
    )]
    StreamAhead { stream: String, seq: Seq },
    #[error(transparent)]
    Log(#[from] LogError),
}

impl RelayError {
    pub(super) fn jetstream(error: impl ToString) -> Self {
        Self::JetStream(error.to_string())
    }
}
