//! A session's checkpoints: listing them, and going back to one.

use std::collections::VecDeque;

use clawtrail_core::{Checkpoint, Operation};
use clawtrail_schemas::rpc::{CheckpointOutcome, CheckpointView, Listing};
use clawtrail_schemas::{Event, Record, Seq, SessionKey};

use super::limit::Limit;
use super::{OperationError, Outcome, Report, sessions};
use crate::history::History;
use crate::log::{Filter, Log};

pub(super) async fn list(log: Log, name: String, limit: Limit) -> Outcome<Report> {
    let mut compactions = Filter {
        session: Some(sessions::find(&log, &name).await?.0),
        type_prefix: Some("compaction.".to_owned()),
        ..Filter::default()
    };
    let mut newest_first = VecDeque::new();
    while let Some(events) = log.next_page(&mut compactions).await? {
        for record in events.into_iter().map(|event| event.record) {
            if let Some(checkpoint) = begun(&record) {
                newest_first.push_front(checkpoint);
                newest_first.truncate(limit.and_one());
            } else if let Some(outcome) = outcome(&record)
                // A session has one round at a time, so an ending is that of the latest.
                && let Some(latest) = newest_first.front_mut()
            {
                latest.outcome = outcome;
            }
        }
    }
    let mut listing = Listing::first(limit.get(), newest_first);
    for checkpoint in &mut listing.items {
        if let CheckpointOutcome::Completed { summary_seq, summary, .. } = &mut checkpoint.outcome {
            *summary = super::text_of(&log, Some(*summary_seq)).await?;
        }
    }
    Ok(Report::Checkpoints(listing))
}

pub(super) async fn restore(log: Log, name: String, seq: Seq) -> Outcome<Operation> {
    find(&log, &name, seq).await.map(Operation::Restore)
}

pub(super) async fn branch(
    log: Log,
    name: String,
    seq: Seq,
    new_name: Option<String>,
) -> Outcome<Operation> {
    let checkpoint = find(&log, &name, seq).await?;
    let into = match new_name {
        Some(name) => SessionKey::from_key_or_name(&name, &checkpoint.session.agent())
            .map_err(|error| OperationError::invalid(format!("the new name is wrong: {error}")))?,
        None => unused_key(&log, &checkpoint).await?,
    };
    Ok(Operation::Branch { checkpoint, into })
}

async fn find(log: &Log, name: &str, seq: Seq) -> Outcome<Checkpoint> {
    let (session, _) = sessions::find(log, name).await?;
    let is_checkpoint = log.event(seq).await?.is_some_and(|stored| {
        stored.record.session.as_ref() == Some(&session) && begun(&stored.record).is_some()
    });
    if !is_checkpoint {
        return Err(OperationError::Invalid(format!(
            "{seq} is not a checkpoint of {session}; `clawtrail sessions checkpoints` lists those \
             that are"
        )));
    }
    let transcript = log.session_at(&session, seq.previous()).await?.transcript.passages;
    Ok(Checkpoint { session, seq, transcript })
}

/// `branch-42`, then `branch-42-2`, and so on.
async fn unused_key(log: &Log, checkpoint: &Checkpoint) -> Outcome<SessionKey> {
    let (agent, stem) = (checkpoint.session.agent(), format!("branch-{}", checkpoint.seq));
    let (mut key, mut number) = (SessionKey::new(&agent, &stem), 1);
    while !log.latest_in(&key, "", 1).await?.is_empty() {
        number += 1;
        key = SessionKey::new(&agent, format_args!("{stem}-{number}"));
    }
    Ok(key)
}

/// `None` unless the event is a checkpoint.
fn begun(record: &Record) -> Option<CheckpointView> {
    let (started, outcome) = match &record.event {
        Event::CompactionStarted(started) => (Some(started), CheckpointOutcome::Running),
        Event::CompactionRestored(restored) => {
            (None, CheckpointOutcome::Restored { restored_to: restored.checkpoint })
        }
        _ => return None,
    };
    Some(CheckpointView {
        checkpoint: record.seq,
        at: record.at,
        trigger: started.map(|started| started.trigger),
        tokens_before: started.map(|started| started.tokens_before),
        outcome,
    })
}

/// `None` unless the event ends a round.
fn outcome(record: &Record) -> Option<CheckpointOutcome> {
    match &record.event {
        Event::CompactionCompleted(completed) => Some(CheckpointOutcome::Completed {
            summary_seq: record.seq,
            replaced_tokens: completed.replaced_tokens,
            summary_tokens: completed.summary_tokens,
            identifiers: completed.identifiers,
            summary: None,
        }),
        Event::CompactionFailed(failed) => {
            Some(CheckpointOutcome::Failed { reason: failed.reason })
        }
        _ => None,
    }
}
