//! What the engine wants done. None of it may begin before the events decided with it are committed.

use clawtrail_schemas::rpc::Progress;
use clawtrail_schemas::{Address, EventId, ModelRef, Seq, SessionKey, ToolCall};

#[derive(Debug, Clone, PartialEq)]
pub enum Work {
    CallModel(ModelCall),
    RunTool(ToolRun),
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

#[derive(Debug, Clone, PartialEq)]
pub struct Sending {
    pub step: Seq,
    pub delivery: Seq,
    pub key: EventId,
    pub address: Address,
    pub text: Seq,
}

/// News for the RPC clients that follow a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Update {
    pub message: Seq,
    pub progress: Progress<'static>,
}
