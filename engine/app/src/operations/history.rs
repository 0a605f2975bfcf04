//! What was really said in a session, whatever its model is now shown.

use clawtrail_projections::Session;
use clawtrail_schemas::{Event, PassageKind, Record, Seq, SessionKey};
use indexmap::IndexSet;

use crate::log::{Filter, Log, LogError};

/// Every entry that has been in its transcript since its last reset, in the order of joining it.
pub(super) async fn positions(log: &Log, key: &SessionKey) -> Result<Vec<Seq>, LogError> {
    let mut events = Filter { session: Some(key.clone()), ..Filter::default() };
    let mut history = History::default();
    while let Some(page) = log.next_page(&mut events).await? {
        page.iter().for_each(|stored| history.apply(&stored.record));
    }
    Ok(history.said.into_iter().collect())
}

#[derive(Default)]
struct History {
    session: Session,
    said: IndexSet<Seq>,
}

impl History {
    fn apply(&mut self, record: &Record) {
        let length_before = self.session.transcript.passages.len();
        self.session.apply(record);
        let passages = self.session.transcript.passages.iter();
        match record.event {
            Event::SessionReset(_) => self.said.clear(),
            Event::CompactionCompleted(_) => {}
            // Only a checkpoint from before the last reset brings anything new.
            Event::CompactionRestored(_) => {
                let spoken = passages.filter(|passage| passage.kind != PassageKind::Summary);
                self.said.extend(spoken.map(|passage| passage.seq));
            }
            // A branch or a fork may begin with a summary, and has nothing else in its place.
            _ => {
                let joined = passages.skip(length_before).filter(|passage| passage.has_content());
                self.said.extend(joined.map(|passage| passage.seq));
            }
        }
    }
}
