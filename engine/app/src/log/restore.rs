//! Filling an empty database with the events of an export, in one transaction.

use std::time::Duration;

use clawtrail_schemas::Seq;
use sqlx::{Connection, PgConnection, Postgres, Transaction};

use super::{Candidate, Log, LogError, append, copy, read, to_sql};
use crate::history::{RawContent, RawEvent};

const COPY: &str = "COPY clawtrail.events \
    (seq, at, session_hash, type, once_key, hash, facts, salt, content) FROM STDIN (FORMAT binary)";
const LOCK_WAIT: Duration = Duration::from_secs(3);
const CHUNK_BYTES: usize = 4 * 1024 * 1024;

/// Holds the writer's lock, so that no gateway starts on half a log.
pub(crate) struct Restorer(PgConnection);

/// Dropping it leaves the database as it was, with not even the schema.
pub(crate) struct Restore<'a> {
    transaction: Transaction<'a, Postgres>,
    chunk: Vec<u8>,
}

impl Restorer {
    pub async fn open(log: &Log) -> Result<Self, LogError> {
        let mut candidate = Candidate::open_as(log, "clawtrail import").await?;
        let has_lock = candidate.lock_within(LOCK_WAIT).await?;
        has_lock.then_some(Self(candidate.connection)).ok_or(LogError::Locked)
    }

    pub async fn begin(&mut self) -> Result<Restore<'_>, LogError> {
        let mut transaction = self.0.begin().await?;
        append::migrate(&mut transaction).await?;
        match read::head(&mut *transaction).await?.seq {
            Seq::ZERO => Ok(Restore { transaction, chunk: copy::HEADER.into() }),
            last => Err(LogError::NotEmpty(last)),
        }
    }

    pub async fn close(self) {
        let _ = self.0.close().await;
    }
}

impl Restore<'_> {
    /// Refuses an event that this build cannot read, since no gateway could start on it.
    pub async fn push(&mut self, event: &RawEvent<'_>) -> Result<(), LogError> {
        let record = event.record()?;
        let at = record.at.millis() * 1000 - copy::EPOCH_MICROS;
        let session_hash = record.session.as_ref().map(|key| key.index_hash().to_be_bytes());
        let once_key = record.once_key();
        let (salt, content) = match event.content {
            RawContent::Present { salt, json } => (Some(salt), Some(json.as_bytes())),
            RawContent::Absent | RawContent::Withheld | RawContent::Unread => (None, None),
        };
        let fields: [Option<&[u8]>; _] = [
            Some(&to_sql(record.seq).to_be_bytes()),
            Some(&at.to_be_bytes()),
            session_hash.as_ref().map(|bytes| bytes.as_slice()),
            Some(record.event.kind().as_bytes()),
            once_key.as_ref().map(|key| key.0.as_slice()),
            Some(&event.hash.0),
            Some(event.facts.as_bytes()),
            salt,
            content,
        ];
        copy::push_row(&mut self.chunk, &fields);
        if self.chunk.len() >= CHUNK_BYTES { self.send_chunk().await } else { Ok(()) }
    }

    pub async fn commit(mut self) -> Result<(), LogError> {
        self.send_chunk().await?;
        Ok(self.transaction.commit().await?)
    }

    async fn send_chunk(&mut self) -> Result<(), LogError> {
        self.chunk.extend(copy::TRAILER);
        let mut copying = self.transaction.copy_in_raw(COPY).await?;
        copying.send(self.chunk.as_slice()).await?;
        copying.finish().await?;
        self.chunk.truncate(copy::HEADER.len());
        Ok(())
    }
}
