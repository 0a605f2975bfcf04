//! The transcripts in memory: those of live sessions, and of idle ones while there is room.

use clawtrail_projections::{State, Transcript};
use clawtrail_schemas::{Event, Record, SessionKey};
use foldhash::HashMap;

/// In entries of eight bytes: about 8 MB.
const IDLE_WEIGHT_MAX: usize = 1_000_000;
/// What a session costs besides its entries.
const SESSION_WEIGHT: usize = 24;

#[derive(Debug, Default)]
pub(crate) struct Transcripts {
    sessions: HashMap<SessionKey, Transcript>,
    /// Added since the last trim.
    growth: usize,
}

impl Transcripts {
    pub fn get(&self, session: &SessionKey) -> Option<&Transcript> {
        self.sessions.get(session)
    }

    pub fn load(&mut self, transcripts: HashMap<SessionKey, Transcript>) {
        self.growth += transcripts.values().map(weight).sum::<usize>();
        self.sessions.extend(transcripts);
    }

    /// An event of a session that is not in memory is skipped: it will be read with the rest.
    pub fn apply(&mut self, session: &SessionKey, record: &Record) {
        match record.event {
            Event::SubagentRegistered(_) => {
                self.sessions.insert(session.clone(), Transcript::default());
                self.growth += SESSION_WEIGHT;
            }
            Event::SubagentEnded(_) => drop(self.sessions.remove(session)),
            _ => {}
        }
        if let Some(transcript) = self.sessions.get_mut(session) {
            let before = transcript.entries.len();
            transcript.apply(record);
            self.growth += transcript.entries.len().saturating_sub(before);
        }
    }

    /// Drops the idle sessions that have been quiet longest. Rare, so that its scan costs little.
    pub fn trim(&mut self, state: &State) {
        if self.growth < IDLE_WEIGHT_MAX / 2 {
            return;
        }
        self.growth = 0;
        let is_idle = |session: &SessionKey| {
            state.lanes.get(session).is_none() && state.subagents.children(session).next().is_none()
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

fn weight(transcript: &Transcript) -> usize {
    SESSION_WEIGHT + transcript.entries.len()
}

#[cfg(test)]
mod tests {
    use clawtrail_schemas::{AgentId, Seq};

    use super::*;

    #[test]
    fn the_quietest_idle_sessions_go_first_and_a_live_one_never_does() {
        let key = |number: u64| SessionKey::new(&AgentId::MAIN, number);
        let transcript = |last| Transcript {
            entries: vec![Seq(1); IDLE_WEIGHT_MAX / 5],
            last: Seq(last),
            before_turn: 0,
        };
        let mut transcripts = Transcripts::default();
        transcripts.load((1..=5).map(|number| (key(number), transcript(number))).collect());
        let mut state = State::default();
        let message_for_the_first = r#"{"seq":1,"id":"01KE0000000000000000000001","at":"2027-01-02T00:00:00Z",
            "type":"message.received","session":"agent:main:1","data":{"channel":"c","accountId":"a",
            "peer":{"kind":"direct","id":"p"},"messageId":"m"}}"#;
        state.apply(&Record::decode(message_for_the_first).unwrap());

        transcripts.trim(&state);
        let kept = (1..=5).filter(|number| transcripts.get(&key(*number)).is_some());
        assert_eq!(Vec::from_iter(kept), [1, 4, 5]);
    }
}
