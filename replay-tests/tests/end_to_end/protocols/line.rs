//! An adapter wired to a fake that gives prepared answers, and a history to send down it.

use std::collections::VecDeque;
use std::future::ready;
use std::sync::{Arc, Mutex};

use clawtrail::schemas::config::{AuthMode, ProviderConfig, Secret};
use clawtrail::schemas::request::{Call, Message, Speaker};
use clawtrail::schemas::step::{ModelError, ModelReply};
use clawtrail::schemas::{Image, Prompt, ToolDefinition};
use clawtrail::sdk::{Credential, ModelRequest, Provider};
use clawtrail_plugins::providers::{AnthropicMessages, OpenAiCompletions, OpenAiResponses};
use clawtrail_replay_tests::fakes::{Answer, Chat, FakeModel, Part, Protocol};
use clawtrail_replay_tests::{MODEL_KEY, PATIENCE};
use serde_json::{Value, json};

pub const NOTE: &str = "[Now: Saturday 2027-01-02 11:42 +00:00; host: vm]";

pub struct Line {
    pub fake: FakeModel,
    pub prompt: Prompt,
    pub credential: Option<Credential>,
    pub output_tokens_max: Option<u32>,
    pub is_continued: bool,
    pub silence_max: std::time::Duration,
    provider: Box<dyn Provider>,
    tape: Arc<Mutex<Tape>>,
}

#[derive(Default)]
struct Tape {
    answers: VecDeque<Answer>,
    seen: Option<Chat>,
    shown: Vec<String>,
}

impl Line {
    pub async fn new(protocol: Protocol) -> Self {
        Self::with(protocol, json!({})).await
    }

    /// `config` is that of the provider. `{address}` in it stands for the fake's.
    pub async fn with(protocol: Protocol, config: Value) -> Self {
        let tape = Arc::new(Mutex::new(Tape::default()));
        let script = {
            let tape = tape.clone();
            move |chat: Chat| {
                let mut tape = tape.lock().unwrap();
                let answer = tape.answers.pop_front().unwrap_or_else(|| chat.echo());
                tape.seen = Some(chat);
                ready(answer)
            }
        };
        let fake = FakeModel::start(script).await;
        let config = config.to_string().replace("{address}", &fake.address.to_string());
        let mut config: ProviderConfig = serde_json::from_str(&config).unwrap();
        config.base_url = config.base_url.or(Secret::new(&fake.base_url()));
        config.api_key = config.api_key.or(Secret::new(MODEL_KEY));
        let provider: Box<dyn Provider> = match protocol {
            Protocol::Completions => Box::new(OpenAiCompletions::new(&config).unwrap()),
            Protocol::Messages => Box::new(AnthropicMessages::new(&config).unwrap()),
            Protocol::Responses => Box::new(OpenAiResponses::new(&config).unwrap()),
        };
        let tool = ToolDefinition {
            name: "look".to_owned(),
            description: "Looks something up.".to_owned(),
            parameters: json!({ "type": "object", "properties": { "n": { "type": "integer" } } }),
        };
        Self {
            fake,
            prompt: Prompt { system: "Be brief.".to_owned(), tools: vec![tool] },
            credential: None,
            output_tokens_max: None,
            is_continued: true,
            silence_max: PATIENCE,
            provider,
            tape,
        }
    }

    pub fn use_key(&mut self, key: &str, mode: AuthMode) {
        self.credential = Some(Credential { key: Secret::new(key).unwrap(), mode });
    }

    /// The fake echoes, unless an answer is waiting.
    pub async fn send(&self, history: &History) -> Result<ModelReply, ModelError> {
        let request = ModelRequest {
            model: "m",
            credential: self.credential.as_ref(),
            prompt: &self.prompt,
            messages: &history.messages(self),
            is_continued: self.is_continued,
            output_tokens_max: self.output_tokens_max,
            silence_max: self.silence_max,
        };
        let show = |text: &str| self.tape.lock().unwrap().shown.push(text.to_owned());
        self.provider.complete(request, &show).await
    }

    pub async fn answer(
        &self,
        history: &History,
        answer: Answer,
    ) -> Result<ModelReply, ModelError> {
        self.tape.lock().unwrap().answers = [answer].into();
        self.send(history).await
    }

    /// What the adapter makes of this answer to a greeting.
    pub async fn read(&self, answer: Answer) -> Result<ModelReply, ModelError> {
        self.answer(&History::of("hello"), answer).await
    }

    /// The same for a stream of exactly these events.
    pub async fn read_events(&self, events: &[Value]) -> Result<ModelReply, ModelError> {
        let data = |event: &Value| event.as_str().map_or(event.to_string(), str::to_owned);
        let body: String =
            events.iter().map(|event| format!("data: {}\n\n", data(event))).collect();
        self.read(Answer::raw(200, body)).await
    }

    /// One step of a turn: the reply joins the history, and so does a result for each call.
    pub async fn step(&self, history: &mut History, answer: Answer) -> ModelReply {
        let reply = self.answer(history, answer).await.unwrap();
        history.record(self, reply.clone());
        reply
    }

    /// The last request that was not refused.
    pub fn seen(&self) -> Chat {
        self.tape.lock().unwrap().seen.clone().unwrap()
    }

    pub fn shown(&self) -> Vec<String> {
        std::mem::take(&mut self.tape.lock().unwrap().shown)
    }
}

#[derive(Default)]
pub struct History(pub Vec<Entry>);

pub enum Entry {
    User(Speaker, String, Vec<Image>),
    /// Only its author is shown its reasoning.
    Reply {
        author: Option<std::net::SocketAddr>,
        reply: ModelReply,
    },
    Result {
        call_id: String,
        text: String,
        failed: bool,
    },
}

impl History {
    pub fn of(text: &str) -> Self {
        let mut history = Self::default();
        history.say(text);
        history
    }

    pub fn say(&mut self, text: &str) {
        self.show(text, Vec::new());
    }

    pub fn show(&mut self, text: &str, images: Vec<Image>) {
        self.0.push(Entry::User(Speaker::Person, text.to_owned(), images));
        self.0.push(Entry::User(Speaker::Gateway, NOTE.to_owned(), Vec::new()));
    }

    pub fn record(&mut self, line: &Line, mut reply: ModelReply) {
        let mut results = Vec::new();
        for call in &mut reply.calls {
            call.id = format!("call_{:012x}{:012x}", self.0.len(), results.len());
            let text = format!("found {}", call.arguments);
            results.push(Entry::Result { call_id: call.id.clone(), text, failed: false });
        }
        self.0.push(Entry::Reply { author: Some(line.fake.address), reply });
        self.0.extend(results);
    }

    pub fn strip_reasoning(&mut self) {
        for entry in &mut self.0 {
            if let Entry::Reply { author, .. } = entry {
                *author = None;
            }
        }
    }

    fn messages(&self, reader: &Line) -> Vec<Message<'_>> {
        self.0.iter().map(|entry| entry.message(reader)).collect()
    }
}

impl Entry {
    fn message(&self, reader: &Line) -> Message<'_> {
        match self {
            Self::User(speaker, text, images) => {
                Message::User { speaker: *speaker, text: text.into(), images }
            }
            Self::Reply { author, reply } => {
                let is_own = *author == Some(reader.fake.address);
                let calls = reply.calls.iter().map(|call| Call {
                    id: &call.id,
                    name: &call.name,
                    arguments: &call.arguments,
                    extra: call.extra.as_ref().filter(|_| is_own),
                });
                let reasoning = if is_own { reply.reasoning.as_slice() } else { &[] };
                Message::Assistant { text: &reply.text, calls: calls.collect(), reasoning }
            }
            Self::Result { call_id, text, failed } => {
                Message::Result { call_id, text: text.into(), failed: *failed }
            }
        }
    }
}

pub fn text(text: &str) -> Answer {
    Answer::Text(text.to_owned())
}

/// So many parallel calls.
pub fn calls(count: usize) -> Answer {
    Answer::Calls((0..count).map(|n| ("look", json!({ "n": n }).to_string())).collect())
}

/// Thoughts, texts and calls, in an order that only a record of it can restore.
pub fn interleaved() -> Vec<Part> {
    vec![
        Part::Thought("first".to_owned()),
        Part::Text("Let me see.".to_owned()),
        Part::Call("look", r#"{"n":0}"#.to_owned()),
        Part::Thought(String::new()),
        Part::Text("And é.".to_owned()),
        Part::Call("look", r#"{"n":1}"#.to_owned()),
    ]
}

pub fn picture() -> Image {
    Image { media_type: "image/png".to_owned(), data: "iVBORw0KGgo=".to_owned() }
}

pub fn arguments(reply: &ModelReply) -> Vec<&str> {
    reply.calls.iter().map(|call| call.arguments.as_str()).collect()
}

/// The `type` of each item of a list.
pub fn types(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["type"].as_str().unwrap()).collect()
}
