//! One WebSocket connection: the handshake, then requests in and frames out.

mod agent;
mod approvals;
mod caller;
mod erase;
mod events;
mod method;
mod news;
mod operate;
mod outbox;
mod runs;

pub(super) use caller::Caller;
pub(crate) use runs::Runs;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use clawtrail_core::Permission;
use clawtrail_schemas::ExternalId;
use clawtrail_schemas::rpc::{ConnectParams, Hello, Listing, Request};
use futures_util::stream::SplitStream;
use futures_util::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::{Instant, interval_at, timeout};

use self::events::Subscription;
use self::method::{Method, Own};
use self::outbox::Outbox;
use super::Shared;
use super::http::TOO_MANY_FAILURES;
use super::limits::{BODY_BYTES_MAX, check_shape};
use super::listen::Peer;
use crate::clock;
use crate::log::LogError;
use crate::writer::Role;

const HANDSHAKE_WAIT: Duration = Duration::from_secs(15);
const HANDSHAKE_BYTES_MAX: usize = 16 * 1024;
/// The library reads so far past the end of a frame, and refuses one that is too long itself.
const READ_AHEAD_BYTES: usize = 16 * 1024;
const TICK: Duration = Duration::from_secs(30);
const CLOSE_WAIT: Duration = Duration::from_secs(1);

type Call<'a> = Request<Option<&'a RawValue>>;

/// Why a request was refused, for its response.
pub(super) struct Failure {
    pub message: String,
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

impl From<LogError> for Failure {
    fn from(error: LogError) -> Self {
        Self { message: error.to_string(), retryable: error.may_pass() }
    }
}

struct Connection {
    caller: Caller,
    outbox: Outbox,
    follows_sessions: bool,
    events: Subscription,
}

pub(super) async fn serve(socket: WebSocket, shared: Arc<Shared>, peer: Peer) {
    let (mut sink, stream) = socket.split();
    let frames = Frames { stream, peer };
    let (outbox, mut outgoing) = Outbox::new();
    {
        let mut writing = std::pin::pin!(outgoing.write_to(&mut sink));
        tokio::select! {
            () = read(frames, shared, &outbox) => outbox.finish(),
            () = &mut writing => return,
        }
        let _ = timeout(CLOSE_WAIT, writing).await;
    }
    let _ = timeout(CLOSE_WAIT, sink.close()).await;
}

async fn read(mut frames: Frames, shared: Arc<Shared>, outbox: &Outbox) {
    frames.peer.meter.expect(HANDSHAKE_BYTES_MAX + READ_AHEAD_BYTES);
    let Ok(Some(first)) = timeout(HANDSHAKE_WAIT, frames.next(outbox)).await else { return };
    let Some(caller) = handshake(&first, shared, &frames.peer, outbox) else { return };
    if caller.check(Permission::APPROVE).is_ok() {
        let Shared { runs, log, .. } = &*caller.shared;
        // Nothing else waits yet on a new connection, so there is room.
        let _ = outbox.answer_later(runs.approvals.subscribe(log.clone(), outbox.clone()));
    }
    let connection = Connection {
        caller: caller.clone(),
        outbox: outbox.clone(),
        follows_sessions: false,
        events: Subscription::default(),
    };
    tokio::select! {
        biased;
        () = caller.revoked() => outbox.push("revoked", json!({ "name": caller.name })),
        () = caller.shared.writer.gone() => outbox.push("shutdown", json!({})),
        () = tick(outbox) => {}
        () = connection.take_requests(frames) => {}
    }
}

fn handshake(frame: &[u8], shared: Arc<Shared>, peer: &Peer, outbox: &Outbox) -> Option<Caller> {
    let frame = Some(frame).filter(|frame| frame.len() <= HANDSHAKE_BYTES_MAX)?;
    let call = serde_json::from_slice::<Call>(frame).ok()?;
    let caller = match params::<ConnectParams>(&call) {
        Ok(params) if call.method == method::CONNECT => {
            let caller = Caller::identify(shared.clone(), &params.auth.token);
            match shared.login_failures.judge(peer.address, caller.is_ok()) {
                Some(_) => Err(Failure { message: TOO_MANY_FAILURES.to_owned(), retryable: true }),
                None => caller.map_err(|it| {
                    Failure::invalid(format!("{}; get one with `clawtrail tokens add`", it.message))
                }),
            }
        }
        _ => Err(Failure::invalid(
            r#"the first request must be `connect`, with params {"auth": {"token": "..."}}"#,
        )),
    };
    let caller = caller.map_err(|failure| outbox.fail(call.id.clone(), failure)).ok()?;
    let hello = Hello {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        name: caller.name.clone(),
        scopes: caller.scopes(),
        methods: method::names(),
        max_frame_bytes: BODY_BYTES_MAX,
    };
    outbox.respond(call.id, hello);
    Some(caller)
}

impl Connection {
    async fn take_requests(mut self, mut frames: Frames) {
        loop {
            tokio::select! {
                frame = frames.next(&self.outbox) => match frame {
                    Some(frame) => self.handle(&frame).await,
                    None => return,
                },
                () = self.events.run() => {}
            }
        }
    }

    async fn handle(&mut self, frame: &[u8]) {
        let (id, outcome) = match serde_json::from_slice::<Call>(frame) {
            Ok(call) => (Some(call.id.clone()), self.dispatch(call).await),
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

    async fn dispatch(&mut self, call: Call<'_>) -> Result<(), Failure> {
        let (method, permission) = method::find(&call)?;
        self.caller.check(permission)?;
        if method.waits_for_news() && self.caller.shared.writer.progress().role == Role::Standby {
            let message =
                "this gateway is a standby, and hears of no run; ask the active one".to_owned();
            return Err(Failure { message, retryable: true });
        }
        let (caller, outbox) = (self.caller.clone(), self.outbox.clone());
        match method {
            Method::Planned(plan) => {
                self.outbox.answer_later(operate::answer(caller, outbox, *plan, call.id))?
            }
            Method::Own(Own::Agent) => agent::start(caller, outbox, params(&call)?, call.id)?,
            Method::Own(Own::AgentWait) => {
                self.outbox.answer_later(agent::wait(caller, outbox, params(&call)?, call.id))?
            }
            Method::Own(Own::Health) => outbox.respond(call.id, caller.shared.health()),
            Method::Own(Own::Status) => {
                let answer = async move { outbox.respond(call.id, caller.shared.status().await) };
                self.outbox.answer_later(answer)?
            }
            Method::Own(Own::ListModels) => {
                let items = caller.shared.plugins.get().chains.clone();
                outbox.respond(call.id, Listing { items, more: false })
            }
            Method::Own(Own::LinkToConsole) => {
                outbox.respond(call.id.clone(), caller.link_to_console(params(&call)?)?)
            }
            Method::Own(Own::SubscribeToSessions) => self.follow_sessions(call.id)?,
            Method::Own(Own::SubscribeToEvents) => {
                self.events.start(caller.shared, outbox, params(&call)?, call.id).await?
            }
            Method::Own(Own::UnsubscribeFromEvents) => {
                outbox.respond(call.id, json!({ "unsubscribed": self.events.end() }))
            }
        }
        Ok(())
    }

    fn follow_sessions(&mut self, id: ExternalId) -> Result<(), Failure> {
        if !self.follows_sessions {
            let news = &self.caller.shared.runs.news;
            self.outbox.answer_later(news.subscribe(self.outbox.clone()))?;
            self.follows_sessions = true;
        }
        self.outbox.respond(id, json!({ "subscribed": true }));
        Ok(())
    }
}

struct Frames {
    stream: SplitStream<WebSocket>,
    peer: Peer,
}

impl Frames {
    /// `None` at the end, and at a frame that is past a limit, of which the client is told.
    async fn next(&mut self, outbox: &Outbox) -> Option<bytes::Bytes> {
        let problem = loop {
            let frame: bytes::Bytes = match self.stream.next().await? {
                Ok(Message::Text(text)) => text.into(),
                Ok(Message::Binary(bytes)) => bytes,
                Ok(Message::Close(_)) => return None,
                Ok(Message::Ping(payload) | Message::Pong(payload)) => {
                    self.peer.meter.pass_over_ping(&payload);
                    continue;
                }
                Err(error) => break error.to_string(),
            };
            self.peer.meter.expect(BODY_BYTES_MAX + READ_AHEAD_BYTES);
            match check_shape(&frame) {
                Ok(()) => return Some(frame),
                Err(problem) => break format!("it {problem}"),
            }
        };
        let error = format!("a frame was refused, and nothing in it was done: {problem}");
        outbox.push("error", json!({ "error": error }));
        None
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
