//! Reasoning, which the protocol lacks and each server adds in a field of its own.
//! It goes back in the field that it came in.

use clawtrail_sdk::schemas::config::Compat;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(super) type Detail = Map<String, Value>;

/// The keys of a detail whose value arrives in pieces.
const STREAMED_KEYS: [&str; 2] = ["text", "summary"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reasoning {
    /// DeepSeek, Kimi and llama.cpp.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning_content: String,
    /// Ollama and Groq.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// OpenRouter.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<Detail>,
}

/// Stored in the log, so a new field needs a default.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    fields: Reasoning,
    /// The server's own, in order. A detail may name one, and must name ours when it goes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    call_ids: Vec<String>,
}

impl Reasoning {
    /// A signature is over a whole block, so the fragments of one have to be joined.
    pub fn add_detail(&mut self, fragment: Detail) {
        let continues = |last: &&mut Detail| {
            let is_same = |key| last.get(key) == fragment.get(key);
            is_same("type") && is_same("index") && !fragment.contains_key("data")
        };
        let Some(last) = self.reasoning_details.last_mut().filter(continues) else {
            return self.reasoning_details.push(fragment);
        };
        for (key, value) in fragment {
            match (last.get_mut(&key), value) {
                (Some(Value::String(all)), Value::String(more))
                    if STREAMED_KEYS.contains(&&*key) =>
                {
                    all.push_str(&more);
                }
                (Some(_), blank) if blank.is_null() || blank == "" => {}
                (_, value) => drop(last.insert(key, value)),
            }
        }
    }

    pub fn store<'a>(mut self, call_ids: impl Iterator<Item = &'a str>) -> Vec<Value> {
        let mut ids = Vec::new();
        if !self.reasoning_details.is_empty() {
            // It only repeats the text of the details.
            self.reasoning.clear();
            ids.extend(call_ids.map(str::to_owned));
        } else if self.reasoning.is_empty() && self.reasoning_content.is_empty() {
            return Vec::new();
        }
        vec![json!(Stored { fields: self, call_ids: ids })]
    }

    pub fn restore<'a>(
        stored: &[Value],
        id_of_call: impl Fn(usize) -> Option<&'a str>,
        compat: &Compat,
    ) -> Self {
        let stored = stored.first().filter(|_| compat.supports_reasoning_echo.unwrap_or(true));
        let Stored { mut fields, call_ids } =
            stored.and_then(|stored| Stored::deserialize(stored).ok()).unwrap_or_default();
        for id in fields.reasoning_details.iter_mut().filter_map(|detail| detail.get_mut("id")) {
            let call = call_ids.iter().position(|theirs| id == theirs);
            if let Some(ours) = call.and_then(&id_of_call) {
                *id = ours.into();
            }
        }
        let is_required = compat.requires_reasoning_content_on_assistant_messages == Some(true);
        if is_required && fields.reasoning_content.is_empty() {
            // These servers take an empty string for a missing one.
            fields.reasoning_content.push(' ');
        }
        fields
    }
}
