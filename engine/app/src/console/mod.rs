//! The console: a page that shows the log. It gets all of its data over RPC, with a token.

mod links;
mod origin;
mod viewer;

pub(crate) use links::Links;
pub(crate) use origin::is_own_origin;
pub(crate) use viewer::Viewer;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};

/// Nothing comes from elsewhere, no page may frame its buttons, and no text can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "icon.svg",
    "base.css",
    "views.css",
    "main.js",
    "dom.js",
    "format.js",
    "parts.js",
    "rpc.js",
    "sign-in.js",
    "views/operations.js",
    "views/sessions.js",
    "views/throughput.js",
    "views/timeline.js",
    "views/travel.js",
    "views/waiting.js",
    "views/why.js",
];

/// The page's files hold no data, so they take no token.
pub(crate) fn routes(links: Arc<Links>) -> Router {
    Router::new()
        .route("/", get(async || file("index.html")))
        .route("/console/{*name}", get(async |Path(name): Path<String>| file(&name)))
        .route("/console-link/{code}", post(redeem))
        .with_state(links)
}

fn file(name: &str) -> Response {
    let Some((_, text)) = FILES.iter().find(|(known, _)| *known == name) else {
        return (StatusCode::NOT_FOUND, "the console has no such file; open /").into_response();
    };
    let content_type = match name.rsplit_once('.') {
        Some((_, "html")) => "text/html; charset=utf-8",
        Some((_, "css")) => "text/css",
        Some((_, "svg")) => "image/svg+xml",
        _ => "text/javascript",
    };
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, *text).into_response()
}

async fn redeem(State(links): State<Arc<Links>>, Path(code): Path<String>) -> Response {
    match links.redeem(&code) {
        Some(token) => token.expose().to_owned().into_response(),
        None => StatusCode::GONE.into_response(),
    }
}
