//! The Graph API's routes, its authentication, and its way of refusing.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Number, messages};
use crate::fakes::platforms::{Condition, File};

pub(super) struct GraphError {
    pub code: u32,
    pub details: String,
}

pub(super) fn routes(number: Arc<Number>) -> Router {
    Router::new()
        .route("/v26.0/{id}", get(read_object))
        .route("/v26.0/{id}/messages", post(messages::post))
        .route("/whatsapp_business/attachments/{id}", get(download))
        .fallback(async |State(number): State<Arc<Number>>, request: Request| {
            number.violation(2500, format!("Unknown path components: {}", request.uri().path()))
        })
        .layer(middleware::from_fn_with_state(number.clone(), authenticate))
        .with_state(number)
}

async fn authenticate(
    State(number): State<Arc<Number>>,
    request: Request,
    next: Next,
) -> Result<Response, GraphError> {
    let offered = request.headers().get(header::AUTHORIZATION).and_then(|it| it.to_str().ok());
    let token = offered.and_then(|it| it.strip_prefix("Bearer ")).unwrap_or_default();
    match number.stage.condition() {
        Condition::Down => Err(GraphError::new(2, "Service temporarily unavailable")),
        Condition::Revoked => Err(GraphError::new(190, format!("The token {token} has expired"))),
        _ if token != number.token => Err(number.violation(190, "Invalid OAuth access token")),
        _ => Ok(next.run(request).await),
    }
}

async fn read_object(
    State(number): State<Arc<Number>>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Value>, GraphError> {
    if id == number.id {
        return Ok(Json(json!({ "id": id, "display_phone_number": "+1 555-019-9999" })));
    }
    let file = number.state().media.get(&id).cloned().ok_or_else(|| GraphError::no_object(&id))?;
    let (mut media, host) = (describe(&id, &file), headers[header::HOST].to_str().unwrap());
    media["url"] = format!("http://{host}/whatsapp_business/attachments/{id}").into();
    media["file_size"] = file.bytes.len().into();
    media["messaging_product"] = "whatsapp".into();
    Ok(Json(media))
}

async fn download(
    State(number): State<Arc<Number>>,
    Path(id): Path<String>,
) -> Result<Vec<u8>, StatusCode> {
    number.stage.note_download();
    number.state().media.get(&id).map(|file| file.bytes.clone()).ok_or(StatusCode::NOT_FOUND)
}

pub(super) fn describe(id: &str, file: &File) -> Value {
    let mime_type = if file.is_photo { "image/jpeg" } else { "application/octet-stream" };
    let sha256 = const_hex::encode(Sha256::digest(&file.bytes));
    json!({ "id": id, "mime_type": mime_type, "sha256": sha256 })
}

impl Number {
    pub(super) fn violation(&self, code: u32, details: impl Into<String>) -> GraphError {
        let error = GraphError::new(code, details);
        self.stage.note_violation(&error.details);
        error
    }
}

impl GraphError {
    pub fn new(code: u32, details: impl Into<String>) -> Self {
        Self { code, details: details.into() }
    }

    pub fn no_object(id: &str) -> Self {
        Self::new(100, format!("Object with ID '{id}' does not exist"))
    }

    pub fn to_json(&self) -> Value {
        let Self { code, details } = self;
        let mut error = json!({ "code": code, "message": format!("(#{code}) {details}") });
        // Only WhatsApp's own errors have this, and not those of the Graph API around it.
        if *code >= 130_000 {
            error["error_data"] = json!({ "messaging_product": "whatsapp", "details": details });
        }
        error
    }
}

/// Even a rate limit is a 400, and has no `Retry-After`.
impl IntoResponse for GraphError {
    fn into_response(self) -> Response {
        let status = match self.code {
            2 => StatusCode::SERVICE_UNAVAILABLE,
            190 => StatusCode::UNAUTHORIZED,
            _ => StatusCode::BAD_REQUEST,
        };
        let mut error = self.to_json();
        (error["type"], error["fbtrace_id"]) = ("OAuthException".into(), "Az8or2yhqkZf".into());
        (status, Json(json!({ "error": error }))).into_response()
    }
}
