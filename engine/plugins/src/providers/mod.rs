mod anthropic_messages;
mod content;
mod endpoint;
pub mod failure;
mod layout;
mod openai_completions;
mod openai_responses;
mod openai_usage;
mod presets;
mod scripted;

pub use anthropic_messages::AnthropicMessages;
pub use openai_completions::OpenAiCompletions;
pub use openai_responses::OpenAiResponses;
pub use presets::Preset;
pub use scripted::Scripted;
