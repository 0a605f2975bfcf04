//! The params and answers of the methods `cron.*`.

use serde::{Deserialize, Serialize};

use super::DeliveryStatus;
use crate::events::{Disabling, JobSpec, JobStatus, SkipReason, Trigger, Wake};
use crate::{AccountId, AgentId, ChannelId, ExternalId, JobId, Pattern, Seq, Timestamp};

/// A new job, or what is to change in one. A misspelt key could leave a restriction out, so none is let by.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct JobRequest {
    pub name: Option<String>,
    pub enabled: Option<bool>,
    pub agent_id: Option<AgentId>,
    pub schedule: Option<ScheduleRequest>,
    /// `isolated`, `main`, `current` or `session:<key>`.
    pub session_target: Option<String>,
    pub wake_mode: Option<Wake>,
    pub payload: Option<PayloadRequest>,
    /// Short for `payload.message`.
    pub message: Option<String>,
    pub delivery: Option<DeliveryRequest>,
    pub delete_after_run: Option<bool>,
    /// A repeat of `cron.add` under it gives the first job.
    pub idempotency_key: Option<ExternalId>,
}

impl JobRequest {
    pub fn text(&self) -> Option<&String> {
        self.payload.as_ref().and_then(|it| it.message.as_ref()).or(self.message.as_ref())
    }
}

/// It has one of `at`, `everyMs` and `expr`.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ScheduleRequest {
    pub kind: Option<ScheduleKind>,
    /// A time, or a wait such as `20m`.
    pub at: Option<Pattern>,
    pub every_ms: Option<u64>,
    pub anchor_ms: Option<i64>,
    pub expr: Option<String>,
    pub tz: Option<String>,
    pub stagger_ms: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ScheduleKind {
    At,
    Every,
    Cron,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct PayloadRequest {
    pub kind: Option<PayloadKind>,
    #[serde(alias = "text")]
    pub message: Option<String>,
    /// Blank takes it away.
    pub model: Option<String>,
    /// 0 takes it away.
    pub timeout_seconds: Option<u32>,
}

/// Both are a turn. It only says which session is the default.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PayloadKind {
    AgentTurn,
    SystemEvent,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct DeliveryRequest {
    pub mode: Option<DeliveryMode>,
    pub channel: Option<ChannelId>,
    /// A recipient, or a webhook's address.
    pub to: Option<Pattern>,
    pub account_id: Option<AccountId>,
    pub thread_id: Option<ExternalId>,
    /// It changes nothing: a failed delivery never fails a run.
    pub best_effort: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DeliveryMode {
    Announce,
    Webhook,
    None,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobView {
    pub id: JobId,
    /// These two are absent for a reader who may not see content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<String>,
    pub agent_id: AgentId,
    pub enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disabled_by: Option<Disabling>,
    #[serde(flatten)]
    pub spec: JobSpec,
    /// Up to three.
    pub next_firings: Vec<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_status: Option<JobStatus>,
    /// In a row.
    pub failures: u32,
    /// The event that last defined it.
    pub seq: Seq,
}

/// A run, or slots that got none.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobRunView {
    /// Of its `cron.fired` or `cron.skipped`.
    pub seq: Seq,
    pub at: Timestamp,
    pub running: bool,
    /// Absent while it runs, and if the job was removed meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<JobStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Trigger>,
    /// Its slot, or the first of those that were skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<SkipReason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slots: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// Its reply, or what went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Seq>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery_status: Option<DeliveryStatus>,
}

/// The answer to `cron.status`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CronStatus {
    pub enabled: bool,
    pub jobs: u64,
    pub running: u64,
    pub disabled: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_at: Option<Timestamp>,
}
