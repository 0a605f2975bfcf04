//! The HTTP routes. Only the two probes can be used without a token.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Request, State, WebSocketUpgrade};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::Listener;
use axum::{Extension, Json, Router};
use clawtrail_core::Permission;
use clawtrail_schemas::events::ChannelState;
use clawtrail_schemas::{Account, ChannelId};
use clawtrail_sdk::{Addressee, HttpRequest, HttpResponse, bearer_token};
use futures_util::future::join_all;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::{Shared, hooks, metrics, rpc};
use crate::channels::{AccountInbox, Station};
use crate::plugins::Accounts;

/// Room for the longest message with every character escaped, and the most images in base64.
pub(super) const BODY_BYTES_MAX: usize = 32 * 1024 * 1024;
/// For a request's headers, and again for its body. Longer than clients keep an idle connection.
const SILENCE_MAX: Duration = Duration::from_secs(120);

pub(super) async fn serve(mut listener: TcpListener, shared: Arc<Shared>) {
    let routes = Router::new()
        .route("/healthz", get(async || Json(json!({ "ok": true }))))
        .route("/readyz", get(ready))
        .route("/metrics", get(scrape))
        .route("/rpc", get(upgrade))
        .route("/channels/{channel}/{account}", post(receive).get(receive))
        .fallback(hook_or_nothing)
        .with_state(shared);

    // Not `axum::serve`, which would keep a silent connection for ever.
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(SILENCE_MAX);
    let mut connections = JoinSet::new();
    loop {
        let (socket, peer) = Listener::accept(&mut listener).await;
        let _ = socket.set_nodelay(true);
        let routes = TowerToHyperService::new(routes.clone());
        let service = service_fn(move |mut request: Request<_>| {
            request.extensions_mut().insert(Peer(peer.ip()));
            routes.call(request)
        });
        connections.spawn(http.serve_connection(TokioIo::new(socket), service).with_upgrades());
        while connections.try_join_next().is_some() {}
    }
}

/// The address that a request came from.
#[derive(Clone, Copy)]
struct Peer(IpAddr);

pub(super) struct Refusal(pub StatusCode, pub String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

/// Where hooks are is a setting, which a reload may change.
async fn hook_or_nothing(
    State(shared): State<Arc<Shared>>,
    Extension(Peer(peer)): Extension<Peer>,
    request: Request,
) -> Result<Response, Refusal> {
    let (plugins, path) = (shared.plugins.get(), request.uri().path().to_owned());
    let Some(name) = hooks::named_by(&plugins.hooks, &path) else {
        let known = "try /healthz, /readyz, /metrics, /rpc, POST /channels/<channel>/<accountId>, \
            or POST /hooks/<name> once hooks.enabled is set";
        return Err(Refusal(StatusCode::NOT_FOUND, format!("there is nothing here; {known}")));
    };
    check_origin(&shared, request.headers())?;
    hooks::receive(&shared, &plugins.hooks, name, peer, request).await
}

async fn ready(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let health = shared.health();
    (if health.ok { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(health))
}

async fn scrape(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    check_origin(&shared, &headers)?;
    check_reader(&shared, &headers)?;
    let text = metrics::encode(&shared.status().await);
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text).into_response())
}

fn check_reader(shared: &Arc<Shared>, headers: &HeaderMap) -> Result<(), Refusal> {
    let unknown = |problem: &str| {
        let cure = "send one from `clawtrail tokens add NAME --scope read` as `Authorization: Bearer <token>`";
        Refusal(StatusCode::UNAUTHORIZED, format!("{problem}; {cure}"))
    };
    let token = bearer_token(headers).ok_or_else(|| unknown("this takes a token"))?;
    let caller = rpc::Caller::identify(shared.clone(), token).map_err(|it| unknown(&it.message))?;
    caller.check(Permission::READ).map_err(|it| Refusal(StatusCode::FORBIDDEN, it.message))
}

async fn upgrade(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
    socket: WebSocketUpgrade,
) -> Result<Response, Refusal> {
    check_origin(&shared, &headers)?;
    // The whole read buffer is zeroed before each read, so a small one is faster.
    let socket = socket
        .read_buffer_size(8 * 1024)
        .max_message_size(BODY_BYTES_MAX)
        .max_frame_size(BODY_BYTES_MAX);
    Ok(socket.on_upgrade(|socket| rpc::serve(socket, shared)))
}

async fn receive(
    State(shared): State<Arc<Shared>>,
    Path((channel, account)): Path<(String, String)>,
    request: Request,
) -> Result<Response, Refusal> {
    check_origin(&shared, request.headers())?;
    let plugins = shared.plugins.get();
    let found = channel.parse().ok().and_then(|id: ChannelId| plugins.channels.get_key_value(&id));
    let unknown = || {
        Refusal(
            StatusCode::NOT_FOUND,
            "no such channel is set up; add it to the config's channels".into(),
        )
    };
    let (channel, accounts) = found.ok_or_else(unknown)?;
    let account = account
        .parse()
        .map_err(|error| Refusal(StatusCode::BAD_REQUEST, format!("the account id {error}")))?;
    let station = accounts.get(&account).ok_or_else(|| {
        let problem = "no such account is set up; add it to the channel's accounts, or enable it";
        Refusal(StatusCode::NOT_FOUND, problem.to_owned())
    })?;

    let account = Account { channel: channel.clone(), account_id: account };
    let (head, body) = request.into_parts();
    let mut response = match station.plugin.screen(&head) {
        Some(refusal) => refusal,
        None => {
            let request = read_body(head, body, BODY_BYTES_MAX).await?;
            match &station.plugin.addressees(&request)[..] {
                [] => hand_over(&shared, station, account, request).await?,
                addressees => share_out(&shared, accounts, channel, addressees, request).await?,
            }
        }
    };
    let json = HeaderValue::from_static("application/json");
    response.headers_mut().entry(header::CONTENT_TYPE).or_insert(json);
    Ok(response.into_response())
}

async fn hand_over(
    shared: &Shared,
    station: &Station,
    account: Account,
    request: HttpRequest,
) -> Result<HttpResponse, Refusal> {
    check_running(shared, station, &account).await?;
    let inbox = AccountInbox { account, station, writer: &shared.writer, log: &shared.log };
    Ok(station.plugin.receive(request, &inbox).await)
}

/// Each account takes its share whatever becomes of the others'. The request succeeds only if all do.
async fn share_out(
    shared: &Shared,
    accounts: &Accounts,
    channel: &ChannelId,
    addressees: &[Addressee],
    request: HttpRequest,
) -> Result<HttpResponse, Refusal> {
    let serve = async |Addressee { login, name }: &Addressee| {
        let Some((account_id, station)) = accounts.signed_in_as(*login) else {
            let problem = format!(
                "what came for {name} was not accepted, because no account of {channel} has it; \
                 add one, or have the platform send it elsewhere"
            );
            tracing::warn!("{problem}");
            return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, problem));
        };
        let account = Account { channel: channel.clone(), account_id: account_id.clone() };
        hand_over(shared, station, account, request.clone()).await
    };
    let mut answer = Ok(HttpResponse::default());
    for outcome in join_all(addressees.iter().map(serve)).await {
        if answer.as_ref().is_ok_and(|so_far| so_far.status().is_success()) {
            answer = outcome;
        }
    }
    answer
}

/// The platform keeps what is refused so, and sends it again.
async fn check_running(
    shared: &Shared,
    station: &Station,
    account: &Account,
) -> Result<(), Refusal> {
    if station.platform.login.is_none() {
        return Ok(());
    }
    let account = account.clone();
    let state = shared.writer.peek(move |engine| Some(engine.state().channels.of(&account)?.state));
    match state.await.flatten() {
        Some(ChannelState::Stopped) => {
            let problem = "nothing was accepted, because an operator has stopped this account";
            Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, problem.to_owned()))
        }
        _ => Ok(()),
    }
}

pub(super) async fn read_body(
    head: Parts,
    body: Body,
    bytes_max: usize,
) -> Result<HttpRequest, Refusal> {
    let (status, problem) =
        match tokio::time::timeout(SILENCE_MAX, axum::body::to_bytes(body, bytes_max)).await {
            Ok(Ok(body)) => return Ok(HttpRequest::from_parts(head, body)),
            Ok(Err(_)) => {
                (StatusCode::PAYLOAD_TOO_LARGE, format!("was cut off or over {bytes_max} bytes"))
            }
            Err(_) => (StatusCode::REQUEST_TIMEOUT, "took too long to arrive".to_owned()),
        };
    Err(Refusal(status, format!("nothing was accepted, because the body {problem}")))
}

/// Any web page can make a browser call a local port. Only browsers send `Origin`.
fn check_origin(shared: &Shared, headers: &HeaderMap) -> Result<(), Refusal> {
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
    let matches = |allowed: &String| {
        allowed.trim_end_matches('/').as_bytes().eq_ignore_ascii_case(origin.as_bytes())
    };
    if shared.allowed_origins.get().iter().any(matches) {
        return Ok(());
    }
    let problem =
        "this page may not call the gateway; list its origin in gateway.controlUi.allowedOrigins";
    Err(Refusal(StatusCode::FORBIDDEN, problem.to_owned()))
}
