//! The JetStream stream of one log.

use async_nats::header::{HeaderMap, HeaderName, NATS_EXPECTED_LAST_SEQUENCE};
use async_nats::jetstream::stream::{Config, RawMessageErrorKind};
use async_nats::{Client, jetstream};
use bytes::Bytes;
use clawtrail_schemas::config::Nats;
use clawtrail_schemas::{AgentId, Digest, Seq};
use serde::Deserialize;

use super::{RelayError, abridge};
use crate::log::{Log, LogError, Stored};

const CE_SPECVERSION: HeaderName = HeaderName::from_static("ce-specversion");
const CE_ID: HeaderName = HeaderName::from_static("ce-id");
const CE_SOURCE: HeaderName = HeaderName::from_static("ce-source");
const CE_TYPE: HeaderName = HeaderName::from_static("ce-type");
/// They count towards a message's size, and take about 200.
const HEADER_BYTES_MAX: usize = 256;

pub(super) struct Stream {
    client: Client,
    jetstream: jetstream::Context,
    name: String,
    subject_prefix: String,
    /// Names the log, in each message and in the stream's description.
    source: String,
    /// The stream's own limit, beside the server's.
    message_bytes_max: usize,
    /// The stream's last message, as a position in the log and as the stream's own sequence.
    published: Seq,
    sequence: u64,
}

#[derive(Deserialize)]
struct Tail {
    seq: Seq,
    hash: Digest,
}

pub(super) fn subjects(config: &Nats) -> String {
    format!("{}.events.>", config.subject_prefix)
}

impl Stream {
    /// Creates the stream if there is none, and checks that what it holds came from this log.
    pub async fn attach(client: Client, config: &Nats, log: &Log) -> Result<Self, RelayError> {
        let first = log.event(Seq(1)).await?.ok_or(LogError::Gap(Seq(1)))?;
        let source = format!("clawtrail:{}", first.record.id);
        let subject_prefix = format!("{}.events", config.subject_prefix);
        let wanted = Config {
            name: config.stream.clone(),
            description: Some(source.clone()),
            subjects: vec![subjects(config)],
            ..Config::default()
        };
        let jetstream = jetstream::new(client.clone());
        let stream = jetstream.get_or_create_stream(wanted).await.map_err(RelayError::jetstream)?;

        let foreign = || RelayError::ForeignStream(config.stream.clone());
        let info = stream.cached_info();
        let sequence = info.state.last_sequence;
        let own_limit = usize::try_from(info.config.max_message_size).ok().filter(|max| *max > 0);
        let description = info.config.description.as_deref().unwrap_or_default();
        // An operator may have made the stream beforehand, and then it names no log.
        if description.starts_with("clawtrail:") && description != source {
            return Err(foreign());
        }
        let (published, hash) = match sequence {
            0 => (Seq::ZERO, None),
            _ => match stream.get_raw_message(sequence).await {
                Ok(last) => {
                    let is_ours =
                        last.headers.get(CE_SOURCE).is_some_and(|from| from.as_str() == source);
                    let tail =
                        serde_json::from_slice::<Tail>(&last.payload).ok().filter(|_| is_ours);
                    tail.map(|tail| (tail.seq, Some(tail.hash))).ok_or_else(foreign)?
                }
                // Purged or expired. It was filled from the first event on, so the two counts agree.
                Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => {
                    (Seq(sequence), None)
                }
                Err(error) => return Err(RelayError::jetstream(error)),
            },
        };
        if published > Seq::ZERO {
            let ours = log.event(published).await?;
            if !ours.is_some_and(|event| hash.is_none_or(|hash| hash == event.hash)) {
                return Err(RelayError::StreamAhead {
                    stream: config.stream.clone(),
                    seq: published,
                });
            }
        }
        Ok(Self {
            client,
            jetstream,
            name: config.stream.clone(),
            subject_prefix,
            source,
            message_bytes_max: own_limit.unwrap_or(usize::MAX),
            published,
            sequence,
        })
    }

    pub fn published(&self) -> Seq {
        self.published
    }

    /// Fails unless the stream still ends where we left it.
    pub async fn check(&self) -> Result<(), RelayError> {
        let stream = self.jetstream.get_stream(&self.name).await.map_err(RelayError::jetstream)?;
        let is_unchanged = stream.cached_info().state.last_sequence == self.sequence;
        if is_unchanged { Ok(()) } else { Err(RelayError::jetstream("the stream has changed")) }
    }

    /// Each message names the sequence that it must follow, so the server stores it only if all
    /// before it are stored. One acknowledgement, of the last, therefore covers them all.
    pub async fn publish(&mut self, events: &[Stored]) -> Result<(), RelayError> {
        let Some((last, earlier)) = events.split_last() else { return Ok(()) };
        for (follows, event) in (self.sequence..).zip(earlier) {
            let (subject, headers) = (self.subject(event), self.headers(event, follows));
            let sent = self.client.publish_with_headers(subject, headers, self.body(event));
            sent.await.map_err(RelayError::jetstream)?;
        }
        let headers = self.headers(last, self.sequence + earlier.len() as u64);
        let sent =
            self.jetstream.publish_with_headers(self.subject(last), headers, self.body(last));
        let ack =
            sent.await.map_err(RelayError::jetstream)?.await.map_err(RelayError::jetstream)?;
        (self.published, self.sequence) = (last.record.seq, ack.sequence);
        Ok(())
    }

    fn subject(&self, event: &Stored) -> String {
        let agent = event.record.agent();
        let agent = agent.as_ref().map_or("_", AgentId::as_str);
        [&self.subject_prefix, ".", event.record.event.kind(), ".", agent].concat()
    }

    fn body(&self, event: &Stored) -> Bytes {
        let bytes_max = self.message_bytes_max.min(self.client.max_payload());
        abridge::within(bytes_max.saturating_sub(HEADER_BYTES_MAX), event.json()).into()
    }

    fn headers(&self, event: &Stored, follows: u64) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.insert(CE_SPECVERSION, "1.0");
        headers.insert(CE_ID, event.record.id.to_string());
        headers.insert(CE_SOURCE, self.source.as_str());
        headers.insert(CE_TYPE, event.record.event.kind());
        headers.insert(NATS_EXPECTED_LAST_SEQUENCE, follows.to_string());
        headers
    }
}
