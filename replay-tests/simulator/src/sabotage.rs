//! Faults that the engine is not built to survive, to show that the checker notices.

use clawtrail_core::request::Ask;
use clawtrail_core::{Cold, Decided, ModelCall, Work};
use clawtrail_projections::State;
use clawtrail_schemas::{Entry, Event};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sabotage {
    /// A crash takes the last commit with it, although that was acknowledged.
    DropCommittedBatch,
    ForgetKeys,
    RepeatAnnounce,
    RepeatWork,
    ChangeSendKey,
    CutTranscript,
    WidenLanes,
    ForgetDeliveries,
    /// A turn settles only the first message that it read.
    SettleOnlyFirst,
    /// Messages are routed by another config than the one that is logged.
    RouteOtherwise,
    /// A firing leaves the job's next slot unsaid, so the job never fires again.
    LoseSlot,
}

impl Sabotage {
    pub(crate) fn spoil_config(self, config: &mut Value) {
        match self {
            Self::WidenLanes => config["agents"]["defaults"]["maxConcurrent"] = 100.into(),
            Self::RouteOtherwise => config["session"]["dmScope"] = "main".into(),
            _ => {}
        }
    }

    pub(crate) fn spoil_recovery(self, state: &mut State) {
        if self == Self::ForgetDeliveries {
            state.deliveries = Default::default();
        }
    }

    pub(crate) fn spoil_cold(self, cold: &mut Cold) {
        if self == Self::ForgetKeys {
            cold.seen.clear();
        }
    }

    pub(crate) fn spoil_decided(self, Decided { entries, work, .. }: &mut Decided) {
        match self {
            Self::RepeatAnnounce => entries.extend(repeated_announce(entries)),
            Self::RepeatWork => work.extend(work.clone()),
            Self::SettleOnlyFirst => entries.iter_mut().for_each(unsettle),
            Self::LoseSlot => entries.iter_mut().for_each(lose_slot),
            _ => work.iter_mut().for_each(|work| self.spoil_work(work)),
        }
    }

    fn spoil_work(self, work: &mut Work) {
        match (self, work) {
            (Self::ChangeSendKey, Work::Send(sending)) => sending.key = sending.step.to_string(),
            (
                Self::CutTranscript,
                Work::CallModel(ModelCall { ask: Ask::Reply { transcript, .. }, .. }),
            ) => transcript.passages.truncate(3),
            _ => {}
        }
    }
}

fn repeated_announce(entries: &[Entry]) -> Option<Entry> {
    let is_announce = |entry: &&Entry| matches!(entry.record.event, Event::AnnounceQueued(_));
    let mut repeat = entries.iter().find(is_announce)?.clone();
    repeat.record.seq = entries.last()?.record.seq.next();
    Some(repeat)
}

fn unsettle(entry: &mut Entry) {
    if let Event::TurnEnded(ended) = &mut entry.record.event {
        ended.others.clear();
    }
}

fn lose_slot(entry: &mut Entry) {
    if let Event::CronFired(fired) = &mut entry.record.event {
        fired.next_at = None;
    }
}
