//! A request as a script sees it, whichever protocol it came by.

use std::hash::{Hash, Hasher};

use axum::body::Bytes;
use axum::http::HeaderMap;
use clawtrail::schemas::Image;
use serde_json::Value;

use super::Answer;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Completions,
    Messages,
    Responses,
}

impl Protocol {
    pub const ALL: [Self; 3] = [Self::Completions, Self::Messages, Self::Responses];

    /// Its name in a config.
    pub fn api(self) -> &'static str {
        match self {
            Self::Completions => "openai-completions",
            Self::Messages => "anthropic-messages",
            Self::Responses => "openai-responses",
        }
    }
}

#[derive(Debug, Default, Clone)]
pub struct Chat {
    pub protocol: Protocol,
    pub model: String,
    pub key: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub output_tokens_max: Option<u32>,
    pub tools: Vec<ChatTool>,
    /// The system prompt is the first.
    pub messages: Vec<ChatMessage>,
}

#[derive(Debug, Clone, PartialEq, Hash)]
pub struct ChatTool {
    pub name: String,
    pub description: String,
    /// JSON, as it was sent.
    pub parameters: String,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct ChatMessage {
    /// `system`, `user`, `assistant` or `tool`.
    pub role: String,
    /// With any time notes.
    pub content: Option<String>,
    pub images: Vec<Image>,
    /// The thoughts that were sent back.
    pub reasoning: Vec<String>,
    pub calls: Vec<ChatCall>,
    /// The call that this is the result of.
    pub call_id: Option<String>,
    /// Only where the content has a time note.
    without_notes: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Hash)]
pub struct ChatCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Chat {
    pub fn last(&self) -> &str {
        self.said().next_back().and_then(ChatMessage::text).unwrap_or_default()
    }

    pub fn is_subagent(&self) -> bool {
        self.messages[0].content.as_deref().is_some_and(|system| system.contains("subagent"))
    }

    /// Whether it asks for the summary of a compaction.
    pub fn is_summary(&self) -> bool {
        self.last().starts_with("<conversation>")
    }

    /// The summary that stands in for the older history, if there is one.
    pub fn summary(&self) -> Option<&str> {
        let first = *self.texts("user").first()?;
        let rest = first.strip_prefix("[Summary of the conversation so far]\n")?;
        Some(rest.split_once("\n[End of summary]")?.0)
    }

    /// How often the messages hold these words.
    pub fn mentions(&self, words: &str) -> usize {
        let texts = self.messages.iter().filter_map(ChatMessage::text);
        texts.map(|text| text.matches(words).count()).sum()
    }

    pub fn follows_tool(&self) -> bool {
        self.said().next_back().is_some_and(|message| message.role == "tool")
    }

    /// What a subagent reported, if that is the last message.
    pub fn report(&self) -> Option<&str> {
        Some(self.last().strip_prefix("[Subagent ")?.split_once('\n')?.1)
    }

    /// The texts of one role, in order.
    pub fn texts(&self, role: &str) -> Vec<&str> {
        self.said().filter(|message| message.role == role).filter_map(ChatMessage::text).collect()
    }

    /// The notes of time and host, which every other method leaves out.
    pub fn time_notes(&self) -> Vec<&str> {
        let noted = self.messages.iter().filter(|message| message.without_notes.is_some());
        let contents = noted.filter_map(|message| message.content.as_deref());
        contents.flat_map(|text| text.split("\n\n")).filter(|text| is_time_note(text)).collect()
    }

    pub fn images(&self) -> Vec<&Image> {
        self.messages.iter().flat_map(|message| &message.images).collect()
    }

    /// The thoughts that were sent back, in order.
    pub fn reasoning(&self) -> Vec<&str> {
        self.messages.iter().flat_map(|message| &message.reasoning).map(String::as_str).collect()
    }

    pub fn tool_names(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.name.as_str()).collect()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Answers "echo: ...".
    pub fn echo(&self) -> Answer {
        Answer::Text(format!("echo: {}", self.last()))
    }

    /// Hands each message to a subagent, answers "started", and later "final: done: ...".
    pub fn delegate(&self) -> Answer {
        match self.report() {
            Some(report) => Answer::Text(format!("final: {report}")),
            None if self.is_subagent() => Answer::Text(format!("done: {}", self.last())),
            None if self.follows_tool() => Answer::Text("started".to_owned()),
            None => Answer::spawn(self.last()),
        }
    }

    /// All messages but those that are only a time note.
    fn said(&self) -> impl DoubleEndedIterator<Item = &ChatMessage> {
        let is_note = |message: &ChatMessage| {
            message.without_notes.as_deref() == Some("") && message.images.is_empty()
        };
        self.messages.iter().filter(move |message| !is_note(message))
    }
}

impl ChatMessage {
    /// Its content without time notes.
    pub fn text(&self) -> Option<&str> {
        self.without_notes.as_deref().or(self.content.as_deref())
    }

    pub(super) fn new(role: &str, content: Option<String>) -> Self {
        Self { role: role.to_owned(), content, ..Self::default() }
    }

    pub(super) fn result(call_id: String, text: String) -> Self {
        Self { call_id: Some(call_id), ..Self::new("tool", Some(text)) }
    }

    pub(super) fn add_text(&mut self, gap: &str, text: &str) {
        match &mut self.content {
            Some(content) => content.extend([gap, text]),
            None => self.content = Some(text.to_owned()),
        }
    }

    pub(super) fn set_notes_aside(&mut self) {
        let paragraphs = self.content.as_deref().unwrap_or_default().split("\n\n");
        if self.role == "user" && paragraphs.clone().any(is_time_note) {
            let others: Vec<_> = paragraphs.filter(|text| !is_time_note(text)).collect();
            self.without_notes = Some(others.join("\n\n"));
        }
    }
}

/// Leaves out reasoning, which may be dropped from a prefix without changing it.
impl Hash for ChatMessage {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.role, &self.content, &self.calls, &self.call_id).hash(state);
        self.images.iter().for_each(|image| image.data.hash(state));
    }
}

fn is_time_note(paragraph: &str) -> bool {
    paragraph.starts_with("[Now: ") && paragraph.ends_with(']') && !paragraph.contains('\n')
}
