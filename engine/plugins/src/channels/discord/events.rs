//! The events that we read, and how a message or a press becomes an arrival.

use clawtrail_sdk::schemas::{ExternalId, Inbound, Peer, PeerKind};
use clawtrail_sdk::{Arrival, Button, RemoteFile};
use serde::Deserialize;
use serde::de::IgnoredAny;

const PLAIN_MESSAGE: u32 = 0;
const REPLY: u32 = 19;
const VOICE_MESSAGE_FLAG: u64 = 1 << 13;
const QUOTE_CHARS_MAX: usize = 200;

#[derive(Deserialize)]
pub(super) struct Ready {
    pub session_id: String,
    pub resume_gateway_url: String,
    pub user: User,
}

#[derive(Deserialize)]
pub(super) struct Guild {
    pub id: ExternalId,
    pub channels: Vec<ChannelInfo>,
    pub threads: Vec<ChannelInfo>,
    #[serde(default)]
    pub roles: Vec<Role>,
}

#[derive(Deserialize)]
pub(super) struct Role {
    pub id: ExternalId,
    tags: Option<RoleTags>,
}

#[derive(Deserialize)]
struct RoleTags {
    bot_id: Option<ExternalId>,
}

impl Role {
    pub fn is_managed_for(&self, bot: &ExternalId) -> bool {
        self.tags.as_ref().is_some_and(|tags| tags.bot_id.as_ref() == Some(bot))
    }
}

#[derive(Deserialize)]
pub(super) struct ChannelInfo {
    pub id: ExternalId,
    #[serde(rename = "type")]
    kind: u32,
    parent_id: Option<ExternalId>,
}

impl ChannelInfo {
    /// The parent of any other kind of channel is only its category.
    pub fn thread_parent(&self) -> Option<ExternalId> {
        let is_thread = matches!(self.kind, 10..=12);
        self.parent_id.clone().filter(|_| is_thread)
    }
}

#[derive(Deserialize)]
pub(super) struct User {
    pub id: ExternalId,
    #[serde(default)]
    bot: bool,
}

#[derive(Default, Deserialize)]
struct Member {
    user: Option<User>,
    roles: Vec<String>,
}

/// The fields that a message and a press have in common.
#[derive(Deserialize)]
pub(super) struct Envelope {
    pub id: ExternalId,
    pub channel_id: ExternalId,
    guild_id: Option<ExternalId>,
    member: Option<Member>,
}

impl Envelope {
    fn into_inbound(self, sender: ExternalId, text: String) -> Inbound {
        let peer = match self.guild_id {
            Some(_) => Peer { kind: PeerKind::Channel, id: self.channel_id },
            None => Peer { kind: PeerKind::Direct, id: sender.clone() },
        };
        let roles = self.member.unwrap_or_default().roles;
        let mut inbound = Inbound { sender_id: Some(sender), ..Inbound::new(self.id, peer, text) };
        inbound.context.guild_id = self.guild_id;
        inbound.context.member_role_ids = roles.iter().filter_map(|id| id.parse().ok()).collect();
        inbound
    }
}

#[derive(Deserialize)]
pub(super) struct Message {
    #[serde(flatten)]
    pub envelope: Envelope,
    #[serde(rename = "type")]
    kind: u32,
    author: User,
    content: String,
    #[serde(default)]
    flags: u64,
    #[serde(default)]
    mentions: Vec<User>,
    #[serde(default)]
    attachments: Vec<Attachment>,
    #[serde(default)]
    sticker_items: Vec<IgnoredAny>,
    #[serde(default)]
    message_snapshots: Vec<IgnoredAny>,
    poll: Option<IgnoredAny>,
    referenced_message: Option<Quoted>,
}

#[derive(Deserialize)]
struct Attachment {
    filename: String,
    url: String,
    size: u64,
}

#[derive(Deserialize)]
struct Quoted {
    author: User,
    content: String,
}

impl Message {
    /// Not by a bot, or by Discord itself.
    pub fn is_by_a_person(&self) -> bool {
        !self.author.bot && matches!(self.kind, PLAIN_MESSAGE | REPLY)
    }

    /// By the text, since `mention_roles` leaves out a role that the writer may not ping.
    pub fn guild_of_mentioned_roles(&self) -> Option<&ExternalId> {
        self.envelope.guild_id.as_ref().filter(|_| self.content.contains("<@&"))
    }

    /// The bot's own `role` has its name, so autocomplete often picks that in its place.
    pub fn into_arrival(self, bot: &ExternalId, role: Option<&ExternalId>) -> Arrival {
        let by_role = role.map(|role| format!("<@&{role}>"));
        let replied_to = self.referenced_message.iter().map(|quoted| &quoted.author);
        let mentioned = self.mentions.iter().chain(replied_to).any(|user| user.id == *bot)
            || by_role.as_ref().is_some_and(|mention| self.content.contains(mention));
        let mut mentions = vec![format!("<@{bot}>"), format!("<@!{bot}>")];
        mentions.extend(by_role);
        let (text, is_voice) = (self.text(&mentions), self.is_voice());
        let file = |Attachment { filename, url, size }| RemoteFile {
            name: Some(filename),
            locator: url,
            bytes: Some(size),
        };
        let files = self.attachments.into_iter().filter(|_| !is_voice).map(file).collect();
        let message = Inbound { mentioned, ..self.envelope.into_inbound(self.author.id, text) };
        Arrival { message, files }
    }

    fn is_voice(&self) -> bool {
        self.flags & VOICE_MESSAGE_FLAG != 0
    }

    fn text(&self, mentions: &[String]) -> String {
        let content = self.content.trim();
        let after_mention = mentions.iter().find_map(|mention| content.strip_prefix(mention));
        let words = after_mention.unwrap_or(content).trim_start();
        let notes = [
            (after_mention == Some(""), "[mentions you]"),
            (self.is_voice(), "[voice message]"),
            (!self.sticker_items.is_empty(), "[sticker]"),
            (self.poll.is_some(), "[poll]"),
            (!self.message_snapshots.is_empty(), "[forwarded message]"),
        ];
        let notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note));
        // After a command, it would be read as the command's arguments.
        let quoted = self.referenced_message.as_ref().filter(|_| !words.starts_with('/'));
        let quotation = quoted.and_then(Quoted::quotation);
        let lines = [words].into_iter().chain(notes).chain(quotation.as_deref());
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

impl Quoted {
    fn quotation(&self) -> Option<String> {
        let words = self.content.split_whitespace().collect::<Vec<_>>().join(" ");
        let start: String = words.chars().take(QUOTE_CHARS_MAX).collect();
        let ellipsis = if start.len() < words.len() { "…" } else { "" };
        (!start.is_empty()).then(|| format!("[in reply to: {start}{ellipsis}]"))
    }
}

/// An interaction with a button. Other kinds do not decode, or carry no command of ours.
#[derive(Deserialize)]
pub(super) struct Press {
    #[serde(flatten)]
    pub envelope: Envelope,
    pub token: String,
    /// In a guild it is the member's.
    user: Option<User>,
    data: PressData,
}

#[derive(Deserialize)]
struct PressData {
    custom_id: String,
}

impl Press {
    pub fn is_approval(&self) -> bool {
        Button::is_command(&self.data.custom_id)
    }

    pub fn into_arrival(mut self) -> Option<Arrival> {
        let user = self.user.or_else(|| self.envelope.member.as_mut()?.user.take())?;
        let message = self.envelope.into_inbound(user.id, self.data.custom_id);
        Some(Inbound { mentioned: true, ..message }.into())
    }
}
