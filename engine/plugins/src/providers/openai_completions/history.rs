//! The conversation, bent to what each server insists on.

use std::borrow::Cow;
use std::sync::LazyLock;

use clawtrail_sdk::ModelRequest;
use clawtrail_sdk::schemas::config::Compat;
use clawtrail_sdk::schemas::{Digest, request};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::reasoning::Reasoning;
use crate::providers::content::{DataUrl, Merged, Part, result_text, unless_blank};

/// What Google documents for a call that Gemini did not make.
static NO_SIGNATURE: LazyLock<Value> = LazyLock::new(|| {
    let google = json!({ "thought_signature": "skip_thought_signature_validator" });
    json!({ "extra_content": { "google": google } })
});

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub(super) enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        #[serde(serialize_with = "user_content")]
        content: Merged<'a>,
    },
    Assistant {
        content: Option<&'a str>,
        #[serde(flatten)]
        reasoning: Reasoning,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<&'a str>,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(super) struct Call<'a> {
    id: Cow<'a, str>,
    function: Function<'a>,
    #[serde(flatten)]
    extra: Option<&'a Map<String, Value>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum UserPart<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: ImageUrl<'a> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: DataUrl<'a>,
}

impl<'a> From<&'a Part<'_>> for UserPart<'a> {
    fn from(part: &'a Part<'_>) -> Self {
        match part {
            Part::Text(text) => Self::Text { text },
            Part::Image(image) => Self::ImageUrl { image_url: ImageUrl { url: DataUrl(image) } },
        }
    }
}

fn user_content<S: Serializer>(content: &Merged<'_>, output: S) -> Result<S::Ok, S::Error> {
    content.serialize_as::<UserPart, _>(output)
}

pub(super) fn messages<'a>(request: ModelRequest<'a>, compat: &Compat) -> Vec<Message<'a>> {
    let mut messages = Vec::with_capacity(request.messages.len() + 1);
    messages
        .extend(unless_blank(&request.prompt.system).map(|content| Message::System { content }));
    let needs_bridge = compat.requires_assistant_after_tool_result == Some(true);
    let needs_name = compat.requires_tool_result_name == Some(true);
    let mut open_calls: &[request::Call] = &[];

    for message in request.messages {
        match message {
            request::Message::User { text, images, .. } => {
                if needs_bridge && matches!(messages.last(), Some(Message::Tool { .. })) {
                    messages.push(assistant("I have the results.", &[], &[], compat));
                }
                match messages.last_mut() {
                    Some(Message::User { content }) => content.push(text, images),
                    _ => messages.push(Message::User { content: Merged::new(text, images) }),
                }
            }
            request::Message::Assistant { text, calls, reasoning } => {
                open_calls = calls;
                messages.push(assistant(text, calls, reasoning, compat));
            }
            request::Message::Result { call_id, text, .. } => {
                let call = open_calls.iter().find(|call| needs_name && call.id == *call_id);
                messages.push(Message::Tool {
                    tool_call_id: wire_id(call_id, compat),
                    name: call.map(|call| call.name),
                    content: result_text(text),
                });
            }
        }
    }
    messages
}

fn assistant<'a>(
    text: &'a str,
    calls: &[request::Call<'a>],
    stored: &[Value],
    compat: &Compat,
) -> Message<'a> {
    let wire_call = |call: &request::Call<'a>| Call {
        id: wire_id(call.id, compat),
        function: Function { name: call.name, arguments: call.arguments },
        extra: call.extra.and_then(Value::as_object),
    };
    let mut tool_calls: Vec<_> = calls.iter().map(wire_call).collect();
    // Gemini signs only the first call of a reply, and checks only that one.
    if compat.requires_thought_signatures == Some(true)
        && let Some(first) = tool_calls.first_mut()
        && !first.extra.is_some_and(|extra| extra.contains_key("extra_content"))
    {
        first.extra = NO_SIGNATURE.as_object();
    }
    let reasoning = Reasoning::restore(stored, |index| Some(&tool_calls.get(index)?.id), compat);
    Message::Assistant { content: unless_blank(text), reasoning, tool_calls }
}

fn wire_id<'a>(id: &'a str, compat: &Compat) -> Cow<'a, str> {
    const ALPHABET: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    if compat.requires_mistral_tool_ids != Some(true) {
        return id.into();
    }
    let letter = |byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]);
    Digest::of(id.as_bytes()).prefix::<9>().into_iter().map(letter).collect()
}
