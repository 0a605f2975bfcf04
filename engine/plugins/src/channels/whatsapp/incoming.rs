//! What a person has written, in the engine's form.

use clawtrail_sdk::schemas::{ExternalId, Inbound, Peer, PeerKind};
use clawtrail_sdk::{Arrival, Button, RemoteFile};
use serde::Deserialize;

use super::is_digits;
use super::recent::Recent;

#[derive(Deserialize)]
pub(super) struct Message {
    id: ExternalId,
    /// The phone number, which someone with a username may keep to themselves.
    from: Option<String>,
    from_user_id: Option<ExternalId>,
    group_id: Option<String>,
    timestamp: Option<ExternalId>,
    context: Option<Context>,
    #[serde(rename = "type")]
    kind: String,
    text: Option<Text>,
    #[serde(alias = "image", alias = "document", alias = "video")]
    media: Option<Media>,
    interactive: Option<Interactive>,
    /// A quick reply to a template, which another program has sent.
    button: Option<QuickReply>,
}

#[derive(Deserialize)]
struct Context {
    /// Of the message that this replies to.
    id: Option<ExternalId>,
    #[serde(default)]
    forwarded: bool,
    #[serde(default)]
    frequently_forwarded: bool,
}

#[derive(Deserialize)]
struct Text {
    body: String,
}

#[derive(Deserialize)]
struct Media {
    id: String,
    #[serde(default)]
    caption: String,
    filename: Option<String>,
}

#[derive(Deserialize)]
struct Interactive {
    button_reply: Option<Press>,
}

#[derive(Deserialize)]
struct Press {
    id: String,
}

#[derive(Deserialize)]
struct QuickReply {
    text: String,
}

impl Message {
    /// In seconds.
    pub fn written_at(&self) -> Option<u64> {
        self.timestamp.as_ref()?.as_str().parse().ok()
    }

    /// `None` for what no agent is to see.
    pub fn into_arrival(self, recent: &Recent) -> Option<Arrival> {
        if self.group_id.is_some() {
            return None;
        }
        let (sender, (mut text, file)) = (self.sender()?, self.content()?);
        recent.note_text(&self.id, &text);
        recent.note_last_message(&sender, &self.id);

        // First, so that someone else's words are never the sender's command.
        if self.context.as_ref().is_some_and(|it| it.forwarded || it.frequently_forwarded) {
            text = format!("[Forwarded]\n{text}").trim_end().to_owned();
        }
        // A quotation would become part of a command's arguments.
        let replied_to = self.context.and_then(|it| it.id).filter(|_| !text.starts_with('/'));
        if let Some(id) = replied_to {
            text = with_note(&text, &recent.quotation_of(&id));
        }
        let peer = Peer { kind: PeerKind::Direct, id: sender };
        let mentioned = self.interactive.is_some();
        let message = Inbound { mentioned, ..Inbound::new(self.id, peer, text) };
        Some(Arrival { message, files: Vec::from_iter(file) })
    }

    /// A number gets its plus, as people and OpenClaw's configs write it.
    fn sender(&self) -> Option<ExternalId> {
        match self.from.as_deref().unwrap_or_default() {
            number if is_digits(number) => format!("+{number}").parse().ok(),
            other => self.from_user_id.clone().or_else(|| other.parse().ok()),
        }
    }

    fn content(&self) -> Option<(String, Option<RemoteFile>)> {
        let caption = self.media.as_ref().map_or("", |media| &media.caption);
        let unread = |what| with_note(caption, &format!("[{what}, which cannot be read here.]"));
        let text = match self.kind.as_str() {
            "text" => self.text.as_ref()?.body.clone(),
            "button" => self.button.as_ref()?.text.clone(),
            "image" | "document" => {
                let Media { id, filename, .. } = self.media.as_ref()?;
                let file = RemoteFile { name: filename.clone(), locator: id.clone(), bytes: None };
                return Some((caption.to_owned(), Some(file)));
            }
            "interactive" => {
                let Press { id: command } = self.interactive.as_ref()?.button_reply.as_ref()?;
                Button::is_command(command).then(|| command.clone())?
            }
            "reaction" | "edit" | "revoke" | "system" | "request_welcome" => return None,
            "audio" => unread("A voice message or recording"),
            "video" => unread("A video"),
            "sticker" => unread("A sticker"),
            "location" => unread("A location"),
            "contacts" => unread("A contact card"),
            _ => unread("A message of another kind"),
        };
        Some((text, None))
    }
}

fn with_note(text: &str, note: &str) -> String {
    if text.is_empty() { note.to_owned() } else { format!("{text}\n\n{note}") }
}
