//! What all protocols demand of calls and their results. Each words the refusal in its own way.

use std::collections::HashSet;

use serde::de::IgnoredAny;

use super::{ChatCall, ChatMessage};

pub(super) enum Flaw<'a> {
    Unanswered(&'a str),
    Unasked(&'a str),
    RepeatedId(&'a str),
    BadId(&'a str),
    /// Its name or its arguments.
    BadCall(&'a str),
}

pub(super) fn check(
    messages: &[ChatMessage],
    is_valid_id: impl Fn(&str) -> bool,
) -> Result<(), Flaw<'_>> {
    let (mut open, mut used) = (Vec::<&str>::new(), HashSet::new());
    for message in messages {
        if let Some(id) = &message.call_id {
            let position = open.iter().position(|open| open == id).ok_or(Flaw::Unasked(id))?;
            open.remove(position);
        } else if let Some(id) = open.first() {
            return Err(Flaw::Unanswered(id));
        }
        for ChatCall { id, name, arguments } in &message.calls {
            if !is_valid_id(id) {
                return Err(Flaw::BadId(id));
            } else if !used.insert(id) {
                return Err(Flaw::RepeatedId(id));
            } else if !is_name(name, 64) || serde_json::from_str::<IgnoredAny>(arguments).is_err() {
                return Err(Flaw::BadCall(id));
            }
            open.push(id);
        }
    }
    open.first().map_or(Ok(()), |id| Err(Flaw::Unanswered(id)))
}

pub(super) fn is_name(text: &str, length_max: usize) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    (1..=length_max).contains(&text.len()) && text.bytes().all(is_allowed)
}
