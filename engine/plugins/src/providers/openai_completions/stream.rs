//! Putting a streamed reply together.

use clawtrail_sdk::TokenSink;
use clawtrail_sdk::schemas::ToolCall;
use clawtrail_sdk::schemas::events::{FailureReason, StopReason, Usage};
use clawtrail_sdk::schemas::step::{ModelError, ModelReply};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::Value;
use sse_stream::SseByteStream;

use super::{refusal, transport_error};

/// Framing takes some 200 bytes a token, so this is far above the longest real reply.
const STREAM_BYTES_MAX: usize = 128 * 1024 * 1024;
const CALLS_MAX: usize = 256;

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<WireUsage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u64>,
    function: Option<FunctionDelta>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    arguments: Option<String>,
}

#[derive(Deserialize)]
struct WireUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<PromptDetails>,
}

#[derive(Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u64>,
}

pub(super) async fn read(
    response: reqwest::Response,
    tokens: TokenSink<'_>,
) -> Result<ModelReply, ModelError> {
    let mut received = 0;
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| StreamError(transport_error(error)))?;
        received += chunk.len();
        if received > STREAM_BYTES_MAX {
            return Err(StreamError(bad_response("the stream went on for too long")));
        }
        Ok(chunk)
    });

    let mut events = SseByteStream::new(bytes);
    let mut reply = Assembly::default();
    while let Some(event) = events.next().await {
        match event.map_err(stream_error)?.data.as_deref().map(str::trim) {
            None | Some("") => {}
            Some("[DONE]") => {
                // Seeing the body's end keeps the connection; waiting long for it is not worth that.
                let _ =
                    tokio::time::timeout(std::time::Duration::from_millis(50), events.next()).await;
                return reply.finish();
            }
            Some(data) => reply.add(data, tokens)?,
        }
    }
    Err(bad_response("the stream ended before its [DONE] marker"))
}

#[derive(Default)]
struct Assembly {
    text: String,
    calls: Vec<(Option<u64>, ToolCall)>,
    finish_reason: Option<String>,
    usage: Usage,
}

impl Assembly {
    fn add(&mut self, data: &str, tokens: TokenSink<'_>) -> Result<(), ModelError> {
        let chunk: Chunk = serde_json::from_str(data)
            .map_err(|error| bad_response(format!("the stream held a malformed chunk: {error}")))?;
        if let Some(error) = chunk.error {
            // Once a stream has begun, the real status can only come inside it.
            let status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
            return Err(refusal(status.unwrap_or(500), error.to_string()));
        }
        if let Some(usage) = chunk.usage {
            let cached = usage.prompt_tokens_details.and_then(|details| details.cached_tokens);
            let cached = cached.unwrap_or(0);
            let input = usage.prompt_tokens.unwrap_or(0).saturating_sub(cached);
            self.usage = Usage {
                input,
                output: usage.completion_tokens.unwrap_or(0),
                cached,
                cache_write: 0,
            };
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        let delta = choice.delta.unwrap_or_default();
        for text in
            [delta.content, delta.refusal].into_iter().flatten().filter(|text| !text.is_empty())
        {
            tokens(&text);
            self.text.push_str(&text);
        }
        self.finish_reason = choice.finish_reason.or(self.finish_reason.take());
        delta.tool_calls.into_iter().flatten().try_for_each(|call| self.add_call(call))
    }

    fn add_call(&mut self, delta: CallDelta) -> Result<(), ModelError> {
        let FunctionDelta { name, arguments } = delta.function.unwrap_or_default();
        let name = name.filter(|name| !name.is_empty());
        // Gemini sends each call whole and with no index.
        let existing = match (delta.index, &name) {
            (Some(_), _) => self.calls.iter().position(|(index, _)| *index == delta.index),
            (None, Some(_)) => None,
            (None, None) => self.calls.len().checked_sub(1),
        };
        let position = existing.unwrap_or(self.calls.len());
        if position == CALLS_MAX {
            return Err(bad_response(format!("the reply held more than {CALLS_MAX} tool calls")));
        }
        if existing.is_none() {
            self.calls.push((delta.index, ToolCall::default()));
        }
        let (_, call) = &mut self.calls[position];
        if let Some(name) = name {
            call.name = name;
        }
        call.arguments.extend(arguments);
        call.extra = delta.extra_content.or(call.extra.take());
        Ok(())
    }

    fn finish(self) -> Result<ModelReply, ModelError> {
        let stop = match self.finish_reason.as_deref() {
            Some("length") => StopReason::Length,
            Some("content_filter") => StopReason::Filtered,
            Some("error") => {
                return Err(bad_response("the provider ended the reply with an error"));
            }
            _ if self.calls.is_empty() => StopReason::End,
            _ => StopReason::ToolCalls,
        };
        let calls = self.calls.into_iter().map(|(_, call)| call).collect();
        Ok(ModelReply { text: self.text, calls, reasoning: Vec::new(), stop, usage: self.usage })
    }
}

/// Carries a classified failure through the parser.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.detail)]
struct StreamError(ModelError);

fn stream_error(error: sse_stream::Error) -> ModelError {
    if let sse_stream::Error::Body(cause) = &error
        && let Some(StreamError(classified)) = cause.downcast_ref()
    {
        return classified.clone();
    }
    bad_response(format!("the stream was malformed: {error}"))
}

fn bad_response(detail: impl Into<String>) -> ModelError {
    ModelError::new(FailureReason::BadResponse, detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assemble(chunks: &[&str]) -> Result<ModelReply, ModelError> {
        let mut reply = Assembly::default();
        chunks.iter().try_for_each(|chunk| reply.add(chunk, &|_| {}))?;
        reply.finish()
    }

    fn calls(deltas: &str) -> String {
        format!(r#"{{"choices":[{{"delta":{{"tool_calls":[{deltas}]}}}}]}}"#)
    }

    fn names_and_arguments(reply: &ModelReply) -> Vec<(&str, &str)> {
        reply.calls.iter().map(|call| (call.name.as_str(), call.arguments.as_str())).collect()
    }

    #[test]
    fn interleaved_calls_are_joined_by_index() {
        let reply = assemble(&[
            &calls(r#"{"index":0,"function":{"name":"a","arguments":"{\"x\""}}"#),
            &calls(r#"{"index":1,"function":{"name":"b","arguments":"{}"}}"#),
            &calls(r#"{"index":0,"function":{"arguments":":1}"}}"#),
        ]);
        assert_eq!(names_and_arguments(&reply.unwrap()), [("a", r#"{"x":1}"#), ("b", "{}")]);
    }

    #[test]
    fn whole_calls_with_no_index_stay_apart_and_keep_their_signature() {
        let reply = assemble(&[
            &calls(r#"{"function":{"name":"a","arguments":"{}"},"extra_content":{"sig":"s"}}"#),
            &calls(r#"{"function":{"name":"b","arguments":"{}"}}"#),
            r#"{"choices":[{"finish_reason":"stop"}]}"#,
        ])
        .unwrap();
        assert_eq!(names_and_arguments(&reply), [("a", "{}"), ("b", "{}")]);
        assert_eq!(reply.calls[0].extra, Some(serde_json::json!({ "sig": "s" })));
        assert_eq!(reply.stop, StopReason::ToolCalls);
    }

    #[test]
    fn cached_tokens_are_not_counted_as_input_too() {
        let usage = r#"{"choices":[],"usage":{"prompt_tokens":30,"completion_tokens":2,
            "prompt_tokens_details":{"cached_tokens":20}}}"#;
        assert_eq!(
            assemble(&[usage]).unwrap().usage,
            Usage { input: 10, output: 2, cached: 20, cache_write: 0 }
        );
    }

    #[test]
    fn an_error_inside_the_stream_is_classified_by_its_code() {
        let error = assemble(&[r#"{"error":{"code":429,"message":"slow down"}}"#]).unwrap_err();
        assert_eq!((error.reason, error.status), (FailureReason::RateLimit, Some(429)));
    }
}
