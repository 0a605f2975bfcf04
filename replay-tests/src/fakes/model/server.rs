//! One request, from its key to its last event.

use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard};

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures_util::{StreamExt, stream};

use super::meter::{self, Cache};
use super::wire::{Refusal, Reply, Request, Wire};
use super::{Answer, Chat, ChatMessage, Dialect, Ending};
use crate::MODEL_KEY;

#[derive(Default)]
pub(super) struct Server {
    settings: Mutex<Settings>,
    cache: Mutex<Cache>,
}

#[derive(Default, Clone, Copy)]
pub(super) struct Settings {
    pub window: Option<u64>,
    pub dialect: Dialect,
    pub is_forgetful: bool,
}

impl Server {
    pub fn settings(&self) -> MutexGuard<'_, Settings> {
        self.settings.lock().unwrap()
    }

    pub async fn handle<Answering: Future<Output = Answer>>(
        &self,
        wire: &dyn Wire,
        headers: HeaderMap,
        body: Bytes,
        script: impl Fn(Chat) -> Answering,
    ) -> Response {
        let settings = *self.settings();
        let Request { chat, marks, seal, wants_extras } = match admit(wire, headers, body, settings)
        {
            Ok(request) => request,
            Err(refusal) => return refuse(wire, &refusal),
        };
        let (model, input) = (chat.model.clone(), chat.tokens());
        let prefixes = if settings.is_forgetful { Vec::new() } else { meter::prefixes(&chat) };

        match script(chat).await.spelled_out() {
            Answer::Streamed(parts, ending) => {
                let mut tokens =
                    self.cache.lock().unwrap().charge(input, &prefixes, marks.as_ref());
                tokens.output = parts.iter().map(|part| meter::count(part.text())).sum();
                let dialect = settings.dialect;
                send(wire, &Reply { model, dialect, seal, wants_extras, parts, ending, tokens })
            }
            Answer::Error(status, message) => refuse(wire, &Refusal::new(status, message)),
            Answer::Overflow(window) => refuse(wire, &wire.overflow(input, window)),
            Answer::Raw { status, headers, body } => {
                (StatusCode::from_u16(status).unwrap(), AppendHeaders(headers), body)
                    .into_response()
            }
            Answer::Stall => std::future::pending().await,
            Answer::Text(_) | Answer::Calls(_) | Answer::CutOff(_) => unreachable!("spelled out"),
        }
    }
}

fn admit(
    wire: &dyn Wire,
    headers: HeaderMap,
    body: Bytes,
    settings: Settings,
) -> Result<Request, Refusal> {
    let key = wire.key(&headers).unwrap_or_default().to_owned();
    if !key.starts_with(MODEL_KEY) {
        return Err(Refusal::new(401, format!("Incorrect API key provided: {key}")));
    }
    let mut request = wire.read(&headers, &body, settings.dialect)?;
    request.chat.messages.iter_mut().for_each(ChatMessage::set_notes_aside);
    request.chat = Chat { key, headers, body, ..request.chat };
    match settings.window.filter(|window| request.chat.tokens() > *window) {
        Some(window) => Err(wire.overflow(request.chat.tokens(), window)),
        None => Ok(request),
    }
}

fn refuse(wire: &dyn Wire, refusal: &Refusal) -> Response {
    (StatusCode::from_u16(refusal.status).unwrap(), Json(wire.error_body(refusal))).into_response()
}

fn send(wire: &dyn Wire, reply: &Reply) -> Response {
    let body = match &reply.ending {
        Ending::Cut if reply.parts.is_empty() => Body::empty(),
        Ending::Complete | Ending::Length | Ending::Cut => wire.stream(reply).into(),
        Ending::Error(status, message) => {
            (wire.stream(reply) + &wire.error_event(&Refusal::new(*status, message))).into()
        }
        Ending::Stall => {
            let start = stream::iter([Ok::<_, Infallible>(wire.stream(reply))]);
            Body::from_stream(start.chain(stream::pending()))
        }
    };
    ([("content-type", "text/event-stream")], body).into_response()
}
