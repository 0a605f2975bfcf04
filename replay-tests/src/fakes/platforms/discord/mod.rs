//! Discord: one bot, in one guild that has a channel and a thread.

mod gateway;
mod markdown;
mod messages;
mod objects;
mod rest;
mod world;

pub use gateway::Order;
pub use objects::Ids;
pub use world::{Knobs, Tally};

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::routing::get;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use self::objects::{person_id, snowflake};
use self::world::{PendingPress, World};
use super::{FakePlatform, Person, Post, Stage, Ticket, Written};

pub struct FakeDiscord {
    world: Arc<World>,
    _server: AbortOnDropHandle<()>,
}

impl FakeDiscord {
    pub fn ids(&self) -> &Ids {
        &self.world.ids
    }

    pub fn adjust(&self, change: impl FnOnce(&mut Knobs)) {
        change(&mut self.world.books().knobs)
    }

    pub fn tally(&self) -> Tally {
        self.world.books().tally.clone()
    }

    /// For the sockets that are open now.
    pub fn order(&self, order: Order) {
        let _ = self.world.orders.send(order);
    }

    /// As Discord does a few minutes after a connection is lost.
    pub fn expire_sessions(&self) {
        self.world.books().sessions.clear();
    }

    /// The data of its `MESSAGE_CREATE`, for a test to change and then dispatch.
    pub fn compose(&self, written: Written) -> Value {
        let Written { by, room, text, mentions_bot, file } = written;
        let (ids, id) = (self.ids(), snowflake());
        let mut message = ids.message(&id, room, objects::user(by), &text);
        if mentions_bot {
            message["content"] = format!("<@{}> {text}", ids.bot).into();
            message["mentions"] = json!([ids.bot_user()]);
        }
        if message["guild_id"].is_string() {
            message["member"] = self.world.member(by);
        }
        if let Some(file) = file {
            let url = format!("http://{}/attachments/{id}/{}", self.world.address(), file.name);
            message["attachments"] = json!([{
                "id": id, "filename": file.name, "size": file.bytes.len(),
                "url": format!("{url}?{}", rest::SIGNATURE), "proxy_url": url,
            }]);
            self.world.books().files.insert(id, file.bytes);
        }
        message
    }

    pub fn dispatch(&self, event: &str, data: Value) {
        self.world.dispatch(event, data);
    }
}

impl FakePlatform for FakeDiscord {
    const CHANNEL: &str = "discord";
    const HAS_GROUPS: bool = true;
    const HAS_TYPING: bool = true;
    const HAS_LINE: bool = true;
    const DEDUPLICATES: bool = true;

    async fn start(stage: Arc<Stage>, _hook_url: String) -> Self {
        let world = Arc::new(World::new(stage));
        let routes = Router::new()
            .route("/gateway", get(gateway::upgrade))
            .route("/resume", get(gateway::upgrade))
            .route("/attachments/{id}/{name}", get(rest::attachment))
            .fallback(rest::answer);
        let (address, server) = crate::fakes::serve(routes.with_state(world.clone())).await;
        world.address.set(address).unwrap();
        Self { world, _server: server }
    }

    fn settings(&self) -> Value {
        let api_root = format!("http://{}/api/v10", self.world.address());
        json!({ "token": self.ids().token, "apiRoot": api_root })
    }

    fn secrets(&self) -> Vec<String> {
        let presses = self.world.books().presses.keys().cloned().collect();
        [vec![self.ids().token.clone()], presses].concat()
    }

    fn id_of(person: Person) -> String {
        person_id(person)
    }

    /// Only a session keeps it: with none, it is lost.
    fn write(&self, written: Written) -> Ticket {
        let message = self.compose(written);
        self.dispatch("MESSAGE_CREATE", message.clone());
        let mut books = self.world.books();
        books.written.push(message);
        Ticket(books.written.len() - 1)
    }

    fn press(&self, person: Person, post: &Post, label: &str) {
        let (_, command) = post.buttons.iter().find(|(shown, _)| shown == label).unwrap();
        let (ids, id) = (self.ids(), snowflake());
        let (token, channel) = (format!("interaction-{}", snowflake()), ids.channel(post.room));
        let mut press = json!({
            "id": id, "application_id": ids.bot, "type": 3, "token": token, "version": 1,
            "channel_id": channel["id"], "channel": channel, "locale": "en-GB",
            "app_permissions": "0", "entitlements": [], "authorizing_integration_owners": {},
            "data": { "component_type": 2, "custom_id": command },
            "message": ids.message(&snowflake(), post.room, ids.bot_user(), &post.shown),
        });
        if channel["guild_id"].is_string() {
            (press["guild_id"], press["member"]) = (json!(ids.guild), self.world.member(person));
            press["member"]["user"] = objects::user(person);
        } else {
            press["user"] = objects::user(person);
        }
        let pending = PendingPress { id, at: Instant::now(), is_answered: false };
        self.world.books().presses.insert(token, pending);
        self.dispatch("INTERACTION_CREATE", press);
    }

    fn repeat(&self, ticket: Ticket) {
        let message = self.world.books().written[ticket.0].clone();
        self.dispatch("MESSAGE_CREATE", message);
    }

    fn is_acknowledged(&self, _ticket: Ticket) -> Option<bool> {
        None
    }
}
