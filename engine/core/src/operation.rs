//! What an operator, or their code, asks for.

use clawtrail_schemas::events::{Overrides, PairedSender, PairingOutcome, ResetTrigger, RunStatus};
use clawtrail_schemas::{
    Address, ExternalId, OnceKey, Origin, PeerKind, ProfileId, Seq, SessionKey, SpawnArguments,
};

use crate::route::Target;
use crate::spawn::{self, Spawn};
use crate::trail::{Trail, Why};
use crate::{
    Checkpoint, Erasure, Receipt, Rules, announce, compaction, cooldown, delivery, erasure,
    pairing, session,
};

/// Its receipt names the event that says what was done.
#[derive(Debug, Clone, PartialEq)]
pub enum Operation {
    /// `session.stopped`; for a subagent's session, the same as `Kill`.
    Stop(Target),
    /// `session.reset`
    Reset(Target),
    /// Ends the run in this session, and all below it: `subagent.ended`.
    Kill(SessionKey),
    /// `spawn.granted`. A refusal is not kept under the key, so that it can be asked again.
    Spawn { key: ExternalId, parent: Target, arguments: SpawnArguments },
    /// `delivery.planned`
    Send { key: ExternalId, session: Target, overrides: Overrides, text: String },
    /// `delivery.retried`
    RetryDelivery(Seq),
    /// `delivery.dismissed`
    DismissDelivery(Seq),
    /// `pairing.resolved`
    ResolvePairing { code: String, outcome: PairingOutcome },
    /// `pairing.resolved`
    RevokePairing(PairedSender),
    /// `compaction.requested`. A `turn.ended` whose `message` is that event says how it went.
    Compact { session: Target, focus: String },
    /// `compaction.restored`
    Restore(Checkpoint),
    /// `compaction.branched`
    Branch { checkpoint: Checkpoint, into: SessionKey },
    /// Of one key, or of all: the last `cooldown.ended` or `cooldown.reset`.
    ClearCooldown(Option<ProfileId>),
    /// The last `session.erased` or `content.erased`.
    Erase(Erasure),
}

impl Operation {
    /// The key under which the log holds it at most once.
    pub(crate) fn once_key(&self) -> Option<OnceKey> {
        match self {
            Self::Spawn { key, .. } => Some(OnceKey::of_spawn(key)),
            Self::Send { key, .. } => Some(OnceKey::of_send(key)),
            _ => None,
        }
    }

    /// The one that it needs in memory.
    pub(crate) fn session(&self, rules: &Rules) -> Option<SessionKey> {
        match self {
            Self::Spawn { parent: session, .. }
            | Self::Send { session, .. }
            | Self::Compact { session, .. } => session.resolve(rules).ok(),
            Self::Branch { into, .. } => Some(into.clone()),
            _ => None,
        }
    }
}

pub(crate) fn operate(trail: &mut Trail, operation: Operation) -> Receipt {
    if let Some(seq) = operation.once_key().and_then(|key| trail.seen(key)) {
        return Receipt::Accepted { seq, duplicate: true };
    }
    match carry_out(trail, operation) {
        Ok(seq) => Receipt::Accepted { seq, duplicate: false },
        Err(reason) => Receipt::Refused(reason),
    }
}

fn carry_out(trail: &mut Trail, operation: Operation) -> Result<Seq, String> {
    let why = Why::OPERATOR;
    let resolve =
        |target: Target| target.resolve(&trail.engine.rules).map_err(|reason| reason.to_string());
    let has_run = |session: &SessionKey| {
        trail.state().subagents.run(session).is_some_and(|run| run.is_active())
    };
    match operation {
        Operation::Kill(child) if has_run(&child) => {
            Ok(announce::end_by_force(trail, &child, why, RunStatus::Killed).0)
        }
        Operation::Kill(_) => Err("that run has ended already".to_owned()),
        Operation::Stop(target) => match resolve(target)? {
            child if has_run(&child) => carry_out(trail, Operation::Kill(child)),
            session => Ok(session::stop(trail, &session, why).0),
        },
        Operation::Reset(target) => {
            let session = resolve(target)?;
            session::stop_if_busy(trail, &session, why.clone());
            Ok(session::reset(trail, &session, why, ResetTrigger::Request, None))
        }
        Operation::Spawn { key, parent, arguments } => {
            let parent = Some(resolve(parent)?).filter(|parent| !parent.is_subagent());
            let parent = parent.ok_or("the parent must be a top-level session")?;
            let origin = own_origin(trail);
            let spawned = spawn::spawn(
                trail,
                Spawn { parent: &parent, why, origin, key: Some(key), arguments },
            );
            spawned.map(|granted| granted.seq).map_err(|refused| refused.explanation)
        }
        Operation::Send { key, session, overrides, text } => {
            let session = &resolve(session)?;
            delivery::send(
                trail,
                delivery::Send { session, why, origin: None, key: Some(key) },
                overrides,
                text,
            )
        }
        Operation::RetryDelivery(id) => delivery::retry(trail, id),
        Operation::DismissDelivery(id) => delivery::dismiss(trail, id),
        Operation::ResolvePairing { code, outcome } => pairing::resolve(trail, &code, outcome),
        Operation::RevokePairing(sender) => pairing::revoke(trail, sender),
        Operation::Compact { session, focus } => {
            let (session, origin) = (resolve(session)?, own_origin(trail));
            compaction::request(trail, &session, why, origin, focus).map_err(str::to_owned)
        }
        Operation::Erase(erasure) => erasure::erase(trail, why, erasure),
        Operation::Restore(checkpoint) => compaction::restore(trail, checkpoint),
        Operation::Branch { checkpoint, into } => compaction::branch(trail, checkpoint, &into),
        Operation::ClearCooldown(profile) => cooldown::clear(trail, profile.as_ref()),
    }
}

/// The operation's next event is itself what sets the work off.
fn own_origin(trail: &Trail) -> Origin {
    let (message, reply_to) = (trail.next_seq(), Address::OPERATOR);
    Origin { message, reply_to, chat: PeerKind::Direct, owner: true }
}
