//! Which steps wait for a runner, and which are with one. The log has the claims; this has their clocks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use clawtrail_core::StepRef;
use clawtrail_projections::State;
use clawtrail_schemas::rpc::RunnersStatus;
use clawtrail_schemas::{ClaimId, RunnerId, Seq};
use foldhash::HashMap;
use tokio_util::task::AbortOnDropHandle;

use crate::runner::Task;
use crate::runner::wire::Queue;

/// A runner that is not heard for so many seconds is no longer counted.
const RUNNER_SILENCE_MAX: u32 = 3;

#[derive(Default)]
pub(super) struct Ledger {
    pub waiting: BTreeMap<Queue, BTreeMap<Seq, Arc<Task>>>,
    pub claims: HashMap<ClaimId, Held>,
    runners: HashMap<RunnerId, Heard>,
    /// The queues that have had a claim since the last look.
    pub moving: BTreeSet<Queue>,
}

pub(super) struct Held {
    pub of: StepRef,
    pub runner: RunnerId,
    /// Absent if an earlier gateway granted the claim.
    pub task: Option<Arc<Task>>,
    /// Kept only while it is being fetched in parts.
    pub input: Option<Bytes>,
    pub result: Vec<u8>,
    /// In seconds during which NATS was working.
    pub silence: u32,
    pub typing: Option<AbortOnDropHandle<()>>,
}

struct Heard {
    silence: u32,
    hungry: Vec<Queue>,
}

impl Held {
    fn new(of: StepRef, runner: RunnerId, task: Option<Arc<Task>>) -> Self {
        Self { of, runner, task, input: None, result: Vec::new(), silence: 0, typing: None }
    }
}

impl Ledger {
    pub fn of(state: &State) -> Self {
        let claims = state.lanes.turns().filter_map(|(session, turn)| {
            let (claim, of) =
                (turn.claim()?, StepRef { session: session.clone(), step: turn.last });
            Some((claim.id.clone(), Held::new(of, claim.runner.clone(), None)))
        });
        Self { claims: claims.collect(), ..Self::default() }
    }

    /// The oldest, whichever the ticket named, so that a ticket which is lost starves no step.
    pub fn hand_out(&mut self, queue: &Queue, claim: &ClaimId, runner: &RunnerId) {
        self.moving.insert(queue.clone());
        if let Some((_, task)) = self.waiting.get_mut(queue).and_then(BTreeMap::pop_first) {
            self.claims.insert(claim.clone(), Held::new(task.step(), runner.clone(), Some(task)));
        }
    }

    /// Returns its claim, if it has one.
    pub fn withdraw(&mut self, step: Seq) -> Option<ClaimId> {
        self.waiting.values_mut().for_each(|steps| drop(steps.remove(&step)));
        self.claims.extract_if(|_, held| held.of.step == step).map(|(claim, _)| claim).next()
    }

    /// Returns the claims that are not known here.
    pub fn renew(
        &mut self,
        runner: RunnerId,
        mut claims: Vec<ClaimId>,
        hungry: Vec<Queue>,
    ) -> Vec<ClaimId> {
        self.runners.insert(runner, Heard { silence: 0, hungry });
        claims.retain(|claim| self.claims.get_mut(claim).map(|held| held.silence = 0).is_none());
        claims
    }

    /// Returns the steps whose claims have now lapsed, by runner.
    pub fn pass_a_second(&mut self, silence_max: u32) -> BTreeMap<RunnerId, Vec<StepRef>> {
        self.runners.values_mut().for_each(|heard| heard.silence += 1);
        self.runners.retain(|_, heard| heard.silence <= RUNNER_SILENCE_MAX);
        self.claims.values_mut().for_each(|held| held.silence += 1);
        let mut lapsed = BTreeMap::<_, Vec<_>>::new();
        for (_, held) in self.claims.extract_if(|_, held| held.silence > silence_max) {
            lapsed.entry(held.runner).or_default().push(held.of);
        }
        lapsed
    }

    pub fn is_wanted(&self, queue: &Queue) -> bool {
        self.runners.values().any(|heard| heard.hungry.contains(queue))
    }

    pub fn status(&self) -> RunnersStatus {
        RunnersStatus {
            alive: self.runners.len() as u64,
            queued: self.waiting.values().map(|steps| steps.len() as u64).sum(),
            claimed: self.claims.len() as u64,
            problem: None,
        }
    }
}
