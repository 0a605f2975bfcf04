//! Where a stream ends, in the log's own terms.

use async_nats::jetstream::stream::{RawMessageErrorKind, Stream};
use clawtrail_schemas::events::{LogRestored, StreamEnd};
use clawtrail_schemas::{Digest, Event, Seq, Timestamp};
use serde::Deserialize;

use super::stream::CE_SOURCE;
use crate::history::History;
use crate::log::{Head, Log};
use crate::nats::NatsError;

pub(super) struct Tail<'a> {
    pub stream: &'a Stream,
    /// What names this log in its messages.
    pub source: &'a str,
    pub log: &'a Log,
}

impl Tail<'_> {
    /// The position after which publishing goes on.
    pub async fn position(&self) -> Result<Seq, NatsError> {
        let info = self.stream.cached_info();
        let created = Timestamp::from_millis(info.created.unix_timestamp() * 1000);
        let end = StreamEnd { created, sequence: info.state.last_sequence };
        if end.sequence == 0 {
            return Ok(Seq::ZERO);
        }
        let last = self.message(end.sequence).await?;
        if let Some(last) = last
            && self.log.has(last).await?
        {
            return Ok(last.seq);
        }
        // Messages and positions have gone up together since then, or else from the start.
        let (before, sequence_then) = self.last_restore(end).await?.unwrap_or_default();
        let (counted, head) =
            (Seq(before.0 + end.sequence - sequence_then), self.log.head().await?);
        let lost_through = match last {
            _ if end.sequence == sequence_then => return Ok(before),
            None if counted <= head.seq => return Ok(counted),
            None => counted,
            Some(last) => last.seq,
        };
        let shared_through = self.last_shared(end, lost_through, head.seq).await?;
        Err(NatsError::Restored(LogRestored { lost_through, shared_through, stream: Some(end) }))
    }

    /// The position before the latest `log.restored` of this stream, and where the stream then ended.
    async fn last_restore(&self, end: StreamEnd) -> Result<Option<(Seq, u64)>, NatsError> {
        let Some(record) = self.log.last_sessionless("log.restored").await? else {
            return Ok(None);
        };
        let Event::LogRestored(LogRestored { stream: Some(then), .. }) = record.event else {
            return Ok(None);
        };
        let is_this = then.created == end.created && then.sequence <= end.sequence;
        Ok(is_this.then_some((record.seq.previous(), then.sequence)))
    }

    /// By bisection. What the stream no longer has is taken to be shared.
    async fn last_shared(&self, end: StreamEnd, lost: Seq, head: Seq) -> Result<Seq, NatsError> {
        let (mut shared, mut differs) = (0, lost.min(head.next()).0);
        while differs - shared > 1 {
            let middle = shared.midpoint(differs);
            let found = self.message(end.sequence.saturating_sub(lost.0 - middle)).await?;
            match found.filter(|it| it.seq.0 == middle) {
                Some(event) if !self.log.has(event).await? => differs = middle,
                _ => shared = middle,
            }
        }
        Ok(Seq(shared))
    }

    /// `None` if it was purged, or has expired.
    async fn message(&self, sequence: u64) -> Result<Option<Head>, NatsError> {
        #[derive(Deserialize)]
        struct Published {
            seq: Seq,
            hash: Digest,
        }
        let message = match self.stream.get_raw_message(sequence.max(1)).await {
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => return Ok(None),
            found => found.map_err(NatsError::jetstream)?,
        };
        let is_ours = message.headers.get(CE_SOURCE).is_some_and(|it| it.as_str() == self.source);
        match serde_json::from_slice(&message.payload) {
            Ok(Published { seq, hash }) if is_ours => Ok(Some(Head { seq, hash })),
            _ => Err(NatsError::ForeignStream(self.stream.cached_info().config.name.clone())),
        }
    }
}
