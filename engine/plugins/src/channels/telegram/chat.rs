//! How a Telegram chat is addressed: its peer, and its amendment of the generic route.

use clawtrail_sdk::schemas::{Amendment, ExternalId, Inbound, Peer, PeerKind, Topic};
use serde::Deserialize;

/// Messages outside any other topic of a forum are in this one.
pub(super) const GENERAL_TOPIC: i64 = 1;

/// Where a message was written, in Telegram's terms.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TelegramChat {
    pub chat_id: i64,
    pub chat_type: TelegramChatType,
    pub sender_id: Option<i64>,
    /// It also marks plain reply threads, so it names a topic only in a forum.
    pub thread_id: Option<i64>,
    #[serde(default)]
    pub is_forum: bool,
    /// The bot has topics in its private chats.
    #[serde(default)]
    pub bot_has_topics: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TelegramChatType {
    Private,
    Group,
    Supergroup,
}

impl TelegramChat {
    pub fn inbound(self, id: ExternalId, text: String) -> Inbound {
        let chat = self.chat_id;
        let joined = |text: String| text.parse::<ExternalId>().expect("numbers make an id");
        let group = |id| Peer { kind: PeerKind::Group, id };
        let mut amendment = Amendment::default();
        let (peer, parent, thread) = if self.chat_type == TelegramChatType::Private {
            let thread = self.thread_id.filter(|_| self.bot_has_topics);
            amendment.key_thread = thread.map(|thread| joined(format!("{chat}:{thread}")));
            (
                Peer { kind: PeerKind::Direct, id: self.sender_id.unwrap_or(chat).into() },
                None,
                thread,
            )
        } else if self.is_forum {
            let topic = self.thread_id.unwrap_or(GENERAL_TOPIC);
            amendment.topic = Some(Topic { group: chat.into(), id: topic.into() });
            (group(joined(format!("{chat}:topic:{topic}"))), Some(group(chat.into())), Some(topic))
        } else {
            (group(chat.into()), None, None)
        };
        let mut inbound = Inbound::new(id, peer, text);
        (inbound.sender_id, inbound.thread_id) =
            (self.sender_id.map(Into::into), thread.map(Into::into));
        (inbound.context.parent_peer, inbound.context.amendment) =
            (parent, Some(Box::new(amendment)));
        inbound
    }
}
