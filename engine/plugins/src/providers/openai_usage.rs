//! Token counts as both of OpenAI's protocols give them, with the cached ones inside the input.

use clawtrail_sdk::schemas::events::Usage;
use serde::Deserialize;

/// Both sets of names are fields, and not aliases, because some servers send both.
#[derive(Deserialize)]
pub(super) struct OpenAiUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<Details>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<Details>,
}

#[derive(Default, Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl From<OpenAiUsage> for Usage {
    fn from(usage: OpenAiUsage) -> Self {
        let details =
            usage.prompt_tokens_details.or(usage.input_tokens_details).unwrap_or_default();
        let cached = details.cached_tokens.unwrap_or(0);
        let cache_write = details.cache_write_tokens.unwrap_or(0);
        let whole_input = usage.prompt_tokens.or(usage.input_tokens).unwrap_or(0);
        Self {
            input: whole_input.saturating_sub(cached).saturating_sub(cache_write),
            output: usage.completion_tokens.or(usage.output_tokens).unwrap_or(0),
            cached,
            cache_write,
        }
    }
}
