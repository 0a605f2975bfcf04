//! A paused gateway starts nothing, and only a turn that has met five crashes is parked.

use std::collections::HashMap;

use clawtrail_core::Work;
use clawtrail_schemas::events::PreviousRun;
use clawtrail_schemas::{Event, Record, SessionKey};

#[derive(Default)]
pub struct Pauses {
    pub is_paused: bool,
    /// At most so many, for each turn that is running.
    crashes: HashMap<SessionKey, u32>,
}

impl Pauses {
    pub fn committed(&mut self, record: &Record) {
        let seq = record.seq;
        match (&record.event, &record.session) {
            (Event::GatewayPaused(_), _) => self.is_paused = true,
            (Event::GatewayResumed(_), _) => self.is_paused = false,
            (Event::GatewayStarted(started), _) if started.after == PreviousRun::Crash => {
                self.crashes.values_mut().for_each(|count| *count += 1)
            }
            (Event::StepLapsed(_), Some(session)) => *self.crashes.get_mut(session).unwrap() += 1,
            (Event::TurnStarted(_), Some(session)) => {
                assert!(!self.is_paused, "{seq} starts a turn during a pause");
                self.crashes.insert(session.clone(), 0);
            }
            (Event::TurnParked(_), Some(session)) => {
                assert!(self.crashes[session] >= 5, "{seq} parks a turn too soon")
            }
            _ => {}
        }
    }

    pub fn started(&self, work: &Work) {
        let is_harmless = matches!(work, Work::Cancel(_) | Work::Connect(_));
        assert!(!self.is_paused || is_harmless, "step {} starts during a pause", work.step());
    }

    /// Whether its turn may be waiting for a group of suspects to have room.
    pub fn may_be_held_back(&self, session: &SessionKey) -> bool {
        self.crashes[session] >= 3
    }
}
