//! The Web API, and the host of files.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, RawQuery, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use serde_json::{Value, json};

use super::post;
use super::workspace::Workspace;
use crate::fakes::platforms::Condition;

const SIGN_IN_PAGE: &str =
    r#"<!DOCTYPE html><html><link href="https://a.slack-edge.com/style.css">Sign in</html>"#;

pub enum Refusal {
    /// For what an app cannot know beforehand.
    Error(&'static str),
    /// For what it should never have sent, and why.
    Violation(&'static str, String),
    RateLimited(Duration),
}

pub async fn call(
    State(workspace): State<Arc<Workspace>>,
    Path(method): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: String,
) -> Response {
    match workspace.stage.condition() {
        Condition::Down => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
        Condition::Revoked => {
            let messages = [format!("{} is revoked", header(&headers, AUTHORIZATION))];
            let details = json!({ "messages": messages });
            let answer =
                json!({ "ok": false, "error": "invalid_auth", "response_metadata": details });
            return Json(answer).into_response();
        }
        Condition::Up | Condition::Silent => {}
    }
    let arguments = match header(&headers, CONTENT_TYPE).starts_with("application/json") {
        true if matches!(&*method, "chat.postMessage" | "conversations.open") => {
            serde_json::from_str(&body).unwrap_or_default()
        }
        // Methods that only read ignore a body of JSON.
        true => form(&query.unwrap_or_default()),
        false => form(&format!("{}&{body}", query.unwrap_or_default())),
    };
    let failure = |code| Json(json!({ "ok": false, "error": code }));
    match answer(&workspace, &method, &headers, &arguments).await {
        Ok(mut answer) => {
            answer["ok"] = true.into();
            Json(answer).into_response()
        }
        Err(Refusal::Error(code)) => failure(code).into_response(),
        Err(Refusal::Violation(code, why)) => {
            workspace.stage.note_violation(format!("{method}: {why}"));
            failure(code).into_response()
        }
        Err(Refusal::RateLimited(wait)) => {
            let wait = [(RETRY_AFTER, wait.as_secs_f64().ceil().to_string())];
            (StatusCode::TOO_MANY_REQUESTS, wait, failure("ratelimited")).into_response()
        }
    }
}

async fn answer(
    workspace: &Workspace,
    method: &str,
    headers: &HeaderMap,
    arguments: &Value,
) -> Result<Value, Refusal> {
    authenticate(workspace, headers, method == "apps.connections.open")?;
    let channel = || {
        let no_channel = || Refusal::Violation("invalid_arguments", "no channel".to_owned());
        let id = arguments["channel"].as_str().ok_or_else(no_channel)?;
        if id.starts_with('U') {
            let why = "a user's id may lead to their chat with Slack, and not the app's";
            return Err(Refusal::Violation("channel_not_found", why.to_owned()));
        }
        workspace.find(id).ok_or(Refusal::Error("channel_not_found"))
    };
    match method {
        "auth.test" => {
            Ok(json!({ "user": "claw", "user_id": workspace.bot, "team_id": workspace.team }))
        }
        "apps.connections.open" => {
            let ticket = workspace.stamp();
            workspace.outbox().socket_tickets.insert(ticket.clone());
            Ok(json!({ "url": format!("ws://{}/link/?ticket={ticket}", header(headers, HOST)) }))
        }
        "conversations.info" => {
            let (id, _) = channel()?;
            let (is_im, is_mpim) = (id.starts_with('D'), id == workspace.group_dm);
            Ok(json!({ "channel": { "id": id, "is_im": is_im, "is_mpim": is_mpim } }))
        }
        "conversations.open" => {
            let id = workspace.open_direct(arguments["users"].as_str().unwrap_or_default());
            Ok(json!({ "channel": { "id": id.ok_or(Refusal::Error("user_not_found"))? } }))
        }
        "conversations.replies" => {
            let ((id, _), history) = (channel()?, workspace.history());
            let opening =
                history.iter().find(|it| it["channel"] == id && it["ts"] == arguments["ts"]);
            Ok(json!({ "messages": [opening.ok_or(Refusal::Error("thread_not_found"))?] }))
        }
        "chat.postMessage" => post::post_message(workspace, channel()?, arguments).await,
        _ => Err(Refusal::Violation("unknown_method", "there is no such method".to_owned())),
    }
}

fn authenticate(workspace: &Workspace, headers: &HeaderMap, as_app: bool) -> Result<(), Refusal> {
    let token = header(headers, AUTHORIZATION).strip_prefix("Bearer ");
    let token = token.ok_or_else(|| Refusal::Violation("not_authed", "no token".to_owned()))?;
    match (token == workspace.app_token, token == workspace.bot_token) {
        (false, false) => Err(Refusal::Error("invalid_auth")),
        (is_apps, _) if is_apps != as_app => Err(Refusal::Error("not_allowed_token_type")),
        _ => Ok(()),
    }
}

/// Whoever may not have the file gets a page to sign in on, with a 200.
pub async fn download(
    State(workspace): State<Arc<Workspace>>,
    Path((id, _name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    workspace.stage.note_download();
    let may_read = authenticate(&workspace, &headers, false).is_ok();
    let file = workspace.files.lock().unwrap().get(&id).cloned().filter(|_| may_read);
    match (workspace.stage.condition(), file) {
        (Condition::Down, _) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        (Condition::Revoked, _) | (_, None) => Html(SIGN_IN_PAGE).into_response(),
        (_, Some(bytes)) => bytes.into_response(),
    }
}

fn header(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// In a form, `blocks` is JSON within a string.
fn form(encoded: &str) -> Value {
    let mut url = reqwest::Url::parse("form:").unwrap();
    url.set_query(Some(encoded));
    let decoded = url.query_pairs().map(|(name, text)| match &*name {
        "blocks" | "link_names" => (name, serde_json::from_str(&text).unwrap_or_default()),
        _ => (name, Value::from(text)),
    });
    decoded.collect()
}
