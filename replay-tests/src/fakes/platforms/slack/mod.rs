//! Slack, for one app in one workspace: Socket Mode, a few methods of the Web API, and files.
//!
//! Slack retries an event three times in five minutes. This retries every 3 s and on each new
//! socket, and never gives up.

mod api;
mod mrkdwn;
mod outbox;
mod post;
mod socket;
mod workspace;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::routing::{any, get};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use self::workspace::{Workspace, direct_channel};
use super::{FakePlatform, Person, Post, Room, Stage, Ticket, Written};

pub struct FakeSlack {
    workspace: Arc<Workspace>,
    address: SocketAddr,
    _server: AbortOnDropHandle<()>,
}

impl FakePlatform for FakeSlack {
    const CHANNEL: &str = "slack";
    const HAS_GROUPS: bool = true;
    const HAS_TYPING: bool = false;
    const HAS_LINE: bool = true;
    const DEDUPLICATES: bool = false;

    async fn start(stage: Arc<Stage>, _hook_url: String) -> Self {
        let workspace = Arc::new(Workspace::new(stage));
        let routes = Router::new()
            .route("/api/{method}", any(api::call))
            .route("/link/", get(socket::upgrade))
            .route("/files-pri/{file}/{name}", get(api::download));
        let (address, _server) = crate::fakes::serve(routes.with_state(workspace.clone())).await;
        Self { workspace, address, _server }
    }

    fn settings(&self) -> Value {
        let Workspace { bot_token, app_token, .. } = &*self.workspace;
        let root = format!("http://{}/api", self.address);
        json!({ "botToken": bot_token, "appToken": app_token, "apiRoot": root })
    }

    fn secrets(&self) -> Vec<String> {
        vec![self.workspace.bot_token.clone(), self.workspace.app_token.clone()]
    }

    fn id_of(person: Person) -> String {
        workspace::user(person)
    }

    fn write(&self, written: Written) -> Ticket {
        self.emit(self.event(written))
    }

    fn press(&self, person: Person, post: &Post, label: &str) {
        let (_, value) = post.buttons.iter().find(|(it, _)| it == label).expect("no such button");
        let message = self.message_of(post);
        let action =
            json!({ "type": "button", "value": value, "action_ts": self.workspace.stamp() });
        let payload = json!({
            "type": "block_actions",
            "team": { "id": self.team() },
            "user": { "id": Self::id_of(person) },
            "channel": { "id": message["channel"] },
            "message": message,
            "actions": [action],
        });
        self.workspace.outbox().add("interactive", vec![payload]);
    }

    fn repeat(&self, ticket: Ticket) {
        self.workspace.outbox().repeat(ticket);
    }

    fn is_acknowledged(&self, ticket: Ticket) -> Option<bool> {
        Some(self.workspace.outbox().is_acknowledged(ticket))
    }
}

/// For what only Slack does.
impl FakeSlack {
    pub fn team(&self) -> &str {
        &self.workspace.team
    }

    /// Where [`Room::Group`] and [`Room::Thread`] are.
    pub fn channel(&self) -> &str {
        &self.workspace.channel
    }

    /// Its id looks like a channel's, and what is posted there is in [`Room::Group`] too.
    pub fn group_dm(&self) -> &str {
        &self.workspace.group_dm
    }

    /// The `message` event for it, which a test may change before it is [emitted](Self::emit).
    pub fn event(&self, Written { by, room, text, mentions_bot, file }: Written) -> Value {
        let mention = if mentions_bot { self.mention() + " " } else { String::new() };
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let mut event = json!({
            "type": "message",
            "user": Self::id_of(by),
            "text": mention + &text,
            "ts": self.workspace.stamp(),
            "channel": self.channel_of(room),
            "channel_type": if matches!(room, Room::Direct(_)) { "im" } else { "channel" },
        });
        if room == Room::Thread {
            let opening = &self.workspace.history()[0];
            event["thread_ts"] = opening["ts"].clone();
            event["parent_user_id"] = opening["user"].clone();
        }
        if let Some(file) = file {
            event["subtype"] = "file_share".into();
            event["files"] = json!([self.workspace.keep(file, self.address)]);
        }
        event
    }

    /// A mention outside a direct chat comes twice, and first in the form that says less.
    pub fn emit(&self, event: Value) -> Ticket {
        let is_mention = event["text"].as_str().is_some_and(|it| it.contains(&self.mention()));
        let twin = (is_mention && event["channel_type"] != "im").then(|| {
            let mut twin = event.clone();
            twin["type"] = "app_mention".into();
            twin.as_object_mut().unwrap().remove("channel_type");
            twin
        });
        let callbacks = twin.into_iter().chain([event]).map(|it| self.workspace.callback(it));
        self.workspace.outbox().add("events_api", callbacks.collect())
    }

    /// Types a slash command, such as `/clawtrail new`.
    pub fn command(&self, person: Person, room: Room, typed: &str) -> Ticket {
        let (command, text) = typed.split_once(' ').unwrap_or((typed, ""));
        let payload = json!({
            "team_id": self.team(),
            "channel_id": self.channel_of(room),
            "user_id": Self::id_of(person),
            "command": command,
            "text": text,
            "trigger_id": self.workspace.stamp(),
        });
        self.workspace.outbox().add("slash_commands", vec![payload])
    }

    /// As Slack keeps it, with its `channel`, `ts` and `user`.
    pub fn message_of(&self, post: &Post) -> Value {
        self.workspace.message_of(post)
    }

    /// Sends `disconnect` on the socket in use. After a warning or a request to refresh, what is
    /// written next still comes on that socket, which is closed once it has been acknowledged.
    pub fn disconnect(&self, reason: &'static str) {
        self.workspace.outbox().disconnect(reason);
    }

    /// Which socket it was last sent on, counting from 1.
    pub fn socket_of(&self, ticket: Ticket) -> Option<usize> {
        self.workspace.outbox().socket_of(ticket)
    }

    /// How many pings the app has sent, and how many of ours it has answered.
    pub fn pings(&self) -> (usize, usize) {
        let outbox = self.workspace.outbox();
        (outbox.pings, outbox.pongs)
    }

    fn mention(&self) -> String {
        format!("<@{}>", self.workspace.bot)
    }

    fn channel_of(&self, room: Room) -> String {
        match room {
            Room::Direct(person) => direct_channel(person),
            Room::Group | Room::Thread => self.channel().to_owned(),
        }
    }
}
