//! The JetStream stream of one log.

use std::time::Duration;

use async_nats::header::{HeaderMap, HeaderName, NATS_EXPECTED_LAST_SEQUENCE};
use async_nats::jetstream::stream::Config;
use async_nats::{Client, jetstream};
use bytes::Bytes;
use clawtrail_schemas::config::Nats;
use clawtrail_schemas::{AgentId, Seq};

use super::abridge;
use super::tail::Tail;
use crate::log::{Log, LogError, Stored};
use crate::nats::NatsError;

const CE_SPECVERSION: HeaderName = HeaderName::from_static("ce-specversion");
const CE_ID: HeaderName = HeaderName::from_static("ce-id");
pub(super) const CE_SOURCE: HeaderName = HeaderName::from_static("ce-source");
const CE_TYPE: HeaderName = HeaderName::from_static("ce-type");
/// They count towards a message's size, and take about 200.
const HEADER_BYTES_MAX: usize = 256;
const ANSWER_WAIT: Duration = Duration::from_secs(3);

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

/// The position after which publishing would go on. It makes no stream, and changes none.
pub(super) async fn position(client: Client, config: &Nats, log: &Log) -> Result<Seq, NatsError> {
    let stream = jetstream::new(client).get_stream(&config.stream).await;
    position_in(&stream.map_err(NatsError::jetstream)?, &source(log).await?, log).await
}

async fn position_in(
    stream: &jetstream::stream::Stream,
    source: &str,
    log: &Log,
) -> Result<Seq, NatsError> {
    let Config { name, description, .. } = &stream.cached_info().config;
    // An operator may have made the stream beforehand, and then it names no log.
    if description.as_ref().is_some_and(|it| it.starts_with("clawtrail:") && it != source) {
        return Err(NatsError::ForeignStream(name.clone()));
    }
    Tail { stream, source, log }.position().await
}

async fn source(log: &Log) -> Result<String, LogError> {
    let first = log.event(Seq(1)).await?.ok_or(LogError::Gap(Seq(1)))?;
    Ok(format!("clawtrail:{}", first.record.id))
}

fn with_limits(stream: Config, config: &Nats) -> Config {
    Config {
        max_bytes: i64::try_from(config.max_bytes).ok().filter(|max| *max > 0).unwrap_or(-1),
        max_age: config.max_age.map(|age| age.0).unwrap_or_default(),
        num_replicas: config.replicas.get().into(),
        ..stream
    }
}

pub(super) fn subjects(config: &Nats) -> String {
    format!("{}.events.>", config.subject_prefix)
}

impl Stream {
    /// Creates the stream if there is none, and checks that what it holds came from this log.
    pub async fn attach(client: Client, config: &Nats, log: &Log) -> Result<Self, NatsError> {
        let (source, subject_prefix) =
            (source(log).await?, format!("{}.events", config.subject_prefix));
        let wanted = Config {
            name: config.stream.clone(),
            description: Some(source.clone()),
            subjects: vec![subjects(config)],
            ..Config::default()
        };
        let jetstream = jetstream::ContextBuilder::new().timeout(ANSWER_WAIT).build(client.clone());
        let stream = jetstream.get_or_create_stream(with_limits(wanted, config)).await;
        let stream = stream.map_err(NatsError::jetstream)?;
        let published = position_in(&stream, &source, log).await?;

        let (found, sequence) =
            (&stream.cached_info().config, stream.cached_info().state.last_sequence);
        let mut limited = with_limits(found.clone(), config);
        if found.description.as_ref() == Some(&source) && limited != *found {
            // The server wants it within the age. Unset, it chooses one that is.
            limited.duplicate_window = Duration::ZERO;
            jetstream.update_stream(limited).await.map_err(NatsError::jetstream)?;
        }
        let own_limit = usize::try_from(found.max_message_size).ok().filter(|max| *max > 0);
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
    pub async fn check(&self) -> Result<(), NatsError> {
        let stream = self.jetstream.get_stream(&self.name).await.map_err(NatsError::jetstream)?;
        let is_unchanged = stream.cached_info().state.last_sequence == self.sequence;
        if is_unchanged { Ok(()) } else { Err(NatsError::jetstream("the stream has changed")) }
    }

    /// Each message names the sequence that it must follow, so the server stores it only if all
    /// before it are stored. One acknowledgement, of the last, therefore covers them all.
    pub async fn publish(&mut self, events: &[Stored]) -> Result<(), NatsError> {
        let Some((last, earlier)) = events.split_last() else { return Ok(()) };
        for (follows, event) in (self.sequence..).zip(earlier) {
            let (subject, headers) = (self.subject(event), self.headers(event, follows));
            let sent = self.client.publish_with_headers(subject, headers, self.body(event));
            sent.await.map_err(NatsError::jetstream)?;
        }
        let headers = self.headers(last, self.sequence + earlier.len() as u64);
        let sent =
            self.jetstream.publish_with_headers(self.subject(last), headers, self.body(last));
        let ack = sent.await.map_err(NatsError::jetstream)?.await.map_err(NatsError::jetstream)?;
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
