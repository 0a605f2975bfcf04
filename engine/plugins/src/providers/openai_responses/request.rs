//! The request body. No item has an `id`, which the server would look for in its store.

use clawtrail_sdk::ModelRequest;
use clawtrail_sdk::schemas::ToolDefinition;
use clawtrail_sdk::schemas::request::Message;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::providers::content::{DataUrl, Merged, Part, result_text, unless_blank};
use crate::providers::endpoint::Model;
use crate::providers::layout::{self, Piece};

/// The server refuses a lower limit.
const OUTPUT_TOKENS_MIN: u32 = 16;

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Reasoning<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    input: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Reasoning<'a> {
    effort: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    #[serde(flatten)]
    definition: &'a ToolDefinition,
    /// Left unset, the server makes every optional argument a required one.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message(Said<'a>),
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: &'a str,
    },
    #[serde(untagged)]
    Reasoning(Value),
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum Said<'a> {
    User {
        #[serde(serialize_with = "user_content")]
        content: Merged<'a>,
    },
    Assistant {
        content: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<String>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum UserPart<'a> {
    InputText { text: &'a str },
    InputImage { image_url: DataUrl<'a>, detail: &'static str },
}

impl<'a> From<&'a Part<'_>> for UserPart<'a> {
    fn from(part: &'a Part<'_>) -> Self {
        match part {
            Part::Text(text) => Self::InputText { text },
            Part::Image(image) => Self::InputImage { image_url: DataUrl(image), detail: "auto" },
        }
    }
}

fn user_content<S: Serializer>(content: &Merged<'_>, output: S) -> Result<S::Ok, S::Error> {
    content.serialize_as::<UserPart, _>(output)
}

impl<'a> Body<'a> {
    pub fn new(request: ModelRequest<'a>, model: &'a Model) -> Self {
        let encrypts = model.compat.supports_encrypted_reasoning.unwrap_or(true);
        let limit = model.output_tokens_max(request);
        let tools = request.prompt.tools.iter();
        Self {
            model: request.model,
            stream: true,
            store: false,
            include: encrypts.then_some(["reasoning.encrypted_content"]),
            max_output_tokens: limit.map(|tokens| tokens.max(OUTPUT_TOKENS_MIN)),
            reasoning: model.compat.reasoning_effort.as_deref().map(|effort| Reasoning { effort }),
            tools: tools.map(|definition| Tool { definition, strict: false }).collect(),
            instructions: unless_blank(&request.prompt.system),
            input: items(request.messages),
        }
    }
}

fn items<'a>(messages: &'a [Message<'a>]) -> Vec<Item<'a>> {
    let mut items = Vec::with_capacity(messages.len());
    for message in messages {
        match message {
            Message::User { text, images, .. } => match items.last_mut() {
                Some(Item::Message(Said::User { content })) => content.push(text, images),
                _ => items.push(Item::Message(Said::User { content: Merged::new(text, images) })),
            },
            Message::Assistant { text, calls, reasoning } => {
                let pieces = layout::restore(text, calls, reasoning, &["reasoning"]);
                items.extend(pieces.into_iter().map(assistant_item));
            }
            Message::Result { call_id, text, .. } => {
                items.push(Item::FunctionCallOutput { call_id, output: result_text(text) });
            }
        }
    }
    items
}

fn assistant_item(piece: Piece<'_>) -> Item<'_> {
    match piece {
        Piece::Reasoning(item) => Item::Reasoning(item),
        Piece::Text { text, phase } => Item::Message(Said::Assistant { content: text, phase }),
        Piece::Call(call) => {
            Item::FunctionCall { call_id: call.id, name: call.name, arguments: call.arguments }
        }
    }
}
