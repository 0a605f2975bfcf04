//! What the engine wants done. None of it may begin before the events decided with it are committed.

use std::time::Duration;

use clawtrail_schemas::events::TextLimit;
use clawtrail_schemas::rpc::Progress;
use clawtrail_schemas::{
    Account, Address, AgentId, ApprovalId, ModelRef, PeerKind, ProfileId, Seq, SessionKey, ToolCall,
};
use serde::{Deserialize, Serialize};

use crate::request::Ask;
use crate::safety::Leeway;

#[derive(Debug, Clone, PartialEq)]
pub enum Work {
    CallModel(ModelCall),
    Examine(Examination),
    RunTool(ToolRun),
    ReadHistory(HistoryRead),
    Send(Sending),
    Connect(Connection),
    /// A model call, an examination or a tool that is for a runner to claim.
    Queue(Box<Work>),
    /// The result of this step is no longer wanted.
    Cancel(Seq),
}

impl Work {
    /// The position of the event that began it.
    pub fn step(&self) -> Seq {
        match self {
            Self::CallModel(ModelCall { step, .. })
            | Self::Examine(Examination { run: ToolRun { step, .. }, .. })
            | Self::RunTool(ToolRun { step, .. })
            | Self::ReadHistory(HistoryRead { step, .. })
            | Self::Send(Sending { step, .. })
            | Self::Connect(Connection { step, .. })
            | Self::Cancel(step) => *step,
            Self::Queue(work) => work.step(),
        }
    }

    pub(crate) fn queued_if(self, is_for_a_runner: bool) -> Self {
        if is_for_a_runner { Self::Queue(Box::new(self)) } else { self }
    }
}

/// Content is named by position, for the runner to fetch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    pub step: Seq,
    pub session: SessionKey,
    pub model: ModelRef,
    pub profile: ProfileId,
    pub prompt: Seq,
    pub ask: Ask,
    pub output_tokens_max: Option<u32>,
    pub silence_max: Duration,
    /// For the whole call, where the turn's deadline is not limit enough.
    pub timeout: Option<Duration>,
    /// The message whose RPC clients should see the tokens.
    pub audience: Option<Seq>,
    /// The chat that should see that an answer is being written.
    #[serde(skip)]
    pub typing: Option<(Address, PeerKind)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolRun {
    pub step: Seq,
    pub session: SessionKey,
    pub call: ToolCall,
    pub leeway: Leeway,
    /// The other agents whose limits on commands hold for it too.
    pub bound_by: Vec<AgentId>,
}

/// A tool is to say what a call would run, and run nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Examination {
    pub run: ToolRun,
    /// Requests for approval, to whose commands this one is to be compared.
    pub approved: Vec<Seq>,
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
    pub chat: PeerKind,
    pub text: Seq,
    /// Which part of the text, from 0, and the limit that it was split by.
    pub part: Option<(u32, TextLimit)>,
    /// The request that this part asks about.
    pub approval: Option<ApprovalId>,
}

/// It lasts until it is lost or cancelled, and reports as it goes.
#[derive(Debug, Clone, PartialEq)]
pub struct Connection {
    pub step: Seq,
    pub account: Account,
    pub offset: Option<String>,
    pub stall_limit: Duration,
}

/// News for the RPC clients that follow a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Update {
    pub message: Seq,
    pub progress: Progress<'static>,
}
