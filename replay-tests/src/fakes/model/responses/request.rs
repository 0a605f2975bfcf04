//! Reading and checking a request. Nothing is ever stored.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::decrypt;
use crate::fakes::model::pairing::{self, Flaw, is_name};
use crate::fakes::model::wire::{Refusal, Request, fingerprint, image_at, parse, require};
use crate::fakes::{Chat, ChatCall, ChatMessage, ChatTool, Protocol};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    model: String,
    stream: bool,
    store: Option<bool>,
    #[serde(default)]
    include: Vec<String>,
    max_output_tokens: Option<u32>,
    #[serde(rename = "reasoning")]
    _reasoning: Option<IgnoredAny>,
    #[serde(default)]
    tools: Vec<Tool>,
    instructions: Option<String>,
    input: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Tool {
    Function { name: String, description: String, parameters: Value },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Message {
        role: String,
        content: Content,
    },
    Reasoning {
        #[serde(rename = "summary")]
        _summary: Vec<IgnoredAny>,
        encrypted_content: Option<String>,
    },
    FunctionCall {
        call_id: String,
        name: String,
        arguments: String,
    },
    FunctionCallOutput {
        call_id: String,
        output: String,
    },
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    #[serde(alias = "output_text")]
    InputText {
        text: String,
    },
    InputImage {
        image_url: String,
    },
}

pub(super) fn read(body: &[u8]) -> Result<Request, Refusal> {
    let body: Body = parse(body)?;
    require(body.stream && body.store == Some(false), || {
        "This server only streams, and `store` must be false.".into()
    })?;
    require(body.max_output_tokens.is_none_or(|tokens| tokens >= 16), || {
        "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.".into()
    })?;
    check_reasoning_is_followed(&body.input)?;

    let seal = fingerprint(&body.model);
    let system = body.instructions.map(|text| ChatMessage::new("system", Some(text)));
    let mut messages = Vec::from_iter(system);
    body.input.into_iter().try_for_each(|item| add(&mut messages, item, seal))?;
    pairing::check(&messages, |id| is_name(id, 64)).map_err(refusal)?;

    let tool = |Tool::Function { name, description, parameters }| ChatTool {
        name,
        description,
        parameters: parameters.to_string(),
    };
    let chat = Chat {
        protocol: Protocol::Responses,
        model: body.model,
        output_tokens_max: body.max_output_tokens,
        tools: body.tools.into_iter().map(tool).collect(),
        messages,
        ..Chat::default()
    };
    let wants_extras = body.include.iter().any(|name| name == "reasoning.encrypted_content");
    Ok(Request { chat, marks: None, seal, wants_extras })
}

fn check_reasoning_is_followed(items: &[Item]) -> Result<(), Refusal> {
    let is_the_models = |item: &Item| match item {
        Item::Message { role, .. } => role == "assistant",
        Item::Reasoning { .. } | Item::FunctionCall { .. } => true,
        Item::FunctionCallOutput { .. } => false,
    };
    let is_stranded = |(index, item): (usize, &Item)| {
        matches!(item, Item::Reasoning { .. }) && !items.get(index + 1).is_some_and(is_the_models)
    };
    require(!items.iter().enumerate().any(is_stranded), || {
        "Item of type 'reasoning' was provided without its required following item.".into()
    })
}

fn add(messages: &mut Vec<ChatMessage>, item: Item, seal: u64) -> Result<(), Refusal> {
    match item {
        Item::Message { role, content } => {
            let message = current(messages, &role);
            let parts = match content {
                Content::Text(text) => vec![Part::InputText { text }],
                Content::Parts(parts) => parts,
            };
            for part in parts {
                match part {
                    Part::InputText { text } => message.add_text("\n\n", &text),
                    Part::InputImage { image_url } => message.images.push(image_at(&image_url)?),
                }
            }
        }
        Item::Reasoning { encrypted_content: None, .. } => {
            let message = "Item not found. Items are not persisted when `store` is set to false.";
            return Err(Refusal::new(404, message));
        }
        Item::Reasoning { encrypted_content: Some(sealed), .. } => {
            let thought = decrypt(&sealed, seal).ok_or_else(|| {
                Refusal::invalid("The encrypted content could not be verified.")
                    .with_code("invalid_encrypted_content")
            })?;
            current(messages, "assistant").reasoning.push(thought.to_owned());
        }
        Item::FunctionCall { call_id: id, name, arguments } => {
            current(messages, "assistant").calls.push(ChatCall { id, name, arguments });
        }
        Item::FunctionCallOutput { call_id, output } => {
            messages.push(ChatMessage::result(call_id, output));
        }
    }
    Ok(())
}

/// The items of one reply make one message.
fn current<'a>(messages: &'a mut Vec<ChatMessage>, role: &str) -> &'a mut ChatMessage {
    if role != "assistant" || messages.last().is_none_or(|last| last.role != role) {
        messages.push(ChatMessage::new(role, None));
    }
    messages.last_mut().unwrap()
}

fn refusal(flaw: Flaw<'_>) -> Refusal {
    Refusal::invalid(match flaw {
        Flaw::Unanswered(id) => format!("No tool output found for function call {id}."),
        Flaw::Unasked(id) => {
            format!("No tool call found for function call output with call_id {id}.")
        }
        Flaw::RepeatedId(id) => format!("Duplicate item found with id {id}."),
        Flaw::BadId(id) => format!("Invalid 'input[].call_id': '{id}'."),
        Flaw::BadCall(id) => format!("Invalid name or arguments in function call {id}."),
    })
}
