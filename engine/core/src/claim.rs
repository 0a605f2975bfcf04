//! Runners' claims on queued steps. Only a claim that lapses leaves its step an orphan.

use clawtrail_projections::{Claim, Holder, Step, Turn};
use clawtrail_schemas::events::{StepClaimed, StepLapsed};
use clawtrail_schemas::{RunnerId, Seq, SessionKey};

use crate::tool::{self, Slot};
use crate::trail::{Draft, Trail};
use crate::{Receipt, Work};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StepRef {
    pub session: SessionKey,
    pub step: Seq,
}

pub(crate) fn grant(trail: &mut Trail, of: &StepRef, claimed: StepClaimed) -> Receipt {
    let (session, state) = (&of.session, trail.state());
    if let Some(claim) =
        awaiting(trail, of).and_then(Turn::claim).filter(|it| it.id == claimed.claim)
    {
        return Receipt::Accepted { seq: claim.seq, duplicate: true };
    }
    let Some(turn) = awaiting(trail, of).filter(|turn| turn.holder == Holder::Queue).cloned()
    else {
        return Receipt::Refused("that step waits for no runner".to_owned());
    };
    if let Step::Tool { calls, .. } = turn.step
        && of.step < state.rights_changed
    {
        let change = state.rights_changed;
        trail.start(Work::Cancel(of.step));
        tool::judge_again(trail, Slot { session, turn: &turn, calls }, change);
        return Receipt::Refused("that call has been judged again".to_owned());
    }
    let seq = trail.emit(Draft::caused(session, of.step, claimed));
    Receipt::Accepted { seq, duplicate: false }
}

/// `steps` are all that one runner has left behind at once.
pub(crate) fn lapse(trail: &mut Trail, steps: &[StepRef]) {
    let has_met_a_crash =
        |trail: &Trail, of: &StepRef| awaiting(trail, of).is_some_and(|it| it.crashes.count > 0);
    let earlier = steps.iter().filter(|of| has_met_a_crash(trail, of)).count();
    for of in steps {
        let alone = earlier == usize::from(has_met_a_crash(trail, of));
        end(trail, of, |runner| StepLapsed { runner, declined: false, alone });
    }
}

pub(crate) fn decline(trail: &mut Trail, of: &StepRef) {
    end(trail, of, |runner| StepLapsed { runner, declined: true, alone: false });
}

fn end(trail: &mut Trail, of: &StepRef, lapsed: impl FnOnce(RunnerId) -> StepLapsed) {
    let Some(Claim { seq, runner, .. }) = awaiting(trail, of).and_then(Turn::claim).cloned() else {
        return;
    };
    trail.emit(Draft::caused(&of.session, seq, lapsed(runner)));
    trail.start(Work::Cancel(of.step));
}

fn awaiting<'a>(trail: &'a Trail, of: &StepRef) -> Option<&'a Turn> {
    trail.state().lanes.turn(&of.session).filter(|turn| turn.awaits(of.step))
}
