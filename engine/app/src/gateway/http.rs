//! The HTTP routes. Only the two probes and the console's files can be used without a token.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Request, State, WebSocketUpgrade};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use clawtrail_core::Permission;
use clawtrail_schemas::config::ControlUi;
use clawtrail_schemas::events::ChannelState;
use clawtrail_schemas::{Account, ChannelId};
use clawtrail_sdk::{Addressee, HttpRequest, HttpResponse, bearer_token};
use futures_util::future::join_all;
use serde_json::json;

use super::limits::BODY_BYTES_MAX;
use super::listen::Peer;
use super::{Shared, body, hooks, metrics, rpc};
use crate::channels::{AccountInbox, Station};
use crate::console;
use crate::plugins::Accounts;

pub(super) const TOO_MANY_FAILURES: &str =
    "too many wrong tokens have come from this address; mend the token and wait";

pub(super) const CONSOLE_IS_OFF: &str = "the console is off; set gateway.controlUi.enabled to true";

pub(super) fn routes(shared: Arc<Shared>) -> Router {
    let switch = middleware::map_request_with_state(shared.clone(), if_console_is_on);
    let console = console::routes(shared.links.clone()).route_layer(switch);
    Router::new()
        .route("/healthz", get(async || Json(json!({ "ok": true }))))
        .route("/readyz", get(ready))
        .route("/metrics", get(scrape))
        .route("/rpc", get(upgrade))
        .route("/channels/{channel}/{account}", post(receive).get(receive))
        .fallback(hook_or_nothing)
        .with_state(shared)
        .merge(console)
}

async fn if_console_is_on(
    State(shared): State<Arc<Shared>>,
    request: Request,
) -> Result<Request, Refusal> {
    let refusal = || Refusal(StatusCode::NOT_FOUND, CONSOLE_IS_OFF.to_owned());
    shared.control_ui.get().enabled.then_some(request).ok_or_else(refusal)
}

pub(super) fn too_many(wait: Duration, why: &str) -> Response {
    let refusal =
        Refusal(StatusCode::TOO_MANY_REQUESTS, format!("nothing was accepted, because {why}"));
    ([(header::RETRY_AFTER, wait.as_secs().max(1).to_string())], refusal).into_response()
}

pub(super) struct Refusal(pub StatusCode, pub String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

/// Where hooks are is a setting, which a reload may change.
async fn hook_or_nothing(
    State(shared): State<Arc<Shared>>,
    Extension(peer): Extension<Peer>,
    request: Request,
) -> Result<Response, Refusal> {
    let (plugins, path) = (shared.plugins.get(), request.uri().path().to_owned());
    let Some(name) = hooks::named_by(&plugins.hooks, &path) else {
        let known = "try / (the console), /healthz, /readyz, /metrics, /rpc, POST /channels/<channel>/<accountId>, \
            or POST /hooks/<name> once hooks.enabled is set";
        return Err(Refusal(StatusCode::NOT_FOUND, format!("there is nothing here; {known}")));
    };
    check_origin(&shared, request.headers())?;
    hooks::receive(&shared, &plugins.hooks, name, peer.address, request).await
}

async fn ready(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let health = shared.health();
    (if health.ok { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(health))
}

async fn scrape(
    State(shared): State<Arc<Shared>>,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    check_origin(&shared, &headers)?;
    let checked = check_reader(&shared, &headers);
    let is_known = !matches!(checked, Err(Refusal(StatusCode::UNAUTHORIZED, _)));
    if let Some(wait) = shared.login_failures.judge(peer.address, is_known) {
        return Ok(too_many(wait, TOO_MANY_FAILURES));
    }
    checked?;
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
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    socket: WebSocketUpgrade,
) -> Result<Response, Refusal> {
    check_origin(&shared, &headers)?;
    // The whole read buffer is zeroed before each read, so a small one is faster.
    let socket = socket
        .read_buffer_size(8 * 1024)
        .max_message_size(BODY_BYTES_MAX)
        .max_frame_size(BODY_BYTES_MAX);
    Ok(socket.on_upgrade(|socket| rpc::serve(socket, shared, peer)))
}

async fn receive(
    State(shared): State<Arc<Shared>>,
    Path((channel, account)): Path<(String, String)>,
    Extension(peer): Extension<Peer>,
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
    let refusal = station.plugin.screen(&head);
    let is_known = refusal.as_ref().is_none_or(|it| it.status() != StatusCode::UNAUTHORIZED);
    if let Some(wait) = shared.channel_failures.judge(peer.address, is_known) {
        return Ok(too_many(wait, TOO_MANY_FAILURES));
    }
    let mut response = match refusal {
        Some(refusal) => refusal,
        None => {
            let (request, _share) = body::read(&shared.budget, head, body, BODY_BYTES_MAX).await?;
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
            let problem = "nothing was accepted, because an operator has stopped this account; send it again after `clawtrail channels start`";
            Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, problem.to_owned()))
        }
        _ => Ok(()),
    }
}

/// Any web page can make a browser call a local port. Only browsers send `Origin`.
fn check_origin(shared: &Shared, headers: &HeaderMap) -> Result<(), Refusal> {
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
    let matches = |allowed: &String| {
        allowed.trim_end_matches('/').as_bytes().eq_ignore_ascii_case(origin.as_bytes())
    };
    let ControlUi { enabled, allowed_origins } = &*shared.control_ui.get();
    if (*enabled && console::is_own_origin(headers)) || allowed_origins.iter().any(matches) {
        return Ok(());
    }
    let problem =
        "this page may not call the gateway; list its origin in gateway.controlUi.allowedOrigins";
    Err(Refusal(StatusCode::FORBIDDEN, problem.to_owned()))
}
