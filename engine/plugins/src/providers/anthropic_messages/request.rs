//! The request body. It has no sampling fields, since newer models refuse them.

use std::num::NonZeroU32;

use clawtrail_sdk::ModelRequest;
use clawtrail_sdk::schemas::ToolDefinition;
use clawtrail_sdk::schemas::config::{Compat, ThinkingMode};
use serde::Serialize;
use serde_json::Value;

use super::history::{Block, History, Markable};
use crate::providers::content::unless_blank;
use crate::providers::endpoint::Model;

/// The protocol demands a limit, and every current model allows this one.
const OUTPUT_TOKENS_DEFAULT: u32 = 8192;
const THINKING_TOKENS_MIN: u32 = 1024;

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    stream: bool,
    max_tokens: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Thinking>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Markable<Tool<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[Markable<Block<'a>>; 1]>,
    messages: History<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Thinking {
    Adaptive,
    Enabled { budget_tokens: u32 },
    Disabled,
}

#[derive(Serialize)]
struct OutputConfig<'a> {
    effort: &'a str,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

impl<'a> Body<'a> {
    pub fn new(request: ModelRequest<'a>, model: &'a Model) -> Self {
        let compat = &model.compat;
        let max_tokens = model.output_tokens_max(request).unwrap_or(OUTPUT_TOKENS_DEFAULT);
        let messages = History::new(request.messages);
        let system = unless_blank(&request.prompt.system);
        let mut body = Self {
            model: request.model,
            stream: true,
            max_tokens,
            thinking: thinking(compat, max_tokens, &messages),
            output_config: compat.reasoning_effort.as_deref().map(|effort| OutputConfig { effort }),
            tools: request.prompt.tools.iter().map(tool).collect(),
            system: system.map(|text| [Block::Text { text: text.into() }.into()]),
            messages,
        };
        // Writing to the cache costs more than not using it.
        if request.is_continued && compat.supports_cache_control.unwrap_or(true) {
            body.mark_for_caching();
        }
        body
    }

    /// The prompt has a mark of its own, because it outlives a compaction and other sessions share it.
    fn mark_for_caching(&mut self) {
        match (&mut self.system, self.tools.last_mut()) {
            (Some([system]), _) => system.mark(),
            (None, Some(tool)) => tool.mark(),
            (None, None) => {}
        }
        self.messages.mark_for_caching();
    }
}

fn tool(definition: &ToolDefinition) -> Markable<Tool<'_>> {
    let ToolDefinition { name, description, parameters } = definition;
    Tool { name, description, input_schema: parameters }.into()
}

fn thinking(compat: &Compat, max_tokens: u32, history: &History<'_>) -> Option<Thinking> {
    match compat.thinking? {
        ThinkingMode::Adaptive => Some(Thinking::Adaptive),
        ThinkingMode::Disabled => Some(Thinking::Disabled),
        // This mode cannot be entered in mid-turn, as after a failover, so it waits for the next.
        ThinkingMode::Enabled if history.is_in_turn_begun_without_thinking() => None,
        ThinkingMode::Enabled => {
            let wanted = compat.thinking_budget_tokens.map(NonZeroU32::get);
            let budget = wanted.filter(|budget| *budget < max_tokens).unwrap_or(max_tokens / 2);
            let budget_tokens = budget.max(THINKING_TOKENS_MIN);
            (budget_tokens < max_tokens).then_some(Thinking::Enabled { budget_tokens })
        }
    }
}
