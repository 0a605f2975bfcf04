//! The gateway socket: hello, heartbeats, and sessions that can be resumed.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::time::{Duration, Instant};

use super::objects::snowflake;
use super::world::{GUILDS, MESSAGE_CONTENT, Session, World};
use crate::fakes::platforms::Condition;

const FRAME_BYTES_MAX: usize = 4096;
const FRAMES_PER_MINUTE_MAX: usize = 120;

/// What a test can have a socket do.
#[derive(Debug, Clone)]
pub enum Order {
    Send(String),
    Close(u16),
    IgnoreHeartbeats,
}

struct Client {
    world: Arc<World>,
    session: Option<String>,
    /// The sequence of the last event that it was sent.
    sent: usize,
    outbox: Vec<String>,
    heard_at: Vec<Instant>,
    ignores_heartbeats: bool,
}

/// The error is the code to close with.
type Outcome = Result<(), u16>;

pub(super) async fn upgrade(
    State(world): State<Arc<World>>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Response {
    let is_gone = uri.path() == "/resume" && !world.books().knobs.is_resume_server_up;
    if is_gone || world.stage.condition() == Condition::Down {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    if uri.query() != Some("v=10&encoding=json") {
        world.stage.note_violation(format!("no version or encoding in {uri}"));
        return StatusCode::BAD_REQUEST.into_response();
    }
    upgrade.on_upgrade(async |mut socket| {
        let _line = world.stage.open_line();
        let (session, sent, outbox, heard_at) = Default::default();
        let mut client =
            Client { world, session, sent, outbox, heard_at, ignores_heartbeats: false };
        if let Err(code) = client.serve(&mut socket).await {
            let _ = socket.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await;
            client.wait_for_close(&mut socket).await;
        }
    })
}

impl Client {
    async fn serve(&mut self, socket: &mut WebSocket) -> Outcome {
        let world = self.world.clone();
        let (mut orders, mut news) = (world.orders.subscribe(), world.news.subscribe());
        let interval = world.books().knobs.heartbeat_interval_ms;
        self.say(10, json!({ "heartbeat_interval": interval }));
        loop {
            self.collect_events();
            match world.stage.condition() {
                Condition::Up => {}
                Condition::Down => return Ok(()),
                Condition::Revoked => return Err(4004),
                Condition::Silent => return self.stay_silent(socket).await,
            }
            for frame in std::mem::take(&mut self.outbox) {
                let _ = socket.send(Message::text(frame)).await;
            }
            tokio::select! {
                _ = news.changed() => {}
                _ = world.stage.until(|condition| condition != Condition::Up) => {}
                Ok(order) = orders.recv() => match order {
                    Order::Send(frame) => self.outbox.push(frame),
                    Order::Close(code) => return Err(code),
                    Order::IgnoreHeartbeats => self.ignores_heartbeats = true,
                },
                heard = socket.recv() => match heard {
                    Some(Ok(Message::Text(text))) => self.hear(&text)?,
                    Some(Ok(other)) => self.check_close(&other),
                    Some(Err(_)) | None => return Ok(()),
                },
            }
        }
    }

    async fn stay_silent(&self, socket: &mut WebSocket) -> Outcome {
        self.wait_for_close(socket).await;
        Ok(())
    }

    async fn wait_for_close(&self, socket: &mut WebSocket) {
        while let Some(Ok(message)) = socket.recv().await {
            self.check_close(&message);
        }
    }

    fn check_close(&self, message: &Message) {
        if let Message::Close(Some(CloseFrame { code: 1000 | 1001, .. })) = message {
            self.world.stage.note_violation("a close with 1000 or 1001 ended the session");
            self.world.books().sessions.retain(|id, _| Some(id) != self.session.as_ref());
        }
    }

    fn collect_events(&mut self) {
        let books = self.world.books();
        if let Some(session) = self.session.as_ref().and_then(|id| books.sessions.get(id)) {
            self.outbox.extend(session.events[self.sent..].iter().map(Value::to_string));
            self.sent = session.events.len();
        }
    }

    fn say(&mut self, op: u8, data: Value) {
        self.outbox.push(json!({ "op": op, "d": data, "s": null, "t": null }).to_string());
    }

    fn punish(&self, code: u16, what: &str) -> Outcome {
        self.world.stage.note_violation(what);
        Err(code)
    }

    fn hear(&mut self, text: &str) -> Outcome {
        self.heard_at.retain(|time| time.elapsed() < Duration::from_secs(60));
        self.heard_at.push(Instant::now());
        let frame: Value = serde_json::from_str(text).unwrap_or_default();
        let data = &frame["d"];
        match frame["op"].as_u64().filter(|_| text.len() <= FRAME_BYTES_MAX) {
            _ if self.heard_at.len() > FRAMES_PER_MINUTE_MAX => {
                self.punish(4008, "too many frames")
            }
            None => self.punish(4002, "a frame that cannot be decoded"),
            Some(1) => {
                self.world.books().tally.heartbeats.push(data.as_u64());
                if !self.ignores_heartbeats {
                    self.say(11, Value::Null);
                }
                Ok(())
            }
            Some(2 | 6) if self.session.is_some() => self.punish(4005, "a second greeting"),
            Some(2 | 6) if data["token"] != self.world.ids.token => {
                self.punish(4004, "a token that this server's API has not accepted")
            }
            Some(2) => self.identify(data),
            Some(6) => self.resume(data),
            Some(_) => self.punish(4001, "an unknown opcode"),
        }
    }

    fn identify(&mut self, data: &Value) -> Outcome {
        let Some(intents) = data["intents"].as_u64().filter(|_| data["properties"].is_object())
        else {
            return self.punish(4013, "an identify without intents or properties");
        };
        let (ids, id, mut books) = (&self.world.ids, snowflake(), self.world.books());
        let Some(remaining) = books.knobs.starts_remaining.checked_sub(1) else {
            return self.punish(4004, "one identify too many has reset the token");
        };
        books.knobs.starts_remaining = remaining;
        books.tally.identifies += 1;
        if intents & MESSAGE_CONTENT != 0 && !books.knobs.allows_message_content {
            return Err(4014);
        }
        let ready = json!({
            "v": 10, "user": ids.bot_user(), "application": { "id": ids.bot, "flags": 0 },
            "guilds": [{ "id": ids.guild, "unavailable": true }], "session_id": id,
            "resume_gateway_url": format!("ws://{}/resume", self.world.address()),
        });
        let mut session = Session { intents, events: Vec::new() };
        session.push("READY", ready);
        if intents & GUILDS != 0 {
            session.push("GUILD_CREATE", ids.guild());
        }
        books.sessions.insert(id.clone(), session);
        self.session = Some(id);
        Ok(())
    }

    fn resume(&mut self, data: &Value) -> Outcome {
        let (world, id) = (self.world.clone(), data["session_id"].as_str().unwrap_or_default());
        let mut books = world.books();
        books.tally.resumes += 1;
        let Some(session) = books.sessions.get_mut(id) else {
            self.say(9, false.into());
            return Ok(());
        };
        let sequence = data["seq"].as_u64().map(|sequence| sequence as usize);
        let Some(sequence) = sequence.filter(|sequence| *sequence <= session.events.len()) else {
            return self.punish(4007, "a resume from a sequence that was never sent");
        };
        session.push("RESUMED", json!({}));
        (self.session, self.sent) = (Some(id.to_owned()), sequence);
        Ok(())
    }
}
