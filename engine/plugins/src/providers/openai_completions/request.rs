//! The request body.

use std::borrow::Cow;

use clawtrail_sdk::ModelRequest;
use clawtrail_sdk::schemas::{Content, ToolCall, ToolDefinition};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: StreamOptions,
    #[serde(flatten)]
    output_limit: Option<OutputLimit>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum OutputLimit {
    MaxTokens(u32),
    MaxCompletionTokens(u32),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: &'a ToolDefinition,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Cow<'a, str>,
    },
    Assistant {
        content: Option<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl<'a> Body<'a> {
    pub fn new(request: ModelRequest<'a>, output_limit: Option<OutputLimit>) -> Self {
        let mut messages = vec![Message::System { content: &request.prompt.system }];
        for content in request.transcript {
            push(&mut messages, content);
        }
        Self {
            model: request.model,
            stream: true,
            stream_options: StreamOptions { include_usage: true },
            output_limit,
            tools: request.prompt.tools.iter().map(|function| Tool { function }).collect(),
            messages,
        }
    }
}

fn push<'a>(messages: &mut Vec<Message<'a>>, content: &'a Content) {
    match content {
        Content::Message { text, from: Some(sender) } => {
            // Indented, so that no line of theirs can pass for the start of someone else's.
            let text = text.replace(['\n', '\r', '\u{2028}', '\u{2029}'], "\n    ");
            push_user(messages, format!("[{sender}] {text}").into())
        }
        Content::Message { text, .. } | Content::Task { text, .. } | Content::Announce { text } => {
            push_user(messages, text.into())
        }
        // Some servers refuse an empty message.
        Content::Reply { text, calls } if calls.is_empty() && text.trim().is_empty() => {}
        Content::Reply { text, calls } => messages.push(Message::Assistant {
            content: Some(text.as_str()).filter(|text| !text.trim().is_empty()),
            tool_calls: calls.iter().map(Call::new).collect(),
        }),
        Content::ToolResult { call_id, text } => {
            messages.push(Message::Tool { tool_call_id: call_id, content: text });
        }
        Content::Note { .. } | Content::Prompt(_) | Content::Config(_) => {}
    }
}

/// Some chat templates refuse two user messages in a row.
fn push_user<'a>(messages: &mut Vec<Message<'a>>, text: Cow<'a, str>) {
    match messages.last_mut() {
        Some(Message::User { content }) => content.to_mut().extend(["\n\n", &text]),
        _ => messages.push(Message::User { content: text }),
    }
}

impl<'a> Call<'a> {
    /// Servers check the calls in a history, so one malformed call would end a session for good.
    fn new(call: &'a ToolCall) -> Self {
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        let name_is_valid =
            (1..=64).contains(&call.name.len()) && call.name.bytes().all(is_name_byte);
        let arguments_are_valid = call.arguments.trim_start().starts_with('{')
            && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
        let function = Function {
            name: if name_is_valid { &call.name } else { "invalid_tool_name" },
            arguments: if arguments_are_valid { &call.arguments } else { "{}" },
        };
        Self { id: &call.id, function, extra_content: call.extra.as_ref() }
    }
}
