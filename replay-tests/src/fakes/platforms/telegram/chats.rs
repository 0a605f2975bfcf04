//! The people and chats that the bot knows. Everyone has started it.

use serde_json::{Value, json};

use super::super::{Person, Room};

pub const GROUP: i64 = -1_001_000_000_001;
/// [`GROUP`], before it became a supergroup.
pub const OLD_GROUP: i64 = -400_001;
/// Its General topic counts as [`Room::Group`].
pub const FORUM: i64 = -1_001_000_000_002;
/// [`Room::Thread`] in the forum. Each private chat has a topic of this id too.
pub const TOPIC: i64 = 77;

const FIRST_USER: i64 = 5_000_000_000;
const DATE: i64 = 1_800_000_000;

pub(super) fn user_id(person: Person) -> i64 {
    FIRST_USER + i64::from(person.0)
}

pub(super) fn user(person: Person) -> Value {
    json!({ "id": user_id(person), "is_bot": false, "first_name": format!("Person {}", person.0) })
}

/// With no sender or content yet.
pub(super) fn message_in(room: Room, id: i64) -> Value {
    let chat = match room {
        Room::Direct(person) => json!({ "id": user_id(person), "type": "private" }),
        Room::Group => json!({ "id": GROUP, "type": "supergroup", "title": "Group" }),
        Room::Thread => {
            json!({ "id": FORUM, "type": "supergroup", "title": "Forum", "is_forum": true })
        }
    };
    let mut message = json!({ "message_id": id, "date": DATE, "chat": chat });
    if room == Room::Thread {
        (message["message_thread_id"], message["is_topic_message"]) = (TOPIC.into(), true.into());
        let mut creation = message.clone();
        creation["message_id"] = TOPIC.into();
        creation["forum_topic_created"] = json!({ "name": "Topic", "icon_color": 7_322_096 });
        message["reply_to_message"] = creation;
    }
    message
}

/// `None` if there is no such chat, or no such topic in it.
pub(super) fn room(chat: i64, topic: Option<i64>) -> Option<Room> {
    match (chat, topic) {
        (GROUP | FORUM, None) => Some(Room::Group),
        (FORUM, Some(TOPIC)) => Some(Room::Thread),
        (FIRST_USER.., None | Some(TOPIC)) => {
            u8::try_from(chat - FIRST_USER).ok().map(|number| Room::Direct(Person(number)))
        }
        _ => None,
    }
}
