//! `compat`: where a server departs from the protocol that it speaks.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A model's keys win over its provider's. A protocol ignores the keys that are not for it.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Compat {
    /// Whose wording its errors have, such as `openrouter`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_dialect: Option<String>,
    /// How hard the model is to think, in the server's own word, such as `none` or `high`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,

    /// `openai-completions`: the name of the limit on a reply. Unset, it is `max_tokens`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens_field: Option<MaxTokensField>,
    /// `openai-completions`: false leaves out `stream_options`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supports_usage_in_streaming: Option<bool>,
    /// `openai-completions`: false never sends a model's reasoning back to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supports_reasoning_echo: Option<bool>,
    /// `openai-completions`: an assistant message that has no `reasoning_content` gets a blank one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires_reasoning_content_on_assistant_messages: Option<bool>,
    /// `openai-completions`: calls that have no thought signature get Gemini's placeholder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires_thought_signatures: Option<bool>,
    /// `openai-completions`: the id of a call is nine letters and digits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires_mistral_tool_ids: Option<bool>,
    /// `openai-completions`: a result names its tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires_tool_result_name: Option<bool>,
    /// `openai-completions`: a user message may not come straight after a result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires_assistant_after_tool_result: Option<bool>,

    /// `openai-responses`: false does not ask for encrypted reasoning, which older models refuse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supports_encrypted_reasoning: Option<bool>,

    /// `anthropic-messages`: the key goes in `Authorization`, as a bearer token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth_header: Option<bool>,
    /// `anthropic-messages`: false sends no cache marks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supports_cache_control: Option<bool>,
    /// `anthropic-messages`: unset, the model does what it does by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking: Option<ThinkingMode>,
    /// `anthropic-messages`: for `enabled` thinking. Unset, it is half the limit on a reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_budget_tokens: Option<NonZeroU32>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MaxTokensField {
    #[default]
    MaxTokens,
    MaxCompletionTokens,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ThinkingMode {
    /// The model decides when to think, and for how long.
    Adaptive,
    /// It thinks within a budget.
    Enabled,
    Disabled,
}

impl Compat {
    /// These keys, and those of `base` where these are unset.
    pub fn over(&self, base: &Self) -> Self {
        // A struct literal, so that a key which is missing from the list fails the build.
        macro_rules! layered {
            ($($key:ident),* $(,)?) => {
                Self { $($key: self.$key.as_ref().or(base.$key.as_ref()).cloned()),* }
            };
        }
        layered!(
            error_dialect,
            reasoning_effort,
            max_tokens_field,
            supports_usage_in_streaming,
            supports_reasoning_echo,
            requires_reasoning_content_on_assistant_messages,
            requires_thought_signatures,
            requires_mistral_tool_ids,
            requires_tool_result_name,
            requires_assistant_after_tool_result,
            supports_encrypted_reasoning,
            auth_header,
            supports_cache_control,
            thinking,
            thinking_budget_tokens,
        )
    }
}
