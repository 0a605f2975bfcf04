//! What survives a crash: the committed events, their indexes, and the latest snapshot.

use std::collections::HashMap;
use std::sync::Arc;

use clawtrail_core::replay::Replayer;
use clawtrail_core::{Cold, Needs};
use clawtrail_projections::{Session, State};
use clawtrail_schemas::{Content, Entry, OnceKey, Record, Seq, SessionKey, to_json};

#[derive(Default)]
pub struct Log {
    /// As decoded from `stored`, so that nothing is read that the stored form does not hold.
    pub entries: Vec<Entry>,
    stored: Vec<String>,
    keys: HashMap<OnceKey, Seq>,
    sessions: HashMap<SessionKey, Vec<Seq>>,
    snapshot: Option<String>,
    session_snapshots: HashMap<SessionKey, String>,
}

impl Log {
    pub fn append(&mut self, entry: Entry) -> &Entry {
        let stored = entry.record.encode(None);
        let record = Record::decode(&stored).expect("a stored event can be read");
        assert_eq!(record, entry.record, "an event changed when it was stored");
        assert!(!stored.contains(r#","hash":""#), "an export could not tell where these facts end");
        self.keys.extend(record.once_key().map(|key| (key, record.seq)));
        if let Some(session) = &record.session {
            self.sessions.entry(session.clone()).or_default().push(record.seq);
        }
        self.stored.push(stored);
        self.entries.push(Entry { record, content: entry.content });
        &self.entries[self.entries.len() - 1]
    }

    pub fn get(&self, seq: Seq) -> Option<&Entry> {
        self.entries.get((seq.0 as usize).checked_sub(1)?)
    }

    pub fn content(&self, seq: Seq) -> &Arc<Content> {
        let content = self.get(seq).and_then(|entry| entry.content.as_ref());
        content.unwrap_or_else(|| panic!("event {seq} was named for its content, and has none"))
    }

    /// Only what was asked for, so that a need that the engine forgets to state shows.
    pub fn read_cold(&self, needs: Needs) -> Cold {
        let seen = needs.keys.iter().filter_map(|key| Some((*key, *self.keys.get(key)?)));
        let sessions = needs.sessions.iter().map(|key| (key.clone(), self.session(key, Seq::END)));
        let contents = needs.contents.iter().map(|seq| (*seq, self.content(*seq).clone()));
        Cold { seen: seen.collect(), sessions: sessions.collect(), contents: contents.collect() }
    }

    pub fn session(&self, key: &SessionKey, until: Seq) -> Session {
        let saved = self.session_snapshots.get(key).map(|json| serde_json::from_str(json));
        let saved: Option<Session> = saved.map(|saved| saved.expect("a snapshot can be read"));
        let mut session = saved.filter(|saved| saved.last <= until).unwrap_or_default();
        let saved_at = session.last;
        let events = self.sessions.get(key).into_iter().flatten().take_while(|seq| **seq <= until);
        for entry in events.filter(|seq| **seq > saved_at).filter_map(|seq| self.get(*seq)) {
            session.apply(&entry.record);
        }
        session
    }

    pub fn records_of(&self, key: &SessionKey) -> impl Iterator<Item = &Record> {
        self.sessions.get(key).into_iter().flatten().filter_map(|seq| Some(&self.get(*seq)?.record))
    }

    /// Nothing is taken out of this log, so no decision may go unchecked.
    pub fn check_replay(&self) {
        let mut replayer =
            Replayer::new(|content: &Arc<Content>| Some(Content::clone(content)), None);
        let mut differences = Vec::new();
        for Entry { record, content } in self.entries.iter().cloned() {
            replayer.take(record, content, &mut differences);
        }
        assert_eq!((differences.first(), replayer.skipped), (None, 0), "a replay differs");
    }

    pub fn save_session(&mut self, key: SessionKey, session: &Session) {
        assert_eq!(*session, self.session(&key, session.last), "{key} is not as it is replayed");
        self.session_snapshots.insert(key, to_json(session));
    }

    pub fn save_snapshot(&mut self, state: &State) {
        self.snapshot = Some(to_json(state));
    }

    /// The state, and the position of the snapshot that it was built on.
    pub fn recover(&self, use_snapshot: bool) -> (State, Option<Seq>) {
        let saved = self.snapshot.as_deref().filter(|_| use_snapshot);
        let saved: Option<State> =
            saved.map(|json| serde_json::from_str(json).expect("a snapshot can be read"));
        let snapshot = saved.as_ref().map(|state| state.head);
        let mut state = saved.unwrap_or_default();
        for stored in &self.stored[state.head.0 as usize..] {
            state.apply(&Record::decode(stored).expect("a stored event can be read"));
        }
        (state, snapshot)
    }
}
