//! Whether a message is meant for the bot.

use super::update::{Entity, Me, Message};

pub(super) fn is_for(message: &Message, me: &Me) -> bool {
    let is_for_another_bot = |entity: &Entity| {
        entity.kind == "bot_command"
            && entity.offset == 0
            && name_in(&message.text, entity).is_some()
            && !names(me, &message.text, entity)
    };
    if message.entities.iter().any(is_for_another_bot) {
        return false;
    }
    let answered = message.replied_to().and_then(|other| other.from.as_ref());
    answered.is_some_and(|author| author.id == me.id)
        || message.entities.iter().any(|entity| names(me, &message.text, entity))
}

/// Without a leading mention of the bot, unless that is all there is.
pub(super) fn own_words<'a>(message: &'a Message, me: &Me) -> &'a str {
    let text = &message.text;
    let is_leading = |entity: &&Entity| {
        entity.offset == 0 && entity.kind != "bot_command" && names(me, text, entity)
    };
    let end = message.entities.iter().find(is_leading).and_then(|it| byte_at(text, it.length));
    let rest = end.map(|end| text[end..].trim_start_matches([',', ':']).trim_start());
    rest.filter(|rest| !rest.is_empty()).unwrap_or(text)
}

fn names(me: &Me, text: &str, entity: &Entity) -> bool {
    match entity.kind.as_str() {
        "mention" | "bot_command" => {
            name_in(text, entity).is_some_and(|name| name.eq_ignore_ascii_case(&me.username))
        }
        "text_mention" => entity.user.as_ref().is_some_and(|user| user.id == me.id),
        _ => false,
    }
}

/// What follows the `@` of `@name` or `/command@name`.
fn name_in<'a>(text: &'a str, entity: &Entity) -> Option<&'a str> {
    let rest = &text[byte_at(text, entity.offset)?..];
    let (_, name) = rest[..byte_at(rest, entity.length)?].split_once('@')?;
    Some(name)
}

/// `None` past the end, or in the middle of a character.
fn byte_at(text: &str, utf16_offset: usize) -> Option<usize> {
    let mut units = 0;
    for (byte, letter) in text.char_indices() {
        if units == utf16_offset {
            return Some(byte);
        }
        units += letter.len_utf16();
    }
    (units == utf16_offset).then_some(text.len())
}
