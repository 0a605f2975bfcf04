//! Nothing that was acknowledged is lost, and nothing with a key is recorded twice.

use std::collections::{HashMap, HashSet};

use clawtrail_core::cron::JobAction;
use clawtrail_core::{Command, Operation, Receipt};
use clawtrail_schemas::{EventId, OnceKey, Record, Seq};

use crate::log::Log;

#[derive(Default)]
pub struct Receipts {
    recorded: HashMap<OnceKey, Seq>,
    /// The events that a caller has been told were new.
    announced_as_new: HashSet<Seq>,
    acknowledged: Vec<(Seq, EventId)>,
}

impl Receipts {
    pub fn committed(&mut self, record: &Record) {
        let earlier = record.once_key().and_then(|key| self.recorded.insert(key, record.seq));
        assert_eq!(earlier, None, "{} is recorded twice", record.seq);
    }

    pub fn acknowledged(&mut self, request: &Command, receipt: &Receipt, log: &Log) {
        let (key, kinds) = expected(request);
        let (seq, kinds) = match *receipt {
            Receipt::Accepted { seq, duplicate } => {
                let recorded = key.map(|key| self.recorded.get(&key));
                assert!(recorded.is_none_or(|at| at == Some(&seq)), "{seq} is another request");
                assert!(duplicate || self.announced_as_new.insert(seq), "{seq} was new twice");
                (seq, kinds)
            }
            Receipt::Dropped { seq, .. } => (seq, &["message.dropped", "hook.refused"][..]),
            Receipt::Refused(_) | Receipt::Busy => return,
        };
        let entry = log.get(seq).unwrap_or_else(|| panic!("{seq} is acknowledged, not committed"));
        assert!(kinds.contains(&entry.record.event.kind()), "{seq} does not answer {request:?}");
        self.acknowledged.push((seq, entry.record.id));
    }

    pub fn check_none_is_lost(&self, log: &Log) {
        for (seq, id) in &self.acknowledged {
            let found = log.get(*seq).map(|entry| entry.record.id);
            assert_eq!(found, Some(*id), "{seq} was acknowledged, and is lost");
        }
    }
}

/// A request's key, and the types of event that its receipt may name.
fn expected(request: &Command) -> (Option<OnceKey>, &'static [&'static str]) {
    let (token, operation) = match request {
        Command::Receive(message) => {
            return (Some(message.facts().once_key()), &["message.received"]);
        }
        Command::Report(report) => {
            let key = report.reported.status.once_key(&report.reported.tracking_id);
            return (Some(key), &["delivery.reported"]);
        }
        Command::Hook(hook) => return (hook.key.map(OnceKey::of_hook), &["hook.received"]),
        Command::Claim(..) => return (None, &["step.claimed"]),
        Command::UseJobs { action, .. } => return for_job(action),
        Command::Operate(token, operation) => (token.clone().into(), operation),
        _ => unreachable!("it has no receipt"),
    };
    match operation {
        Operation::Spawn { key, .. } => (Some(OnceKey::of_spawn(&token, key)), &["spawn.granted"]),
        Operation::Send { key, .. } => (Some(OnceKey::of_send(&token, key)), &["delivery.planned"]),
        Operation::Stop(_) => (None, &["session.stopped", "subagent.ended"]),
        Operation::Reset(_) => (None, &["session.reset"]),
        Operation::Compact { .. } => (None, &["compaction.requested"]),
        Operation::Erase(_) => (None, &["session.erased", "content.erased"]),
        Operation::Restore(_) => (None, &["compaction.restored"]),
        Operation::Branch { .. } => (None, &["compaction.branched"]),
        Operation::ClearCooldown(_) => (None, &["cooldown.ended", "cooldown.reset"]),
        Operation::IssueToken(_) => (None, &["token.issued"]),
        Operation::RevokeToken(_) => (None, &["token.revoked"]),
        Operation::ResolveApproval { .. } => (None, &["approval.resolved"]),
        Operation::RevokeApproval(_) => (None, &["approval.revoked"]),
        Operation::StartChannel(..) => (None, &["channel.started"]),
        Operation::StopChannel(..) => (None, &["channel.stopped"]),
        Operation::Job(action) => for_job(action),
        Operation::Resume => (None, &["gateway.resumed"]),
        Operation::Resolve(_) => (None, &["recovery.resolved"]),
        Operation::RetryTurn(_) => (None, &["turn.resumed"]),
        Operation::Kill(_) => (None, &["subagent.ended"]),
        Operation::RetryDelivery(_) => (None, &["delivery.retried"]),
        Operation::DismissDelivery(_) => (None, &["delivery.dismissed"]),
        Operation::ResolvePairing { .. } | Operation::RevokePairing(_) => {
            (None, &["pairing.resolved"])
        }
    }
}

fn for_job(action: &JobAction) -> (Option<OnceKey>, &'static [&'static str]) {
    match action {
        JobAction::Add(job, _) => (job.once_key(), &["cron.added"]),
        JobAction::Edit(..) => (None, &["cron.updated"]),
        JobAction::Remove(_) => (None, &["cron.removed"]),
        JobAction::Run(_) => (None, &["cron.fired"]),
    }
}
