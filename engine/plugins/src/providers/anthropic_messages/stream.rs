//! Putting a streamed reply together. Events, blocks and deltas of unknown types are skipped.

use std::collections::BTreeMap;

use clawtrail_sdk::TokenSink;
use clawtrail_sdk::schemas::events::{StopReason, Usage};
use clawtrail_sdk::schemas::step::ModelReply;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::providers::endpoint::{Assembly, Fault, Progress, parse};
use crate::providers::layout::Recorder;

const BLOCKS_MAX: usize = 1024;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    MessageStart {
        message: Opening,
    },
    ContentBlockStart {
        index: u64,
        content_block: Block,
    },
    ContentBlockDelta {
        index: u64,
        delta: Delta,
    },
    MessageDelta {
        delta: Closing,
        usage: Option<Counts>,
    },
    MessageStop,
    Error,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Opening {
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Closing {
    stop_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        #[serde(default)]
        text: String,
    },
    ToolUse {
        name: String,
        /// Empty, unless a server sends the call whole.
        input: Option<Value>,
        #[serde(skip)]
        partial_json: String,
    },
    /// With every field, known or not, since it has to go back unchanged.
    Thinking(Map<String, Value>),
    RedactedThinking(Map<String, Value>),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Delta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "input_json_delta")]
    InputJson { partial_json: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "signature_delta")]
    Signature { signature: String },
    #[serde(other)]
    Other,
}

#[derive(Default)]
pub(crate) struct Reply {
    blocks: BTreeMap<u64, Block>,
    stop_reason: Option<String>,
    usage: Usage,
}

impl Assembly for Reply {
    const END_MARKER: &str = "message_stop";

    fn add(&mut self, data: &str, tokens: TokenSink<'_>) -> Result<Progress, Fault> {
        match parse(data)? {
            Event::MessageStart { message } => self.count(message.usage.unwrap_or_default()),
            Event::ContentBlockStart { index, content_block } => {
                self.start(index, content_block, tokens)?;
            }
            Event::ContentBlockDelta { index, delta } => self.extend(index, delta, tokens)?,
            Event::MessageDelta { delta, usage } => {
                self.stop_reason = delta.stop_reason.or(self.stop_reason.take());
                self.count(usage.unwrap_or_default());
            }
            Event::MessageStop => return Ok(Progress::Ended),
            Event::Error => return Err(Fault::Reported(parse(data)?)),
            Event::Other => {}
        }
        Ok(Progress::More)
    }

    fn finish(self) -> Result<ModelReply, Fault> {
        let stop = match self.stop_reason.as_deref() {
            Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => {
                StopReason::Length
            }
            Some("refusal") => StopReason::Filtered,
            Some(_) => StopReason::End,
            None => return Err(Fault::bad_response("the stream ended with no stop_reason")),
        };
        let mut reply = Recorder::default();
        for block in self.blocks.into_values() {
            match block {
                Block::Text { text } => reply.text("", &text, None),
                Block::ToolUse { name, input: Some(input), partial_json }
                    if partial_json.is_empty() =>
                {
                    reply.call(name, input.to_string());
                }
                Block::ToolUse { name, partial_json, .. } => reply.call(name, partial_json),
                Block::Thinking(fields) => reply.reasoning(typed("thinking", fields)),
                Block::RedactedThinking(fields) => {
                    reply.reasoning(typed("redacted_thinking", fields))
                }
                Block::Other => {}
            }
        }
        Ok(reply.finish(stop, self.usage))
    }
}

impl Reply {
    fn start(&mut self, index: u64, block: Block, tokens: TokenSink<'_>) -> Result<(), Fault> {
        if self.blocks.len() == BLOCKS_MAX {
            return Err(Fault::bad_response(format!("the reply held over {BLOCKS_MAX} blocks")));
        }
        if let Block::Text { text } = &block
            && !text.is_empty()
        {
            tokens(text);
        }
        match self.blocks.insert(index, block) {
            Some(_) => Err(Fault::bad_response(format!("block {index} was started twice"))),
            None => Ok(()),
        }
    }

    fn extend(&mut self, index: u64, delta: Delta, tokens: TokenSink<'_>) -> Result<(), Fault> {
        let Some(block) = self.blocks.get_mut(&index) else {
            return Err(Fault::bad_response(format!("block {index} was never started")));
        };
        match (block, delta) {
            (Block::Text { text }, Delta::Text { text: more }) => {
                tokens(&more);
                text.push_str(&more);
            }
            (Block::ToolUse { partial_json, .. }, Delta::InputJson { partial_json: more }) => {
                partial_json.push_str(&more);
            }
            (Block::Thinking(fields), Delta::Thinking { thinking }) => {
                match fields.entry("thinking").or_insert(Value::Null) {
                    Value::String(all) => all.push_str(&thinking),
                    absent => *absent = thinking.into(),
                }
            }
            (Block::Thinking(fields), Delta::Signature { signature }) => {
                fields.insert("signature".to_owned(), signature.into());
            }
            _ => {}
        }
        Ok(())
    }

    /// Counts are totals so far, and any may be null.
    fn count(&mut self, counts: Counts) {
        self.usage = Usage {
            input: counts.input_tokens.unwrap_or(self.usage.input),
            output: counts.output_tokens.unwrap_or(self.usage.output),
            cached: counts.cache_read_input_tokens.unwrap_or(self.usage.cached),
            cache_write: counts.cache_creation_input_tokens.unwrap_or(self.usage.cache_write),
        };
    }
}

fn typed(kind: &str, mut fields: Map<String, Value>) -> Value {
    fields.shift_insert(0, "type".to_owned(), kind.into());
    fields.into()
}
