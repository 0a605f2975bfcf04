//! clawtrail as a library, with a tool, a provider and a channel of this program's own.
//!
//! ```sh
//! export SHOP_TOKEN=choose-something-long
//! cargo run --example embed -- /tmp/shop 127.0.0.1:18800
//! curl -H "Authorization: Bearer $SHOP_TOKEN" -d '1 ann two teas' \
//!     http://127.0.0.1:18800/channels/counter/default
//! ```
//!
//! The order lands in `/tmp/shop/orders`, and the reply is printed. Send it again, even after a
//! `kill -9`, and there is still one order.

use std::error::Error;
use std::path::PathBuf;

use clawtrail::config::LoadedConfig;
use clawtrail::schemas::config::{ChannelConfig, Secret};
use clawtrail::schemas::request::Message;
use clawtrail::schemas::step::{ModelError, ModelReply, SendError, Sent, ToolOutput};
use clawtrail::schemas::{Inbound, Peer, PeerKind, ToolDefinition};
use clawtrail::sdk::http::StatusCode;
use clawtrail::sdk::http::request::Parts;
use clawtrail::sdk::{
    Channel, HttpRequest, HttpResponse, Inbox, ModelRequest, Outbound, Platform, Provider,
    SetupError, TokenSink, Tool, ToolInvocation, async_trait, bearer_token, parse_settings,
};
use clawtrail::{Gateway, Settings};
use serde::Deserialize;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

const CONFIG: &str = r#"{
  models: { providers: { shop: { api: "clerk" } } },
  agents: { defaults: { model: "shop/any" } },
  channels: { counter: { token: "${SHOP_TOKEN}", dmPolicy: "open", allowFrom: ["*"] } },
  session: { dmScope: "per-peer" },
  tools: { allow: ["order"] },
}"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, address] = arguments.as_slice() else {
        return Err("usage: embed FOLDER HOST:PORT".into());
    };
    let folder = PathBuf::from(folder);
    let mut terminated = signal(SignalKind::terminate())?;

    let config = LoadedConfig::parse(CONFIG, |name| std::env::var(name).ok())?;
    let gateway = Gateway::builder(Settings::private(folder.join("state")), config)
        .listen(address.parse()?)
        .tool(Order { book: folder.join("orders") })
        .provider("clerk", |_| Ok(Clerk))
        .channel("counter", Counter::new)
        .start()
        .await?;
    println!("open on {}", gateway.address());

    let stop = async {
        tokio::select! {
            _ = terminated.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    Ok(gateway.run_until(stop).await?)
}

/// A tool with side effects: it files an order.
struct Order {
    book: PathBuf,
}

#[derive(Deserialize)]
struct OrderArguments {
    item: String,
}

#[async_trait]
impl Tool for Order {
    fn definition(&self) -> ToolDefinition {
        let properties = json!({ "item": { "type": "string" } });
        ToolDefinition {
            name: "order".into(),
            description: "Order an item.".into(),
            parameters: json!({ "type": "object", "properties": properties, "required": ["item"] }),
        }
    }

    /// So a call that a crash cuts off is never run again.
    fn has_side_effects(&self) -> bool {
        true
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput {
        let OrderArguments { item } = call.parse()?;
        // Filed under the call's key, as a payment service would take it. One call is then one
        // order at most, and after a crash the key tells whether it went through.
        let number = call.idempotency_key;
        let filing = async {
            tokio::fs::create_dir_all(&self.book).await?;
            tokio::fs::write(self.book.join(number), &item).await
        };
        filing.await.map_err(|error| format!("The order was not filed: {error}."))?;
        Ok(format!("Ordered {item} as {number}."))
    }
}

/// A provider. A real one would call a model; this one orders whatever it is told.
struct Clerk;

#[async_trait]
impl Provider for Clerk {
    async fn complete(
        &self,
        request: ModelRequest<'_>,
        _: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError> {
        Ok(match request.latest() {
            Some(Message::User { text, .. }) if request.is_continued => {
                ModelReply::call("order", json!({ "item": text }).to_string())
            }
            Some(Message::Result { text, .. }) => ModelReply::text(text.as_ref()),
            // The gateway wants a summary, to stand in for a long history.
            _ => ModelReply::text("This customer has ordered before."),
        })
    }
}

/// A channel. It takes `<message id> <customer> <text>` by POST, and prints the replies.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Counter {
    token: Secret,
}

impl Counter {
    fn new(config: &ChannelConfig) -> Result<Self, SetupError> {
        parse_settings(config)
    }
}

#[async_trait]
impl Channel for Counter {
    fn platform(&self) -> Platform {
        Platform::default()
    }

    fn screen(&self, head: &Parts) -> Option<HttpResponse> {
        let is_ours = bearer_token(&head.headers).is_some_and(|token| self.token.matches(token));
        (!is_ours).then(|| respond(StatusCode::UNAUTHORIZED, "send the shop's token"))
    }

    async fn receive(&self, request: HttpRequest, inbox: &dyn Inbox) -> HttpResponse {
        let Some(message) = parse_message(request.body()) else {
            return respond(StatusCode::BAD_REQUEST, "send <message id> <customer> <text>");
        };
        // Once this returns, the message is committed. A repeat of its id starts nothing.
        match inbox.submit(message).await {
            Ok(_) => respond(StatusCode::ACCEPTED, "accepted"),
            Err(error) if error.is_retryable() => respond(StatusCode::SERVICE_UNAVAILABLE, error),
            Err(error) => respond(StatusCode::BAD_REQUEST, error),
        }
    }

    async fn send(&self, outbound: Outbound<'_>) -> Result<Sent, SendError> {
        println!("to {}: {}", outbound.address.to, outbound.text);
        Ok(Sent::default())
    }
}

fn parse_message(body: &[u8]) -> Option<Inbound> {
    let (id, rest) = str::from_utf8(body).ok()?.split_once(' ')?;
    let (customer, text) = rest.split_once(' ')?;
    let peer = Peer { kind: PeerKind::Direct, id: customer.parse().ok()? };
    Some(Inbound::new(id.parse().ok()?, peer, text.to_owned()))
}

fn respond(status: StatusCode, message: impl ToString) -> HttpResponse {
    let mut response = HttpResponse::new(json!({ "message": message.to_string() }).to_string());
    *response.status_mut() = status;
    response
}
