//! Ids, and the objects that both the gateway and the REST API hand out.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::fakes::platforms::{Person, Room};

pub(super) const LONG_AGO: &str = "2025-01-01T00:00:00.000000+00:00";
const FIRST_PERSON: u64 = 400_000_000_000_000_000;

/// Of one instance.
pub struct Ids {
    pub token: String,
    pub bot: String,
    /// The one that Discord manages for the bot, and another bot's.
    pub bot_role: String,
    pub other_role: String,
    pub guild: String,
    pub channel: String,
    pub thread: String,
    category: String,
    first_direct_channel: u64,
}

/// Leaves room after each for one id per person.
fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1_300_000_000_000_000_000);
    NEXT.fetch_add(1_000, Ordering::Relaxed)
}

pub(super) fn snowflake() -> String {
    next_id().to_string()
}

pub(super) fn person_id(person: Person) -> String {
    (FIRST_PERSON + u64::from(person.0)).to_string()
}

pub(super) fn person_with(id: &str) -> Option<Person> {
    counted_from(FIRST_PERSON, id)
}

fn counted_from(first: u64, id: &str) -> Option<Person> {
    id.parse::<u64>().ok()?.checked_sub(first)?.try_into().ok().map(Person)
}

pub(super) fn user(person: Person) -> Value {
    let username = format!("person{}", person.0);
    json!({ "id": person_id(person), "username": username, "discriminator": "0", "avatar": null })
}

impl Ids {
    pub(super) fn new() -> Self {
        let [bot, guild, channel, thread, category] = std::array::from_fn(|_| snowflake());
        let (bot_role, other_role) = (snowflake(), snowflake());
        let token = format!("MTMwMA.Gfake0.secret-{}", snowflake());
        Self {
            token,
            bot,
            bot_role,
            other_role,
            guild,
            channel,
            thread,
            category,
            first_direct_channel: next_id(),
        }
    }

    pub(super) fn room_with(&self, id: &str) -> Option<Room> {
        match id {
            _ if id == self.channel => Some(Room::Group),
            _ if id == self.thread => Some(Room::Thread),
            _ => counted_from(self.first_direct_channel, id).map(Room::Direct),
        }
    }

    pub fn bot_user(&self) -> Value {
        json!({ "id": self.bot, "username": "claw", "discriminator": "1234", "bot": true })
    }

    pub(super) fn channel(&self, room: Room) -> Value {
        match room {
            Room::Direct(person) => {
                let id = self.first_direct_channel + u64::from(person.0);
                json!({ "id": id.to_string(), "type": 1, "recipients": [user(person)] })
            }
            Room::Group => json!({
                "id": self.channel, "type": 0, "guild_id": self.guild, "name": "general",
                "parent_id": self.category, "position": 0, "permission_overwrites": [],
            }),
            Room::Thread => json!({
                "id": self.thread, "type": 11, "guild_id": self.guild, "name": "aside",
                "parent_id": self.channel,
                "thread_metadata": {
                    "archived": false, "locked": false,
                    "auto_archive_duration": 1440, "archive_timestamp": LONG_AGO,
                },
            }),
        }
    }

    pub(super) fn roles(&self) -> Value {
        let managed = |id: &str, bot: &str| {
            json!({
                "id": id, "name": "bot", "permissions": "0", "position": 1, "managed": true,
                "tags": { "bot_id": bot },
            })
        };
        let everyone = json!({ "id": self.guild, "name": "@everyone", "permissions": "0" });
        json!([everyone, managed(&self.other_role, "1"), managed(&self.bot_role, &self.bot)])
    }

    pub(super) fn guild(&self) -> Value {
        json!({
            "id": self.guild, "name": "Guild", "unavailable": false, "joined_at": LONG_AGO,
            "channels": [self.channel(Room::Group)], "threads": [self.channel(Room::Thread)],
            "roles": self.roles(), "members": [], "emojis": [], "stickers": [],
        })
    }

    pub(super) fn message(&self, id: &str, room: Room, author: Value, content: &str) -> Value {
        let channel = self.channel(room);
        let mut message = json!({
            "id": id, "type": 0, "channel_id": channel["id"], "channel_type": channel["type"],
            "author": author, "content": content, "timestamp": LONG_AGO, "edited_timestamp": null,
            "mention_everyone": content.contains("@everyone"), "mentions": [], "mention_roles": [],
            "attachments": [], "embeds": [], "pinned": false, "tts": false, "flags": 0,
        });
        if channel["guild_id"].is_string() {
            message["guild_id"] = channel["guild_id"].clone();
        }
        message
    }
}
