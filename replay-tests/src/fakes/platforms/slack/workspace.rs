//! The workspace: its ids, its messages and its files.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use serde_json::{Value, json};

use super::outbox::Outbox;
use crate::fakes::platforms::{File, Person, Post, Room, Stage};

pub struct Workspace {
    pub stage: Arc<Stage>,
    pub bot_token: String,
    pub app_token: String,
    pub team: String,
    pub bot: String,
    pub channel: String,
    pub group_dm: String,
    pub files: Mutex<HashMap<String, Vec<u8>>>,
    /// When the app has posted, by channel.
    pub post_times: Mutex<HashMap<String, Vec<Instant>>>,
    stamps: AtomicU32,
    history: Mutex<Vec<Value>>,
    posts: Mutex<Vec<(Post, Value)>>,
    outbox: Mutex<Outbox>,
}

pub fn user(Person(number): Person) -> String {
    format!("U0PERSON{number:03}")
}

pub fn direct_channel(Person(number): Person) -> String {
    format!("D0PERSON{number:03}")
}

impl Workspace {
    pub fn new(stage: Arc<Stage>) -> Self {
        static INSTANCES: AtomicU32 = AtomicU32::new(0);
        let instance = INSTANCES.fetch_add(1, Relaxed);
        let channel = format!("C0TALK{instance:05}");
        let opening = json!({
            "channel": channel,
            "ts": "1700000000.000000",
            "user": user(Person(0)),
            "text": "Lunch &amp; learn?",
        });
        Self {
            stage,
            bot_token: format!("xoxb-{instance:05}-fakeBotToken"),
            app_token: format!("xapp-1-A0APP{instance:05}-1-fakeAppToken"),
            team: format!("T0TEAM{instance:05}"),
            bot: format!("U0BOT{instance:05}"),
            channel,
            group_dm: format!("C0MPIM{instance:05}"),
            files: Mutex::default(),
            post_times: Mutex::default(),
            stamps: AtomicU32::new(1),
            history: Mutex::new(vec![opening]),
            posts: Mutex::default(),
            outbox: Mutex::default(),
        }
    }

    pub fn outbox(&self) -> MutexGuard<'_, Outbox> {
        self.outbox.lock().unwrap()
    }

    /// The message that opens [`Room::Thread`], and then the app's own.
    pub fn history(&self) -> MutexGuard<'_, Vec<Value>> {
        self.history.lock().unwrap()
    }

    /// It ends in 0, which a client that takes it for a number would lose.
    pub fn stamp(&self) -> String {
        format!("1700000000.{:05}0", self.stamps.fetch_add(1, Relaxed))
    }

    pub fn open_direct(&self, user_id: &str) -> Option<String> {
        (0..=u8::MAX).map(Person).find(|it| user_id == user(*it)).map(direct_channel)
    }

    pub fn find(&self, id: &str) -> Option<(String, Room)> {
        if id == self.channel || id == self.group_dm {
            return Some((id.to_owned(), Room::Group));
        }
        let mut people = (0..=u8::MAX).map(Person);
        let person = people.find(|it| id == direct_channel(*it))?;
        Some((direct_channel(person), Room::Direct(person)))
    }

    pub fn callback(&self, event: Value) -> Value {
        json!({
            "type": "event_callback",
            "team_id": self.team,
            "event_id": format!("Ev{}", self.stamp().replace('.', "")),
            "authorizations": [{ "team_id": self.team, "user_id": self.bot, "is_bot": true }],
            "event": event,
        })
    }

    /// Returns the file as an event describes it.
    pub fn keep(&self, File { name, bytes, is_photo }: File, host: SocketAddr) -> Value {
        let id = format!("F{}", self.stamp().replace('.', ""));
        let described = json!({
            "id": id,
            "name": name,
            "mimetype": if is_photo { "image/jpeg" } else { "application/octet-stream" },
            "size": bytes.len(),
            "is_external": false,
            "url_private": format!("http://{host}/files-pri/{id}/{name}"),
        });
        self.files.lock().unwrap().insert(id, bytes);
        described
    }

    /// The app hears its own messages, like anyone's.
    pub fn record(&self, post: &Post, message: &Value) {
        self.posts.lock().unwrap().push((post.clone(), message.clone()));
        self.history().push(message.clone());
        let mut event = message.clone();
        event["channel_type"] = match message["channel"].as_str() {
            Some(id) if id == self.channel => "channel".into(),
            Some(id) if id == self.group_dm => "mpim".into(),
            _ => "im".into(),
        };
        self.outbox().add("events_api", vec![self.callback(event)]);
    }

    pub fn message_of(&self, post: &Post) -> Value {
        let posts = self.posts.lock().unwrap();
        let is_it = |(it, _): &&(Post, Value)| it.room == post.room && it.shown == post.shown;
        posts.iter().rfind(is_it).expect("it was never posted").1.clone()
    }
}
