//! The sessions in memory: the live ones, and idle ones while there is room.

use clawtrail_projections::{Session, State};
use clawtrail_schemas::events::HookReceived;
use clawtrail_schemas::{Event, Record, SessionKey};
use foldhash::HashMap;

/// In entries of 32 bytes: about 16 MB.
const IDLE_WEIGHT_MAX: usize = 500_000;
/// What a session costs besides its entries.
const SESSION_WEIGHT: usize = 32;
/// Some thirty turns, which is the most that loading a session has to fold.
const EVENTS_BETWEEN_COPIES: u64 = 256;

#[derive(Debug, Default)]
pub(crate) struct Sessions {
    sessions: HashMap<SessionKey, Session>,
    /// Added since the last trim.
    growth: usize,
    due_copies: Vec<SessionKey>,
}

impl Sessions {
    pub fn get(&self, session: &SessionKey) -> Option<&Session> {
        self.sessions.get(session)
    }

    pub fn load(&mut self, sessions: HashMap<SessionKey, Session>) {
        self.growth += sessions.values().map(weight).sum::<usize>();
        self.sessions.extend(sessions);
    }

    /// An event of a session that is not in memory is skipped: it will be read with the rest.
    pub fn apply(&mut self, session: &SessionKey, record: &Record) {
        if let Event::SubagentRegistered(_)
        | Event::HookReceived(HookReceived { fresh: true, .. }) = record.event
        {
            self.sessions.insert(session.clone(), Session::default());
            self.growth += SESSION_WEIGHT;
        }
        if let Some(kept) = self.sessions.get_mut(session) {
            let before = kept.transcript.passages.len();
            kept.apply(record);
            self.growth += kept.transcript.passages.len().saturating_sub(before);
            if kept.events.is_multiple_of(EVENTS_BETWEEN_COPIES) {
                self.due_copies.push(session.clone());
            }
        }
    }

    pub fn take_due_copies(&mut self) -> Vec<(SessionKey, Session)> {
        let copy = |key: SessionKey| self.sessions.get(&key).cloned().map(|kept| (key, kept));
        self.due_copies.drain(..).filter_map(copy).collect()
    }

    /// Drops the idle sessions that have been quiet longest. Rare, so that its scan costs little.
    pub fn trim(&mut self, state: &State) {
        if self.growth < IDLE_WEIGHT_MAX / 2 {
            return;
        }
        self.growth = 0;
        let is_idle = |session: &SessionKey| {
            state.lanes.get(session).is_none()
                && state.subagents.run(session).is_none()
                && state.subagents.children(session).next().is_none()
        };
        let idle = self.sessions.iter().filter(|(session, _)| is_idle(session));
        let mut idle: Vec<_> = idle.map(|(_, kept)| (kept.last, weight(kept))).collect();
        idle.sort_unstable();
        let mut total = 0;
        let newest_to_drop = idle.iter().rev().find(|(_, weight)| {
            total += weight;
            total > IDLE_WEIGHT_MAX / 2
        });
        if let Some(&(cutoff, _)) = newest_to_drop {
            self.sessions.retain(|session, kept| kept.last > cutoff || !is_idle(session));
        }
    }
}

fn weight(kept: &Session) -> usize {
    SESSION_WEIGHT + kept.transcript.passages.len() + kept.overheard.len() + 4 * kept.children.len()
}

#[cfg(test)]
mod tests {
    use clawtrail_schemas::{AgentId, Passage, PassageKind, Seq};

    use super::*;

    #[test]
    fn the_quietest_idle_sessions_go_first_and_a_live_one_never_does() {
        let key = |number: u64| SessionKey::new(&AgentId::MAIN, number);
        let transcript = |last| {
            let mut session = Session::default();
            let passage = Passage::new(Seq(1), PassageKind::Input, 1);
            session.transcript.passages = vec![passage; IDLE_WEIGHT_MAX / 5];
            session.last = Seq(last);
            session
        };
        let mut sessions = Sessions::default();
        sessions.load((1..=5).map(|number| (key(number), transcript(number))).collect());
        let mut state = State::default();
        let message_for_the_first = r#"{"seq":1,"id":"01KE0000000000000000000001","at":"2027-01-02T00:00:00Z",
            "type":"message.received","session":"agent:main:1","data":{"channel":"c","accountId":"a",
            "peer":{"kind":"direct","id":"p"},"messageId":"m"}}"#;
        state.apply(&Record::decode(message_for_the_first).unwrap());

        sessions.trim(&state);
        let kept = (1..=5).filter(|number| sessions.get(&key(*number)).is_some());
        assert_eq!(Vec::from_iter(kept), [1, 4, 5]);
    }
}
