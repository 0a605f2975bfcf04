//! One WebSocket connection: the handshake, then requests in and frames out.

mod agent;
mod erase;
mod news;
mod operate;
mod outbox;
mod runs;

pub(crate) use runs::Runs;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use clawtrail_schemas::ExternalId;
use clawtrail_schemas::rpc::{ConnectParams, Hello, Listing, Request};
use futures_util::stream::SplitStream;
use futures_util::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::{Instant, interval_at, timeout};

use self::outbox::Outbox;
use super::Shared;
use super::http::BODY_BYTES_MAX;
use crate::clock;

const OWN_METHODS: [&str; 7] =
    ["connect", "agent", "agent.wait", "health", "status", "models.list", "sessions.subscribe"];
const HANDSHAKE_WAIT: Duration = Duration::from_secs(15);
const HANDSHAKE_BYTES_MAX: usize = 64 * 1024;
const TICK: Duration = Duration::from_secs(30);
const CLOSE_WAIT: Duration = Duration::from_secs(1);

type Call<'a> = Request<Option<&'a RawValue>>;

/// Why a request was refused, for its response.
struct Failure {
    message: String,
    retryable: bool,
}

impl Failure {
    fn invalid(message: impl ToString) -> Self {
        Self { message: message.to_string(), retryable: false }
    }

    fn wrong_params(error: serde_json::Error) -> Self {
        Self::invalid(format!("nothing was done, because the params are wrong: {error}"))
    }
}

struct Connection {
    shared: Arc<Shared>,
    outbox: Outbox,
    is_subscribed: bool,
}

pub(super) async fn serve(socket: WebSocket, shared: Arc<Shared>) {
    let (mut sink, frames) = socket.split();
    let (outbox, mut outgoing) = Outbox::new();
    let connection = Connection { shared, outbox: outbox.clone(), is_subscribed: false };
    {
        let mut writing = std::pin::pin!(outgoing.write_to(&mut sink));
        tokio::select! {
            () = connection.read(frames) => outbox.finish(),
            () = &mut writing => return,
        }
        let _ = timeout(CLOSE_WAIT, writing).await;
    }
    let _ = timeout(CLOSE_WAIT, sink.close()).await;
}

impl Connection {
    async fn read(mut self, mut frames: SplitStream<WebSocket>) {
        let Ok(Some(first)) = timeout(HANDSHAKE_WAIT, next_frame(&mut frames)).await else {
            return;
        };
        if !self.handshake(&first) {
            return;
        }
        let (outbox, writer) = (self.outbox.clone(), self.shared.writer.clone());
        let requests = async {
            while let Some(frame) = next_frame(&mut frames).await {
                self.handle(&frame);
            }
        };
        tokio::select! {
            () = requests => {}
            () = tick(&outbox) => {}
            () = writer.stopped() => outbox.push("shutdown", json!({})),
        }
    }

    fn handshake(&self, frame: &[u8]) -> bool {
        let call = Some(frame).filter(|frame| frame.len() <= HANDSHAKE_BYTES_MAX);
        let Some(call) = call.and_then(|frame| serde_json::from_slice::<Call>(frame).ok()) else {
            return false;
        };
        let params = params::<ConnectParams>(&call).ok().filter(|_| call.method == "connect");
        let problem = match params {
            Some(params) if self.shared.token.matches(&params.auth.token) => {
                let (version, methods) = (env!("CARGO_PKG_VERSION").to_owned(), methods());
                self.outbox
                    .respond(call.id, Hello { version, methods, max_frame_bytes: BODY_BYTES_MAX });
                return true;
            }
            Some(_) => "that is not this gateway's token",
            None => {
                r#"the first request must be `connect`, with params {"auth": {"token": "..."}}"#
            }
        };
        self.outbox.fail(call.id, Failure::invalid(problem));
        false
    }

    fn handle(&mut self, frame: &[u8]) {
        let (id, outcome) = match serde_json::from_slice::<Call>(frame) {
            Ok(call) => (Some(call.id.clone()), self.dispatch(call)),
            Err(error) => {
                let problem =
                    format!(r#"not a request ({error}); send {{"id", "method", "params"}}"#);
                (id_alone(frame), Err(Failure::invalid(problem)))
            }
        };
        match (id, outcome) {
            (_, Ok(())) => {}
            (Some(id), Err(failure)) => self.outbox.fail(id, failure),
            (None, Err(failure)) => self.outbox.push("error", json!({ "error": failure.message })),
        }
    }

    fn dispatch(&mut self, call: Call) -> Result<(), Failure> {
        let (shared, outbox) = (self.shared.clone(), self.outbox.clone());
        match call.method.as_str() {
            "agent" => agent::start(shared, outbox, params(&call)?, call.id),
            "agent.wait" => {
                self.outbox.answer_later(agent::wait(shared, outbox, params(&call)?, call.id))
            }
            "health" => {
                outbox.respond(call.id, shared.health());
                Ok(())
            }
            "models.list" => {
                let items = shared.plugins.get().chains.clone();
                outbox.respond(call.id, Listing { items, more: false });
                Ok(())
            }
            "status" => self
                .outbox
                .answer_later(async move { outbox.respond(call.id, shared.status().await) }),
            "connect" => Err(Failure::invalid("this connection is open already")),
            "sessions.subscribe" => self.subscribe(call.id),
            _ => {
                let plan = operate::plan(&call).ok_or_else(|| {
                    let methods = methods().join(", ");
                    Failure::invalid(format!("there is no such method; use one of {methods}"))
                })??;
                self.outbox.answer_later(operate::answer(shared, outbox, plan, call.id))
            }
        }
    }

    fn subscribe(&mut self, id: ExternalId) -> Result<(), Failure> {
        if !self.is_subscribed {
            self.outbox.answer_later(self.shared.runs.news.subscribe(self.outbox.clone()))?;
            self.is_subscribed = true;
        }
        self.outbox.respond(id, json!({ "subscribed": true }));
        Ok(())
    }
}

fn methods() -> Vec<String> {
    OWN_METHODS.into_iter().chain(operate::methods()).map(String::from).collect()
}

async fn next_frame(frames: &mut SplitStream<WebSocket>) -> Option<bytes::Bytes> {
    loop {
        match frames.next().await?.ok()? {
            Message::Text(text) => return Some(text.into()),
            Message::Binary(bytes) => return Some(bytes),
            Message::Close(_) => return None,
            Message::Ping(_) | Message::Pong(_) => {}
        }
    }
}

/// Never returns.
async fn tick(outbox: &Outbox) {
    let mut ticks = interval_at(Instant::now() + TICK, TICK);
    loop {
        ticks.tick().await;
        outbox.push("tick", json!({ "at": clock::now() }));
    }
}

fn params<T: DeserializeOwned>(call: &Call) -> Result<T, Failure> {
    serde_json::from_str(call.params.map_or("{}", RawValue::get)).map_err(Failure::wrong_params)
}

/// So that even a malformed request gets its answer, if it says who is asking.
fn id_alone(frame: &[u8]) -> Option<ExternalId> {
    #[derive(serde::Deserialize)]
    struct OnlyId {
        id: ExternalId,
    }
    serde_json::from_slice::<OnlyId>(frame).ok().map(|only| only.id)
}
