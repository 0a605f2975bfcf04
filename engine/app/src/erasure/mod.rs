//! What an erasure takes: whole sessions, all that descends from them, and copies elsewhere.

mod spread;

use std::collections::{BTreeMap, BTreeSet};

use clawtrail_core::Erasure;
use clawtrail_schemas::events::ErasedBy;
use clawtrail_schemas::rpc::{ErasedSession, ErasureView};
use clawtrail_schemas::{Seq, SessionKey};

use self::spread::{Branches, Spread};
use crate::history::History;
use crate::log::{Filter, Log, LogError};

/// For each commit, so that the writer is never held for long.
const SESSIONS_AT_ONCE: usize = 200;

/// What the operator named, once the log has said what that is.
pub(crate) enum Scope {
    Person(BTreeSet<SessionKey>),
    Session(SessionKey),
    /// Sessions with no event after this one.
    IdleSince(Seq),
}

/// Only what still has content.
pub(crate) struct Plan {
    by: ErasedBy,
    sessions: Vec<ErasedSession>,
    copies: Vec<(SessionKey, Vec<Seq>)>,
}

impl Scope {
    /// Every session that they have written in since it was last erased. The inner error says what to type instead.
    pub async fn of_person(log: &Log, typed: &str) -> Result<Result<Self, String>, LogError> {
        let person = match log.person(typed).await? {
            Ok(person) => person,
            Err(problem) => return Ok(Err(problem)),
        };
        let of_type = |kind: &str| Filter::default().of_type(kind);
        let mut last_written = BTreeMap::new();
        spread::each(log, of_type("message.received"), |record| {
            let session = record.session.clone().filter(|_| person.wrote(&record));
            last_written.extend(session.map(|session| (session, record.seq)));
        })
        .await?;
        // What others have said there since is none of theirs.
        spread::each(log, of_type("session.erased"), |record| {
            let is_done =
                |key: &SessionKey| last_written.get(key).is_some_and(|seq| *seq < record.seq);
            if let Some(session) = record.session.filter(is_done) {
                last_written.remove(&session);
            }
        })
        .await?;
        Ok(Ok(Self::Person(last_written.into_keys().collect())))
    }

    pub async fn plan(&self, log: &Log) -> Result<Plan, LogError> {
        let mut branches = spread::branches(log).await?;
        // Age takes no job, which is in use for as long as it is kept.
        if !matches!(self, Self::IdleSince(_)) {
            spread::add_jobs(log, &mut branches).await?;
        }
        let mut spread = Spread::new(log, &branches);
        let by = match self {
            Self::Person(sessions) => {
                spread.add(sessions.iter().cloned().collect()).await.map(|()| ErasedBy::Person)
            }
            Self::Session(session) => {
                spread.add(vec![session.clone()]).await.map(|()| ErasedBy::Session)
            }
            Self::IdleSince(last) => {
                add_idle(log, &branches, *last, &mut spread).await.map(|()| ErasedBy::Age)
            }
        }?;
        spread.follow_copies().await?;

        let keys: Vec<_> = spread.sessions.into_keys().collect();
        let counts = log.count_contents(&keys).await?;
        let with_count = |session_key: SessionKey| {
            let events = counts.get(&session_key.index_hash())?.unsigned_abs();
            Some(ErasedSession { session_key, events })
        };
        let mut copies = Vec::new();
        for (session, events) in spread.copies {
            copies.push((session, log.having_content(&events).await?));
        }
        copies.retain(|(_, events)| !events.is_empty());
        Ok(Plan { by, sessions: keys.into_iter().filter_map(with_count).collect(), copies })
    }
}

/// A session goes with its subagents and branches or not at all, so that age never takes words
/// from a session that is still in use.
async fn add_idle(
    log: &Log,
    branches: &Branches,
    last: Seq,
    spread: &mut Spread<'_>,
) -> Result<(), LogError> {
    let idle =
        log.latest_sessions(usize::MAX).await?.into_iter().filter(|record| record.seq <= last);
    let idle: Vec<_> =
        idle.filter_map(|record| record.session).filter(|key| !key.is_subagent()).collect();
    let (counts, state) = (log.count_contents(&idle).await?, log.rebuild().await?.state);
    for root in idle.into_iter().filter(|key| counts.contains_key(&key.index_hash())) {
        let mut family = Spread::new(log, branches);
        family.add(vec![root]).await?;
        if family.sessions.iter().all(|(key, latest)| *latest <= last && !state.is_in_use(key)) {
            spread.sessions.extend(family.sessions);
        }
    }
    Ok(())
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty() && self.copies.is_empty()
    }

    pub fn add_to(&self, view: &mut ErasureView) {
        view.sessions.extend(self.sessions.iter().cloned());
        view.copies.extend(self.copies.iter().map(|(session, events)| ErasedSession {
            session_key: session.clone(),
            events: events.len() as u64,
        }));
    }

    /// What was named goes last, so that all that an interruption leaves is found from it again.
    pub fn into_erasures(self) -> Vec<Erasure> {
        let Self { by, sessions, copies } = self;
        let copies = copies.chunks(SESSIONS_AT_ONCE).map(|copies| (Vec::new(), copies.to_vec()));
        let whole = sessions.chunks(SESSIONS_AT_ONCE).rev().map(|sessions| {
            (sessions.iter().map(|session| session.session_key.clone()).collect(), Vec::new())
        });
        copies.chain(whole).map(|(sessions, copies)| Erasure { by, sessions, copies }).collect()
    }
}
