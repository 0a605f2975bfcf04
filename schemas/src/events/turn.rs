//! One execution of an agent. A turn is known by the position of its start.

use chrono::{FixedOffset, Offset, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FallbackSummaryError, Usage};
use crate::json::is_default;
use crate::{ExternalId, ModelRef, Seq, Timestamp};

/// The turn takes its `cause`, and any `inputs`, from the session's queue into the transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnStarted {
    pub lane: Lane,
    pub deadline: Timestamp,
    /// What was said in the group meanwhile, which it reads first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overheard: Vec<Seq>,
    /// With the time of this event, these two are the heartbeat that the model reads next.
    #[serde(default, skip_serializing_if = "is_default")]
    pub utc_offset_minutes: i16,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<ExternalId>,
    /// Its cause asks for a compaction, and it does nothing else.
    #[serde(default, skip_serializing_if = "is_default")]
    pub compacts: bool,
}

impl TurnStarted {
    /// These words are part of every later request, so they must never change.
    pub fn heartbeat(&self, at: Timestamp) -> String {
        let zone = FixedOffset::east_opt(i32::from(self.utc_offset_minutes) * 60);
        let local = at.to_utc().with_timezone(&zone.unwrap_or(Utc.fix()));
        let time = local.format("%A %Y-%m-%d %H:%M %:z");
        match &self.host {
            Some(host) => format!("[Now: {time}; host: {host}]"),
            None => format!("[Now: {time}]"),
        }
    }
}

/// The running turn takes its `cause`, and any `inputs`, from the queue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnSteered {}

/// A global lane: a limit on how many turns run at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    Main,
    Subagent,
    /// Jobs' own sessions, and those of hooks, so that neither can hold up the other or a person.
    Cron,
    Hook,
}

impl Lane {
    pub const ALL: [Self; 4] = [Self::Main, Self::Subagent, Self::Cron, Self::Hook];
    pub const COUNT: usize = Self::ALL.len();

    /// Its replies go out, and not to a parent.
    pub fn is_top_level(self) -> bool {
        self != Self::Subagent
    }
}

/// Content, if it failed or only compacted: a notice that says what happened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnEnded {
    pub turn: Seq,
    /// The message that set it off, however indirectly.
    pub message: Seq,
    /// Further messages that it read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub others: Vec<Seq>,
    pub outcome: TurnOutcome,
    /// The event whose content is the reply, or the notice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<Seq>,
    /// Nothing more will come of that message in this session: no subagent is out, no result waits.
    pub settled: bool,
    /// The turn leaves the transcript, since no later turn could run with it there. If the models
    /// refused it, so do the unanswered messages before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forgotten: bool,
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<FallbackSummaryError>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnOutcome {
    Completed,
    ModelFailed,
    /// The conversation could not be made to fit the model, or could not be compacted on request.
    TooLong,
    TimedOut,
    StepCap,
    /// A restart cut a subagent off, and its parent must decide what to do.
    Interrupted,
    Stopped,
    /// A newer message took its place.
    Superseded,
}
