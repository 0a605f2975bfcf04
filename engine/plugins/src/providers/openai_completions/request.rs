//! The request body.

use std::borrow::Cow;

use clawtrail_sdk::ModelRequest;
use clawtrail_sdk::schemas::{ToolDefinition, request};
use serde::Serialize;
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
        for message in request.messages {
            push(&mut messages, message);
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

fn push<'a>(messages: &mut Vec<Message<'a>>, message: &'a request::Message) {
    match message {
        request::Message::User { text, .. } => push_user(messages, text.as_ref().into()),
        request::Message::Assistant { text, calls, .. } => messages.push(Message::Assistant {
            content: Some(*text).filter(|text| !text.trim().is_empty()),
            tool_calls: calls.iter().map(Call::new).collect(),
        }),
        request::Message::Result { call_id, text, .. } => {
            messages.push(Message::Tool { tool_call_id: call_id, content: text });
        }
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
    fn new(call: &request::Call<'a>) -> Self {
        let function = Function { name: call.name, arguments: call.arguments };
        Self { id: call.id, function, extra_content: call.extra }
    }
}
