//! What a session's model has seen and said.

use clawtrail_schemas::{Event, Record, Seq};

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Transcript {
    /// The events whose content makes up the conversation, in the order that the model reads it.
    pub entries: Vec<Seq>,
    /// The session's latest event.
    pub last: Seq,
    /// How many entries came before the latest turn.
    pub before_turn: usize,
}

impl Transcript {
    /// Takes the events of one session.
    pub fn apply(&mut self, record: &Record) {
        self.last = record.seq;
        match &record.event {
            // A message joins the conversation when a turn reads it, not when it arrives.
            Event::TurnStarted(_) => {
                self.before_turn = self.entries.len();
                self.entries.extend(record.cause.iter().chain(&record.inputs));
            }
            Event::TurnEnded(ended) if ended.forgotten => self.entries.truncate(self.before_turn),
            Event::ModelResponded(_) | Event::ToolFinished(_) => self.entries.push(record.seq),
            _ => {}
        }
    }
}
