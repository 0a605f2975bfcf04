//! The request body. It has no sampling fields, since newer models refuse them.

use clawtrail_sdk::ModelRequest;
use clawtrail_sdk::schemas::ToolDefinition;
use clawtrail_sdk::schemas::config::MaxTokensField;
use serde::Serialize;

use super::history::{self, Message};
use crate::providers::endpoint::Model;

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(flatten)]
    output_limit: Option<OutputLimit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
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
enum OutputLimit {
    MaxTokens(u32),
    MaxCompletionTokens(u32),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: &'a ToolDefinition,
}

impl<'a> Body<'a> {
    pub fn new(request: ModelRequest<'a>, model: &'a Model) -> Self {
        let compat = &model.compat;
        let limit = match compat.max_tokens_field.unwrap_or_default() {
            MaxTokensField::MaxTokens => OutputLimit::MaxTokens,
            MaxTokensField::MaxCompletionTokens => OutputLimit::MaxCompletionTokens,
        };
        let reports_usage = compat.supports_usage_in_streaming.unwrap_or(true);
        Self {
            model: request.model,
            stream: true,
            stream_options: reports_usage.then_some(StreamOptions { include_usage: true }),
            output_limit: model.output_tokens_max(request).map(limit),
            reasoning_effort: compat.reasoning_effort.as_deref(),
            tools: request.prompt.tools.iter().map(|function| Tool { function }).collect(),
            messages: history::messages(request, compat),
        }
    }
}
