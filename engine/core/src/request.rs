//! What a model is shown. The core says which entries; a runner fetches their content and calls this.

use std::borrow::Cow;

use clawtrail_projections::Transcript;
use clawtrail_schemas::events::Cut;
use clawtrail_schemas::request::{Call, Message, Speaker};
use clawtrail_schemas::{
    Content, Digest, ModelRef, Passage, PassageKind, Seq, ShortDigest, ToolCall, is_too_deep,
    tokens,
};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::compaction::{Identifiers, level};

/// For the mark in a shortened text, and what frames it.
const MARK_TOKENS: u32 = 32;
/// Said last as well as first, or a small model carries the conversation on.
const CLOSING: &str = "</conversation>\n\nSummarise that conversation from its start, in plain \
    prose: its goals, facts and open requests.";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ask {
    Reply {
        transcript: Transcript,
        sees_images: bool,
    },
    Summary {
        passages: Vec<Passage>,
        read_tokens_max: u32,
        /// The request for it, whose content may say what to focus on.
        focus: Option<Seq>,
    },
}

impl Ask {
    /// `transcript` is as it stands just before the request.
    pub fn for_reply(
        transcript: &Transcript,
        prompt: Seq,
        omitted: u32,
        sees_images: bool,
    ) -> Self {
        let mut transcript = transcript.clone();
        transcript.follow_prompt(prompt);
        if omitted > 0 {
            transcript.omit(omitted as usize);
        }
        Self::Reply { transcript, sees_images }
    }

    pub fn for_summary(transcript: &Transcript, cut: Cut, focus: Option<Seq>) -> Self {
        let read = transcript.passages.iter().take(cut.entries as usize);
        let passages = read.filter(|passage| passage.has_content()).cloned().collect();
        Self::Summary { passages, read_tokens_max: cut.read_tokens_max, focus }
    }

    /// Each event's words are bound to its position by a salted digest, so with this the whole
    /// request is, at no cost that grows with the words and with nothing that outlasts an erasure.
    pub fn digest(&self) -> ShortDigest {
        let (passages, settings) = match self {
            Self::Reply { transcript, sees_images } => {
                let Transcript { passages, reasoning_after, images_after, .. } = transcript;
                (passages, [0, reasoning_after.0, images_after.0, (*sees_images).into()])
            }
            Self::Summary { passages, read_tokens_max, focus } => {
                (passages, [1, (*read_tokens_max).into(), focus.unwrap_or_default().0, 0])
            }
        };
        let mut bytes = Vec::with_capacity(8 * (settings.len() + passages.len()));
        bytes.extend(settings.map(u64::to_le_bytes).as_flattened());
        for passage in passages {
            bytes.extend(passage.seq.0.to_le_bytes());
            // With its top bits set, a limit cannot pass for a position.
            bytes.extend(limit(passage).into_iter().flat_map(|it| (!u64::from(it)).to_le_bytes()));
        }
        ShortDigest(Digest::of(&bytes).prefix())
    }

    /// The events whose content it needs.
    pub fn positions(&self) -> Vec<Seq> {
        match self {
            Self::Reply { transcript, .. } => transcript.positions(),
            Self::Summary { passages, focus, .. } => {
                passages.iter().map(|passage| passage.seq).chain(*focus).collect()
            }
        }
    }

    /// `contents` has one item for each of [`Ask::positions`]: `None` where there is no content.
    pub fn messages<'a>(
        &'a self,
        model: &ModelRef,
        mut contents: impl Iterator<Item = Option<&'a Content>>,
    ) -> Vec<Message<'a>> {
        match self {
            Self::Reply { transcript, sees_images } => {
                let reader = Reader { model, transcript, sees_images: *sees_images };
                let message = |passage: &'a Passage| match &passage.kind {
                    PassageKind::Heartbeat(text) => Some(Message::user(Speaker::Gateway, &**text)),
                    _ => reader.message(passage, contents.next()??),
                };
                transcript.passages.iter().filter_map(message).collect()
            }
            Self::Summary { passages, read_tokens_max, .. } => {
                let each_max = level(passages.iter().map(|it| it.tokens), *read_tokens_max);
                let mut text = "<conversation>\n".to_owned();
                for (passage, content) in passages.iter().zip(&mut contents) {
                    let tokens_max = each_max.into_iter().chain(limit(passage)).min();
                    text.extend(content.map(|content| retold(content, tokens_max)));
                }
                text.push_str(CLOSING);
                if let Some(focus) = contents.next().flatten() {
                    text = format!("{text} Focus on: {}", focus.text());
                }
                vec![Message::user(Speaker::Person, text)]
            }
        }
    }

    /// Those that a summary must keep. `contents` is as for [`Ask::messages`].
    pub fn identifiers<'a>(
        &self,
        contents: impl Iterator<Item = Option<&'a Content>>,
    ) -> Identifiers {
        let Self::Summary { passages, .. } = self else { return Identifiers::default() };
        let contents: Vec<_> = contents.take(passages.len()).flatten().collect();
        Identifiers::of(contents.iter().copied())
    }
}

struct Reader<'r> {
    model: &'r ModelRef,
    transcript: &'r Transcript,
    sees_images: bool,
}

impl Reader<'_> {
    fn message<'a>(&self, passage: &Passage, content: &'a Content) -> Option<Message<'a>> {
        let text = shortened(words(content), limit(passage));
        Some(match content {
            Content::Message { images, .. } => {
                let is_refused = passage.seq < self.transcript.images_after;
                if images.is_empty() || (self.sees_images && !is_refused && !passage.shortened) {
                    Message::User { speaker: Speaker::Person, text, images }
                } else {
                    Message::user(
                        Speaker::Person,
                        format!("{text}\n[An image was attached, which you cannot see.]"),
                    )
                }
            }
            Content::Errand { .. } => Message::user(Speaker::Person, text),
            Content::Task { .. } => Message::user(Speaker::Parent, text),
            Content::Announce { .. } => Message::user(Speaker::Subagent, text),
            Content::Summary { .. } => Message::user(
                Speaker::Gateway,
                format!("[Summary of the conversation so far]\n{text}\n[End of summary]"),
            ),
            Content::Reply { text, calls, .. } if calls.is_empty() && text.trim().is_empty() => {
                return None;
            }
            Content::Reply { text, calls, reasoning } => {
                let own = reasoning.as_ref().filter(|reasoning| reasoning.model == *self.model);
                let valid = own.filter(|_| passage.seq > self.transcript.reasoning_after);
                Message::Assistant {
                    text,
                    calls: calls.iter().map(|call| well_formed(call, valid.is_some())).collect(),
                    reasoning: valid.map_or(&[], |reasoning| &reasoning.blocks),
                }
            }
            Content::ToolResult { call_id, failed, .. } => {
                Message::Result { call_id, text, failed: *failed }
            }
            Content::Note { .. }
            | Content::Post { .. }
            | Content::Job(_)
            | Content::Command(_)
            | Content::Prompt(_)
            | Content::Config(_) => return None,
        })
    }
}

fn words(content: &Content) -> Cow<'_, str> {
    match content {
        // Indented, so that no line of theirs can pass for the start of someone else's.
        Content::Message { text, from: Some(sender), .. } => {
            format!("[{sender}] {}", indented(text)).into()
        }
        _ => content.text().into(),
    }
}

fn indented(text: &str) -> String {
    text.replace(['\n', '\r', '\u{2028}', '\u{2029}'], "\n    ")
}

/// As plain text, so that a summariser has no tools to call and no conversation to carry on.
fn retold(content: &Content, tokens_max: Option<u32>) -> String {
    let mut text = words(content).into_owned();
    for call in content.calls() {
        text.push_str(&format!("\n[calls {} with {}]", call.name, call.arguments));
    }
    if matches!(content, Content::Message { images, .. } if !images.is_empty()) {
        text.push_str("\n[an image]");
    }
    format!("{}: {}\n", content.role(), indented(shortened(text.into(), tokens_max).trim()))
}

fn limit(passage: &Passage) -> Option<u32> {
    passage.shortened.then_some(passage.tokens)
}

/// The end is kept too, since that is where a command says how it went.
fn shortened(text: Cow<'_, str>, tokens_max: Option<u32>) -> Cow<'_, str> {
    let Some(tokens_max) = tokens_max.filter(|max| tokens::prefix(&text, *max).len() < text.len())
    else {
        return text;
    };
    let kept = tokens_max.saturating_sub(MARK_TOKENS).max(tokens_max / 2);
    let start = tokens::prefix(&text, kept - kept / 4);
    let end = tokens::suffix(&text[start.len()..], kept / 4);
    let left_out = text.len() - start.len() - end.len();
    format!(
        "{start}\n[… truncated to fit the context: {left_out} bytes are left out here …]\n{end}"
    )
    .into()
}

/// Servers check the calls in a history, so one malformed call would end a session for good.
fn well_formed(call: &ToolCall, keeps_extra: bool) -> Call<'_> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let name_is_valid = (1..=64).contains(&call.name.len()) && call.name.bytes().all(is_name_byte);
    let arguments_are_valid = call.arguments.trim_start().starts_with('{')
        && !is_too_deep(&call.arguments)
        && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
    Call {
        id: &call.id,
        name: if name_is_valid { &call.name } else { "invalid_tool_name" },
        arguments: if arguments_are_valid { &call.arguments } else { "{}" },
        extra: call.extra.as_ref().filter(|_| keeps_extra),
    }
}
