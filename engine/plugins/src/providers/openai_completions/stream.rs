//! Putting a streamed reply together.

use clawtrail_sdk::TokenSink;
use clawtrail_sdk::schemas::events::{StopReason, Usage};
use clawtrail_sdk::schemas::step::ModelReply;
use serde::Deserialize;
use serde_json::Value;

use super::calls::{CallDelta, Calls};
use super::reasoning::{Detail, Reasoning};
use crate::providers::endpoint::{Assembly, Fault, Progress, parse};
use crate::providers::openai_usage::OpenAiUsage;

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<OpenAiUsage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<Content>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Detail>>,
}

/// Mistral's reasoning models send parts, of which those that are thinking have no `text`.
#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<ContentPart>),
}

#[derive(Deserialize)]
struct ContentPart {
    text: Option<String>,
}

impl Content {
    fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Parts(parts) => parts.into_iter().filter_map(|part| part.text).collect(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Reply {
    text: String,
    calls: Calls,
    reasoning: Reasoning,
    finish_reason: Option<String>,
    usage: Option<Usage>,
}

impl Assembly for Reply {
    const END_MARKER: &str = "[DONE]";

    fn add(&mut self, data: &str, tokens: TokenSink<'_>) -> Result<Progress, Fault> {
        if data == Self::END_MARKER {
            return Ok(Progress::Ended);
        }
        let chunk: Chunk = parse(data)?;
        if let Some(error) = chunk.error {
            return Err(Fault::Reported(error));
        }
        self.usage = chunk.usage.map(Usage::from).or(self.usage);
        if let Some(choice) = chunk.choices.into_iter().flatten().next() {
            self.add_choice(choice, tokens)?;
        }
        Ok(Progress::More)
    }

    fn finish(self) -> Result<ModelReply, Fault> {
        let stop = match self.finish_reason.as_deref() {
            Some("length" | "model_length") => StopReason::Length,
            Some("content_filter") => StopReason::Filtered,
            Some(reason @ ("error" | "network_error" | "insufficient_system_resource")) => {
                return Err(Fault::bad_response(format!("the reply was ended with {reason:?}")));
            }
            // A proxy may add the marker to a stream that broke behind it.
            None if self.usage.is_none() => {
                return Err(Fault::bad_response("the stream ended with no finish_reason"));
            }
            _ => StopReason::End,
        };
        Ok(ModelReply {
            text: self.text,
            reasoning: self.reasoning.store(self.calls.ids()),
            calls: self.calls.finish(),
            stop,
            usage: self.usage.unwrap_or_default(),
        })
    }
}

impl Reply {
    fn add_choice(&mut self, choice: Choice, tokens: TokenSink<'_>) -> Result<(), Fault> {
        if let Some(error) = choice.error {
            return Err(Fault::Reported(error));
        }
        if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason);
        }
        let delta = choice.delta.unwrap_or_default();
        let texts = [delta.content.map(Content::into_text), delta.refusal];
        for text in texts.into_iter().flatten().filter(|text| !text.is_empty()) {
            tokens(&text);
            self.text.push_str(&text);
        }
        self.reasoning.reasoning_content.extend(delta.reasoning_content);
        self.reasoning.reasoning.extend(delta.reasoning);
        for detail in delta.reasoning_details.into_iter().flatten() {
            self.reasoning.add_detail(detail);
        }
        delta.tool_calls.into_iter().flatten().try_for_each(|call| self.calls.add(call))
    }
}
