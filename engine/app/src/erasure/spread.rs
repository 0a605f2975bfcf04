//! Following words from the sessions that are to be erased to wherever else they went.

use std::collections::{BTreeMap, BTreeSet};

use clawtrail_core::Copies;
use clawtrail_schemas::events::{CompactionBranched, CronUpdated};
use clawtrail_schemas::{Event, Passage, Record, Seq, SessionKey};
use indexmap::IndexMap;

use crate::log::{Filter, Log, LogError};

pub(super) struct Spread<'a> {
    log: &'a Log,
    branches: &'a Branches,
    /// Each with its last event. A parent comes before what descends from it.
    pub sessions: IndexMap<SessionKey, Seq>,
    pub copies: BTreeMap<SessionKey, Vec<Seq>>,
    /// Those that any of the above has reported to, or run a job in.
    parents: BTreeSet<SessionKey>,
}

/// By the session that they were branched from. Nothing in that session names them.
pub(super) type Branches = BTreeMap<SessionKey, Vec<(SessionKey, Vec<Passage>)>>;

pub(super) async fn branches(log: &Log) -> Result<Branches, LogError> {
    let mut branches = Branches::new();
    let filter = Filter::default().of_type("compaction.branched");
    each(log, filter, |record| {
        if let (Event::CompactionBranched(branched), Some(branch)) = (record.event, record.session)
        {
            let CompactionBranched { from, transcript, .. } = branched;
            branches.entry(from).or_default().push((branch, transcript));
        }
    })
    .await?;
    Ok(branches)
}

/// A job that a model wrote goes with that model's session, as a branch does.
pub(super) async fn add_jobs(log: &Log, branches: &mut Branches) -> Result<(), LogError> {
    for kind in ["cron.added", "cron.updated"] {
        let filter = Filter::default().of_type(kind);
        each(log, filter, |record| {
            if let Event::CronAdded(job) | Event::CronUpdated(CronUpdated(job)) = record.event
                && let Some((source, home)) = job.source.zip(record.session)
            {
                branches.entry(source).or_default().push((home, Vec::new()));
            }
        })
        .await?;
    }
    Ok(())
}

impl<'a> Spread<'a> {
    pub fn new(log: &'a Log, branches: &'a Branches) -> Self {
        let (sessions, copies, parents) = Default::default();
        Self { log, branches, sessions, copies, parents }
    }

    /// With their subagents and their branches, at any depth.
    pub async fn add(&mut self, mut sessions: Vec<SessionKey>) -> Result<(), LogError> {
        while let Some(session) = sessions.pop() {
            if self.sessions.contains_key(&session) {
                continue;
            }
            let mut last = Seq::ZERO;
            each(self.log, of_session(&session), |record| {
                last = record.seq;
                match record.event {
                    Event::SpawnGranted(granted) => sessions.push(granted.child),
                    Event::SubagentRegistered(registered) => {
                        self.parents.extend([registered.parent])
                    }
                    Event::CronFired(fired) => self.parents.extend([fired.session_key]),
                    _ => {}
                }
            })
            .await?;
            sessions.extend(self.branches_of(&session).map(|(branch, _)| branch.clone()));
            self.sessions.insert(session, last);
        }
        Ok(())
    }

    /// Each session that has copies may have passed them on, up or down, so this goes on until
    /// nothing is added.
    pub async fn follow_copies(&mut self) -> Result<(), LogError> {
        loop {
            let before = (self.sessions.len(), self.copies.clone());
            for parent in self.parents.clone() {
                self.copies.remove(&parent);
                if !self.sessions.contains_key(&parent) {
                    self.find_copies(parent).await?;
                }
            }
            if before == (self.sessions.len(), self.copies.clone()) {
                return Ok(());
            }
        }
    }

    async fn find_copies(&mut self, session: SessionKey) -> Result<(), LogError> {
        let (mut copies, mut later_spawns, mut parent) = (Copies::default(), Vec::new(), None);
        let is_erased =
            |key: &SessionKey| self.sessions.contains_key(key) || self.copies.contains_key(key);
        each(self.log, of_session(&session), |record| {
            copies.apply(&record, is_erased);
            match record.event {
                Event::SubagentRegistered(registered) => parent = Some(registered.parent),
                Event::SpawnGranted(_) if !copies.events.is_empty() => {
                    later_spawns.push(record.seq)
                }
                _ => {}
            }
        })
        .await?;
        let Copies { events, children: mut readers, deeds, .. } = copies;
        if events.is_empty() {
            return Ok(());
        }

        let holds_one =
            |transcript: &[Passage]| transcript.iter().any(|it| events.contains(&it.seq));
        let branches = self.branches_of(&session).filter(|(_, transcript)| holds_one(transcript));
        readers.extend(branches.map(|(branch, _)| branch.clone()));
        for grant in later_spawns {
            // A child is registered by the event after its grant.
            let Some(child) = self.log.event(grant.next()).await? else { continue };
            if matches!(&child.record.event, Event::SubagentRegistered(it) if holds_one(&it.forked))
            {
                readers.extend(child.record.session);
            }
        }
        for deed in deeds {
            let record = self.log.event(deed).await?.map(|event| event.record);
            let forwarded =
                record.filter(|record| matches!(record.event, Event::MessageForwarded(_)));
            readers.extend(forwarded.and_then(|record| record.session));
        }
        self.parents.extend(parent);
        self.copies.insert(session, events);
        self.add(readers).await
    }

    fn branches_of(
        &self,
        session: &SessionKey,
    ) -> impl Iterator<Item = &'a (SessionKey, Vec<Passage>)> {
        self.branches.get(session).into_iter().flatten()
    }
}

fn of_session(session: &SessionKey) -> Filter {
    Filter { session: Some(session.clone()), ..Filter::default() }
}

pub(super) async fn each(
    log: &Log,
    mut filter: Filter,
    mut take: impl FnMut(Record),
) -> Result<(), LogError> {
    while let Some(events) = log.next_page(&mut filter).await? {
        events.into_iter().for_each(|event| take(event.record));
    }
    Ok(())
}
