//! The frames of the WebSocket RPC, for servers and clients alike. See `docs/api.md`.

mod approvals;
mod channels;
mod checkpoints;
mod cooldowns;
mod cron;
mod erasure;
mod events;
mod recovery;
mod state;
mod status;
mod subscription;
mod tokens;
mod trace;
mod usage;
mod views;
mod why;

pub use approvals::*;
pub use channels::*;
pub use checkpoints::*;
pub use cooldowns::*;
pub use cron::*;
pub use erasure::*;
pub use events::*;
pub use recovery::*;
pub use state::*;
pub use status::*;
pub use subscription::*;
pub use tokens::*;
pub use trace::*;
pub use usage::*;
pub use views::*;
pub use why::*;

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::events::{FallbackSummaryError, TokenScope, TurnOutcome};
use crate::upload::Upload;
use crate::{AgentId, ExternalId, Seq, SessionKey, TokenName};

#[derive(Debug, Serialize, Deserialize)]
pub struct Request<Params> {
    pub id: ExternalId,
    pub method: String,
    pub params: Params,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Response<Result> {
    pub id: ExternalId,
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Result>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// With an error: the same request may succeed later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retryable: bool,
}

/// Something that the server sends unasked.
#[derive(Debug, Serialize, Deserialize)]
pub struct Push<'a, Payload> {
    pub event: Cow<'a, str>,
    pub payload: Payload,
}

#[derive(Serialize, Deserialize)]
pub struct ConnectParams {
    pub auth: ConnectAuth,
}

#[derive(Serialize, Deserialize)]
pub struct ConnectAuth {
    pub token: String,
}

/// The answer to `console.link`, whose params are a [`ConnectAuth`].
#[derive(Serialize, Deserialize)]
pub struct ConsoleLink {
    /// The console trades it for that token, once.
    pub code: String,
}

/// The answer to `connect`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hello {
    pub version: String,
    /// Whom the token stands for, and what it may do.
    pub name: TokenName,
    pub scopes: BTreeSet<TokenScope>,
    pub methods: Vec<String>,
    pub max_frame_bytes: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentParams {
    /// It may be empty if there are attachments.
    #[serde(default)]
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachments: Option<Vec<Upload>>,
    /// Also the id of the run. A repeat joins the first run, and starts nothing.
    pub idempotency_key: ExternalId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<AgentId>,
    /// A whole key or a short name. Unset, it is the agent's main session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_key: Option<String>,
    #[serde(default)]
    pub until: Until,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WaitParams {
    pub run_id: ExternalId,
    /// The token whose run it is. Unset, it is the caller's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_by: Option<TokenName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    #[serde(default)]
    pub until: Until,
}

impl WaitParams {
    pub const TIMEOUT_DEFAULT_MS: u64 = 30_000;
}

/// Which reply ends a run for the caller.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Until {
    /// That of the turn which read the message.
    #[default]
    Turn,
    /// The last one, after every subagent has reported.
    Settled,
}

/// The answers to `agent` and `agent.wait`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunResult<'a> {
    pub run_id: ExternalId,
    #[serde(flatten)]
    pub status: RunState<'a>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum RunState<'a> {
    Accepted { seq: Seq, duplicate: bool },
    Ok(TurnReply<'a>),
    Error(TurnReply<'a>),
    Timeout,
}

/// How a turn ended: the model's reply, or a notice of what went wrong.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnReply<'a> {
    /// The position of its `turn.ended`.
    pub seq: Seq,
    pub session_key: SessionKey,
    pub outcome: TurnOutcome,
    pub text: Cow<'a, str>,
    /// False while subagents are still out, whose results will bring further replies.
    pub settled: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<FallbackSummaryError>,
}

/// The payload of an `agent` push.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentEvent<'a> {
    pub run_id: ExternalId,
    /// Counts this run's pushes on this connection, from 1.
    pub seq: u64,
    #[serde(flatten)]
    pub progress: Progress<'a>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "stream", content = "data", rename_all = "lowercase")]
pub enum Progress<'a> {
    Assistant {
        delta: Cow<'a, str>,
    },
    Tool {
        name: Cow<'a, str>,
    },
    /// The run waits for a person: its turn does, a subagent, or the turn ahead of it.
    Approval {
        id: crate::ApprovalId,
        #[serde(flatten)]
        preview: CommandPreview,
    },
    Lifecycle(Lifecycle<'a>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "phase", rename_all = "lowercase")]
pub enum Lifecycle<'a> {
    Start,
    /// The model call failed or was cut off, so the text streamed from it does not count.
    Retry,
    End(TurnReply<'a>),
}
