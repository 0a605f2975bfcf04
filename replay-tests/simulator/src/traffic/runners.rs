//! Runner processes, which claim queued steps and outlive the gateway.

use clawtrail_core::{Command, StepRef, Work};
use clawtrail_schemas::events::StepClaimed;
use clawtrail_schemas::{Event, Record, Seq};

use crate::dice::Dice;

#[derive(Default)]
pub struct Runners {
    pub queued: Vec<Work>,
    pub claimed: Vec<Work>,
}

impl Runners {
    /// A claim, or the end of one that brings no result.
    pub fn draw(&mut self, dice: &mut Dice) -> Option<Command> {
        if let Some(work) = dice.maybe(70, &self.queued) {
            return Some(claim(&work, dice.roll(0..=u32::MAX - 1).into()));
        }
        let first = step_of(&dice.maybe(10, &self.claimed)?);
        Some(match dice.roll(0..=2) {
            0 => Command::Decline(first),
            1 => Command::Lapse(vec![first]),
            _ => Command::Lapse(self.claimed.iter().map(step_of).collect()),
        })
    }

    pub fn claim_all(&self) -> impl Iterator<Item = Command> {
        self.queued.iter().map(|work| claim(work, work.step().0))
    }

    /// Returns the steps that are over, and may report all the same.
    pub fn notice(&mut self, record: &Record) -> Vec<Work> {
        let is_its_cause = |work: &mut Work| Some(work.step()) == record.cause;
        match record.event {
            Event::StepClaimed(_) => self.claimed.extend(self.queued.extract_if(.., is_its_cause)),
            Event::GatewayStarted(_) => self.queued.clear(),
            Event::LogRestored(_) => return std::mem::take(&mut self.claimed),
            Event::ModelResponded(_)
            | Event::ModelFailed(_)
            | Event::ToolFinished(_)
            | Event::ToolStarted(_)
            | Event::ToolRefused(_)
            | Event::ApprovalRequested(_) => {
                return self.claimed.extract_if(.., is_its_cause).collect();
            }
            _ => {}
        }
        Vec::new()
    }

    pub fn cancel(&mut self, step: Seq) -> impl Iterator<Item = Work> {
        self.queued.retain(|work| work.step() != step);
        self.claimed.extract_if(.., move |work| work.step() == step)
    }
}

fn claim(work: &Work, id: u64) -> Command {
    Command::Claim(
        step_of(work),
        StepClaimed { runner: "runner".parse().unwrap(), claim: id.into() },
    )
}

fn step_of(work: &Work) -> StepRef {
    let session = match work {
        Work::CallModel(call) => &call.session,
        Work::Examine(examination) => &examination.run.session,
        Work::RunTool(run) => &run.session,
        _ => unreachable!("it is never queued"),
    };
    StepRef { session: session.clone(), step: work.step() }
}
