//! A compaction ends once, in its own turn, and never takes away what the turn is answering.

use std::collections::HashMap;

use clawtrail_core::ModelCall;
use clawtrail_core::request::Ask;
use clawtrail_schemas::{Event, Record, Seq, SessionKey};

#[derive(Default)]
pub struct Contexts {
    checkpoints: HashMap<SessionKey, Seq>,
    /// By request, and for each session's running turn: all that the turn has read.
    due: HashMap<Seq, Vec<Seq>>,
    read: HashMap<SessionKey, Vec<Seq>>,
}

impl Contexts {
    pub fn committed(&mut self, record: &Record) {
        let (seq, Some(session)) = (record.seq, &record.session) else { return };
        let inputs = record.cause.iter().chain(&record.inputs).copied();
        let open = self.checkpoints.get(session).copied();
        match &record.event {
            Event::TurnStarted(_) => drop(self.read.insert(session.clone(), inputs.collect())),
            Event::TurnSteered(_) => self.read.entry(session.clone()).or_default().extend(inputs),
            Event::CompactionStarted(_) => {
                assert_eq!(open, None, "{seq} begins a compaction within a compaction");
                self.checkpoints.insert(session.clone(), seq);
            }
            Event::CompactionCompleted(completed) => {
                assert_eq!(self.checkpoints.remove(session), Some(completed.checkpoint));
            }
            Event::CompactionFailed(failed) => {
                assert_eq!(self.checkpoints.remove(session), Some(failed.checkpoint));
            }
            Event::ModelRequested(requested) => {
                assert_eq!(requested.summary, open.is_some(), "{seq} asks for the wrong thing");
                self.due.insert(seq, self.read[session].clone());
            }
            Event::TurnEnded(_) => assert_eq!(open, None, "{seq} leaves a compaction open"),
            _ => {}
        }
    }

    pub fn started(&mut self, call: &ModelCall) {
        let due = self.due.remove(&call.step).unwrap_or_default();
        if let Ask::Reply { transcript, .. } = &call.ask {
            let shown = transcript.positions();
            let lost = due.iter().find(|seq| !shown.contains(seq));
            assert_eq!(lost, None, "request {} lacks what its turn is answering", call.step);
        }
    }
}
