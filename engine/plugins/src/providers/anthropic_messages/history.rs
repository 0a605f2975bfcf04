//! The conversation as blocks. Results and what users say after them share one message.

use std::borrow::Cow;

use clawtrail_sdk::schemas::request;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::providers::content::{Part, result_text, user_parts};
use crate::providers::layout::{self, Piece};

const THINKING_TYPES: &[&str] = &["thinking", "redacted_thinking"];

#[derive(Serialize)]
pub(super) struct History<'a>(Vec<Message<'a>>);

#[derive(Serialize)]
struct Message<'a> {
    role: Role,
    content: Vec<Markable<Block<'a>>>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block<'a> {
    Text {
        text: Cow<'a, str>,
    },
    Image {
        source: ImageSource<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: Option<&'a RawValue>,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: &'a str,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Thinking(Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
pub(super) struct ImageSource<'a> {
    media_type: &'a str,
    data: &'a str,
}

/// Something at whose end the server can be told to cache.
#[derive(Serialize)]
pub(super) struct Markable<T> {
    #[serde(flatten)]
    inner: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct CacheControl {}

impl<T> From<T> for Markable<T> {
    fn from(inner: T) -> Self {
        Self { inner, cache_control: None }
    }
}

impl<T> Markable<T> {
    pub fn mark(&mut self) {
        self.cache_control = Some(CacheControl {});
    }
}

impl<'a> History<'a> {
    pub fn new(messages: &'a [request::Message<'a>]) -> Self {
        let mut history = Self(Vec::new());
        for message in messages {
            match message {
                request::Message::User { text, images, .. } => {
                    history.extend(Role::User, user_parts(text, images).map(user_block));
                }
                request::Message::Assistant { text, calls, reasoning } => {
                    let pieces = layout::restore(text, calls, reasoning, THINKING_TYPES);
                    history.extend(Role::Assistant, pieces.into_iter().map(assistant_block));
                }
                request::Message::Result { call_id, text, failed } => {
                    let content = result_text(text);
                    let block =
                        Block::ToolResult { tool_use_id: call_id, content, is_error: *failed };
                    history.extend(Role::User, [block]);
                }
            }
        }
        history
    }

    fn extend(&mut self, role: Role, blocks: impl IntoIterator<Item = Block<'a>>) {
        let blocks = blocks.into_iter().map(Markable::from);
        match self.0.last_mut() {
            Some(last) if last.role == role => last.content.extend(blocks),
            _ => self.0.push(Message { role, content: blocks.collect() }),
        }
    }

    /// Marks where this request ends and where the one before it did. The server looks back only
    /// 20 blocks from a mark, and one round of parallel calls can add more than that.
    pub fn mark_for_caching(&mut self) {
        let from_users = self.0.iter_mut().rev().filter(|message| message.role == Role::User);
        from_users
            .take(2)
            .filter_map(|message| message.content.last_mut())
            .for_each(Markable::mark);
    }

    /// A turn, to the server, goes on for as long as user messages bring results.
    pub fn is_in_turn_begun_without_thinking(&self) -> bool {
        let opens_turn = |message: &Message<'_>| {
            message.role == Role::User && !matches!(message.first(), Some(Block::ToolResult { .. }))
        };
        let first_reply = self.0.iter().rev().take_while(|message| !opens_turn(message)).last();
        first_reply.is_some_and(|reply| !matches!(reply.first(), Some(Block::Thinking(_))))
    }
}

impl<'a> Message<'a> {
    fn first(&self) -> Option<&Block<'a>> {
        self.content.first().map(|block| &block.inner)
    }
}

fn user_block(part: Part<'_>) -> Block<'_> {
    match part {
        Part::Text(text) => Block::Text { text },
        Part::Image(image) => Block::Image {
            source: ImageSource { media_type: &image.media_type, data: &image.data },
        },
    }
}

fn assistant_block(piece: Piece<'_>) -> Block<'_> {
    match piece {
        Piece::Reasoning(block) => Block::Thinking(block),
        Piece::Text { text, .. } => Block::Text { text: text.into() },
        Piece::Call(call) => {
            let input = serde_json::from_str(call.arguments).ok();
            Block::ToolUse { id: call.id, name: call.name, input }
        }
    }
}
