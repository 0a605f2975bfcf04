//! Everything that can happen to the engine from outside.

use clawtrail_schemas::events::{
    DeliveryReported, DeliveryStatus, DropReason, LogRestored, LogSigned, StepClaimed, Undelivered,
};
use clawtrail_schemas::step::{ModelError, ModelReply, SendError, Sent, ToolError, ToolOutput};
use clawtrail_schemas::{
    Account, AccountId, ChannelId, CommandLine, Event, Inbound, JobId, Record, Seq, SessionKey,
    TokenName,
};
use serde::{Deserialize, Serialize};

use crate::cron::JobAction;
use crate::route::Target;
use crate::{ChannelNews, Hook, Identifiers, Operation, Rules, StepRef};

/// A result names its `step`, the position of the event that began it. One that comes late or
/// twice names a step that is no longer in flight, and is ignored.
#[derive(Debug, Clone)]
pub enum Command {
    /// Must be the first command that an engine gets.
    Start(Start),
    Stop,
    /// It must come first in its batch, since it vouches for the event just before it.
    Sign(LogSigned),
    /// New rules, or why an edited config gave none. It must be alone in its batch.
    Reconfigure(Result<Box<Rules>, String>),
    Receive(Message),
    /// What the holder of this token asks for.
    Operate(TokenName, Operation),
    /// What a turn's `cron` tool asks for, in the call with this id.
    UseJobs {
        session: SessionKey,
        call: String,
        action: JobAction,
    },
    Hook(Box<Hook>),
    /// From [`Engine::add_due`](crate::Engine::add_due).
    Due(JobId),
    /// A runner asks for a queued step. It may have the input once this is accepted.
    Claim(StepRef, StepClaimed),
    /// It hands one back with nothing done.
    Decline(StepRef),
    /// Nothing has been heard of these, all of one runner's, for too long.
    Lapse(Vec<StepRef>),
    ModelDone {
        session: SessionKey,
        step: Seq,
        result: Result<ModelReply, ModelError>,
        /// Those that a summary must keep; none for any other reply.
        identifiers: Identifiers,
    },
    ToolExamined {
        session: SessionKey,
        step: Seq,
        result: Result<Examined, ToolError>,
    },
    ToolDone {
        session: SessionKey,
        step: Seq,
        output: ToolOutput,
    },
    SendDone {
        delivery: Seq,
        step: Seq,
        result: Result<Sent, SendError>,
    },
    /// It has a receipt, so that the platform is answered only after the commit.
    Report(Box<Report>),
    Channel {
        account: Account,
        step: Seq,
        news: ChannelNews,
    },
}

impl Command {
    /// The step that this is the result of.
    pub fn step(&self) -> Option<Seq> {
        match self {
            Self::ModelDone { step, .. }
            | Self::ToolExamined { step, .. }
            | Self::ToolDone { step, .. }
            | Self::SendDone { step, .. }
            | Self::Channel { step, news: ChannelNews::Lost(_), .. } => Some(*step),
            Self::Start(_)
            | Self::Stop
            | Self::Sign(_)
            | Self::Reconfigure(_)
            | Self::Receive(_)
            | Self::Report(_)
            | Self::Channel { .. }
            | Self::UseJobs { .. }
            | Self::Hook(_)
            | Self::Due(_)
            | Self::Claim(..)
            | Self::Decline(_)
            | Self::Lapse(_)
            | Self::Operate(..) => None,
        }
    }

    /// How much it adds to the log, with images as their base64.
    pub fn text_bytes(&self) -> usize {
        match self {
            Self::Operate(
                _,
                Operation::Send { text, .. } | Operation::Compact { focus: text, .. },
            ) => text.len(),
            Self::Operate(_, Operation::Spawn { arguments, .. }) => {
                clawtrail_schemas::to_json(arguments).len()
            }
            Self::Operate(_, Operation::Job(action)) | Self::UseJobs { action, .. } => {
                action.text_bytes()
            }
            Self::Operate(..) | Self::Due(_) => 0,
            Self::Hook(hook) => hook.text.len(),
            Self::Report(report) => report.detail.as_ref().map_or(0, String::len),
            Self::Receive(message) => message.inbound.bytes(),
            Self::ModelDone { result: Ok(reply), .. } => reply.bytes(),
            Self::ToolExamined { result: Ok(examined), .. } => examined.command.text.len(),
            Self::ToolExamined { result: Err(ToolError { text, .. }), .. }
            | Self::ModelDone { result: Err(ModelError { detail: text, .. }), .. }
            | Self::SendDone { result: Err(SendError { detail: text, .. }), .. }
            | Self::ToolDone { output: Ok(text) | Err(ToolError { text, .. }), .. } => text.len(),
            Self::Start(_)
            | Self::Stop
            | Self::Sign(_)
            | Self::Reconfigure(_)
            | Self::Channel { .. }
            | Self::Claim(..)
            | Self::Decline(_)
            | Self::Lapse(_)
            | Self::SendDone { result: Ok(_), .. } => 0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Examined {
    pub command: Box<CommandLine>,
    /// Those of [`Examination::approved`](crate::Examination::approved) that were for this very command.
    pub same_as: Vec<Seq>,
}

/// What a platform says of a message that it had accepted. The caller finds the rest in the log.
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// Its `delivery.sent`, and the session of that.
    pub sent: Seq,
    pub session: Option<SessionKey>,
    pub reported: DeliveryReported,
    pub detail: Option<String>,
}

impl Report {
    /// From a tracked `delivery.sent`, and the `delivery.planned` that it names.
    pub fn of(
        sent: &Record,
        plan: &Record,
        status: DeliveryStatus,
        detail: Option<String>,
    ) -> Option<Self> {
        let (Event::DeliverySent(facts), Event::DeliveryPlanned(planned)) =
            (&sent.event, &plan.event)
        else {
            return None;
        };
        let part =
            planned.split.map_or(0, |split| split.parts.saturating_sub(facts.parts_left + 1));
        let undelivered = || Box::new(Undelivered { key: plan.id, planned: planned.clone(), part });
        let reported = DeliveryReported {
            delivery: plan.seq,
            tracking_id: facts.tracking_id.clone()?,
            status,
            undelivered: (status == DeliveryStatus::Failed).then(undelivered),
        };
        Some(Self { sent: sent.seq, session: sent.session.clone(), reported, detail })
    }
}

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Start {
    pub build: String,
    /// The position that the state was rebuilt from: a snapshot's, or how far a standby had followed.
    pub base: Option<Seq>,
    pub standby: bool,
    /// Nothing is to be done until an operator says so.
    pub paused: bool,
    pub restored: Option<LogRestored>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub source: Source,
    pub inbound: Inbound,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Channel {
        channel: ChannelId,
        account: AccountId,
    },
    /// A client with a token, which may choose its session.
    Rpc {
        token: TokenName,
        target: Target,
    },
}

/// What became of a command whose caller waits to hear.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Receipt {
    /// For a duplicate, `seq` is the position of the original.
    Accepted {
        seq: Seq,
        duplicate: bool,
    },
    Dropped {
        seq: Seq,
        reason: DropReason,
    },
    /// A request that cannot be done, and why.
    Refused(String),
    /// Too much is waiting. Nothing was recorded, so that a flood costs the log nothing.
    Busy,
}
