//! Reading server-sent events up to a protocol's end marker, within bounds of size and silence.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use clawtrail_sdk::TokenSink;
use clawtrail_sdk::schemas::events::{FailureReason, StopReason};
use clawtrail_sdk::schemas::step::{ModelError, ModelReply};
use clawtrail_sdk::schemas::{JSON_DEPTH_MAX, is_too_deep};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use serde::Deserialize;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::refusal::unwrapped;
use crate::http_client::{self, EXCERPT_BYTES_MAX};

/// Framing takes some 200 bytes a token, so this is far above the longest real reply.
const STREAM_BYTES_MAX: usize = 128 * 1024 * 1024;
/// One event may repeat a whole reply. Once parsed, it can take many times its size.
const EVENT_BYTES_MAX: usize = 8 * 1024 * 1024;
/// Seeing the body's end keeps the connection, but that is not worth a long wait.
const LINGER: Duration = Duration::from_millis(50);

/// Puts a reply together from the events of one protocol.
pub(crate) trait Assembly: Default + Send {
    /// For the error that says it is missing.
    const END_MARKER: &str;

    fn add(&mut self, data: &str, tokens: TokenSink<'_>) -> Result<Progress, Fault>;

    /// `StopReason::End` becomes `ToolCalls` if there are any, since servers mix the two up.
    fn finish(self) -> Result<ModelReply, Fault>;
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    More,
    Ended,
}

#[derive(Debug)]
pub(crate) enum Fault {
    /// The server's own account of a failure that came after it had answered 200.
    Reported(Value),
    Broken(ModelError),
}

impl Fault {
    pub fn bad_response(detail: impl Into<String>) -> Self {
        Self::Broken(ModelError::new(FailureReason::BadResponse, detail))
    }
}

/// Reads an event, and finds an error that has come in its place.
pub(crate) fn parse<'a, T: Deserialize<'a>>(data: &'a str) -> Result<T, Fault> {
    serde_json::from_str(data).map_err(|error| {
        // llama.cpp, for one, reports errors in OpenAI's shape whatever the protocol.
        let malformed = || Fault::bad_response(format!("the stream held a bad event: {error}"));
        report_in(data.as_bytes()).unwrap_or_else(malformed)
    })
}

fn report_in(json: &[u8]) -> Option<Fault> {
    let report = serde_json::from_slice(json).ok()?;
    (!unwrapped(&report)["error"].is_null()).then_some(Fault::Reported(report))
}

pub(super) async fn unless_silent<T>(
    silence_max: Duration,
    receiving: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, ModelError> {
    let Ok(received) = timeout(silence_max, receiving).await else {
        let detail = format!("the provider sent nothing for {silence_max:?}");
        return Err(ModelError::new(FailureReason::Timeout, detail));
    };
    received.map_err(|error| {
        let reason =
            if error.is_timeout() { FailureReason::Timeout } else { FailureReason::Network };
        ModelError::new(reason, http_client::describe(error))
    })
}

pub(super) async fn read<A: Assembly>(
    response: reqwest::Response,
    silence_max: Duration,
    tokens: TokenSink<'_>,
) -> Result<ModelReply, Fault> {
    let mut body = Body { response, silence_max, received: 0, start: Vec::new(), fault: None };
    match assemble::<A>(&mut body, tokens).await {
        Ok(Some(assembly)) => {
            let _ = timeout(LINGER, body.response.chunk()).await;
            assembly.finish().map(tidy)
        }
        Ok(None) => Err(body.fault.take().unwrap_or_else(|| body.early_end(A::END_MARKER))),
        Err(fault) => Err(body.fault.unwrap_or(fault)),
    }
}

/// There is none if the events run out first.
async fn assemble<A: Assembly>(body: &mut Body, tokens: TokenSink<'_>) -> Result<Option<A>, Fault> {
    let mut events = SseByteStream::new(body.chunks());
    let mut assembly = A::default();
    while let Some(event) = events.next().await {
        let event = event
            .map_err(|error| Fault::bad_response(format!("the stream was malformed: {error}")))?;
        let data = event.data.as_deref().unwrap_or_default().trim();
        check_size(data)?;
        if !data.is_empty() && assembly.add(data, tokens)? == Progress::Ended {
            return Ok(Some(assembly));
        }
    }
    Ok(None)
}

/// Parts of an event are stored as they came, and the log must be able to read them back.
fn check_size(data: &str) -> Result<(), Fault> {
    let excess = if data.len() > EVENT_BYTES_MAX {
        "of over 8 MiB".to_owned()
    } else if is_too_deep(data) {
        format!("nested over {JSON_DEPTH_MAX} levels deep")
    } else {
        return Ok(());
    };
    Err(Fault::bad_response(format!("the stream held an event {excess}")))
}

fn tidy(mut reply: ModelReply) -> ModelReply {
    for call in reply.calls.iter_mut().filter(|call| call.arguments.trim().is_empty()) {
        call.arguments = "{}".to_owned();
    }
    if reply.stop == StopReason::End && !reply.calls.is_empty() {
        reply.stop = StopReason::ToolCalls;
    }
    reply
}

struct Body {
    response: reqwest::Response,
    silence_max: Duration,
    received: usize,
    /// Kept in case the body is an error and no stream.
    start: Vec<u8>,
    /// Why it ended, unless the server ended it.
    fault: Option<Fault>,
}

impl Body {
    fn chunks(&mut self) -> BoxStream<'_, Result<Bytes, Infallible>> {
        let chunks = stream::unfold(self, |body| async move { Some((body.next().await?, body)) });
        // Some servers leave out the blank line that ends their last event.
        chunks.chain(stream::iter([Bytes::from_static(b"\n\n")])).map(Ok).boxed()
    }

    async fn next(&mut self) -> Option<Bytes> {
        let chunk = unless_silent(self.silence_max, self.response.chunk()).await;
        let chunk = chunk.map_err(|error| self.fault = Some(Fault::Broken(error))).ok()??;
        self.received += chunk.len();
        if self.received > STREAM_BYTES_MAX {
            self.fault = Some(Fault::bad_response("the stream went on for too long"));
            return None;
        }
        let room = EXCERPT_BYTES_MAX - self.start.len();
        self.start.extend_from_slice(&chunk[..room.min(chunk.len())]);
        Some(chunk)
    }

    fn early_end(&self, marker: &str) -> Fault {
        let detail = match self.start.trim_ascii_start().first() {
            Some(b'{' | b'<') => "the answer was not a stream; check baseUrl and api".to_owned(),
            _ => format!("the stream ended before {marker}"),
        };
        report_in(&self.start).unwrap_or_else(|| Fault::bad_response(detail))
    }
}

#[cfg(test)]
mod tests;
