//! Putting a streamed reply together. Each item is repeated whole when it is done, so the deltas
//! are only for those who watch.

use clawtrail_sdk::TokenSink;
use clawtrail_sdk::schemas::events::{StopReason, Usage};
use clawtrail_sdk::schemas::step::ModelReply;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::providers::endpoint::{Assembly, Fault, Progress, parse};
use crate::providers::layout::Recorder;
use crate::providers::openai_usage::OpenAiUsage;

const ITEMS_MAX: usize = 1024;
/// Between two messages of one reply, such as a commentary and the answer.
const GAP: &str = "\n\n";

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "response.output_text.delta", alias = "response.refusal.delta")]
    Text { delta: String },
    #[serde(rename = "response.output_item.done")]
    ItemDone { item: Item },
    #[serde(rename = "response.completed")]
    Completed { response: Response },
    #[serde(rename = "response.incomplete")]
    Incomplete { response: Response },
    #[serde(rename = "response.failed")]
    Failed { response: Response },
    #[serde(rename = "error")]
    Error,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Response {
    output: Option<Vec<Item>>,
    usage: Option<OpenAiUsage>,
    incomplete_details: Option<IncompleteDetails>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct IncompleteDetails {
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Message {
        content: Vec<Part>,
        phase: Option<String>,
    },
    FunctionCall {
        name: String,
        #[serde(default)]
        arguments: String,
    },
    Reasoning(Reasoning),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
    refusal: Option<String>,
}

#[derive(Deserialize)]
struct Reasoning {
    summary: Option<Vec<Value>>,
    encrypted_content: Option<String>,
    /// In the clear, from servers of open models.
    content: Option<Vec<Value>>,
}

impl Reasoning {
    /// A summary alone is of no use to a server that has stored nothing.
    fn into_input(self) -> Option<Value> {
        let mut item = json!({ "type": "reasoning", "summary": self.summary.unwrap_or_default() });
        match self.encrypted_content.filter(|sealed| !sealed.is_empty()) {
            Some(sealed) => item["encrypted_content"] = sealed.into(),
            None => item["content"] = self.content.filter(|parts| !parts.is_empty())?.into(),
        }
        Some(item)
    }
}

#[derive(Default)]
pub(crate) struct Reply {
    items: Vec<Item>,
    /// Whether text has been shown, and if so, how many items were done by then.
    shown_after: Option<usize>,
    cut_short: Option<StopReason>,
    usage: Usage,
}

impl Assembly for Reply {
    const END_MARKER: &str = "response.completed";

    fn add(&mut self, data: &str, tokens: TokenSink<'_>) -> Result<Progress, Fault> {
        match parse(data)? {
            Event::Text { delta } => self.show(&delta, tokens),
            Event::ItemDone { .. } if self.items.len() == ITEMS_MAX => return Err(too_many_items()),
            Event::ItemDone { item } => self.items.push(item),
            Event::Completed { response } => return Ok(self.end(response)),
            Event::Incomplete { mut response } => {
                let reason = response.incomplete_details.take().and_then(|details| details.reason);
                self.cut_short = Some(match reason.as_deref() {
                    Some("content_filter") => StopReason::Filtered,
                    _ => StopReason::Length,
                });
                return Ok(self.end(response));
            }
            Event::Failed { response } => {
                let unexplained = || Fault::bad_response("the response failed, with no reason");
                return Err(response.error.map_or_else(unexplained, Fault::Reported));
            }
            Event::Error => return Err(Fault::Reported(parse(data)?)),
            Event::Other => {}
        }
        Ok(Progress::More)
    }

    fn finish(self) -> Result<ModelReply, Fault> {
        // The last event may have brought them all at once.
        if self.items.len() > ITEMS_MAX {
            return Err(too_many_items());
        }
        let mut reply = Recorder::default();
        for item in self.items {
            match item {
                Item::Message { content, phase } => {
                    let texts = content.into_iter().filter_map(|part| part.text.or(part.refusal));
                    reply.text(GAP, &texts.collect::<String>(), phase);
                }
                Item::FunctionCall { name, arguments } => reply.call(name, arguments),
                Item::Reasoning(reasoning) => {
                    if let Some(item) = reasoning.into_input() {
                        reply.reasoning(item);
                    }
                }
                Item::Other => {}
            }
        }
        Ok(reply.finish(self.cut_short.unwrap_or(StopReason::End), self.usage))
    }
}

fn too_many_items() -> Fault {
    Fault::bad_response(format!("the reply held over {ITEMS_MAX} items"))
}

impl Reply {
    fn show(&mut self, text: &str, tokens: TokenSink<'_>) {
        let done = self.items.len();
        if self.shown_after.replace(done).is_some_and(|before| before != done) {
            tokens(GAP);
        }
        tokens(text);
    }

    /// An item that was cut short may be only in the last event, which some servers leave empty.
    fn end(&mut self, response: Response) -> Progress {
        if let Some(output) = response.output.filter(|output| output.len() > self.items.len()) {
            self.items = output;
        }
        self.usage = response.usage.map(Usage::from).unwrap_or_default();
        Progress::Ended
    }
}
