//! Matching missing content with the erasures that explain it, which come later in the log.

use clawtrail_schemas::{Envelope, Event, Seq};
use foldhash::HashMap;

use super::Fault;

#[derive(Default)]
pub(super) struct Erasures {
    /// By session, ascending: the events whose content is missing, with no erasure as yet.
    unexplained: HashMap<String, Vec<Seq>>,
    pub explained: u64,
}

impl Erasures {
    pub fn note_missing(&mut self, event: &Envelope) {
        let session = event.session().unwrap_or_default();
        self.unexplained.entry(session.to_owned()).or_default().push(event.seq);
    }

    pub fn is_waiting(&self) -> bool {
        !self.unexplained.is_empty()
    }

    pub fn take(&mut self, event: &Envelope) {
        if matches!(event.kind, "session.erased" | "content.erased")
            && let Some(session) = event.session()
            && let Some(missing) = self.unexplained.get_mut(session)
        {
            let before = missing.len();
            match event.event() {
                Ok(Event::SessionErased(_)) => missing.retain(|seq| *seq >= event.seq),
                Ok(Event::ContentErased(mut erased)) => {
                    erased.events.sort_unstable();
                    missing.retain(|seq| erased.events.binary_search(seq).is_err());
                }
                _ => {}
            }
            self.explained += (before - missing.len()) as u64;
            if missing.is_empty() {
                self.unexplained.remove(session);
            }
        }
    }

    pub fn finish(&self) -> Result<(), Fault> {
        match self.unexplained.values().flatten().min() {
            Some(&seq) => {
                let problem = format!(
                    "the content of event {seq} is gone, and no erasure is recorded for it"
                );
                Err(Fault { seq, problem })
            }
            None => Ok(()),
        }
    }
}
