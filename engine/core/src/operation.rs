//! What an operator, or their code, asks for.

use clawtrail_schemas::events::{
    Decision, Overrides, PairedSender, PairingOutcome, ResetTrigger, RunStatus, TokenIssued,
};
use clawtrail_schemas::{
    AccountId, Address, ApprovalId, ChannelId, ExternalId, OnceKey, Origin, ProfileId, Seq,
    SessionKey, SpawnArguments, TokenName,
};

use crate::cron::{self, JobAction};
use crate::route::Target;
use crate::spawn::{self, Spawn};
use crate::trail::{Trail, Why};
use crate::{
    Checkpoint, Erasure, Permission, Receipt, Rules, announce, approval, channel, compaction,
    cooldown, delivery, erasure, pairing, recovery, session, token,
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
    Spawn {
        key: ExternalId,
        parent: Target,
        arguments: SpawnArguments,
    },
    /// `delivery.planned`
    Send {
        key: ExternalId,
        session: Target,
        overrides: Overrides,
        text: String,
    },
    /// `delivery.retried`
    RetryDelivery(Seq),
    /// `delivery.dismissed`
    DismissDelivery(Seq),
    /// `pairing.resolved`
    ResolvePairing {
        code: String,
        outcome: PairingOutcome,
    },
    /// `pairing.resolved`
    RevokePairing(PairedSender),
    /// `approval.resolved`
    ResolveApproval {
        id: ApprovalId,
        decision: Decision,
    },
    /// `approval.revoked`
    RevokeApproval(ApprovalId),
    /// `compaction.requested`. A `turn.ended` whose `message` is that event says how it went.
    Compact {
        session: Target,
        focus: String,
    },
    /// `compaction.restored`
    Restore(Checkpoint),
    /// `compaction.branched`
    Branch {
        checkpoint: Checkpoint,
        into: SessionKey,
    },
    /// Of one key, or of all: the last `cooldown.ended` or `cooldown.reset`.
    ClearCooldown(Option<ProfileId>),
    /// The last `session.erased` or `content.erased`.
    Erase(Erasure),
    /// One account, or all of the channel's: the last `channel.started`.
    StartChannel(ChannelId, Option<AccountId>),
    /// The same: the last `channel.stopped`.
    StopChannel(ChannelId, Option<AccountId>),
    Job(JobAction),
    /// `gateway.resumed`
    Resume,
    /// Of one item, or of every unknown outcome: the last `recovery.resolved`.
    Resolve(Option<Seq>),
    /// `turn.resumed`
    RetryTurn(Seq),
    /// `token.issued`
    IssueToken(TokenIssued),
    /// `token.revoked`
    RevokeToken(TokenName),
}

impl Operation {
    /// Spelled out, so that a new operation fails the build until someone has chosen.
    pub fn permission(&self) -> Permission {
        match self {
            Self::Stop(_)
            | Self::Reset(_)
            | Self::Kill(_)
            | Self::Spawn { .. }
            | Self::Send { .. }
            | Self::RetryDelivery(_)
            | Self::DismissDelivery(_)
            | Self::Compact { .. }
            | Self::Restore(_)
            | Self::Branch { .. }
            | Self::StartChannel(..)
            | Self::StopChannel(..)
            | Self::Job(_)
            | Self::Resume
            | Self::Resolve(_)
            | Self::RetryTurn(_)
            | Self::ClearCooldown(_) => Permission::OPERATE,
            Self::ResolvePairing { .. }
            | Self::RevokePairing(_)
            | Self::ResolveApproval { .. }
            | Self::RevokeApproval(_) => Permission::APPROVE,
            Self::Erase(_) | Self::IssueToken(_) | Self::RevokeToken(_) => Permission::OwnToken,
        }
    }

    /// The key under which the log holds it at most once.
    pub(crate) fn once_key(&self, by: &TokenName) -> Option<OnceKey> {
        let by = by.clone().into();
        match self {
            Self::Spawn { key, .. } => Some(OnceKey::of_spawn(&by, key)),
            Self::Send { key, .. } => Some(OnceKey::of_send(&by, key)),
            Self::Job(action) => action.once_key(),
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

pub(crate) fn operate(trail: &mut Trail, by: &TokenName, operation: Operation) -> Receipt {
    // The gateway has asked too, but a revocation may have been ahead of this in the queue.
    if let Err(reason) = operation.permission().check(by, &trail.state().tokens) {
        return Receipt::Refused(reason);
    }
    if let Some(seq) = operation.once_key(by).and_then(|key| trail.seen(key)) {
        return Receipt::Accepted { seq, duplicate: true };
    }
    match carry_out(trail, by, operation) {
        Ok(seq) => Receipt::Accepted { seq, duplicate: false },
        Err(reason) => Receipt::Refused(reason),
    }
}

fn carry_out(trail: &mut Trail, by: &TokenName, operation: Operation) -> Result<Seq, String> {
    let why = Why::Actor(by.clone().into());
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
            child if has_run(&child) => carry_out(trail, by, Operation::Kill(child)),
            session => Ok(session::stop(trail, &session, why).0),
        },
        Operation::Reset(target) => {
            let session = resolve(target)?;
            session::stop_if_busy(trail, &session, why.clone());
            Ok(session::reset(trail, &session, why, ResetTrigger::Request, None))
        }
        Operation::Spawn { key, parent, arguments } => {
            let parent = Some(resolve(parent)?).filter(|parent| !parent.is_subagent());
            let parent = parent
                .ok_or("the parent must be a top-level session; name one that is no subagent's")?;
            let origin = own_origin(trail, by);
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
        Operation::RetryDelivery(id) => delivery::retry(trail, why, id),
        Operation::DismissDelivery(id) => delivery::dismiss(trail, why, id),
        Operation::ResolvePairing { code, outcome } => pairing::resolve(trail, why, &code, outcome),
        Operation::RevokePairing(sender) => pairing::revoke(trail, why, sender),
        Operation::ResolveApproval { id, decision } => {
            let by = by.clone().into();
            approval::resolve(trail, approval::Answer { id, decision, by, message: None })
        }
        Operation::RevokeApproval(id) => approval::revoke(trail, by.clone().into(), id),
        Operation::Compact { session, focus } => {
            let (session, origin) = (resolve(session)?, own_origin(trail, by));
            compaction::request(trail, &session, why, origin, focus).map_err(str::to_owned)
        }
        Operation::Erase(erasure) => erasure::erase(trail, why, erasure),
        Operation::Restore(checkpoint) => compaction::restore(trail, why, checkpoint),
        Operation::Branch { checkpoint, into } => compaction::branch(trail, why, checkpoint, &into),
        Operation::ClearCooldown(profile) => cooldown::clear(trail, why, profile.as_ref()),
        Operation::StartChannel(id, only) => {
            channel::operate(trail, &why, (&id, only.as_ref()), true)
        }
        Operation::StopChannel(id, only) => {
            channel::operate(trail, &why, (&id, only.as_ref()), false)
        }
        Operation::Job(action) => {
            let origin = own_origin(trail, by);
            cron::act(trail, cron::Asker { why, origin: &origin, session: None }, action)
        }
        Operation::Resume => recovery::resume(trail, why),
        Operation::Resolve(item) => recovery::resolve(trail, &why, item),
        Operation::RetryTurn(item) => recovery::retry(trail, why, item),
        Operation::IssueToken(issued) => token::issue(trail, why, issued),
        Operation::RevokeToken(name) => token::revoke(trail, why, name),
    }
}

/// The operation's next event is itself what sets the work off.
fn own_origin(trail: &Trail, by: &TokenName) -> Origin {
    Origin::direct(trail.next_seq(), Address::of_token(by.clone()), true)
}
