//! Every event, one module an area.
//!
//! Events are stored for good: a new field needs a default, and a new meaning needs a new name.
//! Their data is facts only. Words belong in [`Content`](crate::Content), which can be erased.

mod approval;
mod channel;
mod compaction;
mod cooldown;
mod cron;
mod delivery;
mod erasure;
mod errand;
mod gateway;
mod message;
mod model;
mod pairing;
mod recovery;
mod route;
mod runner;
mod safety;
mod session;
mod signature;
mod subagent;
mod token;
mod tool;
mod turn;

pub use approval::*;
pub use channel::*;
pub use compaction::*;
pub use cooldown::*;
pub use cron::*;
pub use delivery::*;
pub use erasure::*;
pub use errand::*;
pub use gateway::*;
pub use message::*;
pub use model::*;
pub use pairing::*;
pub use recovery::*;
pub use route::*;
pub use runner::*;
pub use safety::*;
pub use session::*;
pub use signature::*;
pub use subagent::*;
pub use token::*;
pub use tool::*;
pub use turn::*;

use schemars::{Schema, SchemaGenerator};
use serde::Serialize;

use crate::{Actor, DecodeError, OnceKey};

macro_rules! events {
    ($($kind:literal => $name:ident,)*) => {
        /// Serialises as its data alone; [`Event::kind`] is its type.
        #[derive(Debug, Clone, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Event {
            $($name($name),)*
        }

        impl Event {
            /// Every type that this build knows.
            pub const KINDS: &[&str] = &[$($kind),*];

            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => $kind,)*
                }
            }

            /// For each type, a reference to the schema of its data.
            pub(crate) fn data_schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
                vec![$(($kind, generator.subschema_for::<$name>()),)*]
            }

            pub(crate) fn decode(kind: &str, data: &str) -> Result<Self, DecodeError> {
                let event = match kind {
                    $($kind => serde_json::from_str(data).map(Self::$name),)*
                    _ => return Err(DecodeError::UnknownType(kind.to_owned())),
                };
                event.map_err(|error| DecodeError::Data(kind.to_owned(), error))
            }
        }

        $(impl From<$name> for Event {
            fn from(data: $name) -> Self {
                Self::$name(data)
            }
        })*
    };
}

events! {
    "log.created" => LogCreated,
    "log.signed" => LogSigned,
    "log.restored" => LogRestored,
    "config.loaded" => ConfigLoaded,
    "config.applied" => ConfigApplied,
    "config.rejected" => ConfigRejected,
    "policy.changed" => PolicyChanged,
    "prompt.defined" => PromptDefined,
    "gateway.started" => GatewayStarted,
    "gateway.stopped" => GatewayStopped,
    "gateway.paused" => GatewayPaused,
    "gateway.resumed" => GatewayResumed,
    "recovery.resolved" => RecoveryResolved,
    "token.issued" => TokenIssued,
    "token.revoked" => TokenRevoked,
    "channel.started" => ChannelStarted,
    "channel.connecting" => ChannelConnecting,
    "channel.connected" => ChannelConnected,
    "channel.disconnected" => ChannelDisconnected,
    "channel.failed" => ChannelFailed,
    "channel.stopped" => ChannelStopped,
    "offset.saved" => OffsetSaved,
    "offset.reset" => OffsetReset,
    "message.received" => MessageReceived,
    "message.dropped" => MessageDropped,
    "message.forwarded" => MessageForwarded,
    "command.handled" => CommandHandled,
    "cron.added" => CronAdded,
    "cron.updated" => CronUpdated,
    "cron.fired" => CronFired,
    "cron.skipped" => CronSkipped,
    "cron.finished" => CronFinished,
    "cron.disabled" => CronDisabled,
    "cron.removed" => CronRemoved,
    "hook.received" => HookReceived,
    "hook.refused" => HookRefused,
    "errand.queued" => ErrandQueued,
    "pairing.requested" => PairingRequested,
    "pairing.resolved" => PairingResolved,
    "route.decided" => RouteDecided,
    "route.recorded" => RouteRecorded,
    "conversation.bound" => ConversationBound,
    "conversation.unbound" => ConversationUnbound,
    "session.stopped" => SessionStopped,
    "session.reset" => SessionReset,
    "session.erased" => SessionErased,
    "content.erased" => ContentErased,
    "turn.started" => TurnStarted,
    "turn.steered" => TurnSteered,
    "turn.parked" => TurnParked,
    "turn.resumed" => TurnResumed,
    "turn.ended" => TurnEnded,
    "step.claimed" => StepClaimed,
    "step.lapsed" => StepLapsed,
    "model.requested" => ModelRequested,
    "model.responded" => ModelResponded,
    "model.failed" => ModelFailed,
    "model.interrupted" => ModelInterrupted,
    "cooldown.started" => CooldownStarted,
    "cooldown.continued" => CooldownContinued,
    "cooldown.probed" => CooldownProbed,
    "cooldown.ended" => CooldownEnded,
    "cooldown.reset" => CooldownReset,
    "fallback.started" => FallbackStarted,
    "fallback.ended" => FallbackEnded,
    "context.shortened" => ContextShortened,
    "compaction.requested" => CompactionRequested,
    "compaction.started" => CompactionStarted,
    "compaction.completed" => CompactionCompleted,
    "compaction.failed" => CompactionFailed,
    "compaction.restored" => CompactionRestored,
    "compaction.branched" => CompactionBranched,
    "tool.proposed" => ToolProposed,
    "tool.refused" => ToolRefused,
    "tool.started" => ToolStarted,
    "tool.finished" => ToolFinished,
    "approval.requested" => ApprovalRequested,
    "approval.resolved" => ApprovalResolved,
    "approval.revoked" => ApprovalRevoked,
    "spawn.granted" => SpawnGranted,
    "spawn.refused" => SpawnRefused,
    "subagent.registered" => SubagentRegistered,
    "subagent.ended" => SubagentEnded,
    "announce.queued" => AnnounceQueued,
    "announce.skipped" => AnnounceSkipped,
    "delivery.suppressed" => DeliverySuppressed,
    "delivery.planned" => DeliveryPlanned,
    "delivery.started" => DeliveryStarted,
    "delivery.sent" => DeliverySent,
    "delivery.reported" => DeliveryReported,
    "delivery.failed" => DeliveryFailed,
    "delivery.interrupted" => DeliveryInterrupted,
    "delivery.expired" => DeliveryExpired,
    "delivery.retried" => DeliveryRetried,
    "delivery.dismissed" => DeliveryDismissed,
}

impl Event {
    /// The types that [`Event::once_key`] has an arm for.
    pub(crate) const ONCE_KINDS: &[&str] = &[
        "message.received",
        "config.loaded",
        "prompt.defined",
        "spawn.granted",
        "subagent.registered",
        "delivery.planned",
        "delivery.sent",
        "delivery.reported",
        "approval.resolved",
        "cron.added",
        "hook.received",
    ];

    /// Set on the events that the log holds at most once. A caller's key is its token's alone.
    pub fn once_key(&self, actor: Option<&Actor>) -> Option<OnceKey> {
        let token = actor.and_then(Actor::token);
        match self {
            Self::MessageReceived(received) => Some(received.once_key()),
            Self::ConfigLoaded(loaded) => {
                Some(OnceKey::of(&["config", loaded.digest.hex().as_str()]))
            }
            Self::PromptDefined(defined) => {
                Some(OnceKey::of(&["prompt", defined.digest.hex().as_str()]))
            }
            Self::SpawnGranted(granted) => Some(OnceKey::of_spawn(token?, granted.key.as_ref()?)),
            Self::SubagentRegistered(registered) => Some(OnceKey::of_run(registered.run)),
            Self::DeliveryPlanned(planned) => Some(OnceKey::of_send(token?, planned.key.as_ref()?)),
            Self::DeliverySent(sent) => sent.tracking_id.as_ref().map(DeliverySent::once_key),
            Self::DeliveryReported(it) => Some(it.status.once_key(&it.tracking_id)),
            Self::ApprovalResolved(resolved) => Some(resolved.outcome.once_key(&resolved.id)),
            Self::CronAdded(added) => added.job.once_key(),
            Self::HookReceived(received) => received.key.map(OnceKey::of_hook),
            _ => None,
        }
    }
}

/// The name that a reason or an outcome has in JSON, for use in a sentence.
pub fn code(value: &impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(name)) => name,
        _ => String::new(),
    }
}
