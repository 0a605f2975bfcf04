mod failure;
mod openai_completions;
mod presets;
mod scripted;

pub use openai_completions::OpenAiCompletions;
pub use presets::Preset;
pub use scripted::Scripted;
