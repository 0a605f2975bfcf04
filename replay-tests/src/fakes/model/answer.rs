//! What a script can make the server do.

use serde_json::json;

#[derive(Debug, Clone)]
pub enum Answer {
    Text(String),
    /// Each is a tool's name and its arguments.
    Calls(Vec<(&'static str, String)>),
    /// Some text, and then the stream stops short. With no text, the body is empty.
    CutOff(String),
    /// Any parts in any order, and any ending.
    Streamed(Vec<Part>, Ending),
    /// A status and a message, in the protocol's own shape.
    Error(u16, String),
    /// The protocol's refusal of a prompt that is longer than this window.
    Overflow(u64),
    /// Exactly this response.
    Raw {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: String,
    },
    /// Not even headers are sent.
    Stall,
}

#[derive(Debug, Clone)]
pub enum Part {
    Thought(String),
    Text(String),
    Call(&'static str, String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    Complete,
    /// The model reaches its limit on output.
    Length,
    /// The body ends inside the last part. Of a call, half the arguments have been sent.
    Cut,
    /// As `Cut`, but the connection stays open.
    Stall,
    /// As `Cut`, followed by the error that would have had this status.
    Error(u16, String),
}

impl Answer {
    pub fn spawn(task: &str) -> Self {
        Self::Calls(vec![("sessions_spawn", json!({ "task": task }).to_string())])
    }

    pub fn raw(status: u16, body: impl Into<String>) -> Self {
        Self::Raw { status, headers: Vec::new(), body: body.into() }
    }

    /// The same answer with a thought before it. One that is no stream stays as it is.
    pub fn after_thinking(self, thought: &str) -> Self {
        match self.spelled_out() {
            Self::Streamed(mut parts, ending) => {
                parts.insert(0, Part::Thought(thought.to_owned()));
                Self::Streamed(parts, ending)
            }
            other => other,
        }
    }

    /// The same answer with another ending. One that is no stream stays as it is.
    pub fn ending(self, ending: Ending) -> Self {
        match self.spelled_out() {
            Self::Streamed(parts, _) => Self::Streamed(parts, ending),
            other => other,
        }
    }

    /// Every kind of stream as `Streamed`.
    pub(super) fn spelled_out(self) -> Self {
        let text = |text: String| Vec::from_iter((!text.is_empty()).then_some(Part::Text(text)));
        match self {
            Self::Text(whole) => Self::Streamed(text(whole), Ending::Complete),
            Self::CutOff(fragment) => Self::Streamed(text(fragment), Ending::Cut),
            Self::Calls(calls) => {
                let parts = calls.into_iter().map(|(name, arguments)| Part::Call(name, arguments));
                Self::Streamed(parts.collect(), Ending::Complete)
            }
            other => other,
        }
    }
}

impl Part {
    pub(super) fn text(&self) -> &str {
        let (Self::Thought(text) | Self::Text(text) | Self::Call(_, text)) = self;
        text
    }
}
