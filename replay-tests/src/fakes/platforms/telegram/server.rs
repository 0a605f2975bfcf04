//! The routes, the token, and the form of an answer.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::super::Condition;
use super::{Bot, send, updates};

pub(super) type Answer = Result<Value, Refusal>;

pub(super) struct Refusal {
    code: u16,
    description: String,
    parameters: Option<Value>,
}

impl Refusal {
    pub fn new(code: u16, description: impl Into<String>) -> Self {
        Self { code, description: description.into(), parameters: None }
    }

    pub fn bad_request(why: &str) -> Self {
        Self::new(400, format!("Bad Request: {why}"))
    }

    pub fn with(self, parameters: Value) -> Self {
        Self { parameters: Some(parameters), ..self }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self { code, description, parameters } = self;
        let mut body = json!({ "ok": false, "error_code": code, "description": description });
        if let Some(parameters) = parameters {
            body["parameters"] = parameters;
        }
        (StatusCode::from_u16(code).unwrap(), Json(body)).into_response()
    }
}

impl Bot {
    /// For a refusal that a correct client never meets.
    pub(super) fn violation(&self, refusal: Refusal) -> Refusal {
        self.stage.note_violation(&refusal.description);
        refusal
    }

    pub(super) fn check_condition(&self) -> Result<(), Refusal> {
        match self.stage.condition() {
            Condition::Up | Condition::Silent => Ok(()),
            Condition::Down => Err(Refusal::new(503, "Service Unavailable")),
            Condition::Revoked => Err(Refusal::new(401, format!("Unauthorized: {}", self.token()))),
        }
    }

    fn admit(&self, token: &str) -> Result<(), Refusal> {
        self.check_condition()?;
        if token != self.token() {
            return Err(self.violation(Refusal::new(401, "Unauthorized")));
        }
        Ok(())
    }
}

pub(super) fn routes(bot: Arc<Bot>) -> Router {
    Router::new()
        .route("/bot{token}/{method}", any(call))
        .route("/file/bot{token}/documents/{id}", get(download))
        .with_state(bot)
}

async fn call(
    State(bot): State<Arc<Bot>>,
    Path((token, method)): Path<(String, String)>,
    body: Bytes,
) -> Result<Json<Value>, Refusal> {
    bot.admit(&token)?;
    let arguments: Value = serde_json::from_slice(&body).unwrap_or_default();
    bot.ledger().calls.push((method.clone(), arguments.clone()));
    let result = match method.as_str() {
        "getMe" => Ok(me(&bot)),
        "getUpdates" => updates::poll(&bot, &arguments).await,
        "setWebhook" => updates::set_webhook(&bot, &arguments),
        "deleteWebhook" => Ok(updates::replace_webhook(&bot, None, &arguments)),
        "sendMessage" => send::message(&bot, &arguments).await,
        "sendChatAction" => send::action(&bot, &arguments),
        "answerCallbackQuery" => answer_press(&bot, &arguments),
        "getFile" => find_file(&bot, &arguments),
        _ => Err(bot.violation(Refusal::new(404, "Not Found"))),
    };
    Ok(Json(json!({ "ok": true, "result": result? })))
}

fn me(bot: &Bot) -> Value {
    let mut me = bot.user();
    (me["can_join_groups"], me["has_topics_enabled"]) = (true.into(), true.into());
    me
}

fn answer_press(bot: &Bot, arguments: &Value) -> Answer {
    let presses = &mut bot.ledger().unanswered_presses;
    let index = presses.iter().position(|id| arguments["callback_query_id"] == *id);
    let too_old = "query is too old and response timeout expired or query ID is invalid";
    presses.remove(index.ok_or_else(|| Refusal::bad_request(too_old))?);
    Ok(true.into())
}

fn find_file(bot: &Bot, arguments: &Value) -> Answer {
    let id = arguments["file_id"].as_str().unwrap_or_default();
    let bytes = bot.ledger().files.get(id).map(Vec::len);
    let bytes = bytes.ok_or_else(|| bot.violation(Refusal::bad_request("invalid file_id")))?;
    let path = format!("documents/{id}");
    Ok(json!({ "file_id": id, "file_unique_id": id, "file_size": bytes, "file_path": path }))
}

async fn download(
    State(bot): State<Arc<Bot>>,
    Path((token, id)): Path<(String, String)>,
) -> Result<Vec<u8>, Refusal> {
    bot.admit(&token)?;
    bot.stage.note_download();
    let bytes = bot.ledger().files.get(&id).cloned();
    bytes.ok_or_else(|| bot.violation(Refusal::new(404, "Not Found")))
}
