mod failure;
mod openai_completions;
mod scripted;

pub use openai_completions::OpenAiCompletions;
pub use scripted::Scripted;
