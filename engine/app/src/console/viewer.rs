//! Serving the console with no gateway. It answers the queries, and has no way to act.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response as HttpResponse};
use axum::routing::get;
use clawtrail_schemas::config::Secret;
use clawtrail_schemas::events::TokenScope;
use clawtrail_schemas::rpc::{ConnectParams, Hello, Request, Response};
use clawtrail_schemas::{ExternalId, TokenName, to_json};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Links, is_own_origin};
use crate::history::History;
use crate::operations::{Noun, Query, Report};

const FRAME_BYTES_MAX: usize = 16 * 1024;
const HANDSHAKE_WAIT: Duration = Duration::from_secs(15);

type Call = Request<Option<Value>>;

pub(crate) struct Viewer<H> {
    pub history: H,
    pub token: Secret,
}

impl<H: History + Send + 'static> Viewer<H> {
    pub fn routes(self, links: Arc<Links>) -> Router {
        let rpc = Router::new().route("/rpc", get(Self::upgrade)).with_state(Arc::new(self));
        rpc.merge(super::routes(links))
    }

    async fn upgrade(
        State(viewer): State<Arc<Self>>,
        headers: HeaderMap,
        socket: WebSocketUpgrade,
    ) -> HttpResponse {
        if !is_own_origin(&headers) {
            let problem = "only the console may connect here; open it by address or as localhost";
            return (StatusCode::FORBIDDEN, problem).into_response();
        }
        let socket = socket.max_message_size(FRAME_BYTES_MAX).max_frame_size(FRAME_BYTES_MAX);
        socket.on_upgrade(async move |socket| _ = viewer.serve(socket).await)
    }

    async fn serve(&self, mut socket: WebSocket) -> Option<()> {
        let first = timeout(HANDSHAKE_WAIT, next_call(&mut socket)).await.ok()??;
        let hello = self.greet(first.params);
        socket.send(frame(first.id, &hello)).await.ok().and(hello.ok())?;
        loop {
            let Call { id, method, params } = next_call(&mut socket).await?;
            socket.send(frame(id, &self.answer(&method, params).await)).await.ok()?;
        }
    }

    fn greet(&self, params: Option<Value>) -> Result<Hello, String> {
        let params = serde_json::from_value::<ConnectParams>(params.unwrap_or_default());
        if !params.is_ok_and(|params| self.token.matches(&params.auth.token)) {
            return Err("that is not the token which `clawtrail console` printed".to_owned());
        }
        Ok(Hello {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            name: TokenName::OPERATOR,
            scopes: [TokenScope::Read].into(),
            methods: Query::METHODS.iter().map(|name| (*name).to_owned()).collect(),
            max_frame_bytes: FRAME_BYTES_MAX,
        })
    }

    async fn answer(&self, method: &str, params: Option<Value>) -> Result<Report, String> {
        if !Query::METHODS.contains(&method) {
            return Err(
                "nothing was done, as this takes a gateway; run `clawtrail serve`".to_owned()
            );
        }
        let query = serde_json::from_value::<Query>(json!({ method: params.unwrap_or(json!({})) }));
        let query = query.map_err(|error| error.to_string())?;
        query.answer(&self.history).await.map_err(|error| error.to_string())
    }
}

/// `None` at the end, and at anything that is no request.
async fn next_call(socket: &mut WebSocket) -> Option<Call> {
    loop {
        if let Message::Text(text) = socket.recv().await?.ok()? {
            return serde_json::from_str(&text).ok();
        }
    }
}

fn frame(id: ExternalId, outcome: &Result<impl Serialize, String>) -> Message {
    let (result, error) = (outcome.as_ref().ok(), outcome.as_ref().err().cloned());
    Message::text(to_json(&Response { id, ok: error.is_none(), result, error, retryable: false }))
}
