//! Writing a reply as chunks.

use serde_json::{Value, json};

use super::dialect::{Dialect, GEMINI_SIGNATURE, signature};
use crate::fakes::model::meter::Tokens;
use crate::fakes::model::wire::{Reply, Streaming};
use crate::fakes::{Ending, Part};

pub(super) fn write(reply: &Reply) -> String {
    let mut chunks = Chunks::new(&reply.model);
    if reply.dialect == Dialect::OpenRouter {
        chunks.text.push_str(": OPENROUTER PROCESSING\n\n");
    }
    chunks.choice(r#"{"role":"assistant","content":null}"#, "null");

    let mut calls = 0;
    for streaming in reply.streaming() {
        match streaming.part {
            Part::Text(_) => chunks.pieces("content", &streaming),
            Part::Thought(_) => thought(&mut chunks, &streaming, reply.dialect),
            Part::Call(name, _) => {
                call(&mut chunks, &streaming, name, calls, reply.dialect);
                calls += 1;
            }
        }
    }
    if reply.is_finished() {
        finish(&mut chunks, reply);
    }
    chunks.text
}

fn thought(chunks: &mut Chunks, streaming: &Streaming<'_>, dialect: Dialect) {
    match dialect {
        Dialect::Plain | Dialect::DeepSeek => chunks.pieces("reasoning_content", streaming),
        Dialect::Ollama => chunks.pieces("reasoning", streaming),
        Dialect::OpenRouter => {
            let detail = |key: &str, value: &str| json!([{ "type": "reasoning.text", "index": streaming.index, key: value }]);
            for piece in &streaming.pieces {
                chunks.delta(
                    &json!({ "reasoning": piece, "reasoning_details": detail("text", piece) }),
                );
            }
            let signed = detail("signature", &signature(streaming.part.text()));
            chunks.delta(&json!({ "reasoning_details": signed }));
        }
        Dialect::Mistral => {
            let thinking = json!([{ "type": "text", "text": streaming.part.text() }]);
            chunks.delta(&json!({ "content": [{ "type": "thinking", "thinking": thinking }] }));
        }
        Dialect::OpenAi | Dialect::Gemini => {}
    }
}

fn call(chunks: &mut Chunks, streaming: &Streaming<'_>, name: &str, index: u32, dialect: Dialect) {
    let id = format!("theirs-{index}");
    let mut first = json!({ "id": id, "type": "function", "function": { "name": name } });
    if dialect == Dialect::Gemini {
        first["function"]["arguments"] = streaming.pieces.concat().into();
        if index == 0 {
            first["extra_content"] = json!({ "google": { "thought_signature": GEMINI_SIGNATURE } });
        }
        return chunks.delta(&json!({ "tool_calls": [first] }));
    }
    if dialect == Dialect::OpenRouter {
        let sealed =
            json!({ "type": "reasoning.encrypted", "id": id, "data": "sealed", "index": 0 });
        chunks.delta(&json!({ "reasoning_details": [sealed] }));
    }
    first["index"] = index.into();
    first["function"]["arguments"] = streaming.pieces[0].into();
    chunks.delta(&json!({ "tool_calls": [first] }));
    for piece in &streaming.pieces[1..] {
        chunks.delta(
            &json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] }),
        );
    }
}

fn finish(chunks: &mut Chunks, reply: &Reply) {
    let reason = match reply.ending {
        Ending::Length => r#""length""#,
        _ if reply.has_calls() && reply.dialect != Dialect::Gemini => r#""tool_calls""#,
        _ => r#""stop""#,
    };
    chunks.choice("{}", reason);
    if reply.wants_extras {
        let Tokens { input, cached, output, .. } = reply.tokens;
        let usage = json!({
            "prompt_tokens": input,
            "completion_tokens": output,
            "total_tokens": input + output,
            "prompt_tokens_details": { "cached_tokens": cached },
        });
        chunks.chunk(&[r#""choices":[],"usage":"#, &usage.to_string()]);
    }
    chunks.text.push_str("data: [DONE]\n\n");
}

/// Pasted together as text, because the benchmark shares its cores with this.
struct Chunks {
    opening: String,
    text: String,
}

impl Chunks {
    fn new(model: &str) -> Self {
        let constant = r#""id":"chatcmpl-1","object":"chat.completion.chunk","created":1"#;
        let opening = format!(r#"data: {{{constant},"model":{},"#, Value::from(model));
        Self { opening, text: String::with_capacity(2048) }
    }

    fn chunk(&mut self, fields: &[&str]) {
        self.text.push_str(&self.opening);
        self.text.extend(fields.iter().copied());
        self.text.push_str("}\n\n");
    }

    fn choice(&mut self, delta: &str, finish_reason: &str) {
        let start = r#""choices":[{"index":0,"delta":"#;
        self.chunk(&[start, delta, r#","finish_reason":"#, finish_reason, "}]"]);
    }

    fn delta(&mut self, delta: &Value) {
        self.choice(&delta.to_string(), "null");
    }

    fn pieces(&mut self, field: &str, streaming: &Streaming<'_>) {
        streaming.pieces.iter().for_each(|piece| self.delta(&json!({ field: piece })));
    }
}
