//! As much as we read of what Telegram sends. No field is required that we could do without.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::TelegramChatType;

/// The bot itself.
#[derive(Clone, Deserialize)]
pub(super) struct Me {
    pub id: i64,
    #[serde(default)]
    pub username: String,
    #[serde(default)]
    pub has_topics_enabled: bool,
}

#[derive(Deserialize)]
pub(super) struct Update {
    pub update_id: i64,
    pub message: Option<Message>,
    pub callback_query: Option<Press>,
}

impl Update {
    /// Always stated, because Telegram keeps whatever an earlier program asked for.
    pub const KINDS: &[&str] = &["message", "callback_query"];
}

#[derive(Deserialize)]
pub(super) struct Press {
    pub id: String,
    pub from: User,
    /// The one that has the button.
    pub message: Option<Message>,
    pub data: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub message_id: i64,
    pub chat: Chat,
    pub from: Option<User>,
    /// Set for an anonymous admin or a channel, and `from` is then a stand-in that all share.
    pub sender_chat: Option<SenderChat>,
    pub message_thread_id: Option<i64>,
    #[serde(default)]
    pub is_topic_message: bool,
    #[serde(default, alias = "caption")]
    pub text: String,
    #[serde(default, alias = "caption_entities")]
    pub entities: Vec<Entity>,
    #[serde(default)]
    pub photo: Vec<File>,
    pub document: Option<File>,
    reply_to_message: Option<Box<Message>>,
    /// The part of the other message that the sender picked out.
    pub quote: Option<Quote>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

impl Message {
    pub fn has(&self, field: &str) -> bool {
        self.others.contains_key(field)
    }

    /// In a topic, a message that answers nothing is sent as a reply to the topic's creation.
    pub fn replied_to(&self) -> Option<&Self> {
        self.reply_to_message.as_deref().filter(|other| !other.has("forum_topic_created"))
    }
}

#[derive(Deserialize)]
pub(super) struct Chat {
    pub id: i64,
    #[serde(rename = "type")]
    pub kind: TelegramChatType,
    #[serde(default)]
    pub is_forum: bool,
}

#[derive(Deserialize)]
pub(super) struct SenderChat {
    pub id: i64,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub id: i64,
    #[serde(default)]
    pub is_bot: bool,
}

/// A stretch of the text, in UTF-16 units.
#[derive(Deserialize)]
pub(super) struct Entity {
    #[serde(rename = "type")]
    pub kind: String,
    pub offset: usize,
    pub length: usize,
    pub user: Option<User>,
}

/// A document, or one size of a photo.
#[derive(Deserialize)]
pub(super) struct File {
    pub file_id: String,
    pub file_name: Option<String>,
    pub file_size: Option<u64>,
    #[serde(default)]
    pub width: u32,
}

#[derive(Deserialize)]
pub(super) struct Quote {
    pub text: String,
}
