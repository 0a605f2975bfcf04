//! A server for `openai-completions` that refuses what real ones refuse.

use std::net::SocketAddr;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use clawtrail::sdk::bearer_token;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::MODEL_KEY;

pub struct FakeModel {
    pub address: SocketAddr,
    _server: AbortOnDropHandle<()>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Chat {
    pub messages: Vec<ChatMessage>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct ChatMessage {
    pub role: String,
    pub content: Option<String>,
    #[serde(default)]
    tool_calls: Vec<Call>,
    tool_call_id: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct Call {
    id: String,
    function: Function,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct Function {
    arguments: String,
}

pub enum Answer {
    Text(String),
    /// Each is a tool's name and its arguments.
    Calls(Vec<(&'static str, String)>),
    /// Some text, and then the stream stops short.
    CutOff(String),
    Error(u16, String),
}

impl Answer {
    pub fn spawn(task: &str) -> Self {
        Self::Calls(vec![("sessions_spawn", json!({ "task": task }).to_string())])
    }
}

impl Chat {
    pub fn last(&self) -> &str {
        self.messages.last().and_then(|message| message.content.as_deref()).unwrap_or_default()
    }

    pub fn is_subagent(&self) -> bool {
        self.messages[0].content.as_deref().is_some_and(|system| system.contains("subagent"))
    }

    pub fn follows_tool(&self) -> bool {
        self.messages.last().is_some_and(|message| message.role == "tool")
    }

    /// What a subagent reported, if that is the last message.
    pub fn report(&self) -> Option<&str> {
        Some(self.last().strip_prefix("[Subagent ")?.split_once('\n')?.1)
    }

    /// The texts of one role, in order.
    pub fn texts(&self, role: &str) -> Vec<&str> {
        let messages = self.messages.iter().filter(|message| message.role == role);
        messages.filter_map(|message| message.content.as_deref()).collect()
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

    fn is_well_formed(&self) -> bool {
        let mut open = Vec::new();
        for message in &self.messages {
            match &message.tool_call_id {
                Some(id) if open.first() == Some(&id) => drop(open.remove(0)),
                None if open.is_empty() => {
                    open.extend(message.tool_calls.iter().map(|call| &call.id))
                }
                _ => return false,
            }
            let is_valid = |call: &Call| {
                (1..=40).contains(&call.id.len())
                    && serde_json::from_str::<Value>(&call.function.arguments).is_ok()
            };
            if !message.tool_calls.iter().all(is_valid) {
                return false;
            }
        }
        open.is_empty()
    }
}

impl FakeModel {
    pub async fn start<Script, Answering>(script: Script) -> Self
    where
        Script: Fn(Chat) -> Answering + Clone + Send + Sync + 'static,
        Answering: Future<Output = Answer> + Send + 'static,
    {
        let complete = async move |headers: HeaderMap, Json(chat): Json<Chat>| {
            respond(if bearer_token(&headers) != Some(MODEL_KEY) {
                Answer::Error(401, format!("Incorrect API key: {:?}", bearer_token(&headers)))
            } else if !chat.is_well_formed() {
                Answer::Error(
                    400,
                    "each tool call needs a valid form and its result next".to_owned(),
                )
            } else {
                script(chat).await
            })
        };
        let (address, _server) =
            super::serve(Router::new().route("/v1/chat/completions", post(complete))).await;
        Self { address, _server }
    }
}

fn respond(answer: Answer) -> (StatusCode, String) {
    const USAGE_AND_DONE: &str = "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":20,\"completion_tokens\":5}}\n\ndata: [DONE]\n\n";
    let finish = |reason| {
        format!(
            "data: {{\"choices\":[{{\"delta\":{{}},\"finish_reason\":\"{reason}\"}}]}}\n\n{USAGE_AND_DONE}"
        )
    };
    let body = match answer {
        Answer::Text(text) => text_chunks(&text) + &finish("stop"),
        Answer::Calls(calls) => {
            (0..).zip(calls).map(call_chunks).collect::<String>() + &finish("tool_calls")
        }
        Answer::CutOff(text) => text_chunks(&text),
        Answer::Error(status, message) => {
            return (
                StatusCode::from_u16(status).unwrap(),
                json!({ "error": { "message": message } }).to_string(),
            );
        }
    };
    (StatusCode::OK, body)
}

/// In two pieces, as everything is, so that the client has to join them.
fn text_chunks(text: &str) -> String {
    halves(text).map(|half| chunk(&json!({ "content": half }))).concat()
}

fn call_chunks((index, (name, arguments)): (u32, (&str, String))) -> String {
    let [start, rest] = halves(&arguments);
    let first = json!({ "index": index, "id": "from-the-server", "function": { "name": name, "arguments": start } });
    let second = json!({ "index": index, "function": { "arguments": rest } });
    [first, second].map(|call| chunk(&json!({ "content": null, "tool_calls": [call] }))).concat()
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn chunk(delta: &Value) -> String {
    format!("data: {{\"choices\":[{{\"index\":0,\"delta\":{delta}}}]}}\n\n")
}
