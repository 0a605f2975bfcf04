//! Reading and checking a request.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Dialect;
use crate::fakes::model::pairing::{self, Flaw};
use crate::fakes::model::wire::{Refusal, Request, image_at, parse, require};
use crate::fakes::{Chat, ChatCall, ChatMessage, ChatTool, Protocol};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Body<'a> {
    model: String,
    stream: bool,
    pub stream_options: Option<StreamOptions>,
    pub max_tokens: Option<u32>,
    max_completion_tokens: Option<u32>,
    pub reasoning_effort: Option<String>,
    #[serde(borrow)]
    pub tools: Option<Vec<Tool<'a>>>,
    pub messages: Vec<Message>,
}

#[derive(Deserialize)]
pub(super) struct StreamOptions {
    include_usage: bool,
}

#[derive(Deserialize)]
pub(super) struct Tool<'a> {
    #[serde(rename = "type")]
    _kind: IgnoredAny,
    #[serde(borrow)]
    function: Definition<'a>,
}

#[derive(Deserialize)]
struct Definition<'a> {
    name: String,
    description: String,
    #[serde(borrow)]
    parameters: &'a RawValue,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub role: String,
    content: Option<Content>,
    pub name: Option<String>,
    #[serde(default)]
    pub tool_calls: Vec<Call>,
    tool_call_id: Option<String>,
    pub reasoning_content: Option<String>,
    pub reasoning: Option<String>,
    #[serde(default)]
    pub reasoning_details: Vec<Value>,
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
    Text { text: String },
    ImageUrl { image_url: ImageUrl },
}

#[derive(Deserialize)]
struct ImageUrl {
    url: String,
}

#[derive(Deserialize)]
pub(super) struct Call {
    pub id: String,
    #[serde(rename = "type")]
    _kind: IgnoredAny,
    function: Function,
    pub extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: String,
}

pub(super) fn read(body: &[u8], dialect: Dialect) -> Result<Request, Refusal> {
    let body: Body = parse(body)?;
    require(body.stream, || "This server only streams.".into())?;
    let has_empty_tools = body.tools.as_ref().is_some_and(Vec::is_empty);
    require(!has_empty_tools, || "Invalid 'tools': empty array.".into())?;
    dialect.check(&body)?;

    let messages = body.messages.into_iter().map(message).collect::<Result<Vec<_>, _>>()?;
    pairing::check(&messages, |id| dialect.is_valid_id(id)).map_err(refusal)?;
    let tool = |Tool { function: Definition { name, description, parameters }, .. }| ChatTool {
        name,
        description,
        parameters: parameters.get().to_owned(),
    };
    let chat = Chat {
        protocol: Protocol::Completions,
        model: body.model,
        output_tokens_max: body.max_completion_tokens.or(body.max_tokens),
        tools: body.tools.into_iter().flatten().map(tool).collect(),
        messages,
        ..Chat::default()
    };
    let wants_usage = body.stream_options.is_some_and(|options| options.include_usage);
    Ok(Request {
        chat,
        wants_extras: wants_usage || dialect == Dialect::Mistral,
        ..Request::default()
    })
}

fn message(sent: Message) -> Result<ChatMessage, Refusal> {
    let mut message = ChatMessage::new(&sent.role, None);
    match sent.content {
        None => require(!sent.tool_calls.is_empty(), || {
            "Invalid value for 'content': expected a string, got null.".into()
        })?,
        Some(Content::Text(text)) => message.content = Some(text),
        Some(Content::Parts(parts)) => {
            for part in parts {
                match part {
                    Part::Text { text } => message.add_text("\n\n", &text),
                    Part::ImageUrl { image_url } => message.images.push(image_at(&image_url.url)?),
                }
            }
        }
    }
    let details = sent.reasoning_details.iter().filter_map(|detail| detail["text"].as_str());
    let thoughts = sent.reasoning_content.into_iter().chain(sent.reasoning);
    let thoughts = thoughts.chain(details.map(str::to_owned));
    message.reasoning = thoughts.filter(|thought| !thought.trim().is_empty()).collect();

    let call =
        |Call { id, function: Function { name, arguments }, .. }| ChatCall { id, name, arguments };
    message.calls = sent.tool_calls.into_iter().map(call).collect();
    message.call_id = sent.tool_call_id;
    Ok(message)
}

fn refusal(flaw: Flaw<'_>) -> Refusal {
    Refusal::invalid(match flaw {
        Flaw::Unanswered(id) => format!(
            "An assistant message with 'tool_calls' must be followed by tool messages responding \
             to each 'tool_call_id'. The following did not have response messages: {id}"
        ),
        Flaw::Unasked(id) => format!(
            "Messages with role 'tool' must be a response to a preceding message with \
             'tool_calls': {id}"
        ),
        Flaw::RepeatedId(id) => format!("Duplicate value for 'tool_call_id' of '{id}'."),
        Flaw::BadId(id) => format!("Invalid 'tool_calls[].id': '{id}'."),
        Flaw::BadCall(id) => format!("Invalid 'tool_calls[].function' in '{id}'."),
    })
}
