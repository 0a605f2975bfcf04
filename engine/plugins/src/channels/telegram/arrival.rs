//! From an update to the message that the engine takes.

use clawtrail_sdk::schemas::Inbound;
use clawtrail_sdk::schemas::upload::IMAGE_BYTES_MAX;
use clawtrail_sdk::{Arrival, Button, RemoteFile};

use super::update::{File, Me, Message, Press, Update};
use super::{TelegramChat, mention};

const QUOTATION_CHARS_MAX: usize = 200;
/// Each field that we cannot read, and what to call it. A venue has a location too.
const UNREADABLE: [(&str, &str); 15] = [
    ("voice", "A voice message"),
    ("audio", "An audio file"),
    ("video", "A video"),
    ("video_note", "A video message"),
    ("animation", "An animation"),
    ("sticker", "A sticker"),
    ("location", "A location"),
    ("contact", "A contact"),
    ("poll", "A poll"),
    ("checklist", "A checklist"),
    ("dice", "A throw of dice"),
    ("game", "A game"),
    ("story", "A story"),
    ("paid_media", "Paid media"),
    ("rich_message", "A rich message"),
];

/// `None` for whatever is not a person's new message, or a press of one of our buttons.
pub(super) fn of(update: &Update, me: &Me) -> Option<Arrival> {
    match &update.callback_query {
        Some(press) => pressed(update, press, me).map(Arrival::from),
        None => written(update, update.message.as_ref()?, me),
    }
}

/// A client can send any data for any button.
fn pressed(update: &Update, press: &Press, me: &Me) -> Option<Inbound> {
    let command = press.data.clone().filter(|data| Button::is_command(data))?;
    let inbound = addressed(update, press.message.as_ref()?, me, press.from.id, command)?;
    Some(Inbound { mentioned: true, ..inbound })
}

fn written(update: &Update, message: &Message, me: &Me) -> Option<Arrival> {
    let sender = match &message.sender_chat {
        Some(chat) => chat.id,
        None => message.from.as_ref().filter(|user| !user.is_bot && user.id != me.id)?.id,
    };
    let (words, note, file) = (mention::own_words(message, me), note(message), file(message));
    let is_service_message = words.is_empty() && note.is_none() && file.is_none();
    if is_service_message {
        return None;
    }
    // First, so that someone else's words are never the sender's command.
    let forwarded = message.has("forward_origin").then(|| "[Forwarded]".to_owned());
    // After a command, it would be taken for its arguments.
    let quotation = quotation(message).filter(|_| !words.starts_with('/'));
    let parts = [forwarded, Some(words.to_owned()), note, quotation].into_iter().flatten();
    let text = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");

    let mut inbound = addressed(update, message, me, sender, text)?;
    inbound.mentioned = mention::is_for(message, me);
    Some(Arrival { message: inbound, files: file.into_iter().collect() })
}

fn addressed(
    update: &Update,
    message: &Message,
    me: &Me,
    sender: i64,
    text: String,
) -> Option<Inbound> {
    // Another bot counts from its own start, and one bot's update ids can come round again.
    let id = format!("{}:{}:{}", me.id, update.update_id, message.message_id).parse().ok()?;
    let chat = TelegramChat {
        chat_id: message.chat.id,
        chat_type: message.chat.kind,
        sender_id: Some(sender),
        thread_id: message.message_thread_id.filter(|_| message.is_topic_message),
        is_forum: message.chat.is_forum,
        bot_has_topics: me.has_topics_enabled,
    };
    Some(chat.inbound(id, text))
}

fn note(message: &Message) -> Option<String> {
    let (_, what) = UNREADABLE.iter().find(|(field, _)| message.has(field))?;
    Some(format!("[{what}, which cannot be read here.]"))
}

fn file(message: &Message) -> Option<RemoteFile> {
    let fits = |size: &&File| size.file_size.is_none_or(|bytes| bytes <= IMAGE_BYTES_MAX as u64);
    let photo = message.photo.iter().filter(fits).max_by_key(|size| size.width);
    // An animation is sent as a document too, for old clients.
    let document = message.document.as_ref().filter(|_| !message.has("animation"));
    // If no size fits, the engine says so in a note.
    let file = photo.or(message.photo.first()).or(document)?;
    let photo_name = || document.is_none().then(|| "photo.jpg".to_owned());
    let name = file.file_name.clone().or_else(photo_name);
    Some(RemoteFile { name, locator: file.file_id.clone(), bytes: file.file_size })
}

fn quotation(message: &Message) -> Option<String> {
    let picked = message.quote.as_ref().map(|quote| &quote.text);
    let quoted = picked.or(message.replied_to().map(|other| &other.text))?;
    let mut line = quoted.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = line.char_indices().nth(QUOTATION_CHARS_MAX) {
        line.replace_range(end.., "…");
    }
    (!line.is_empty()).then(|| format!("[In reply to: \"{line}\"]"))
}

#[cfg(test)]
mod tests;
