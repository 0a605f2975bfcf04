//! The order of the reasoning, text and calls in a reply.
//!
//! The engine keeps one text and one list of calls, but a model wants its reply back as it wrote
//! it. So `ModelReply.reasoning` holds a slot for each piece, and only reasoning is stored in it.

use clawtrail_sdk::schemas::ToolCall;
use clawtrail_sdk::schemas::events::{StopReason, Usage};
use clawtrail_sdk::schemas::request::Call;
use clawtrail_sdk::schemas::step::ModelReply;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::content::unless_blank;

/// Stored in the log, so a new field needs a default.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Slot {
    /// In the provider's own form.
    Reasoning(Value),
    /// Bytes of the reply's text.
    Text {
        start: usize,
        end: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        phase: Option<String>,
    },
    /// The next of the reply's calls.
    Call,
}

#[derive(Default)]
pub(super) struct Recorder {
    text: String,
    calls: Vec<ToolCall>,
    slots: Vec<Slot>,
}

impl Recorder {
    pub fn reasoning(&mut self, block: Value) {
        self.slots.push(Slot::Reasoning(block));
    }

    /// `gap` sets it apart from any text before it, and is not sent back.
    pub fn text(&mut self, gap: &str, text: &str, phase: Option<String>) {
        if text.is_empty() {
            return;
        }
        if !self.text.is_empty() {
            self.text.push_str(gap);
        }
        let start = self.text.len();
        self.text.push_str(text);
        self.slots.push(Slot::Text { start, end: self.text.len(), phase });
    }

    pub fn call(&mut self, name: String, arguments: String) {
        self.calls.push(ToolCall { name, arguments, ..ToolCall::default() });
        self.slots.push(Slot::Call);
    }

    pub fn finish(self, stop: StopReason, usage: Usage) -> ModelReply {
        let Self { text, calls, mut slots } = self;
        if slots.iter().all(|slot| matches!(slot, Slot::Call | Slot::Text { phase: None, .. })) {
            slots.clear();
        }
        let reasoning = slots.iter().map(|slot| json!(slot)).collect();
        ModelReply { text, calls, reasoning, stop, usage }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Piece<'a> {
    Reasoning(Value),
    Text { text: &'a str, phase: Option<String> },
    Call(&'a Call<'a>),
}

/// The pieces of a past reply. `kinds` are the types of reasoning that this protocol takes: there
/// are others in a history if a provider's `api` was changed.
pub(super) fn restore<'a>(
    text: &'a str,
    calls: &'a [Call<'a>],
    stored: &[Value],
    kinds: &[&str],
) -> Vec<Piece<'a>> {
    let mut slots: Vec<_> = stored.iter().filter_map(|slot| Slot::deserialize(slot).ok()).collect();
    if !covers(&slots, text) {
        slots.retain(|slot| matches!(slot, Slot::Reasoning(_)));
        slots.push(Slot::Text { start: 0, end: text.len(), phase: None });
    }

    let mut calls = calls.iter().map(Piece::Call);
    let fill = |slot| match slot {
        Slot::Reasoning(block) => {
            kinds.iter().any(|kind| block["type"] == *kind).then_some(Piece::Reasoning(block))
        }
        Slot::Text { start, end, phase } => {
            Some(Piece::Text { text: unless_blank(text.get(start..end)?)?, phase })
        }
        Slot::Call => calls.next(),
    };
    let mut pieces: Vec<_> = slots.into_iter().filter_map(fill).collect();
    pieces.extend(calls);
    // Servers refuse reasoning that led to nothing, as in a reply that ran out of tokens.
    while matches!(pieces.last(), Some(Piece::Reasoning(_))) {
        pieces.pop();
    }
    pieces
}

/// Whether the slots were made for this very text.
fn covers(slots: &[Slot], text: &str) -> bool {
    let mut covered = 0;
    for slot in slots {
        match *slot {
            Slot::Text { start, end, .. } if text.get(start..end).is_none() => return false,
            Slot::Text { end, .. } => covered = end,
            Slot::Reasoning(_) | Slot::Call => {}
        }
    }
    covered == text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored() -> Vec<Value> {
        let mut recorder = Recorder::default();
        recorder.text("", "one", None);
        recorder.reasoning(json!({ "type": "thinking" }));
        recorder.text("", "two", None);
        recorder.call("tool".to_owned(), "{}".to_owned());
        recorder.reasoning(json!({ "type": "thinking", "last": true }));
        recorder.finish(StopReason::Length, Usage::default()).reasoning
    }

    fn text(text: &str) -> Piece<'_> {
        Piece::Text { text, phase: None }
    }

    #[test]
    fn a_reply_that_lost_its_calls_does_not_end_in_reasoning() {
        let thought = Piece::Reasoning(json!({ "type": "thinking" }));
        let pieces = restore("onetwo", &[], &stored(), &["thinking"]);
        assert_eq!(pieces, [text("one"), thought, text("two")]);
    }

    #[test]
    fn a_text_that_was_changed_goes_back_whole_and_foreign_reasoning_not_at_all() {
        for changed in ["on", "onetwothree", "ééé"] {
            assert_eq!(restore(changed, &[], &stored(), &["reasoning"]), [text(changed)]);
        }
    }
}
