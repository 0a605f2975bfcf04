//! Jobs: what they are, and each firing and skip. A job's events are in its own session.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Overrides, TurnOutcome};
use crate::json::is_default;
use crate::{
    Actor, Address, GroupPlace, JobId, ModelRef, PeerKind, Seq, SessionKey, TimeOfDay, Timestamp,
};

/// A job, whole. Content, but for a heartbeat: its name, its text and any webhook's address.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CronAdded {
    pub job: JobId,
    pub spec: Box<JobSpec>,
    pub enabled: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_at: Option<Timestamp>,
    /// The session whose model wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SessionKey>,
}

/// The whole job again, as it now is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct CronUpdated(pub CronAdded);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobSpec {
    pub schedule: Schedule,
    /// Where it runs. In the job's own session, each run begins afresh.
    pub session_key: SessionKey,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wake_mode: Wake,
    pub delivery: JobDelivery,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u32>,
    /// A job that runs once is disabled afterwards, and not removed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keep_after_run: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub active_hours: Option<Hours>,
    pub maker: Maker,
}

/// Each time that it names is a slot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Schedule {
    At {
        at: Timestamp,
    },
    Every {
        every_ms: u64,
        anchor: Timestamp,
    },
    Cron {
        expr: String,
        tz: String,
        /// Each slot is later by a part of this, which follows from the job's id.
        #[serde(default, skip_serializing_if = "is_default")]
        stagger_ms: u32,
    },
}

/// From `start` until before `end`, which may be on the next day.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hours {
    pub start: TimeOfDay,
    pub end: TimeOfDay,
    pub tz: String,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Wake {
    #[default]
    Now,
    NextHeartbeat,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "mode", rename_all = "camelCase")]
pub enum JobDelivery {
    /// What it leaves open is taken from the maker's chat, or else from the last route.
    Announce(Overrides),
    /// To an owner's direct chat.
    Owner,
    Webhook,
    None,
}

/// Whose rights a job runs with, and the chat that they had them in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Maker {
    pub by: Actor,
    pub address: Address,
    #[serde(default, skip_serializing_if = "is_default")]
    pub chat: PeerKind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub within: GroupPlace,
}

/// A run begins. It is known by the position of this event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CronFired {
    pub job: JobId,
    pub trigger: Trigger,
    /// Set if the schedule is the trigger. No slot of a job is ever fired twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<Timestamp>,
    pub session_key: SessionKey,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Schedule,
    /// One run for all the slots that were missed.
    CatchUp,
    Request,
}

/// The slots from `first` until before `nextAt` get no run of their own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CronSkipped {
    pub job: JobId,
    pub reason: SkipReason,
    pub first: Timestamp,
    /// Those of a cron expression are counted as far as 1,000.
    pub slots: u64,
    /// One run follows, in place of them all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub catch_up: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    /// The gateway was down or asleep, or its clock was set forward.
    Missed,
    StillRunning,
    Backoff,
    QuietHours,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CronFinished {
    pub job: JobId,
    pub run: Seq,
    pub status: JobStatus,
    /// Of its last turn.
    pub outcome: TurnOutcome,
    /// The event whose content is its reply, or the notice of its failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<Seq>,
    /// The event that planned or suppressed its reply. What becomes of that is no failure of the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Seq>,
    pub duration_ms: u64,
    /// In a row, with this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failures: u32,
    /// Someone is told of them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub alert: bool,
    /// Slots before then are skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Timestamp>,
    /// For a job that runs once, this is its retry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Ok,
    Error,
    /// Someone stopped it.
    Skipped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CronDisabled {
    pub job: JobId,
    pub reason: Disabling,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error,
)]
#[serde(rename_all = "snake_case")]
pub enum Disabling {
    #[error("someone asked for that")]
    Request,
    #[error("its one run is over")]
    Done,
    #[error("it has failed too often")]
    Failures,
    #[error("its agent has left the config")]
    AgentGone,
    #[error("its maker is no longer an owner")]
    MakerGone,
}

/// A run that is under way goes on, as an ordinary turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CronRemoved {
    pub job: JobId,
}
