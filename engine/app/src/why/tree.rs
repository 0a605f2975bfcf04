//! Arranging a story: each subagent's events go under the event that granted it.

use std::collections::BTreeSet;

use clawtrail_schemas::rpc::{Relation, WhyStep};
use clawtrail_schemas::{Event, Record, Seq};
use foldhash::HashMap;

use super::Events;
use super::causes::{parent, same_as};
use super::grounds::Configs;
use crate::describe;
use crate::history::History;
use crate::log::LogError;

const WORDS_CHARS_MAX: usize = 500;

pub(super) async fn build(
    log: &impl History,
    events: &Events,
    subject: Seq,
) -> Result<Vec<WhyStep>, LogError> {
    let records: Vec<_> = events.values().map(|event| &event.record).collect();
    let (relations, grants) = (relations(&records, subject), grants_above(&records));
    let mut words = describe::words(log, &Vec::from_iter(events.values()), WORDS_CHARS_MAX).await?;
    let mut configs = Configs::default();

    // From the last, so that a subagent's steps are complete before its grant is reached.
    let mut below: HashMap<Option<Seq>, Vec<WhyStep>> = HashMap::default();
    for record in records.into_iter().rev() {
        let mut subagent = below.remove(&Some(record.seq)).unwrap_or_default();
        subagent.reverse();
        let step = WhyStep {
            seq: record.seq,
            at: record.at,
            kind: record.event.kind().to_owned(),
            session: record.session.clone(),
            cause: record.cause,
            inputs: record.inputs.clone(),
            actor: record.actor.clone(),
            data: serde_json::to_value(&record.event).unwrap_or_default(),
            relation: relations.get(&record.seq).copied().unwrap_or(Relation::Beside),
            summary: describe::event(record),
            words: words.remove(&record.seq),
            grounds: configs.grounds(log, events, record).await?,
            subagent,
        };
        below.entry(grants.get(&record.seq).copied()).or_default().push(step);
    }
    let mut steps = below.remove(&None).unwrap_or_default();
    steps.reverse();
    Ok(steps)
}

fn sources(record: &Record) -> impl Iterator<Item = Seq> {
    parent(record).into_iter().chain(record.inputs.iter().chain(same_as(record)).copied())
}

/// Leaves out those that are merely beside the subject.
fn relations(records: &[&Record], subject: Seq) -> HashMap<Seq, Relation> {
    let (mut causes, mut effects) = (BTreeSet::from([subject]), BTreeSet::from([subject]));
    for record in records.iter().rev() {
        if causes.contains(&record.seq) {
            causes.extend(sources(record));
        }
    }
    for record in records {
        if sources(record).any(|source| effects.contains(&source)) {
            effects.insert(record.seq);
        }
    }
    let causes = causes.into_iter().map(|seq| (seq, Relation::Cause));
    let effects = effects.into_iter().map(|seq| (seq, Relation::Effect));
    causes.chain(effects).chain([(subject, Relation::Subject)]).collect()
}

/// For each event of a subagent's work, the earlier `spawn.granted` that it goes under.
fn grants_above(records: &[&Record]) -> HashMap<Seq, Seq> {
    let (mut of_session, mut of_event) = (HashMap::default(), HashMap::default());
    let restarts = records.iter().filter(|record| matches!(record.event, Event::GatewayStarted(_)));
    let restarts: BTreeSet<_> = restarts.map(|record| record.seq).collect();
    for record in records {
        let grant = match &record.session {
            Some(session) => of_session.get(session).copied(),
            None => record.cause.and_then(|cause| of_event.get(&cause).copied()),
        };
        if let Some(grant) = grant {
            of_event.insert(record.seq, grant);
            // A restart reads best just before the step that it cut off.
            let restart = record.inputs.iter().find(|input| restarts.contains(*input));
            if let Some(restart) = restart.filter(|restart| **restart > grant) {
                of_event.entry(*restart).or_insert(grant);
            }
        }
        if let Event::SpawnGranted(granted) = &record.event {
            of_session.insert(&granted.child, record.seq);
        }
    }
    of_event
}
