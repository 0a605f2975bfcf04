//! All that the fake remembers.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};

use super::Order;
use super::objects::{Ids, LONG_AGO};
use crate::fakes::platforms::{Person, Room, Stage};

pub(super) const GUILDS: u64 = 1;
const GUILD_MESSAGES: u64 = 1 << 9;
const DIRECT_MESSAGES: u64 = 1 << 12;
pub(super) const MESSAGE_CONTENT: u64 = 1 << 15;

pub(super) struct World {
    pub stage: Arc<Stage>,
    pub ids: Ids,
    pub address: OnceLock<SocketAddr>,
    pub orders: broadcast::Sender<Order>,
    /// Changes with each dispatch.
    pub news: watch::Sender<()>,
    books: Mutex<Books>,
}

#[derive(Default)]
pub(super) struct Books {
    pub knobs: Knobs,
    pub tally: Tally,
    pub sessions: HashMap<String, Session>,
    pub written: Vec<Value>,
    pub files: HashMap<String, Vec<u8>>,
    /// By their tokens.
    pub presses: HashMap<String, PendingPress>,
    pub messages_by_nonce: HashMap<String, Value>,
    /// `None` is the bot's global limit.
    buckets: HashMap<Option<Room>, (Instant, u32)>,
}

/// What a test may change.
pub struct Knobs {
    pub heartbeat_interval_ms: u64,
    pub starts_remaining: u32,
    pub starts_reset_after_ms: u64,
    /// The switch in the Developer Portal.
    pub allows_message_content: bool,
    pub is_resume_server_up: bool,
    /// Whether a rate limit that the stage calls for holds for every channel.
    pub limits_globally: bool,
    pub roles: HashMap<Person, Vec<String>>,
}

impl Default for Knobs {
    fn default() -> Self {
        Self {
            heartbeat_interval_ms: 41_250,
            starts_remaining: 1_000,
            starts_reset_after_ms: 86_400_000,
            allows_message_content: true,
            is_resume_server_up: true,
            limits_globally: false,
            roles: HashMap::new(),
        }
    }
}

/// What the bot has done.
#[derive(Debug, Default, Clone)]
pub struct Tally {
    pub identifies: usize,
    pub resumes: usize,
    /// The sequence that each confirmed.
    pub heartbeats: Vec<Option<u64>>,
    pub channel_lookups: usize,
    pub role_lookups: usize,
    pub direct_chats_opened: usize,
    pub presses_answered: usize,
    /// Messages whose links Discord would fetch.
    pub previewed: usize,
}

pub(super) struct Session {
    pub intents: u64,
    /// Whole frames. The first has the sequence 1.
    pub events: Vec<Value>,
}

pub(super) struct PendingPress {
    pub id: String,
    pub at: Instant,
    pub is_answered: bool,
}

impl World {
    pub fn new(stage: Arc<Stage>) -> Self {
        let (address, news, books) = Default::default();
        Self { stage, ids: Ids::new(), address, orders: broadcast::Sender::new(16), news, books }
    }

    pub fn address(&self) -> SocketAddr {
        *self.address.wait()
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }

    pub fn member(&self, person: Person) -> Value {
        let roles = self.books().knobs.roles.get(&person).cloned().unwrap_or_default();
        json!({ "roles": roles, "joined_at": LONG_AGO, "deaf": false, "mute": false, "flags": 0 })
    }

    /// Each session gets as much of it as its intents allow.
    pub fn dispatch(&self, event: &str, data: Value) {
        let (is_message, in_guild) = (event.starts_with("MESSAGE_"), data["guild_id"].is_string());
        let needed = if in_guild { GUILD_MESSAGES } else { DIRECT_MESSAGES };
        let mut mentions = data["mentions"].as_array().into_iter().flatten();
        let is_private = in_guild && !mentions.any(|user| user["id"] == self.ids.bot);
        for session in self.books().sessions.values_mut() {
            let mut data = data.clone();
            if is_message && is_private && session.intents & MESSAGE_CONTENT == 0 {
                (data["content"], data["attachments"]) = (json!(""), json!([]));
            }
            if !is_message || session.intents & needed != 0 {
                session.push(event, data);
            }
        }
        self.news.send_replace(());
    }
}

impl Books {
    /// Counts a request. Returns how many this second has had, and how much of it is left.
    pub fn spend(&mut self, bucket: Option<Room>) -> (u32, Duration) {
        let (now, second) = (Instant::now(), Duration::from_secs(1));
        let (resets_at, used) = self.buckets.entry(bucket).or_insert((now, 0));
        if *resets_at <= now {
            (*resets_at, *used) = (now + second, 0);
        }
        *used += 1;
        (*used, *resets_at - now)
    }
}

impl Session {
    pub fn push(&mut self, event: &str, data: Value) {
        self.events.push(json!({ "op": 0, "t": event, "s": self.events.len() + 1, "d": data }));
    }
}
