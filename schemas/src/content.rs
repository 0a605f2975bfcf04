//! The erasable half of an event: everything that a person or a model wrote.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Config;
use crate::{CommandLine, ExternalId, ModelRef, tokens};

/// What marks a message off from the next.
const FRAME_TOKENS: u32 = 4;
/// A call's id and its tool's name.
const CALL_TOKENS: u32 = 20;
/// Providers scale a large image down to about this.
const IMAGE_TOKENS: u32 = 1_600;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Content {
    /// What someone wrote to an agent.
    Message {
        text: String,
        /// The sender, where there can be several.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<ExternalId>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// What a parent asked of a subagent.
    Task {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<String>,
        /// The folder that its tools work in.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        workspace: Option<String>,
    },
    /// What a subagent reported to its parent.
    Announce {
        text: String,
    },
    /// What a job, a heartbeat or a hook asks, under a line that says where it is from.
    Errand {
        text: String,
    },
    /// What a model answered.
    Reply {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        calls: Vec<ToolCall>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reasoning: Option<Box<Reasoning>>,
    },
    ToolResult {
        call_id: String,
        text: String,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        failed: bool,
    },
    /// It stands in for the earlier part of a conversation.
    Summary {
        text: String,
        /// The identifiers in it that people wrote, which the next summary keeps before any others.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        given: Vec<String>,
    },
    /// Text that is in no transcript: an error body, or a notice for the person in the chat.
    Note {
        text: String,
    },
    /// A job's result, as the body of a request to its webhook.
    Post {
        url: String,
        text: String,
    },
    Job(JobWords),
    Command(Box<CommandLine>),
    Prompt(Prompt),
    /// A config, with references in place of secrets.
    Config(Value),
}

impl Content {
    /// The words in it; empty for a config.
    pub fn text(&self) -> &str {
        match self {
            Self::Message { text, .. }
            | Self::Task { text, .. }
            | Self::Announce { text }
            | Self::Errand { text }
            | Self::Post { text, .. }
            | Self::Job(JobWords { text, .. })
            | Self::Reply { text, .. }
            | Self::ToolResult { text, .. }
            | Self::Summary { text, .. }
            | Self::Note { text } => text,
            Self::Command(command) => &command.text,
            Self::Prompt(prompt) => &prompt.system,
            Self::Config(_) => "",
        }
    }

    /// Whose words they are, in a transcript.
    pub fn role(&self) -> &'static str {
        match self {
            Self::Message { .. } | Self::Task { .. } | Self::Errand { .. } => "user",
            Self::Announce { .. } => "subagent",
            Self::Reply { .. } => "assistant",
            Self::ToolResult { .. } => "tool",
            Self::Summary { .. } => "summary",
            Self::Note { .. }
            | Self::Post { .. }
            | Self::Job(_)
            | Self::Command(_)
            | Self::Prompt(_)
            | Self::Config(_) => "gateway",
        }
    }

    pub fn config(&self) -> Option<Config> {
        match self {
            Self::Config(logged) => Config::deserialize(logged).ok(),
            _ => None,
        }
    }

    pub fn command(&self) -> Option<&CommandLine> {
        match self {
            Self::Command(command) => Some(command),
            _ => None,
        }
    }

    pub fn job(&self) -> Option<&JobWords> {
        match self {
            Self::Job(words) => Some(words),
            _ => None,
        }
    }

    pub fn calls(&self) -> &[ToolCall] {
        match self {
            Self::Reply { calls, .. } => calls,
            _ => &[],
        }
    }

    /// Roughly the room that it takes in a transcript; 0 if it is never in one.
    pub fn tokens(&self) -> u32 {
        let framed = |text| tokens::estimate(text).saturating_add(FRAME_TOKENS);
        let rest = match self {
            Self::Note { .. }
            | Self::Post { .. }
            | Self::Job(_)
            | Self::Command(_)
            | Self::Prompt(_)
            | Self::Config(_) => return 0,
            Self::Message { images, .. } => IMAGE_TOKENS.saturating_mul(images.len() as u32),
            Self::ToolResult { .. } => CALL_TOKENS,
            _ => 0,
        };
        let calls = self.calls().iter().map(|call| framed(&call.arguments) + CALL_TOKENS);
        calls.chain([rest]).fold(framed(self.text()), u32::saturating_add)
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        let calls = self.calls().iter().map(ToolCall::bytes);
        let rest = match self {
            Self::Message { images, .. } => images.iter().map(|image| image.data.len()).sum(),
            Self::Reply { reasoning: Some(reasoning), .. } => json_bytes(&reasoning.blocks),
            _ => 0,
        };
        size_of::<Self>() + self.text().len() + calls.sum::<usize>() + rest
    }
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobWords {
    pub name: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook: Option<String>,
}

pub(crate) fn json_bytes(values: &[Value]) -> usize {
    values.iter().map(|value| value.to_string().len()).sum()
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
    pub media_type: String,
    /// In standard base64.
    pub data: String,
}

/// What a model wants back with its reply, and no other model may be shown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reasoning {
    pub model: ModelRef,
    /// In its provider's own form. There may be none, if only its calls have an `extra`.
    pub blocks: Vec<Value>,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Assigned when the call is recorded; a provider leaves it empty.
    pub id: String,
    pub name: String,
    /// JSON as the model wrote it, which need not be valid.
    pub arguments: String,
    /// Whatever the provider wants back unchanged with this call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<Value>,
}

impl ToolCall {
    pub(crate) fn bytes(&self) -> usize {
        let extra = json_bytes(self.extra.as_slice());
        size_of::<Self>() + self.id.len() + self.name.len() + self.arguments.len() + extra
    }
}

/// The part of a model request that stays the same from turn to turn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompt {
    pub system: String,
    pub tools: Vec<ToolDefinition>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    /// A JSON Schema for the arguments.
    pub parameters: Value,
}
