//! The system at the other end of the webhook channel's `deliverTo`.

use std::net::SocketAddr;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use tokio_util::task::AbortOnDropHandle;

pub struct FakeReceiver {
    pub address: SocketAddr,
    _server: AbortOnDropHandle<()>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Delivered {
    /// From the `Idempotency-Key` header.
    #[serde(skip)]
    pub key: String,
    pub account_id: String,
    pub to: String,
    pub thread_id: Option<String>,
    pub text: String,
}

impl FakeReceiver {
    /// `take` gives the status to answer with.
    pub async fn start<Take, Taking>(take: Take) -> Self
    where
        Take: Fn(Delivered) -> Taking + Clone + Send + Sync + 'static,
        Taking: Future<Output = u16> + Send + 'static,
    {
        let receive = async move |headers: HeaderMap, Json(body): Json<Delivered>| {
            let key = headers["idempotency-key"].to_str().unwrap().to_owned();
            StatusCode::from_u16(take(Delivered { key, ..body }).await).unwrap()
        };
        let (address, _server) = super::serve(Router::new().route("/out", post(receive))).await;
        Self { address, _server }
    }
}
