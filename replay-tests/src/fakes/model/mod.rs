//! A model server that speaks all three protocols, and refuses what real ones refuse.
//!
//! It shares no code with the adapters, so that a mistake in one cannot hide the same in the other.

mod answer;
mod chat;
mod completions;
mod messages;
mod meter;
mod pairing;
mod responses;
mod server;
mod wire;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use tokio_util::task::AbortOnDropHandle;

pub use self::answer::{Answer, Ending, Part};
pub use self::chat::{Chat, ChatCall, ChatMessage, ChatTool, Protocol};
pub use self::completions::Dialect;
use self::server::Server;
use self::wire::Wire;

pub struct FakeModel {
    pub address: SocketAddr,
    server: Arc<Server>,
    _task: AbortOnDropHandle<()>,
}

impl FakeModel {
    /// The script sees only the requests that are not refused.
    pub async fn start<Script, Answering>(script: Script) -> Self
    where
        Script: Fn(Chat) -> Answering + Clone + Send + Sync + 'static,
        Answering: Future<Output = Answer> + Send + 'static,
    {
        let server = Arc::new(Server::default());
        let route = |wire: &'static dyn Wire| {
            let (server, script) = (server.clone(), script.clone());
            post(async move |headers, body| server.handle(wire, headers, body, script).await)
        };
        let routes = Router::new()
            .route("/v1/chat/completions", route(&completions::Completions))
            .route("/v1/messages", route(&messages::Messages))
            .route("/v1/responses", route(&responses::Responses));
        let (address, _task) = super::serve(routes).await;
        Self { address, server, _task }
    }

    /// A `baseUrl` that serves for every protocol.
    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// From now on, a request of more tokens than this is refused.
    pub fn set_window(&self, tokens: u64) {
        self.server.settings().window = Some(tokens);
    }

    pub fn set_dialect(&self, dialect: Dialect) {
        self.server.settings().dialect = dialect;
    }

    /// It is on at first. Off, no prefix is remembered and no token counts as cached.
    pub fn set_caching(&self, is_on: bool) {
        self.server.settings().is_forgetful = !is_on;
    }
}
