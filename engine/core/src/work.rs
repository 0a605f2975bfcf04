//! What the engine wants done. None of it may begin before the events decided with it are committed.

use clawtrail_schemas::rpc::Progress;
use clawtrail_schemas::{Address, ModelRef, Seq, SessionKey, ToolCall};

#[derive(Debug, Clone, PartialEq)]
pub enum Work {
    CallModel(ModelCall),
    RunTool(ToolRun),
    ReadHistory(HistoryRead),
    Send(Sending),
    /// The result of this step is no longer wanted.
    Cancel(Seq),
}

/// Content is named by position, for the runner to fetch.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelCall {
    pub step: Seq,
    pub session: SessionKey,
    pub model: ModelRef,
    pub prompt: Seq,
    pub transcript: Vec<Seq>,
    /// The message whose RPC clients should see the tokens.
    pub audience: Option<Seq>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolRun {
    pub step: Seq,
    pub session: SessionKey,
    pub call: ToolCall,
}

/// The `sessions_history` tool. Its result is a [`Command::ToolDone`](crate::Command::ToolDone).
#[derive(Debug, Clone, PartialEq)]
pub struct HistoryRead {
    pub step: Seq,
    pub session: SessionKey,
    pub of: SessionKey,
    pub entries: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sending {
    pub step: Seq,
    pub delivery: Seq,
    pub key: String,
    pub address: Address,
    pub text: Seq,
    /// Which part of the text, from 0, and the limit that it was split by.
    pub part: Option<(u32, u32)>,
}

/// News for the RPC clients that follow a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Update {
    pub message: Seq,
    pub progress: Progress<'static>,
}
