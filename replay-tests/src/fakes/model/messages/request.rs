//! Reading and checking a request.

use clawtrail::schemas::Image;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::thinking::{self, Mode, Signed};
use crate::fakes::model::meter::CacheMarks;
use crate::fakes::model::pairing::{self, Flaw, is_name};
use crate::fakes::model::wire::{Refusal, Request, parse, require};
use crate::fakes::{Chat, ChatCall, ChatMessage, ChatTool, Protocol};

const MARKS_MAX: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    model: String,
    stream: bool,
    max_tokens: Option<u32>,
    thinking: Option<Mode>,
    #[serde(rename = "output_config")]
    _output_config: Option<IgnoredAny>,
    #[serde(default)]
    tools: Vec<Tool>,
    system: Option<Content>,
    messages: Vec<Message>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    name: String,
    description: String,
    input_schema: Value,
    cache_control: Option<CacheControl>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum CacheControl {
    Ephemeral,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    content: Content,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Blocks(Vec<Marked>),
}

#[derive(Deserialize)]
struct Marked {
    cache_control: Option<CacheControl>,
    #[serde(flatten)]
    block: Block,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text { text: String },
    Image { source: Source },
    Thinking { thinking: String, signature: String },
    RedactedThinking { data: String },
    ToolUse { id: String, name: String, input: Map<String, Value> },
    ToolResult { tool_use_id: String, content: String, is_error: Option<bool> },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Source {
    Base64 { media_type: String, data: String },
}

pub(super) fn read(body: &[u8]) -> Result<Request, Refusal> {
    let body: Body = parse(body)?;
    require(body.stream, || "This server only streams.".into())?;
    let max_tokens =
        body.max_tokens.ok_or_else(|| Refusal::invalid("max_tokens: Field required"))?;

    let mut reader = Reader::default();
    if let Some(system) = body.system {
        reader.message("system", system)?;
    }
    for Message { role, content } in body.messages {
        require(role == "user" || role == "assistant", || format!("Unexpected role {role:?}"))?;
        reader.message(&role, content)?;
    }
    let Reader { messages, marks, thoughts, .. } = reader;
    pairing::check(&messages, |id| is_name(id, usize::MAX)).map_err(refusal)?;

    let marked_tools = body.tools.iter().filter(|tool| tool.cache_control.is_some());
    let count = marks.marked.len() + marked_tools.count();
    require(count <= MARKS_MAX, || {
        format!(
            "A maximum of {MARKS_MAX} blocks with cache_control may be provided. Found {count}."
        )
    })?;

    let tool = |Tool { name, description, input_schema, .. }| ChatTool {
        name,
        description,
        parameters: input_schema.to_string(),
    };
    let chat = Chat {
        protocol: Protocol::Messages,
        model: body.model,
        output_tokens_max: Some(max_tokens),
        tools: body.tools.into_iter().map(tool).collect(),
        messages,
        ..Chat::default()
    };
    body.thinking.map_or(Ok(()), |mode| mode.check(&chat, max_tokens))?;
    let seal = thinking::verify(&chat, &thoughts)?;
    Ok(Request { chat, marks: Some(marks), seal, ..Request::default() })
}

/// Turns blocks into messages, of which each result is one.
#[derive(Default)]
struct Reader {
    messages: Vec<ChatMessage>,
    marks: CacheMarks,
    thoughts: Vec<Signed>,
    blocks: usize,
}

impl Reader {
    fn message(&mut self, role: &str, content: Content) -> Result<(), Refusal> {
        let blocks = match content {
            Content::Text(text) => {
                vec![Marked { cache_control: None, block: Block::Text { text } }]
            }
            Content::Blocks(blocks) => blocks,
        };
        let last = blocks.last().ok_or_else(|| Refusal::invalid("content must be non-empty"))?;
        require(!matches!(last.block, Block::Thinking { .. }), || {
            "The final block in an assistant message cannot be `thinking`.".into()
        })?;
        for Marked { cache_control, block } in blocks {
            self.block(role, block)?;
            self.blocks += 1;
            self.marks.blocks.resize(self.messages.len(), 0);
            self.marks.blocks[self.messages.len() - 1] = self.blocks;
            self.marks.marked.extend(cache_control.map(|_| self.messages.len() - 1));
        }
        Ok(())
    }

    fn block(&mut self, role: &str, block: Block) -> Result<(), Refusal> {
        match block {
            Block::Text { text } => {
                require(!text.trim().is_empty(), || {
                    "text content blocks must be non-empty".into()
                })?;
                self.current(role).add_text(if role == "assistant" { "" } else { "\n\n" }, &text);
            }
            Block::Image { source: Source::Base64 { media_type, data } } => {
                self.current(role).images.push(Image { media_type, data });
            }
            Block::Thinking { thinking, signature } => {
                self.current(role).reasoning.push(thinking.clone());
                self.thoughts.push(Signed {
                    message: self.messages.len() - 1,
                    thinking,
                    signature,
                });
            }
            Block::RedactedThinking { data } => self.current(role).reasoning.push(data),
            Block::ToolUse { id, name, input } => {
                let arguments = Value::Object(input).to_string();
                self.current(role).calls.push(ChatCall { id, name, arguments });
            }
            Block::ToolResult { tool_use_id, content, is_error } => {
                require(is_error != Some(true) || !content.is_empty(), || {
                    "tool_result: content cannot be empty if `is_error` is true".into()
                })?;
                self.messages.push(ChatMessage::result(tool_use_id, content));
            }
        }
        Ok(())
    }

    fn current(&mut self, role: &str) -> &mut ChatMessage {
        if self.messages.last().is_none_or(|last| last.role != role) {
            self.messages.push(ChatMessage::new(role, None));
        }
        self.messages.last_mut().unwrap()
    }
}

fn refusal(flaw: Flaw<'_>) -> Refusal {
    Refusal::invalid(match flaw {
        Flaw::Unanswered(id) => {
            format!(
                "`tool_use` ids were found without `tool_result` blocks immediately after: {id}"
            )
        }
        Flaw::Unasked(id) => {
            format!("unexpected `tool_use_id` found in `tool_result` blocks: {id}")
        }
        Flaw::RepeatedId(id) => format!("`tool_use` ids must be unique: {id}"),
        Flaw::BadId(id) => format!("tool_use.id: {id} should match pattern '^[a-zA-Z0-9_-]+$'"),
        Flaw::BadCall(id) => format!("tool_use.name: that of {id} is not valid"),
    })
}
