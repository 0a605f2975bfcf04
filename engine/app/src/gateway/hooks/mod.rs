//! The routes under `hooks.path`.

mod request;
mod template;

use std::net::IpAddr;
use std::time::Duration;

use axum::Json;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use clawtrail_core::Command;
use clawtrail_schemas::config::Hooks;
use clawtrail_schemas::events::HookRefusal;
use clawtrail_sdk::{Accepted, SubmitError, bearer_token};
use serde_json::json;

use super::http::{Refusal, TOO_MANY_FAILURES, too_many};
use super::{Shared, body};

const TOKEN_HEADER: &str = "x-openclaw-token";
/// For a caller who is told that too much is waiting.
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// The name of the hook that this path is for, if hooks are on.
pub(super) fn named_by<'a>(hooks: &Hooks, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix('/')?.strip_prefix(hooks.path.trim().trim_matches('/'))?;
    (hooks.enabled && (rest.is_empty() || rest.starts_with('/'))).then(|| rest.trim_matches('/'))
}

pub(super) async fn receive(
    shared: &Shared,
    hooks: &Hooks,
    name: &str,
    peer: IpAddr,
    request: Request,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    if let Some(wait) = shared.hook_failures.wait_of(peer) {
        return Ok(too_many(wait, TOO_MANY_FAILURES));
    }
    check_token(hooks, &head).inspect_err(|_| shared.hook_failures.note_failure(peer))?;
    if head.method != Method::POST {
        let refusal =
            Refusal(StatusCode::METHOD_NOT_ALLOWED, "nothing was accepted; use POST".into());
        return Ok(([(header::ALLOW, "POST")], refusal).into_response());
    }
    let bytes_max = hooks.max_body_bytes.get() as usize;
    let (request, _share) = body::read(&shared.budget, head, body, bytes_max).await?;
    let hook = request::read(hooks, name, &request)?;
    let status = |error: &SubmitError| match error {
        SubmitError::TooLong => StatusCode::PAYLOAD_TOO_LARGE,
        SubmitError::Unconfirmed(_) => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::BAD_REQUEST,
    };
    match shared.writer.ask(Command::Hook(hook.into())).await {
        Ok(accepted) => Ok(answer(shared, accepted).await),
        Err(SubmitError::Dropped { .. } | SubmitError::Busy) => {
            Ok(too_many(RETRY_AFTER, &HookRefusal::QueueFull.to_string()))
        }
        Err(error) => Err(Refusal(status(&error), error.to_string())),
    }
}

fn check_token(hooks: &Hooks, head: &Parts) -> Result<(), Refusal> {
    let cure = "send hooks.token as `Authorization: Bearer <token>`";
    if template::query(&head.uri).any(|(name, _)| name == "token") {
        let problem =
            format!("nothing was accepted, because proxies log a token in the address; {cure}");
        return Err(Refusal(StatusCode::BAD_REQUEST, problem));
    }
    let own_header = head.headers.get(TOKEN_HEADER).and_then(|value| value.to_str().ok());
    let mut offered = bearer_token(&head.headers).into_iter().chain(own_header);
    match &hooks.token {
        Some(token) if offered.any(|offered| token.matches(offered.trim())) => Ok(()),
        _ => Err(Refusal(StatusCode::UNAUTHORIZED, format!("the request was not read; {cure}"))),
    }
}

async fn answer(shared: &Shared, Accepted { seq, duplicate }: Accepted) -> Response {
    // It is accepted even if it cannot be read back, and a failure would have it sent again.
    let record = shared.log.event(seq).await.ok().flatten().map(|event| event.record);
    let (run_id, session) = record.map(|it| (it.id, it.session)).unzip();
    let answer = json!({ "ok": true, "runId": run_id, "sessionKey": session, "seq": seq, "duplicate": duplicate });
    Json(answer).into_response()
}
