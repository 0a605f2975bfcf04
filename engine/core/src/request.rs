//! What a model is shown: the content of a session's entries, as messages.

use std::borrow::Cow;
use std::sync::Arc;

use clawtrail_schemas::request::{Call, Message, Speaker};
use clawtrail_schemas::{Content, ModelRef, ToolCall};
use serde::de::IgnoredAny;

pub fn messages<'a>(model: &ModelRef, transcript: &'a [Arc<Content>]) -> Vec<Message<'a>> {
    transcript.iter().filter_map(|content| message(model, content)).collect()
}

fn message<'a>(model: &ModelRef, content: &'a Content) -> Option<Message<'a>> {
    Some(match content {
        Content::Message { text, from, images } => {
            let text = match from {
                // Indented, so that no line of theirs can pass for the start of someone else's.
                Some(sender) => {
                    let text = text.replace(['\n', '\r', '\u{2028}', '\u{2029}'], "\n    ");
                    Cow::Owned(format!("[{sender}] {text}"))
                }
                None => Cow::Borrowed(text.as_str()),
            };
            Message::User { speaker: Speaker::Person, text, images }
        }
        Content::Task { text, .. } => Message::user(Speaker::Parent, text),
        Content::Announce { text } => Message::user(Speaker::Subagent, text),
        Content::Reply { text, calls, .. } if calls.is_empty() && text.trim().is_empty() => {
            return None;
        }
        Content::Reply { text, calls, reasoning } => {
            let own = reasoning.as_ref().filter(|reasoning| reasoning.model == *model);
            Message::Assistant {
                text,
                calls: calls.iter().map(|call| well_formed(call, own.is_some())).collect(),
                reasoning: own.map_or(&[], |reasoning| &reasoning.blocks),
            }
        }
        Content::ToolResult { call_id, text, failed } => {
            Message::Result { call_id, text: text.into(), failed: *failed }
        }
        Content::Note { .. } | Content::Prompt(_) | Content::Config(_) => return None,
    })
}

/// Servers check the calls in a history, so one malformed call would end a session for good.
fn well_formed(call: &ToolCall, is_own: bool) -> Call<'_> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let name_is_valid = (1..=64).contains(&call.name.len()) && call.name.bytes().all(is_name_byte);
    let arguments_are_valid = call.arguments.trim_start().starts_with('{')
        && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
    Call {
        id: &call.id,
        name: if name_is_valid { &call.name } else { "invalid_tool_name" },
        arguments: if arguments_are_valid { &call.arguments } else { "{}" },
        extra: call.extra.as_ref().filter(|_| is_own),
    }
}
